"""Undo and redo, over all scenes."""

from collections import deque
from dataclasses import dataclass

_STEPS = 1000


@dataclass(frozen=True)
class Step[State]:
    """One edit: all that was saved of a scene before it, and after."""

    scene_id: str
    before: State
    after: State


class History[State]:
    """The last of `done` is the next to be undone, and the last of `undone` the next to be redone."""

    def __init__(self) -> None:
        self.done: deque[Step[State]] = deque(maxlen=_STEPS)
        self.undone: deque[Step[State]] = deque()

    def add(self, step: Step[State]) -> None:
        self.done.append(step)
        self.undone.clear()

    def forget(self, scene_ids: set[str]) -> None:
        """Drop the steps of scenes that something else has changed."""
        self.done = deque((step for step in self.done if step.scene_id not in scene_ids), _STEPS)
        self.undone = deque(step for step in self.undone if step.scene_id not in scene_ids)
