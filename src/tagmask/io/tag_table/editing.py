"""Changing one scene's row in a folder's `tags.csv`, and leaving the rest of the file as it is."""

import csv
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path

from tagmask.errors import InputError, blame, unreadable
from tagmask.io.annotations.label_files import LabelFile, Survey
from tagmask.io.annotations.legend_files import CLASSES_FILE, find_legends, read_class_order
from tagmask.io.discovery.scene_finding import absolute, discover
from tagmask.io.discovery.scene_index import fold
from tagmask.io.media.recordings import frame_id
from tagmask.io.read_options import ReadOptions
from tagmask.io.tag_table.columns import Layout, find_layout
from tagmask.io.tag_table.rows import read_lists
from tagmask.io.tag_table.sheets import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, find_delimiter, read_sheets
from tagmask.io.tag_table.table_finding import is_own, names_scene
from tagmask.io.tag_table.tag_lists import ListReader, join_tags
from tagmask.io.tag_table.words import guard, unguard
from tagmask.io.text import NOT_UTF8, UNREADABLE, read_text
from tagmask.util.atomic import write_bytes


@dataclass(eq=False)
class _Row:
    text: str
    cells: list[str]


class TagSheet:
    """The tag table of a data folder, which need not exist yet.

    Other rows, other columns, comments, the delimiter and the line ends are kept. A table that cannot be
    changed so is refused. One that is not in UTF-8 becomes so, and a copy of the original stays beside it.
    """

    def __init__(self, folder: Path, options: ReadOptions | None = None) -> None:
        folder, options = absolute(folder), options or ReadOptions()
        (source,), _ = discover([folder], options, with_labels=True)
        self.path = _own_table(folder, source.others)
        self._survey = Survey([source], options=options)
        for path in find_legends(folder, [CLASSES_FILE]):
            self._survey.declare(read_class_order(path, options.encoding))
        self._meanings: dict[str, Collection[str]] = {}  # of the cells that list tags
        self._names = {
            record.id: item.path.relative_to(folder).as_posix().removeprefix("images/")
            if not item.recording
            else record.id
            for item in source.items
            for record in item.records
        }
        self._original = self._on_disk()
        self._layout, self._delimiter = Layout([], 0, [1]), ","
        heading = [options.image_column or "image", *(self._survey.chosen_columns or ["tags"])]
        self._rows = [_Row(",".join(heading) + "\n", heading)]
        self._rows_of: dict[str, list[_Row]] = defaultdict(list)
        if self._original.strip():
            with blame(self.path):
                self._parse()
        self._ending = "\r\n" if self._rows[0].text.endswith("\r\n") else "\n"
        self._reader = ListReader(self._survey.declared, self._layout.plural, options.tag_separator)

    def __contains__(self, scene_id: str) -> bool:
        return bool(self._rows_of.get(scene_id))

    @property
    def is_new(self) -> bool:
        return not self._original.strip()

    @property
    def is_stale(self) -> bool:
        """Whether another program has changed the file since it was read or written."""
        return self._on_disk() != self._original

    def write(self, changes: Mapping[str, Collection[str] | None]) -> None:
        """Give these scenes these tags, and save. `None` removes a scene's row."""
        for scene_id, tags in changes.items():
            if tags is None:
                unwanted = self._rows_of.pop(scene_id, [])
                self._rows = [row for row in self._rows if row not in unwanted]
            else:
                self._retag(self._rows_of[scene_id] or self._append(scene_id), tags)
        self._settle()
        self._save("".join(row.text for row in self._rows))

    def _on_disk(self) -> bytes:
        try:
            return self.path.read_bytes() if self.path.exists() else b""
        except OSError as error:
            raise unreadable(self.path, error) from None

    def _parse(self) -> None:
        is_key = partial(names_scene, self._survey)
        code_page = self._survey.options.encoding
        (table,) = read_sheets(self.path, is_key, code_page)
        layout = find_layout(table, self._survey)
        if layout is None or not layout.lists or layout.presence is not None:
            raise InputError("only a table with a column of images and a column of tags can be added to here")
        if (
            UNREADABLE in (text := read_text(self.path, code_page))
            and UNREADABLE.encode() not in self._original
        ):
            raise InputError(NOT_UTF8)
        self._layout, self._delimiter = layout, find_delimiter(text, is_key, self.path)
        rows = _split(text, self._delimiter)
        if table[-1].cells[0] not in (cell.strip() for cell in rows[table[-1].line].cells):
            raise InputError("each row is in one cell, so it cannot be added to; split it into columns")
        self._meanings |= read_lists(layout, self.path, self._survey)
        self._rows = list(rows.values())
        for row in layout.rows:
            match = self._survey.index.find(unguard(row.cell(layout.image)), self.path)
            if match is not None and match.frame is not None:
                self._rows_of[frame_id(match.item.id, match.frame)].append(rows[row.line])
            else:  # the rows of whole recordings and of missing files are only kept readable
                self._rows_of[match.item.id if match and not match.item.recording else ""].append(
                    rows[row.line]
                )

    def _append(self, scene_id: str) -> list[_Row]:
        if not self._rows[-1].text.endswith(("\n", "\r")):
            self._rows[-1].text += self._ending
        cells = [""] * max(self._layout.image + 1, len(self._rows[0].cells))
        cells[self._layout.image] = guard(self._names[scene_id])
        self._rows.append(_Row("", cells))
        self._rows_of[scene_id] = [self._rows[-1]]
        return self._rows_of[scene_id]

    def _retag(self, rows: list[_Row], tags: Collection[str]) -> None:
        """A tag that stays keeps its cell, beside whatever its row says of it. New ones join the first."""
        layout, spelling = self._layout, {fold(tag): tag for tag in tags}
        placed: set[str] = set()
        for row in reversed(rows):
            cells = row.cells + [""] * (max(layout.lists) + 1 - len(row.cells))
            columns = layout.list_columns(len(cells))
            for column in reversed(columns):
                cell = cells[column].strip()
                before = {spelling.get(fold(tag), tag) for tag in self._meanings.get(cell, ())}
                after = before & set(tags)
                placed |= after
                if row is rows[0] and column == columns[0]:
                    after |= set(tags) - placed
                if after != before or cell == "?":
                    cell = join_tags(after)
                    if set(self._meanings.setdefault(cell, after)) != after:  # as `cat dog` may mean two
                        self._meanings[cell := self._reader.plainly(after)] = after
                    cells[column] = cell
            self._set(row, cells)

    def _settle(self) -> None:
        """A new cell can change how the others are read. Those that it would are written out plainly."""
        rows = [row for rows in self._rows_of.values() for row in rows]
        meanings = {
            c: self._meanings[c]
            for row in rows
            for c in self._layout.listing(row.cells)
            if c in self._meanings
        }
        rewrites = self._reader.rewrites(meanings)
        self._meanings |= {text: meanings[cell] for cell, text in rewrites.items()}
        for row in rows if rewrites else ():
            columns = self._layout.list_columns(len(row.cells))
            self._set(
                row, [rewrites.get(c.strip(), c) if n in columns else c for n, c in enumerate(row.cells)]
            )

    def _set(self, row: _Row, cells: list[str]) -> None:
        if cells != row.cells or not row.text:
            line = StringIO()
            csv.writer(line, delimiter=self._delimiter, lineterminator=self._ending).writerow(cells)
            row.text, row.cells = line.getvalue(), cells

    def _save(self, text: str) -> None:
        old, target = self._original, self.path.resolve()
        in_utf8 = b"\0" not in old and old.decode(errors="replace").encode() == old
        copy = self.path.with_name(f"{self.path.name}.original")
        if not in_utf8 and not copy.exists():
            write_bytes(copy, old)
        # Without a byte order mark, Excel reads any other script as Latin letters.
        marked = old.startswith(BOM_UTF8) or ((old.isascii() or not in_utf8) and not text.isascii())
        try:
            content = BOM_UTF8 * marked + text.encode()
        except UnicodeError:
            raise InputError("a file's name is not valid text, so it cannot be listed", self.path) from None
        mode = target.stat().st_mode if target.exists() else None
        write_bytes(target, content)
        if mode is not None:
            target.chmod(mode)
        self._original = content


def _own_table(folder: Path, files: list[Path]) -> Path:
    tables = [
        path for path in files if is_own(LabelFile(path)) and path.suffix.lower() in {*TABLE_SUFFIXES, ".txt"}
    ]
    for path in tables:
        if path.parent != folder:
            raise InputError(f"this holds tags already; run tagmask tag on {path.parent}", path)
        if path.suffix.lower() in WORKBOOK_SUFFIXES or path != tables[0]:
            raise InputError("this holds tags, and cannot be added to; keep them in tags.csv alone", path)
    return tables[0] if tables else folder / "tags.csv"


def _split(text: str, delimiter: str) -> dict[int, _Row]:
    """Every row, blank ones too, with its exact text, by the line that it starts on."""
    lines = list(StringIO(text, newline=""))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, start = {}, 0
    for cells in reader:
        rows[start + 1] = _Row("".join(lines[start : reader.line_num]), cells)
        start = reader.line_num
    return rows
