"""Tag tables: which of a folder's tables, and which of their sheets, hold the tags."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from tagmask.errors import InputError
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legend_files import LEGEND_FILES
from tagmask.io.discovery.scene_index import looks_like_scene
from tagmask.io.tag_table.columns import Layout, find_layout
from tagmask.io.tag_table.rows import read_rows
from tagmask.io.tag_table.sheets import TABLE_SUFFIXES, Row, read_sheets
from tagmask.io.tag_table.words import only_yes_and_no, unguard

_TELLING_NAME = re.compile("tags|(?<![a-z])tag|label|class|annot", re.IGNORECASE)
_CLASS_LIST = re.compile("classes|(class|label)[-_]?(names|map|dict)", re.IGNORECASE)
_MODEL_OUTPUT = re.compile("result|(?<![a-z])pred(s|ict|(?![a-z]))|submission|output|scores", re.IGNORECASE)


def is_own(file: LabelFile) -> bool:
    """Whether the file has the name that a data folder keeps for its tags. Notepad adds `.txt` unseen."""
    return file.path.stem.lower() in ("tags", "tags.csv")


def in_order(files: Iterable[LabelFile], survey: Survey) -> list[list[LabelFile]]:
    """The tables whose names say that they hold tags, then the rest, which only fill their gaps.

    A table called `tags` is the only one for its folder and those below.
    """
    tables = [file for file in files if recognises(file, survey)]
    homes = {file.path.parent for file in tables if is_own(file)}
    used = [file for file in tables if is_own(file) or homes.isdisjoint(file.path.parents)]
    for file in tables:
        if file not in used and _is_likely(file):
            survey.note("is not read, because a table called `tags` is the only source of tags", file.path)
    return [[file for file in used if _is_likely(file) == likely] for likely in (True, False)]


def recognises(file: LabelFile, survey: Survey) -> bool:
    if file.suffix != ".txt":
        return file.suffix in TABLE_SUFFIXES
    if is_own(file) or (file.alone and not survey.index.knows(file.namesake)):
        return True
    return file.path.stem.lower() == "labels" and _starts_with_scenes(file)


def read(file: LabelFile, survey: Survey) -> list[Entry]:
    """A table with another name than `tags` is used only if it clearly holds tags."""
    expected = is_own(file) or file.alone
    try:
        sheets = read_sheets(file.path, partial(names_scene, survey), file.code_page)
        layouts = _layouts(sheets, survey, expected)
        if layouts and not _is_likely(file):
            _check_clear(file, layouts, survey)
        by_sheet = [read_rows(layout, file.path, survey) for layout in layouts]
    except InputError as error:
        if _is_likely(file):
            raise
        problem = error.problems[0]
        survey.note(f"is not read as tags: {problem.message}", file.path, problem.line)
        return []
    if expected and not layouts:
        raise InputError("no column names the scenes; write `image,tags`, then a row for each scene")
    if not layouts and _is_likely(file) and file.path.name.lower() not in LEGEND_FILES:
        survey.note("is not read as tags: no column names the scenes", file.path)
    for title in (title for layout in layouts for title in layout.unread):
        survey.note(
            f"the column {title!r} is not read; if it holds tags, name it in --tag-columns", file.path
        )
    _check_sheets_agree(by_sheet)
    return [entry for entries in by_sheet for entry in entries]


def names_scene(survey: Survey, cell: str) -> bool:
    return looks_like_scene(cell) or survey.index.knows(unguard(cell))


def _is_likely(file: LabelFile) -> bool:
    stem = file.path.stem
    is_telling = _TELLING_NAME.search(stem) and not (
        _CLASS_LIST.fullmatch(stem) or _MODEL_OUTPUT.search(stem)
    )
    return file.alone or bool(is_telling)


def _starts_with_scenes(file: LabelFile) -> bool:
    """A labels.txt may list the classes instead."""
    try:
        return any(map(looks_like_scene, re.split(r"[\s,;]+", file.text[:500])))
    except InputError:
        return False


def _check_clear(file: LabelFile, layouts: Sequence[Layout], survey: Survey) -> None:
    """Any folder may hold a model's results, or a table of which photos are blurred."""
    cure = "if it holds the tags, name it with --labels"
    if _MODEL_OUTPUT.search(file.path.stem):
        raise InputError(f"its name is that of a model's results; {cure}")
    for layout in layouts:
        marks = [row.cell(column) for row in layout.rows for column in layout.flags]
        is_doubtful = survey.has_shape_files or layout.unread or not only_yes_and_no(marks)
        if not layout.certain or (marks and is_doubtful):
            raise InputError(f"no column is called `tags`; {cure}")


def _check_sheets_agree(by_sheet: Sequence[Sequence[Entry]]) -> None:
    earlier: dict[str, set[str]] = {}
    for entries in by_sheet if len(by_sheet) > 1 else ():
        here: dict[str, set[str]] = {}
        for entry in entries:
            here.setdefault(entry.names[0], set()).update(entry.tags or ())
        for name in (name for name, tags in here.items() if earlier.setdefault(name, tags) != tags):
            raise InputError(f"two sheets give {name!r} different tags; hide or remove one of them")


def _layouts(sheets: Sequence[Sequence[Row]], survey: Survey, expected: bool) -> list[Layout]:
    knows = survey.index.knows
    naming = [
        rows for rows in sheets if any(knows(unguard(cell)) for row in rows[:2000] for cell in row.cells)
    ]
    layouts = [
        layout for rows in naming or (sheets if expected else []) if (layout := find_layout(rows, survey))
    ]
    return [layout for layout in layouts if layout.certain] or layouts
