"""Corrections: the folder that `tagmask review` writes. docs/review.md lists its files.

Format 2 only adds files to format 1: `corrections.json`, `scenes/`, `instances/` and `done/`. So a folder
of format 1 reads as one in which no scene has a note yet, and is migrated by writing those.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError, blame
from tagmask.io.annotations.legend_files import CLASSES_FILE
from tagmask.io.output_marks import CORRECTIONS_MARK
from tagmask.io.text import read_json, read_text
from tagmask.labels import BACKGROUND, VOID, Mask
from tagmask.limits import MAX_CLASSES
from tagmask.results.corrections.mask_layer import Layer, ids_in
from tagmask.results.corrections.notes import FORMAT, Header, SceneNote
from tagmask.results.corrections.renames import renamed
from tagmask.results.corrections.signatures import Signature
from tagmask.scene import Scene
from tagmask.util.atomic import write_bytes, write_text

# Corrections that are set aside are stored as those of the scene KEPT/N/ID.
KEPT = "_kept"

_HEADER, _NOTES, _TAGS, _CHECKED = "corrections.json", "scenes", "tags.json", "checked.json"


@dataclass(frozen=True)
class Corrections:
    """A folder of corrections. Each call goes to the disk, and each file is replaced whole or not at all."""

    folder: Path

    @property
    def painted(self) -> Layer:
        """The sparse masks: void wherever nothing was corrected."""
        return Layer(self.folder)

    @property
    def done(self) -> Layer:
        """The whole masks of finished scenes. One counts only while its scene's note says so."""
        return Layer(self.folder / "done")

    def scene_ids(self) -> set[str]:
        """The scenes that have any correction or mark."""
        return self.labelled_ids() | self.checked()

    def labelled_ids(self) -> set[str]:
        """The scenes whose labels are corrected."""
        return self.painted.scene_ids() | self.done.scene_ids() | self.tags().keys()

    def noted_ids(self) -> set[str]:
        """The scenes that have had a correction, even if it was taken back."""
        return ids_in(self.folder / _NOTES, ".json")

    def header(self) -> Header:
        """What holds for the whole folder. One of a later format is refused."""
        path = self.folder / _HEADER
        with blame(path):
            return Header.from_json(read_json(path)) if path.exists() else Header(format=1)

    def write_header(self, header: Header) -> None:
        self._write_json(_HEADER, asdict(replace(header, format=FORMAT)))

    def note(self, scene_id: str) -> SceneNote:
        path = self.folder / _NOTES / f"{scene_id}.json"
        with blame(path):
            return SceneNote.from_json(read_json(path)) if path.exists() else SceneNote()

    def write_note(self, scene_id: str, note: SceneNote) -> None:
        self._write_json(f"{_NOTES}/{scene_id}.json", asdict(note))

    def tie(self, record: Record, scene: Scene, own_tags: Iterable[str] | None) -> None:
        """Note the picture and the tags that a scene's corrections are made on. Call this before an edit."""
        before = note = self.note(record.id)
        if note.picture is None or not note.picture.is_file_of(record):
            if note.picture is not None and not note.picture.shows(scene):
                self.set_aside(record.id)
                before = note = SceneNote()
            note = replace(note, picture=Signature.of(record, scene))
        if own_tags is not None:
            note = replace(note, own_tags=sorted(own_tags))
        if note != before:
            self.write_note(record.id, note)

    def classes(self) -> tuple[str, ...]:
        """The names of the values in the masks. Classes that were merged have the same name."""
        path = self.folder / CLASSES_FILE
        return tuple(read_text(path).splitlines()) if path.exists() else (BACKGROUND,)

    def value_of(self, name: str) -> int:
        """A class's value in the masks. A new class is listed first."""
        classes = self.classes()
        if is_new := name not in classes:
            if len(classes) == MAX_CLASSES:
                raise InputError(f"there is a limit of {MAX_CLASSES} classes", self.folder)
            classes += (name,)
        if is_new or not (self.folder / CLASSES_FILE).exists():
            self._write_classes(classes)
        return classes.index(name)

    def rename(self, renames: Mapping[str, str]) -> None:
        """Rename or merge classes in all the corrections. No mask changes."""
        self._write_classes(renames.get(name, name) for name in self.classes())
        if edits := self.tags():
            self._write_json(_TAGS, {key: sorted(renamed(tags, renames)) for key, tags in edits.items()})

    def read_mask(self, scene: Scene) -> np.ndarray:
        """The painted uint8 values in the scene's shape, all void if there are none."""
        if (mask := self.painted.mask(scene.id, self.classes())) is None:
            return np.full(scene.shape, VOID, np.uint8)
        with blame(self.painted.files(scene.id)[2 if scene.kind == "cloud" else 1]):
            if (values := mask.read()).shape != scene.shape:
                raise InputError("the scene has changed size since this correction was made")
        return values

    def write_painted(self, scene: Scene, paint: Mask) -> None:
        self.painted.write(scene, self._values(paint), paint.read_instances())

    def read_done(self, scene_id: str) -> Mask | None:
        """A finished scene's truth: its whole mask, with its objects."""
        return None if self.note(scene_id).done is None else self.done.mask(scene_id, self.classes())

    def write_done(self, scene: Scene, truth: Mask | None) -> None:
        """Keep a mask and its objects as the scene's truth or, with `None`, go back to what was painted."""
        note = self.note(scene.id)
        if truth is not None:
            truth = truth.loaded()
            values = self._values(truth)
            self.done.write(scene, values, truth.read_instances())
            self.write_note(scene.id, replace(note, done=np.unique(values[values != VOID]).tolist()))
        elif note.done is not None:
            self.write_note(scene.id, replace(note, done=None))
            self.done.remove(scene.id)

    def tags(self) -> dict[str, list[str]]:
        """The tags of each scene whose tags were edited, by ID."""
        path = self.folder / _TAGS
        edits = read_json(path) if path.exists() else {}
        if not isinstance(edits, dict) or not all(
            isinstance(tags, list) and all(isinstance(tag, str) for tag in tags) for tags in edits.values()
        ):
            raise InputError("this must give a list of tags for each scene", path)
        return edits

    def write_tags(self, scene_id: str, tags: Iterable[str] | None) -> None:
        """Replace a scene's tags or, with `None`, give it its own again."""
        before = self.tags()
        edits = {key: value for key, value in before.items() if key != scene_id}
        if tags is not None:
            edits[scene_id] = sorted(tags)
        if edits != before:
            self._write_json(_TAGS, edits)

    def checked(self) -> set[str]:
        """The IDs of the scenes that were looked at and passed. That is no label."""
        path = self.folder / _CHECKED
        ids = read_json(path) if path.exists() else []
        if not isinstance(ids, list) or not all(isinstance(scene_id, str) for scene_id in ids):
            raise InputError("this must be a list of scene IDs", path)
        return set(ids)

    def write_checked(self, scene_id: str, checked: bool) -> None:
        """Mark a scene as checked, or take the mark away."""
        before = self.checked()
        if (scene_id in before) != checked:
            self._write_json(_CHECKED, sorted(before ^ {scene_id}))

    def copy(self, source: str, target: str) -> None:
        """Give a scene that has no corrections those of another."""
        self.write_note(target, self.note(source))
        for layer in (self.painted, self.done):
            for old, new in zip(layer.files(source), layer.files(target), strict=True):
                if old.exists():
                    write_bytes(new, old.read_bytes())
        self.write_tags(target, self.tags().get(source))
        self.write_checked(target, source in self.checked())

    def remove(self, scene_id: str) -> None:
        """Take away all of a scene's corrections and marks."""
        self.painted.remove(scene_id)
        self.done.remove(scene_id)
        self.write_tags(scene_id, None)
        self.write_checked(scene_id, False)
        (self.folder / _NOTES / f"{scene_id}.json").unlink(missing_ok=True)

    def back_up(self, scene_id: str) -> str:
        """Copy a scene's corrections to an ID that no scene has, and give that."""
        ids = (f"{KEPT}/{number}/{scene_id}" for number in count(1))
        free = next(other for other in ids if not (self.folder / _NOTES / f"{other}.json").exists())
        self.copy(scene_id, free)
        return free

    def set_aside(self, scene_id: str) -> None:
        """Leave a scene without corrections, and keep those that it had."""
        if scene_id in self.scene_ids():
            self.back_up(scene_id)
        self.remove(scene_id)

    def changed_since(self, time_ns: int) -> bool:
        """Whether a label was saved after this time. A folder's own time shows that one was removed."""
        tops = [self.folder / name for name in (CLASSES_FILE, _TAGS, "masks", "instances", "clouds", "done")]
        paths = (path for top in tops if top.exists() for path in (top, *top.rglob("*")))
        return any(path.stat().st_mtime_ns > time_ns for path in paths)

    def touch(self) -> None:
        """Count the labels as saved now."""
        if (path := self.folder / CLASSES_FILE).exists():
            os.utime(path, ns=(time.time_ns(),) * 2)

    def _values(self, mask: Mask) -> np.ndarray:
        """The mask as it is stored. Classes that are new here are listed first."""
        for value in np.flatnonzero(np.bincount(mask.read().ravel())[:VOID]).tolist():
            self.value_of(mask.names[value])
        return mask.indices(self.classes())

    def _write_classes(self, classes: Iterable[str]) -> None:
        self._write(CLASSES_FILE, "".join(f"{line}\n" for line in classes))

    def _write_json(self, name: str, content: Any) -> None:
        self._write(name, json.dumps(content, indent=1, sort_keys=True) + "\n")

    def _write(self, name: str, text: str) -> None:
        if not (mark := self.folder / CORRECTIONS_MARK).exists():
            write_text(mark, "")
        write_text(self.folder / name, text)
