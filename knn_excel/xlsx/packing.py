"""Writing a zip in which some entries are copied still compressed, which zipfile cannot do."""

import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from knn_excel.xlsx.splicing import Packed, deflated

_LAST_BLOCK = b"\x03\x00"  # an empty final block, which ends a deflate stream
_WORTH_THREADS = 2**18


def copy_entry(archive: ZipFile, original: ZipInfo, content: Packed) -> None:
    entry = ZipInfo(original.filename, original.date_time)
    entry.compress_type = original.compress_type
    entry.CRC, entry.file_size = content.checksum, content.size
    _append(archive, entry, content.pieces)


def add_entry(archive: ZipFile, name: str, chunks: Iterable[bytes]) -> None:
    entry = ZipInfo(name)
    entry.compress_type, entry.CRC = ZIP_DEFLATED, 0

    def measured() -> Iterator[bytes]:
        for chunk in chunks:
            entry.CRC = zlib.crc32(chunk, entry.CRC)
            entry.file_size += len(chunk)
            yield chunk

    _append(archive, entry, [*_packed(measured()), _LAST_BLOCK])


def _packed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Compress each chunk on its own: from the first large one on, while the next is made."""
    for chunk in chunks:
        if len(chunk) >= _WORTH_THREADS:
            yield from _packed_in_threads(chain([chunk], chunks))
        else:
            yield deflated(chunk)


def _packed_in_threads(chunks: Iterator[bytes]) -> Iterator[bytes]:
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = min(os.process_cpu_count() or 1, 4)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[bytes]] = deque()
        for chunk in chunks:
            waiting.append(pool.submit(deflated, chunk))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _append(archive: ZipFile, entry: ZipInfo, packed: list[bytes | memoryview]) -> None:
    assert archive.fp
    entry.compress_size = sum(map(len, packed))
    entry.external_attr = 0o644 << 16
    entry.header_offset = archive.fp.tell()
    archive.fp.writelines([entry.FileHeader(), *packed])
    archive.filelist.append(entry)
    archive.start_dir = archive.fp.tell()
