"""Which rows of a tag table are scenes, and which columns hold their names and their tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from tagmask.errors import InputError
from tagmask.io.annotations.label_files import Survey
from tagmask.io.annotations.legends import class_name
from tagmask.io.discovery.folder_names import is_split
from tagmask.io.discovery.scene_index import fold, looks_like_scene
from tagmask.io.tag_table.sheets import Row
from tagmask.io.tag_table.words import flag, only_yes_and_no, unguard

# Headings are compared in lower case, with single spaces between their words.
_IMAGE = re.compile(
    r"(?:image|img|file|photo|picture|frame|scene|cloud|video)s?(?: ?(?:file ?)?(?:name|path|id))?"
)
_TAGS = re.compile(
    r"(?:\w+ )?(tag|label|class|categor(?:y|ie)|keyword|choice|obje[ck]t)(e?s|e)?(?: ?names?)?(?: ?\d+)?"
)
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/-]+")
_PRESENCE = re.compile("present|presence|confidence|count")
_FOLDER = re.compile("(?:sub)?folder|directory|dir|split|(?:sub)?set")
_NO_CLASS = re.compile(r"|unnamed \d+|total")
_REMARKS = re.compile(
    "(?:id|no|index|row|fold|split|set|subset|folder|note|comment|remark|description|date)s?"
)
_PROGRESS = ("checked", "reviewed", "verified", "done")


@dataclass
class Layout:
    """Where a table keeps what.

    Attributes
    ----------
    rows : those below the heading.
    lists : the columns that hold names of classes. Any column from `overflow` on does too.
    plural : whether their heading leaves room for several names in a cell, as `tags` does and `label` not.
    flags : the columns that say yes or no, with the class of each.
    presence : a column that says whether the tag of its row applies.
    folder : a column that may name the folder of each scene.
    unread : the headings of columns that are passed over, though they might hold tags.
    certain : whether the headings or the flags show that this is a table of tags.
    """

    rows: Sequence[Row]
    image: int
    lists: list[int] = field(default_factory=list)
    overflow: int | None = None
    plural: bool = True
    flags: dict[int, str] = field(default_factory=dict)
    presence: int | None = None
    folder: int | None = None
    unread: Sequence[str] = ()
    certain: bool = True

    def list_columns(self, width: int) -> list[int]:
        """The columns that list tags, in a row of this many cells."""
        return [*self.lists, *range(self.overflow or width, width)]

    def listing(self, cells: Sequence[str]) -> list[str]:
        """The cells of a row that list tags."""
        return [cells[column].strip() for column in self.list_columns(len(cells)) if column < len(cells)]


def find_layout(rows: Sequence[Row], survey: Survey) -> Layout | None:
    """The layout, or `None` if no column names scenes. Raises `InputError` if it could mean two things."""
    if (image := _image_column(rows, survey)) is None:
        return None
    heading, body = _split_heading(rows, image, survey)
    width = max(len(row.cells) for row in [*body, heading or rows[0]])
    columns = {c: [row.cell(c) for row in body] for c in range(width) if c != image}
    if heading is None:
        return _without_heading(Layout(body, image, certain=False), columns)
    titles = {c: _words(heading.cell(c)) or heading.cell(c).strip("#") for c in columns}
    layout = Layout(body, image, folder=next((c for c in columns if _FOLDER.fullmatch(titles[c])), None))
    chosen = [_titled(heading, title) for title in survey.chosen_columns]
    listed = [column for column in chosen or columns if chosen or _TAGS.fullmatch(titles[column])]
    listed = listed or _series(titles, columns)
    rest = chosen or [c for c in columns if not _is_remark(titles[c], columns[c])]
    flagged = [column for column in rest if _mostly_flags(columns[column])]

    form = survey.options.table_format
    stated = form is not None
    if form is None and listed:
        # A class can be called `label`, if its column says yes and no like all the others.
        marks = [cell for column in listed for cell in columns[column] if cell]
        form = (
            "flags"
            if marks and only_yes_and_no(marks) and flagged == rest and (chosen or rest[1:])
            else "names"
        )
    elif form is None:
        form = "flags" if any(any(columns[column]) for column in flagged) else "names"
    if form == "flags":
        for column in (c for c in columns if c > image and any(columns[c]) and not heading.cell(c)):
            raise InputError(f"column {column + 1} has no heading; name its class", line=heading.line)
        layout.flags = _class_columns(
            heading, {c: columns[c] for c in chosen or flagged}, stated or bool(chosen)
        )
    else:
        layout.certain = bool(listed)
        lists = chosen or _best_lists(listed, titles, columns) or rest
        _list_columns(layout, heading, lists, columns, stated)
    used = {*layout.flags, *layout.lists, layout.presence}
    layout.unread = [heading.cell(c) for c in rest if c not in used and any(columns[c]) and c not in listed]
    return layout


def _words(title: str) -> str:
    return " ".join(re.sub(r"\(.*?\)|[\W_]", " ", fold(title)).split())


def _titled(heading: Row, title: str) -> int:
    if fold(title) not in (titles := [fold(unguard(cell)) for cell in heading.cells]):
        raise InputError(f"no column is called {title!r}", line=heading.line)
    return titles.index(fold(title))


def _is_title(cell: str, survey: Survey) -> bool:
    given = survey.options.image_column
    return fold(cell) == fold(given) if given else bool(_IMAGE.fullmatch(_words(cell)))


def _image_column(rows: Sequence[Row], survey: Survey) -> int | None:
    titled = {c for row in rows[:20] for c, cell in enumerate(row.cells) if _is_title(cell, survey)}
    if survey.options.image_column:
        return min(titled, default=None)

    def merit(column: int) -> tuple[int, ...]:
        # Row numbers and counts can pass for the names of numbered images, so a heading comes first.
        cells = {unguard(row.cell(column)) for row in rows[:2000]}
        files, known = sum(map(looks_like_scene, cells)), sum(map(survey.index.knows, cells))
        return bool(files and known), bool(known and column in titled), known, files, column in titled

    merits = {column: merit(column) for column in range(max((len(row.cells) for row in rows), default=0))}
    if not any(highest := max(merits.values(), default=())):
        return None
    best, *rivals = [column for column in merits if merits[column] == highest]
    if rivals and not merits[best][0] and merits[best][2] > 2:
        message = f"columns {best + 1} and {rivals[0] + 1} could both name the images"
        raise InputError(f"{message}; call one `image`, or choose with --image-column")
    return best


def _split_heading(rows: Sequence[Row], image: int, survey: Survey) -> tuple[Row | None, list[Row]]:
    """The heading and the rows below it. Titles, comments, totals and repeats of the heading are dropped."""

    def is_known(row: Row) -> bool:
        return survey.index.knows(unguard(row.cell(image)))

    above = list(takewhile(lambda row: not is_known(row), rows))
    titled = [row for row in above[:20] if _is_title(row.cell(image), survey)]
    worded = [r for r in above if len(r.cells) > 1 and not looks_like_scene(r.cell(image))]
    worded = [r for r in worded if not only_yes_and_no(r.cells[:image] + r.cells[image + 1 :])]
    if not titled and len(worded) > 1:
        message = "it is unclear which row is the heading; call the column of scenes `image`"
        raise InputError(f"{message}, or name it with --image-column", line=worded[0].line)
    heading = titled[-1] if titled else next(iter(worded), None)
    last = next((row.line for row in reversed(rows) if is_known(row)), rows[-1].line)

    def is_aside(row: Row) -> bool:
        name, first = row.cell(image), row.cells[0]
        if heading and (row.line <= heading.line or row.cells == heading.cells):
            return True
        is_title = len(row.cells) == 1 and " " in first and not len(above) < row.line <= last
        is_comment = first.startswith("#") and not first.isupper()  # not a formula's #REF!
        is_total = _words(name or first) in ("total", "totals", "sum")
        return (is_comment or is_total or (is_title and not looks_like_scene(name))) and not is_known(row)

    return heading, [row for row in rows if not is_aside(row)]


def _series(titles: dict[int, str], columns: dict[int, list[str]]) -> list[int]:
    """The columns of words under `item 1`, `item 2` and so on."""
    numbered = [c for c in columns if titles[c][-1:].isdigit() and not _is_context(columns[c])]
    stems = {titles[column].rstrip("0123456789 ") for column in numbered}
    return numbered if len(numbered) > len(stems) == 1 and not _REMARKS.fullmatch(min(stems)) else []


def _is_context(cells: Sequence[str]) -> bool:
    """Whether a column holds only coordinates, dates or splits."""
    values = {cell.lower() for cell in cells if cell}
    is_numeric = bool(values) and all(map(_NUMBER_OR_DATE.fullmatch, values))
    return is_numeric or (len(values) > 1 and all(map(is_split, values)))


def _is_remark(title: str, cells: Sequence[str]) -> bool:
    """A column of yes and no under `date` or `fold` is a class all the same."""
    counts_rows = list(cells) in (["0"], ["1"], ["0", "1"]) and title in ("id", "no", "index", "row")
    is_class = any(cells) and only_yes_and_no(cells) and not counts_rows
    return bool(_NO_CLASS.fullmatch(title) or (_REMARKS.fullmatch(title) and not is_class))


def _mostly_flags(cells: Sequence[str]) -> bool:
    return 2 * sum(flag(cell) is None for cell in cells) <= sum(map(bool, cells))


def _without_heading(layout: Layout, columns: dict[int, list[str]]) -> Layout:
    """The tags follow the scene's name, or else are the only words before it."""
    if not (filled := [column for column in columns if any(columns[column])]):
        raise InputError("lists scenes but no tags; write `image,tags`, then a row for each scene")
    worded = [column for column in filled if not _is_context(columns[column])]
    layout.lists = worded or filled
    marks = [cell for column in layout.lists for cell in columns[column] if cell]
    if only_yes_and_no(marks) or (len(layout.lists) > 1 and (not worded or worded[0] < layout.image)):
        raise InputError("needs a first row that names its columns", line=layout.rows[0].line)
    if layout.lists[-1] == filled[-1] > layout.image:
        layout.overflow = filled[-1] + 1
    return layout


def _best_lists(listed: list[int], titles: dict[int, str], columns: dict[int, list[str]]) -> list[int]:
    """A column called `tags` outranks a `category`, and names outrank the numbers beside them."""
    listed = [column for column in listed if "tag" in titles[column]] or listed
    return [c for c in listed if not "".join(columns[c]).isdecimal() or titles[c][-1].isdigit()] or listed


def _list_columns(
    layout: Layout, heading: Row, lists: list[int], columns: dict[int, list[str]], stated: bool
) -> None:
    """Tags run on into the columns that have no heading, as they do when a list is not in quotes."""
    titles, width = {column: _words(heading.cell(column)) for column in columns}, len(heading.cells)
    if not layout.certain and len(lists) != 1:
        found = ", ".join(repr(heading.cell(column)) for column in lists) or "none"
        message = f"it is unclear which column holds the tags ({found}); call it `tags`, or use --tag-columns"
        raise InputError(message, line=heading.line)
    marks = [cell for column in lists for cell in columns[column] if cell]
    if not stated and only_yes_and_no(marks) and {True, False} <= set(map(flag, marks)):
        message = f"{heading.cell(lists[0])!r} holds only yes and no; give the column the name of its class"
        raise InputError(f"{message}, or use --table-format", line=heading.line)
    layout.lists = lists
    layout.plural = any((match := _TAGS.fullmatch(titles[column])) and match[2] for column in lists)
    for column in (c for c in columns if _PRESENCE.fullmatch(titles[c]) and _mostly_flags(columns[c])):
        layout.presence = column
    if lists[-1] >= width - 1:
        layout.overflow = lists[-1] + 1
    elif long := next((row for row in layout.rows if len(row.cells) > width), None):
        raise InputError("the row has more cells than the heading; put `;` between tags", line=long.line)
    else:
        layout.lists = [*lists, *takewhile(lambda c: not heading.cell(c), range(lists[-1] + 1, width))]


def _class_columns(heading: Row, columns: dict[int, list[str]], stated: bool) -> dict[int, str]:
    """The class of each column of yes and no."""
    names = {column: class_name(unguard(heading.cell(column))) for column in columns}
    for column, cells in () if stated else columns.items():
        # Numbers that are never 0 are more likely a shelf's number or an exposure than counts.
        numbers = (len(columns) == 1 or all(map(flag, cells))) and not only_yes_and_no([*filter(flag, cells)])
        if numbers or names[column].lower() in _PROGRESS:
            message = f"{names[column]!r} may or may not be a class; remove the column, or use --tag-columns"
            raise InputError(message, line=heading.line)
    return names
