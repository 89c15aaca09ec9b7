"""Files that list the classes: plain, numbered, or with a colour for each."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tagmask.errors import InputError
from tagmask.io.annotations.legends import IGNORE, Legend, class_name
from tagmask.io.tag_table.sheets import read_sheets
from tagmask.io.text import NOT_UTF8, UNREADABLE, read_text
from tagmask.labels import BACKGROUND, VOID
from tagmask.limits import MAX_CLASSES

CLASSES_FILE = "classes.txt"

# Ours, then those of CVAT, labelme, CamVid and Roboflow.
LEGEND_FILES = (
    *(CLASSES_FILE, "labelmap.txt", "class_names.txt"),
    *("label_colors.txt", "class_dict.csv", "_classes.csv"),
)

_GAP = r"[\s,;:]+"
_COLOUR = rf"\(?(?P<r>\d{{1,3}}){_GAP}(?P<g>\d{{1,3}}){_GAP}(?P<b>\d{{1,3}})\)?|#(?P<hex>[0-9a-fA-F]{{6}})"
_COLOUR_LINES = (
    re.compile(rf"(?P<name>[^:]+?){_GAP}(?:{_COLOUR})(?::.*)?"),
    re.compile(rf"(?:{_COLOUR}){_GAP}(?P<name>.+)"),
)
_NUMBERED_LINE = re.compile(r"(?P<value>\d{1,5})(?P<gap>\s*[,;:=\t]\s*| +)(?P<name>.+)")
_MEASURE = re.compile(r"\d+[,:]\d+(?![\d,:])")  # as in "3,5 mm jack" and "1:10 model"
_COMMENT = re.compile(r"#+(?:\s.*)?")
_HEADING = re.compile(r"#(?![0-9a-f]{6}\b)\D.*|pixel value\W+class|\w+\W+r\W+g\W+b", re.IGNORECASE)


def find_legends(folder: Path, names: Sequence[str] = LEGEND_FILES) -> list[Path]:
    """The files in a folder that have these names, in any letter case, in the order of the names."""
    try:
        present = {name.lower(): name for name in os.listdir(folder)}  # noqa: PTH208
    except OSError:
        return []
    return [folder / present[name] for name in names if name in present]


def read_legend(path: Path, code_page: str | None = None) -> Legend:
    """A name on each line: alone (line N, from 0, is value N), after its value, or with its colour."""
    lines = _lines(path, code_page)
    filled = [line for _, line in lines if line]
    if not filled:
        raise InputError("names no classes; write one on each line", path)
    if colours := _colours(filled):
        return _ordered(colours, True, path)
    if values := _numbered(filled, first=0) or _numbered(filled, first=1):
        return _ordered(values, False, path)
    return Legend.of(*_in_line_order(lines, path), source=path)


def read_names(path: Path, code_page: str | None = None) -> dict[int, str]:
    """The names in a list of classes, by their numbers. Unlike a legend, it may be of any length."""
    lines = _lines(path, code_page)
    return _numbered([line for _, line in lines if line], 0) or dict(enumerate(_without_gaps(lines, path)))


def read_class_order(path: Path, code_page: str | None = None) -> list[str]:
    """Only the names, in order. Of `1 cent`, `2 euro`, only the labels can show what the names are."""
    filled = [line for _, line in _lines(path, code_page) if line]
    if coded := _colours(filled) or _numbered(filled, first=0):
        return list(coded.values())
    return [] if _numbered(filled, first=1) else [class_name(line) for line in filled]


def _lines(path: Path, code_page: str | None) -> list[tuple[int, str]]:
    """Only a table of values or colours has a heading. In a plain list, `#8 screw` is a name."""
    if UNREADABLE in (text := read_text(path, code_page)):
        raise InputError(NOT_UTF8, path)
    numbered = enumerate((line.strip() for line in text.rstrip().splitlines()), 1)
    table = _table_lines(path, code_page)
    lines = [(number, line) for number, line in table or numbered if not _COMMENT.fullmatch(line)]
    body = [(number, line) for number, line in lines if not _HEADING.fullmatch(line)]
    filled = [line for _, line in body if line]
    if _colours(filled) or _numbered(filled, first=0):
        return body
    if table:
        raise InputError("is no table of classes; write only rows such as `1,cat` or `cat,250,0,10`", path)
    return lines


def _table_lines(path: Path, code_page: str | None) -> list[tuple[int, str]]:
    """The rows of a CSV file with several columns, without quotes or padding. Other files have none."""
    if path.suffix.lower() != ".csv":
        return []
    (rows,) = read_sheets(path, lambda cell: False, code_page)
    if 2 * sum(len(row.cells) > 1 for row in rows) <= len(rows):
        return []
    return [(row.line, ", ".join(row.cells)) for row in rows]


def _without_gaps(lines: list[tuple[int, str]], path: Path) -> list[str]:
    for number, line in lines:
        if not line:
            raise InputError(
                "a blank line leaves the later classes' numbers in doubt; remove it", path, number
            )
    return [class_name(line) for _, line in lines]


def _in_line_order(lines: list[tuple[int, str]], path: Path) -> list[str]:
    names = _without_gaps(lines, path)
    if names[VOID:] == [IGNORE]:
        names.pop()
    _check_count(len(names), path)
    return names


def _colours(lines: list[str]) -> dict[int, str] | None:
    for pattern in _COLOUR_LINES:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        if len(found) == len(lines):
            codes = [
                int(m["hex"], 16) if m["hex"] else int(m["r"]) << 16 | int(m["g"]) << 8 | int(m["b"])
                for m in found
            ]
            return {code: class_name(match["name"]) for code, match in zip(codes, found, strict=True)}
    return None


def _numbered(lines: list[str], first: int) -> dict[int, str] | None:
    """Names by the values before them. `10 euro` is a name: after a mere space, values count from `first`."""
    found = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    names = {int(match["value"]): class_name(match["name"]) for match in found}
    counting = list(names) == list(range(first, first + len(lines))) and len(set(names.values())) == len(
        lines
    )
    loose = any(not match["gap"].strip(" ") or _MEASURE.match(match[0]) for match in found)
    return names if len(names) == len(lines) and (counting or not loose) else None


def _ordered(names: dict[int, str], coloured: bool, path: Path) -> Legend:
    """With background, or else whatever 0 stands for, first. An unnamed 0 is background."""
    names = names | {0: names.get(0, BACKGROUND)}
    codes = sorted(names, key=lambda code: (names[code] != BACKGROUND, code != 0))
    _check_count(len(codes), path)
    return Legend(tuple(names[code] for code in codes), tuple(codes), coloured, path)


def _check_count(count: int, path: Path) -> None:
    if count > MAX_CLASSES:
        raise InputError(f"names {count} classes, which is over the limit of {MAX_CLASSES}", path)
