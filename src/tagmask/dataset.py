"""Dataset: scenes that are read on demand, with their labels."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tagmask.errors import Problem, blame, unreadable
from tagmask.labels import BACKGROUND, Labels
from tagmask.scene import Scene


@dataclass(frozen=True, eq=False)
class Record:
    """One scene, not yet read. It can be pickled, to be read on another machine.

    Attributes
    ----------
    reader : reads the scene.
    files : the scene's own files, the image or cloud first; empty for arrays.
    content : whatever else decides its pixels, such as the camera. `None` if hashing `files` would
        not do (arrays, or a frame of a long recording), so that the scene itself must be hashed.
    """

    id: str
    reader: Callable[[], Scene]
    labels: Labels = field(default_factory=Labels)
    files: tuple[Path, ...] = ()
    content: str | None = None

    @property
    def source(self) -> Path | str:
        """What messages call this scene."""
        return self.files[0] if self.files else self.id

    def read(self) -> Scene:
        """The scene, with this record's ID and labels."""
        with blame(self.source):
            scene = self.reader()
            scene.check_geometry()
        scene = copy(scene)
        scene.id, scene.labels = self.id, self.labels
        return scene

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, found without decoding it where that can be done."""
        if self.content is None:
            return self.read().fingerprint
        digest = hashlib.sha256(self.content.encode())
        for path in self.files:
            try:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
            except OSError as error:
                raise unreadable(path, error) from None
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled scenes. Indexing or iterating reads them; `records` does not.

    Attributes
    ----------
    names : every class that the labels name, without background, in the order they were declared.
    problems : what was found wrong while listing the files and reading the labels.
    sources : the folders and files that the scenes and labels came from.
    category_ids : the ids that the input gave its classes, which exports keep.
    descriptions : what some classes look like, in words, where their names do not say.
    """

    records: Sequence[Record]
    names: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    sources: tuple[Path, ...] = ()
    category_ids: dict[str, int] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_scenes(cls, scenes: Iterable[Scene]) -> Dataset:
        """From scenes in memory. Those with no ID are numbered."""
        records = [Record(s.id or f"{n:06d}", _Held(s), s.labels) for n, s in enumerate(scenes)]
        masks = [mask for r in records for mask in (r.labels.mask, r.labels.corrections) if mask is not None]
        declared = [name for mask in masks for name in mask.names]
        listed = sorted({name for record in records for name in record.labels.listed or ()})
        return cls(records, tuple(name for name in dict.fromkeys(declared + listed) if name != BACKGROUND))

    @property
    def source(self) -> Path | None:
        """What messages call the whole data set."""
        return next(iter(self.sources), None)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> Scene:
        return self.records[index].read()

    def __iter__(self) -> Iterator[Scene]:
        return (record.read() for record in self.records)

    def __repr__(self) -> str:
        return f"Dataset({len(self)} scenes, {len(self.names)} classes)"

    def subset(self, indices: Iterable[int]) -> Dataset:
        """The scenes at these positions."""
        return replace(self, records=[self.records[index] for index in indices])

    def only(self, kinds: Collection[str]) -> Dataset:
        """The same scenes with only these kinds of labels: "tags", "boxes" or "masks"."""
        return replace(self, records=[replace(r, labels=r.labels.only(kinds)) for r in self.records])


@dataclass(frozen=True)
class _Held:
    scene: Scene

    def __call__(self) -> Scene:
        return self.scene
