"""Workspace: the scenes that the page shows, and what correcting and tagging have in common."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from secrets import token_hex
from typing import Any, ClassVar

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.discovery.scene_index import fold
from tagmask.report.canvas import Canvas
from tagmask.review.class_list import ClassList, typed_name
from tagmask.review.history import History, Step
from tagmask.review.surface import Surface

Json = dict[str, Any]

THUMBNAIL_SIDE = 400


class Workspace[State](ABC):
    """Scenes in the order that they are shown, their tags, and the classes. Hold `lock` to change anything.

    A `State` is all that is saved of one scene.
    """

    mode: ClassVar[str]
    classes: ClassList

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.title = ""
        self.records: dict[str, Record] = {}
        self.history: History[State] = History()
        self.forget_pictures()

    @abstractmethod
    def tags_of(self, scene_id: str) -> frozenset[str] | None:
        """A scene's tags as they are now, or `None` if it has none yet."""

    @abstractmethod
    def progress_of(self, scene_id: str) -> str:
        """How far a scene is: "open", "edited", "checked" or "done"."""

    @abstractmethod
    def tag(self, scene_id: str, name: str, present: bool) -> None:
        """Add or remove one tag. The others stay as they are now, whatever a page last saw of them."""

    @abstractmethod
    def finish(self, scene_id: str) -> None:
        """Say that the scene is right as it is."""

    @abstractmethod
    def refresh(self) -> None:
        """Follow changes that other programs have made on disk."""

    @abstractmethod
    def _state(self, scene_id: str) -> State: ...

    @abstractmethod
    def _save(self, scene_id: str, state: State) -> None: ...

    @abstractmethod
    def _rename(self, old: str, new: str | None) -> None: ...

    def names_in(self, scene_id: str) -> list[str]:
        """The classes that a scene is listed under."""
        return sorted(self.tags_of(scene_id) or ())

    def suspects_in(self, scene_id: str) -> list[str]:
        """The classes whose tags in a scene are probably wrong or missing."""
        return []

    def overview(self) -> Json:
        counts = Counter(name for scene_id in self.records for name in self.names_in(scene_id))
        return {
            "mode": self.mode,
            "title": self.title,
            "advice": [],
            "progress": self.progress(),
            "classes": [row | {"scenes": counts[str(row["name"])]} for row in self.classes.rows()],
        }

    def progress(self) -> Json:
        return {
            "done": sum(self.progress_of(scene_id) == "done" for scene_id in self.records),
            "total": len(self.records),
            "can_undo": bool(self.history.done),
            "can_redo": bool(self.history.undone),
        }

    def scene_ids(self, name: str = "", subset: str = "all", search: str = "") -> list[str]:
        """The scenes with the class `name`, if given, in `subset`, whose file names hold `search`."""
        in_subset: Callable[[str], object] = {
            "open": lambda scene_id: self.progress_of(scene_id) in ("open", "edited"),
            "done": lambda scene_id: self.progress_of(scene_id) == "done",
            "suspect": self.suspects_in,
        }.get(subset, bool)
        sought = fold(search.strip().replace("\\", "/"))
        return [
            scene_id
            for scene_id, record in self.records.items()
            if (not sought or sought in fold(scene_id + "".join(f.suffix for f in record.files[:1])))
            and in_subset(scene_id)
            and (not name or name in self.names_in(scene_id))
        ]

    def version_of(self, scene_id: str) -> str:
        """It changes whenever what is shown of the scene does."""
        return f"{self.edition}-{self._edits[scene_id]}"

    def digest_of(self, scene_id: str) -> str:
        """It changes only when what is shown of the scene does, and may need the scene to be opened."""
        return self.version_of(scene_id)

    def card(self, scene_id: str) -> Json:
        """What the gallery shows of a scene."""
        return {
            "id": scene_id,
            "state": self.progress_of(scene_id),
            "suspect": bool(self.suspects_in(scene_id)),
            "names": self.names_in(scene_id),
            "absent": [],
            "version": self.version_of(scene_id),
        }

    def details(self, scene_id: str) -> Json:
        """What the view of one scene shows."""
        height, width = self.opened(scene_id).shape
        tags = self.tags_of(scene_id)
        return self.card(scene_id) | {
            "width": width,
            "height": height,
            "edition": self.edition,
            "version": self.digest_of(scene_id),
            "tags": None if tags is None else sorted(tags),
            "suspects": self.suspects_in(scene_id),
            "progress": self.progress(),
        }

    def picture(self, scene_id: str, layer: str) -> np.ndarray:
        if layer == "photo":
            return self.opened(scene_id).canvas.rgb
        if layer == "thumbnail":
            return Canvas.of_record(self.records[scene_id], THUMBNAIL_SIDE).rgb
        raise InputError(f"this scene has no picture of {layer}")

    def add_class(self, typed: str) -> str:
        """The class of this name, whatever its case. It is added if new, and respelled if nothing has it."""
        name = typed_name(typed)
        if (known := self.classes.find(name)) is None:
            self.classes.add(name)
        elif self.scene_ids(known):
            return known
        else:
            self.rename_class(known, name)
        return name

    def rename_class(self, old: str, typed: str | None) -> str | None:
        """Rename a class, merge it into the one of that name or, with `None`, delete it. Gives its name."""
        self.classes.checked(old)
        new = None if typed is None else typed_name(typed)
        if new is not None and (other := self.classes.find(new)) not in (None, old):
            new = other
        if new != old:
            self._rename(old, new)
            self.history = History()
        return new

    def undo(self, *, redo: bool = False) -> str:
        """Take back the last edit, or make the last that was taken back again. Gives its scene."""
        source, target = (self.history.done, self.history.undone)[:: -1 if redo else 1]
        if not source:
            raise InputError(f"there is nothing to {'redo' if redo else 'undo'}")
        step = source[-1]
        self._edits[step.scene_id] += 1
        self._save(step.scene_id, step.after if redo else step.before)
        target.append(source.pop())
        return step.scene_id

    def forget_pictures(self) -> None:
        """Drop the scenes that are held in memory, and have browsers drop theirs."""
        self.edition = token_hex(4)
        self._edits: Counter[str] = Counter()
        self.opened = lru_cache(4)(lambda scene_id: Surface(self.records[scene_id].read()))

    def _commit(self, scene_id: str, state: State) -> None:
        """Save an edit, as one step of the history."""
        if (before := self._state(scene_id)) != state:
            self._edits[scene_id] += 1
            self._save(scene_id, state)
            self.history.add(Step(scene_id, before, state))
