"""The learning problems that the default recipe is tuned on. No test split is read.

Six data sets are too few to fit a model to: it learns to tell them apart, and recalls each one's size of
object. So each set is also posed in other ways: with other classes, at another scale, or with few scenes.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import tagmask
from tagmask import Dataset, Labels, Mask, Scene
from tagmask.dataset import Record
from tagmask.demo import render_scenes
from tagmask.labels import BACKGROUND, VOID

MSRC_STUFF = ("building", "grass", "tree", "sky", "water", "road")
LEAST_TAGGED = 0.002  # of a made picture, that a class must cover to be tagged


@dataclass(frozen=True, eq=False)
class Task:
    """Scenes with masks, of which the learner sees only the `use` labels.

    Attributes
    ----------
    source : the data set. Leaving it out leaves out all of its tasks.
    validation : (scenes,) bool, those whose masks may be fitted to.
    use : as for `Split.labelled`.
    named : whether it is also posed with the evidence of the class names.
    """

    source: str
    variant: str
    data: Dataset
    validation: np.ndarray
    background: bool = True
    use: str = "tags"
    named: bool = False

    @property
    def name(self) -> str:
        return f"{self.source} {self.variant}".strip()

    @property
    def classes(self) -> tuple[str, ...]:
        return (BACKGROUND,) * self.background + self.data.names

    def sample(self, variant: str, count: int, seed: int = 0, use: str = "tags") -> Task:
        """Some of the validation scenes."""
        numbers = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(self.validation))[:count])
        data = self.data.subset(numbers)
        names = tuple(name for name in data.names if any(name in r.labels.tags for r in data.records))
        validation = np.ones(len(data), bool)
        return replace(self, variant=variant, data=replace(data, names=names), validation=validation, use=use)


def tasks(root: Path) -> Iterator[Task]:
    """Every task. Those with no `variant` are the data sets as they are."""
    coco, vhr10, voc, msrc, tiles, osd = (
        _whole(root, name) for name in ("coco", "vhr10", "voc2007", "msrc", "tiles", "osd")
    )
    yield from (replace(task, named=task is not tiles) for task in (coco, vhr10, voc, msrc, tiles, osd))
    things = _only(msrc, "things", [name for name in msrc.data.names if name not in MSRC_STUFF])
    yield from (things, _only(msrc, "stuff", MSRC_STUFF), _mosaics(voc), _close_ups(vhr10), *_rooms())
    for task, count in ((coco, 56), (vhr10, 40), (voc, 50), (msrc, 30), (tiles, 50), (osd, 18)):
        yield replace(task.sample("few scenes", count), named=task in (vhr10, tiles))
    yield _only(voc, "one class", ["person"]).sample("one class", 24, seed=1)
    yield _only(msrc, "one class", ["road"]).sample("one class", 24, seed=1)
    yield from (task.sample("boxes", 60, use="boxes") for task in (coco, vhr10, voc))
    yield from (replace(task, variant="few masks", use="few") for task in (vhr10, tiles))


def _whole(root: Path, name: str) -> Task:
    """A set with no `val` folder is validated inside `train`."""
    train = tagmask.load(root / name / "train")
    if not (root / name / "val").is_dir():
        return Task(name, "", train, np.ones(len(train), bool))
    val = tagmask.load(root / name / "val")
    data = replace(train, records=[*train.records, *val.records])
    return Task(name, "", data, np.arange(len(data)) >= len(train), background=name != "msrc")


def _only(task: Task, variant: str, names: Collection[str]) -> Task:
    """All other classes become background."""

    def relabelled(record: Record) -> Record:
        mask = record.labels.mask
        renamed = [name if name in names else BACKGROUND for name in mask.names]
        return replace(
            record, labels=Labels(record.labels.tags & set(names), mask=Mask(mask.values, renamed))
        )

    data = Dataset([*map(relabelled, task.data.records)], tuple(names))
    return replace(task, variant=variant, data=data, background=True)


def _made(task: Task, variant: str, pictures: Sequence[tuple[np.ndarray, np.ndarray, bool]]) -> Task:
    """From each picture's colours, its indices into the task's classes, and whether it is for validation."""
    scenes = []
    for rgb, mask, _ in pictures:
        shares = np.bincount(mask.ravel(), minlength=VOID)[: len(task.classes)] / mask.size
        tags = [task.classes[label] for label in np.flatnonzero(shares > LEAST_TAGGED) if label]
        scenes.append(Scene(rgb, labels=Labels(tags, mask=Mask(mask, task.classes))))
    return Task(task.source, variant, Dataset.from_scenes(scenes), np.array([val for *_, val in pictures]))


def _mosaics(task: Task) -> Task:
    """Four photos in one, so that objects are small, many and off centre."""

    def joined(images: Sequence[np.ndarray], blend: int) -> np.ndarray:
        a, b, c, d = (cv2.resize(image, (240, 180), interpolation=blend) for image in images)
        return np.vstack([np.hstack([a, b]), np.hstack([c, d])])

    pictures = []
    for validation in (False, True):
        numbers = np.random.default_rng(0).permutation(np.flatnonzero(task.validation == validation))
        for four in numbers[: len(numbers) // 4 * 4].reshape(-1, 4):
            scenes = [task.data[number] for number in four]
            masks = [scene.labels.mask.indices(task.classes) for scene in scenes]
            rgb = joined([scene.rgb for scene in scenes], cv2.INTER_AREA)
            pictures.append((rgb, joined(masks, cv2.INTER_NEAREST), validation))
    return _made(task, "mosaics", pictures)


def _close_ups(task: Task) -> Task:
    """A crop around one object of each picture, so that objects are large and near the centre."""
    rng, pictures = np.random.default_rng(0), []
    for number in np.flatnonzero(task.validation | (np.arange(len(task.data)) % 2 == 0)):
        scene = task.data[number]
        if not (boxes := scene.labels.boxes):
            continue
        corners = np.reshape(boxes[rng.integers(len(boxes))].xyxy, (2, 2))
        side = max(np.ptp(corners, axis=0).max() * rng.uniform(1.2, 2), 64)
        x, y = (corners.mean(axis=0) + side * rng.uniform(-0.6, -0.4, 2)).clip(0).astype(int)
        crop = np.s_[y : y + int(side), x : x + int(side)]
        mask = scene.labels.mask.indices(task.classes)[crop]
        pictures.append((scene.rgb[crop].copy(), mask, task.validation[number]))
    return _made(task, "close-ups", pictures)


def _rooms() -> Iterator[Task]:
    """Rendered table tops, as photos, as depth frames and as clouds."""
    frames = render_scenes(20, 2, objects=8, per_scene=3, room=7, seed=7)
    forms = {
        "": [Scene(frame.rgb, labels=frame.labels) for frame in frames],
        "with depth": frames,
        "as clouds": [Scene(frame.rgb, xyz=frame.points, labels=frame.labels) for frame in frames[:24]],
    }
    for variant, scenes in forms.items():
        validation = np.ones(len(scenes), bool)
        yield Task("rooms", variant, Dataset.from_scenes(scenes), validation, named=not variant)
