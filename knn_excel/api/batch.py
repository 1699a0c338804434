"""A command's files, one or many, worked through in order."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path

from knn_excel.api import files, inputs
from knn_excel.api.destination import Destination
from knn_excel.api.job import Done, Job, Known, Task
from knn_excel.errors import KnnError, counted
from knn_excel.progress import announce, watched_by
from knn_excel.settings import Settings

__all__ = ["Batch", "Done", "Job"]

# Starting a process costs as much as a few small files, and a large file uses every core anyway.
_FILES_PER_PROCESS = 6
_LARGE_FILE = 10 * 2**20
_MOST_PROCESSES = 8
_WINDOWS_LIMIT = 61


class Batch:
    """Checks all that can be checked before the work. `summary` is set once `run` has ended."""

    def __init__(self, job: Job, names: Sequence[str], jobs: int | None = None) -> None:
        _check_flags(job)
        self._job, self._jobs = job, jobs
        settings = Settings.parse(job.keywords, job.verb)
        self._report_only = bool(settings.report_only)
        new_file = Path(settings.new) if settings.new else None  # if it is one
        self._other_inputs = (job.known, job.settings_from, new_file)
        self.several = inputs.is_several(names)
        self.summary: Path | None = None
        if self.several:
            # The workbook that gives the settings may well be one of the batch.
            self.files = inputs.expand(names, apart=(job.known, new_file))
        else:
            self.files = [Path(os.path.expanduser(names[0]))]  # noqa: PTH111

    def run(self) -> Iterator[Done]:
        """Yield each file's outcome. A file on its own raises KnnError instead of failing."""
        job = self._job
        if not self.several:
            self._check_destination(self.files[0])
            yield Task(job, self.files[0], job.output).alone(Known(job) if job.known else None)
            return
        known = Known(job) if job.known else None
        if job.output:
            files.make_folder(job.output)
        finished: list[Done] = []
        with closing(self._work(self._tasks(), known)) as outcomes:
            for done in outcomes:
                finished.append(replace(done, record=None))
                yield done
        if job.save:
            self.summary = self._save_summary(finished)

    def _check_destination(self, source: Path) -> None:
        job = self._job
        if job.save and os.path.isfile(source):  # noqa: PTH113
            rules = (job.overwrite, job.in_place, self._report_only, self._other_inputs)
            Destination(source, job.output, *rules).checked()

    def _tasks(self) -> list[Task]:
        job = self._job
        outputs: Sequence[Path | None] = [None] * len(self.files)
        if job.save and not job.in_place:
            outputs = inputs.outputs_of(
                self.files, job.output, overwrite=job.overwrite, report_only=self._report_only
            )
        return [Task(job, *pair) for pair in zip(self.files, outputs, strict=True)]

    def _work(self, tasks: Sequence[Task], known: Known | None) -> Generator[Done]:
        # One fitted model serves all the files, so it stays in this process.
        processes = 1 if known else min(self._jobs or self._processes(), len(tasks), _WINDOWS_LIMIT)
        if processes == 1:
            yield from (self._here(task, at, known) for at, task in enumerate(tasks))
            return
        from knn_excel.api.workers import in_processes

        self._announce(0)
        with closing(in_processes(Task.among_others, tasks, processes, _lost)) as outcomes:
            for count, done in enumerate(outcomes, 1):
                self._announce(count)
                yield done

    def _here(self, task: Task, position: int, known: Known | None) -> Done:
        door = copy_context()

        def watch(stage: str, _: float | None) -> None:
            # The door sees the batch's progress and not the file's, yet can still cancel.
            if stage == "Compiling":
                door.copy().run(announce, stage)
            else:
                door.copy().run(self._announce, position)

        self._announce(position)
        with watched_by(watch):
            return task.among_others(known)

    def _announce(self, done: int) -> None:
        announce(f"{done:,} of {counted(len(self.files), 'file')} done", done / len(self.files))

    def _processes(self) -> int:
        if any(os.path.isfile(p) and p.stat().st_size > _LARGE_FILE for p in self.files):  # noqa: PTH113
            return 1
        worthwhile = max(len(self.files) // _FILES_PER_PROCESS, 1)
        return min(worthwhile, os.process_cpu_count() or 1, _MOST_PROCESSES)

    def _save_summary(self, finished: Sequence[Done]) -> Path:
        from knn_excel.report.batch_sheet import Line, write_batch
        from knn_excel.xlsx.draft import Draft
        from knn_excel.xlsx.graft import as_bytes

        folder = self._job.output or inputs.common_folder(self.files)
        lines = [Line(d.source, d.output, d.error, d.answer, d.figures) for d in finished]
        write_batch(draft := Draft(), lines, folder)
        path, content = folder / f"batch{files.SUMMARY}.xlsx", as_bytes(draft, "batch")
        if self._job.overwrite:
            return files.write_file(path, content, overwrite=True)
        return files.write_numbered(path, content)


def _lost(task: Task) -> Done:
    return task.failed(
        "The work on this file was ended by the system, most likely for lack of memory. "
        "Try it alone."
    )


def _check_flags(job: Job) -> None:
    clashes = {
        "--in-place and -o": job.in_place and job.output,
        "--no-save and -o": not job.save and job.output,
        "--no-save and --in-place": not job.save and job.in_place,
        "--known and --new": job.known and job.keywords.get("new"),
    }
    for flags, given in clashes.items():
        if given:
            raise KnnError(f"{flags} do not go together. Leave one of them out.")
