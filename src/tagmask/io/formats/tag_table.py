"""Tag tables: a list of tags in each row, a row for each tag, or a column for each class."""

import re
from collections.abc import Collection, Iterator, Sequence

from tagmask.errors import InputError
from tagmask.io.formats.base import Entry, LabelFile, Survey
from tagmask.io.formats.tag_columns import Layout, find_layout
from tagmask.io.scene_index import fold, looks_like_scene
from tagmask.io.tables import TABLE_SUFFIXES, Row, read_sheets
from tagmask.io.tags import flag, loose_words, split_tags, unguard

_TELLING_NAME = re.compile("tag|label|class|annot", re.IGNORECASE)
_SEPARATOR = re.compile("[;,|]")


def is_own(file: LabelFile) -> bool:
    """Whether the file has the name that a data folder keeps for its tags."""
    return file.path.stem.lower() == "tags"


def recognises(file: LabelFile, survey: Survey) -> bool:
    if file.suffix == ".txt":
        return is_own(file) or (file.named and file.alone and not survey.index.knows(file.namesake))
    return file.suffix in TABLE_SUFFIXES


def read(file: LabelFile, survey: Survey) -> list[Entry]:
    """A table with another name than `tags` is used only if it clearly holds tags."""
    expected = is_own(file) or file.alone
    likely = expected or _TELLING_NAME.search(file.path.stem)
    knows = survey.index.knows
    try:
        sheets = read_sheets(file.path, lambda cell: looks_like_scene(cell) or knows(unguard(cell)))
        layouts = _layouts(sheets, survey, expected)
        if not (likely or all(layout.certain for layout in layouts)):
            raise InputError("no column is called `tags`")
    except InputError as error:
        if likely:
            raise
        problem = error.problems[0]
        survey.note(f"is not read as tags: {problem.message}", file.path, problem.line)
        return []
    if expected and not layouts:
        raise InputError("no column names the scenes; write `image,tags`, then a row for each scene")
    for title in (title for layout in layouts for title in layout.unread):
        survey.note(f"the column {title!r} is not read; if it holds tags, call it `tags 2`", file.path)
    entries = [entry for layout in layouts for entry in _entries(layout, survey)]
    lists = (row.cell(column) for layout in layouts for row in layout.rows for column in layout.lists)
    if any(layout.lists for layout in layouts) and not any(_SEPARATOR.search(cell) for cell in lists):
        _split_loose_lists(entries, survey.declared)
    return entries


def _layouts(sheets: Sequence[Sequence[Row]], survey: Survey, expected: bool) -> list[Layout]:
    knows = survey.index.knows
    naming = [
        rows for rows in sheets if any(knows(unguard(cell)) for row in rows[:2000] for cell in row.cells)
    ]
    layouts = [
        layout for rows in naming or (sheets if expected else []) if (layout := find_layout(rows, knows))
    ]
    return [layout for layout in layouts if layout.certain] or layouts


def _entries(layout: Layout, survey: Survey) -> Iterator[Entry]:
    whole = {name for name in survey.declared if split_tags(name) != [name]}
    for row in layout.rows:
        if layout.unlabelled is not None and flag(row.cell(layout.unlabelled)):
            continue
        cells = [row.cell(column) for column in layout.lists]
        if cells == ["?"]:
            continue
        cells += row.cells[layout.overflow :] if layout.overflow else []
        tags = [tag for cell in cells for tag in split_tags(cell, whole)]
        tags += [name for column, name in layout.flags.items() if _says_yes(row, column, name)]
        if layout.presence is not None and flag(row.cell(layout.presence) or "yes") is False:
            tags = []
        if name := unguard(row.cell(layout.image)):
            yield Entry([name], tags, line=row.line)
        elif tags:
            raise InputError(
                "the row has tags but no image; repeat the image's name in each row", line=row.line
            )


def _says_yes(row: Row, column: int, name: str) -> bool:
    if (answer := flag(row.cell(column))) is None:
        raise InputError(
            f"{row.cell(column)!r} under {name!r} is neither yes nor no; "
            "write 1 or 0, or call a column of remarks `notes`",
            line=row.line,
        )
    return answer


def _split_loose_lists(entries: Sequence[Entry], declared: Collection[str]) -> None:
    """`cat dog` is two tags if classes.txt says so, and in doubt if both also stand alone."""
    known = set(map(fold, declared))
    alone = {fold(tag) for entry in entries for tag in entry.tags or ()}
    for entry in entries:
        if entry.tags and len(entry.tags) == 1:
            (tag,) = entry.tags
            words = loose_words(tag)
            if len(words) < 2 or fold(tag) in known:
                continue
            if known.issuperset(map(fold, words)):
                entry.tags = words
            elif alone.issuperset(map(fold, words)):
                raise InputError(
                    f"{tag!r} could be one tag or several; put `;` between tags, or list it in classes.txt",
                    line=entry.line,
                )
