"""`descriptions.csv`: what classes with names such as `SKU-4471` look like, in words."""

from collections.abc import Collection, Iterable
from pathlib import Path

from tagmask.errors import InputError, Problem
from tagmask.io.annotations.legend_files import find_legends
from tagmask.io.annotations.legends import class_name
from tagmask.io.discovery.scene_index import fold
from tagmask.io.tag_table.sheets import read_sheets

_FILES = ("descriptions.csv", "descriptions.csv.txt", "descriptions.tsv", "descriptions.xlsx")
_HEADING = "description"


def read_descriptions(
    folders: Iterable[Path], names: Collection[str], problems: list[Problem]
) -> dict[str, str]:
    """The description of each class that the folders' tables list. Faults are added to `problems`.

    A class among `names` gets that spelling. Others are kept, as `--classes` may name them.
    """
    spelling = {fold(name): name for name in names}
    descriptions: dict[str, str] = {}
    for path in (path for folder in folders if folder.is_dir() for path in find_legends(folder, _FILES)):
        try:
            for line, name, text in _rows(path, spelling):
                if descriptions.setdefault(name := spelling.get(fold(name), name), text) != text:
                    raise InputError(f"{name!r} has two descriptions; keep one", path, line)
        except InputError as error:
            problems += error.problems
    return descriptions


def _rows(path: Path, known: Collection[str]) -> Iterable[tuple[int, str, str]]:
    def is_key(cell: str) -> bool:
        return fold(class_name(cell)) in known or fold(cell) == _HEADING

    rows = next(iter(read_sheets(path, is_key)), [])
    start = next((n for n, row in enumerate(rows) if _HEADING in map(fold, row.cells)), 0)
    rows = rows[start:]  # a title may come first
    headings = [fold(cell) for cell in rows[0].cells] if rows else []
    if rows and max(len(row.cells) for row in rows) < 2:
        raise InputError("needs the two columns `class,description`", path)
    described = headings.index(_HEADING) if _HEADING in headings else 1
    named = headings.index("class") if "class" in headings else int(described == 0)
    is_last = _HEADING not in headings[:-1]
    for row in rows[_HEADING in headings :]:
        # A comma in a description that was typed without quotes makes more cells.
        cells = row.cells[described:] if is_last else [row.cell(described)]
        if (name := class_name(row.cell(named))) and (text := class_name(", ".join(filter(None, cells)))):
            yield row.line, name, text
