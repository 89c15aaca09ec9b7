"""What a label format is given, and what it gives back."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol
from xml.etree.ElementTree import Element

from tagmask.errors import InputError, Problem
from tagmask.io.annotations.legend_files import find_legends, read_legend
from tagmask.io.annotations.legends import Legend
from tagmask.io.annotations.shapes import Shape
from tagmask.io.discovery.scene_finding import Source
from tagmask.io.discovery.scene_index import Match, SceneIndex
from tagmask.io.media.exif import Size
from tagmask.io.media.photos import header_of
from tagmask.io.read_options import ReadOptions
from tagmask.io.text import read_json, read_text, read_xml


@dataclass(slots=True)
class Entry:
    """What a file says of one image. `None` is "nothing said"; an empty collection is "none here".

    Attributes
    ----------
    names : what the image may be called, the likeliest first.
    size : the width and height that the shapes were drawn on, if the file says.
    layered : whether later shapes cover earlier ones. Otherwise small ones cover large ones.
    required : whether it is an error for the image to be missing.
    closes_folder : whether the images beside this one that have no entry hold no objects.
    detected : whether a detector says this. Shapes with scores show that too.
    upright : whether the tool is known to show photos upright, as their EXIF orientation says.
    """

    names: Sequence[str]
    tags: Collection[str] | None = None
    shapes: Sequence[Shape] | None = None
    size: Size | None = None
    line: int | None = None
    layered: bool = True
    required: bool = True
    closes_folder: bool = False
    detected: bool = False
    upright: bool = False


@dataclass(eq=False)
class LabelFile:
    """A file that may hold labels. It is parsed once, however many formats look at it.

    `named` is whether it came through `--labels`, and `alone` whether that named this very file.
    """

    path: Path
    named: bool = False
    alone: bool = False
    code_page: str | None = None

    @cached_property
    def text(self) -> str:
        return read_text(self.path, self.code_page)

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def json(self) -> Any:
        """The document, or `None` if this is no .json file."""
        return read_json(self.path, self.code_page) if self.suffix == ".json" else None

    @cached_property
    def xml(self) -> Element:
        """The root, or an element with no name if this is no .xml file."""
        return read_xml(self.path, self.code_page) if self.suffix == ".xml" else Element("")

    @property
    def namesake(self) -> str:
        """The name of the image, for formats that have a file for each."""
        return str(self.path.with_suffix(""))


@dataclass(eq=False)
class Survey:
    """The scenes and files that were found, and what reading the labels has turned up so far."""

    sources: Sequence[Source]
    problems: list[Problem] = field(default_factory=list)
    declared: dict[str, None] = field(default_factory=dict)
    category_ids: dict[str, int] = field(default_factory=dict)
    memory: dict[object, Any] = field(default_factory=dict)  # for what a format reads once for many files
    options: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def index(self) -> SceneIndex:
        items = (item for source in self.sources for item in source.items)
        return SceneIndex(items, [source.folder for source in self.sources])

    @cached_property
    def has_shape_files(self) -> bool:
        return any(source.may_hold_shapes() for source in self.sources)

    @cached_property
    def chosen_columns(self) -> list[str]:
        """The headings or fields that `--tag-columns` names."""
        listed = next(csv.reader([self.options.tag_columns or ""], skipinitialspace=True))
        return [name.strip() for name in listed if name.strip()]

    def note(self, message: str, source: Path, line: int | None = None) -> None:
        """Report something that does not stop the run."""
        self.problems.append(Problem(message, source, line, fatal=False))

    def note_void(self, name: str) -> None:
        """Say that a class is left out because of its name."""
        message = f"{name!r} marks pixels to leave out; if it is a class, give it another name"
        self.note(message, self.sources[0].folder)

    def declare(self, names: Iterable[str], ids: Mapping[int, str] | None = None) -> None:
        """Record the order and spelling of the classes, and the ids that exports should keep."""
        self.declared |= dict.fromkeys(names)
        for id, name in (ids or {}).items():
            self.category_ids.setdefault(name, id)

    def find(self, names: Sequence[str], label_file: Path) -> Match | None:
        """The scene that has the first of these names that any has."""
        for name in names:
            if match := self.index.find(name, label_file):
                return match
        return None

    def size_of(self, names: Sequence[str], file: LabelFile) -> Size:
        """An image's size as it was drawn on, for shapes in fractions. A fault is reported elsewhere."""
        try:
            if not (match := self.find(names, file.path)) or not match.item.records:
                return 1, 1
            header = header_of(match.item.records[0])
        except InputError:
            return 1, 1
        return header.stored_size if self.options.drawn_on == "stored" else header.size

    def folders_around(self, folder: Path) -> list[Path]:
        """Where the class names for the labels in `folder` may be kept, the nearest first."""
        roots = [source.folder for source in self.sources]
        chain = [folder, *folder.parents]
        if inside := [chain.index(root) for root in roots if root in chain]:
            return chain[: max(inside) + 2]
        return chain[:2] + roots + chain[2:3]

    def legend_for(self, folder: Path) -> Legend | None:
        """The nearest legend to the masks in `folder`."""
        path = next((path for place in self.folders_around(folder) for path in find_legends(place)), None)
        return read_legend(path, self.options.encoding) if path else None


class Reader(Protocol):
    """A label format is a module with these two functions."""

    def recognises(self, file: LabelFile, survey: Survey) -> bool:
        """Whether the file is of this format."""

    def read(self, file: LabelFile, survey: Survey) -> Iterable[Entry]:
        """Its entries. A missing key or a value of the wrong type may simply raise: it is reported."""
