"""The tags in cells that list them. What a comma or a space means can depend on the rest of the table."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from tagmask.errors import InputError
from tagmask.io.annotations.legends import class_name
from tagmask.io.discovery.scene_index import fold, looks_like_scene
from tagmask.io.tag_table.words import flag, guard, loose_words, means_nothing, unguard
from tagmask.util.atomic import write_bytes

_COMMA = re.compile("[,\uff0c\u3001]")
_DECIMAL_COMMA = re.compile(r"[^,]*\d,\d+ ?[^\W\d_][^,]*")
_PIECE = re.compile(r"""\s*(?:"((?:[^"]|"")*)"|'([^']*)')\s*(?:[;,|\n]|$)|([^;|\n\uff1b]+)""")
_PRINTED_LIST = re.compile(r"""[\[{(]\s*(['"].*['"],?)?\s*[\]})]|\[([^\[\]]*)\]""", re.DOTALL)


class DoubtfulCell(InputError):
    def __init__(self, message: str, cell: str) -> None:
        super().__init__(message)
        self.cell = cell


@dataclass(frozen=True)
class ListReader:
    """Reads cells together.

    Attributes
    ----------
    declared : the names in classes.txt, which are never split.
    plural : whether the heading leaves room for several names in a cell.
    separator : "comma", "space" or "none", if the user has said what parts tags besides `;`.
    """

    declared: Collection[str] = ()
    plural: bool = True
    separator: str | None = None

    def read(self, cells: Collection[str]) -> dict[str, list[str]]:
        """The tags of each cell. Raises `DoubtfulCell` for one that could mean two things."""
        pieces = {cell: _pieces(cell) for cell in sorted(cells)}
        known = set(map(fold, self.declared))
        bare = {fold(text) for found in pieces.values() for text, quoted in found if not quoted}
        lists = {t for t in bare - known if len(_parts(t)) > 1 and not _DECIMAL_COMMA.fullmatch(t)}
        leading = known | {part for text in bare for part in _parts(text)[:1]}
        # `cat,dog` is a list, and so is `cat, dog` if `dog` also stands first somewhere.
        shown = {text for text in lists if ", " not in text or not leading.isdisjoint(_parts(text)[1:])}
        by_semicolons = any(";" in cell for cell in cells)
        phrases = {} if by_semicolons or shown else self._phrases(bare, known)

        def split(text: str, cell: str) -> list[str]:
            if looks_like_scene(text):
                raise DoubtfulCell(f"{text!r} is a file, where a tag belongs; write `image,tags`", cell)
            if (key := fold(text)) in known or self.separator == "none":
                return [text]
            if self.separator == "space" or (phrases.get(key) and not self.separator):
                return text.split() if self.separator else loose_words(text)
            if self.separator or key in shown or (key in lists and shown and not by_semicolons):
                return _parts(text)
            if key in phrases or (key in lists and (not by_semicolons or _parts(key)[0] in bare | known)):
                raise DoubtfulCell(
                    f"{text!r} could be one tag or several; put `;` between tags, list the classes in a "
                    "classes.txt, or say which with --tag-separator",
                    cell,
                )
            return _parts(text) if len(_parts(text)) < 2 else [text]

        return {
            cell: [tag for text, quoted in found for tag in ([text] if quoted else split(text, cell))]
            for cell, found in pieces.items()
        }

    def _phrases(self, names: set[str], known: set[str]) -> dict[str, bool]:
        """The names that spaces may part into tags, and whether classes.txt makes that sure."""
        words = {name: found for name in names - known if len(found := loose_words(name)) > 1}
        # Words that recur in several combinations suggest lists of tags, not names of several words.
        uses = Counter(word for found in words.values() for word in set(found))
        mixed = self.plural and 3 * len(words) > 2 * len(names) and max(uses.values()) > 1
        return {
            name: known.issuperset(found)
            for name, found in words.items()
            if mixed or (names | known).issuperset(found)
        }

    def rewrites(self, meanings: Mapping[str, Collection[str]]) -> dict[str, str]:
        """New texts for those of these cells that would not be read together as the tags given for them."""
        texts = {cell: cell for cell in meanings}
        while True:
            try:
                found = self.read(set(texts.values()))
                wrong = [cell for cell, text in texts.items() if set(found[text]) != set(meanings[cell])]
            except DoubtfulCell as doubt:
                wrong = [doubt.cell]
            changes = {cell: self.plainly(meanings[cell]) for cell in wrong if texts.get(cell) == cell}
            if changes.items() <= texts.items():
                return {cell: text for cell, text in texts.items() if text != cell}
            texts |= changes

    def plainly(self, tags: Collection[str]) -> str:
        """A cell with one reading: it ends in `;`, and has quotes if spaces are the separator."""
        return join_tags(tags, quoted=self.separator == "space") + ";"


def write_tags(path: Path, tags: Mapping[str, Iterable[str]]) -> None:
    write_bytes(path, encode_tags(tags))


def encode_tags(tags: Mapping[str, Iterable[str]]) -> bytes:
    """A table with a row for each file name. Text that looks like a formula stays text in a spreadsheet."""
    meanings = [{class_name(tag) for tag in listed} - {""} for listed in tags.values()]
    cells = list(map(join_tags, meanings))
    rewrites = ListReader().rewrites(dict(zip(cells, meanings, strict=True)))
    rows = zip(map(guard, tags), (rewrites.get(cell, cell) for cell in cells), strict=True)
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows([("image", "tags"), *rows])
    # Without a byte order mark, Excel reads any other script as Latin letters.
    return BOM_UTF8 * (not text.getvalue().isascii()) + text.getvalue().encode()


def split_tags(text: str) -> list[str]:
    """The names in a list that is known to be parted by commas or semicolons."""
    return [name for piece, quoted in _pieces(text) for name in ([piece] if quoted else _parts(piece))]


def join_tags(tags: Collection[str], quoted: bool = False) -> str:
    """The cell for these tags. A name that could be read as anything else goes in quotes."""
    names = sorted(set(map(class_name, tags)) - {""})
    pieces = (n if _is_plain(n) and not quoted else '"{}"'.format(n.replace('"', '""')) for n in names)
    return guard(";".join(pieces))


def _is_plain(name: str) -> bool:
    special = name[0] in "\"'[{(=?#" or _COMMA.search(name) or looks_like_scene(name) or name.isdecimal()
    return not special and flag(name) is None and _pieces(name) == [(name, False)]


def _pieces(cell: str) -> list[tuple[str, bool]]:
    """The texts between `;`, bars and line breaks, and whether each is in quotes."""
    cell = unguard(cell)
    if printed := _PRINTED_LIST.fullmatch(cell):
        cell = printed[1] or (printed[2] or "").replace(",", ";")
    found = (
        (class_name(double.replace('""', '"') or single or bare), not bare)
        for double, single, bare in _PIECE.findall(cell)
    )
    return [(text, quoted) for text, quoted in found if text and (quoted or not means_nothing(text))]


def _parts(text: str) -> list[str]:
    return [name for name in map(class_name, _COMMA.split(text)) if name and not means_nothing(name)]
