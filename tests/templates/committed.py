"""The copies in templates/. Run `python -m tests.templates.committed` to rebuild stale ones."""

import re
import tempfile
import zipfile
from pathlib import Path

from knn_excel.templates import TEMPLATES, write_template
from tests.support import office, validity
from tests.templates.compare import differences

FOLDER = Path(__file__).parents[2] / "templates"

_FORMULA = re.compile(rb"<(f|formula\d?|c:f|definedName)\b[^>]*>([^<]*)")


def changes(committed, built):
    """Compare formulas and values. Bytes would differ with zlib and with a float's last digit."""
    if not committed.exists():
        return ["missing"]
    return differences(_content(committed), _content(built))


def _content(path):
    cells = {
        (sheet, place): value
        for sheet, values in office.values(path).items()
        for place, value in values.items()
    }
    formulas = {
        (name, at): found
        for name, part in validity.parts(path).items()
        for at, found in enumerate(_FORMULA.findall(part))
    }
    return cells | formulas


def _rebuild(name, scratch):
    built, committed = write_template(name, scratch / f"{name}.xlsx"), FOLDER / f"{name}.xlsx"
    if changes(committed, built) or _looks(committed) != _looks(built):
        with zipfile.ZipFile(committed, "w") as archive:
            for part, content in validity.parts(built).items():
                archive.writestr(zipfile.ZipInfo(part), content, zipfile.ZIP_DEFLATED, 9)
        print(f"Rebuilt {committed.name}")


def _looks(path):
    """Every part without its numbers' last digits."""
    return [re.sub(rb"(\.\d{6})\d+", rb"\1", part) for part in validity.parts(path).values()]


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for template in TEMPLATES:
            _rebuild(template, Path(folder))
