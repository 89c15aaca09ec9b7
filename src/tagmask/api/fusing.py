"""Outlining a sequence's frames and fusing them in order. Their results wait on disk for the final ids."""

import io
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

import numpy as np

from tagmask.api.observing import predict_and_observe
from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError, Problem
from tagmask.fusion.agreed_labels import relabel
from tagmask.fusion.association import full_size
from tagmask.fusion.inventory import FusedCloud, Item
from tagmask.fusion.merging import Group
from tagmask.fusion.object_map import ObjectMap
from tagmask.fusion.observation import NO_CLASS, Observation
from tagmask.fusion.trajectory import Trajectory
from tagmask.model import Model
from tagmask.prediction import Object, Segmentation
from tagmask.run.cache import SceneCache
from tagmask.run.runner import Runner
from tagmask.run.threads import serial_libraries
from tagmask.scene import NO_POINTS, Scene
from tagmask.util.arrays import equal_runs
from tagmask.util.wording import counted


class FrameStore:
    """Each frame's result and its map of parts, in a file, so that memory does not grow with the sequence."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._frames: dict[int, tuple[int, int, tuple[str, ...], list[Object]]] = {}

    def put(self, number: int, found: Segmentation, parts: np.ndarray) -> None:
        labels = io.BytesIO()
        for array in (found.mask, found.instances, parts):
            for values in equal_runs(array):
                np.save(labels, values)
        np.save(labels, np.rint(found.confidence * 255).astype(np.uint8))
        start = self._file.seek(0, io.SEEK_END)
        self._frames[number] = start, self._file.write(labels.getbuffer()), found.classes, found.objects

    def get(self, number: int) -> tuple[Segmentation, np.ndarray]:
        start, size, classes, objects = self._frames[number]
        with self._lock:
            self._file.seek(start)
            stored = io.BytesIO(self._file.read(size))
        flat = [np.repeat(np.load(stored), np.load(stored)) for _ in range(3)]
        confidence = np.load(stored) / np.float32(255)
        mask, instances, parts = (values.reshape(confidence.shape) for values in flat)
        return Segmentation(classes, mask, confidence, instances, objects), parts


@dataclass(frozen=True, eq=False)
class Fused:
    """A fused sequence. `ids` is each part's item, or 0; `usable` marks the frames that have depth to use."""

    items: list[Item]
    clouds: dict[int, FusedCloud]
    ids: np.ndarray
    store: FrameStore
    usable: np.ndarray
    notes: list[Problem]
    problems: list[Problem]


def fuse(model: Model, data: Dataset, trajectory: Trajectory, runner: Runner, store: FrameStore) -> Fused:
    """Outline the frames that have a place, and merge their objects."""
    objects, heirs, largest = ObjectMap(model.classes), dict[int, int](), 0
    placed = {record.id for record, map in zip(data.records, trajectory.maps, strict=True) if map}
    usable, blank, problems = np.zeros(len(data), bool), [], []
    outcomes = runner.attempt(partial(_outline, model, placed), data.records, "Outlining")
    with closing(outcomes), serial_libraries:
        for number, outcome in enumerate(outcomes):
            if isinstance(outcome, InputError):
                problems += outcome.problems
            elif outcome is None:
                blank.append(data.records[number])
            else:
                usable[number] = True
                if outcome:
                    found, frame = outcome
                    shown = objects.add(frame, trajectory.poses[number], int(trajectory.maps[number]))
                    store.put(number, found, full_size(frame, shown))
                    heirs |= objects.heirs
                    largest = max(largest, shown.max(), *objects.parts, *objects.heirs)
    if not usable.any():
        raise InputError(problems[:1] or [Problem(_NO_DEPTH, data.source)])
    if not (usable & (trajectory.maps > 0)).any():
        raise InputError(_NO_OVERLAP, data.source)

    groups = sorted(objects.objects().values(), key=_listing_order)
    numbered, ids = dict(enumerate(groups, 1)), np.zeros(largest + 1, np.int32)
    for id, group in numbered.items():
        ids[[part.number for part in group.parts]] = id
    for part, heir in reversed(heirs.items()):
        ids[part] = ids[heir]
    message = f"there is no depth in {counted(len(blank), 'frame')}, such as this; such frames are left out"
    notes = [Problem(message, record.source, fatal=False) for record in blank[:1]]
    return Fused(objects.items(numbered), objects.clouds(numbered), ids, store, usable, notes, problems)


def restore(fused: Fused, number: int, scene: Scene) -> Segmentation:
    """The result of the frame with this number, with the inventory's ids and classes."""
    found, parts = fused.store.get(number)
    result = relabel(scene, found, fused.ids.take(parts), {i.id: (i.name, i.score) for i in fused.items})
    return replace(result, instances=result.instances.astype(np.uint16))


_NO_DEPTH = (
    "no frame has any depth, and an inventory needs RGB-D frames with their camera; use predict for these"
)
_NO_OVERLAP = (
    "no two frames could be matched, so they are not one sequence, or lie too far apart; "
    "give their poses or a smaller --step, or use predict"
)


def _outline(
    model: Model, placed: set[str], record: Record, cached: SceneCache
) -> tuple[Segmentation, Observation] | tuple[()] | None:
    """`None` for a frame with no depth, and nothing for one with no place."""
    try:
        scene = record.read()
    except InputError as error:
        if error.problems[0].message == NO_POINTS:
            return None
        raise
    if scene.kind != "rgbd":
        return None
    if record.id not in placed:
        return ()
    found, frame = predict_and_observe(model, scene, cached)
    return Segmentation(found.classes, found.mask, found.confidence, found.instances, found.objects), frame


def _listing_order(group: Group) -> tuple[float, ...]:
    """Objects with a class as they were first seen, then the others, the best seen first."""
    return (1, -group.weight) if group.label == NO_CLASS else (0, group.main.map, group.first)
