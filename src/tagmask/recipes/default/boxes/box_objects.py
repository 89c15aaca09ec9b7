"""Labels in which each box has become one object. Training learns from them, and `label` keeps them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from tagmask.boxes import MOSTLY, match_boxes, object_boxes
from tagmask.dataset import Record
from tagmask.labels import BACKGROUND, MIN_SCORE, VOID, Box, Labels, Mask
from tagmask.nn.sam2 import SAM_WEIGHTS
from tagmask.prediction import Prediction
from tagmask.recipes.default.boxes.painting import OPEN, PaintParams, paint
from tagmask.recipes.default.boxes.prompting import ask_sam
from tagmask.run.cache import SceneCache
from tagmask.run.runner import Runner
from tagmask.scene import Scene
from tagmask.supervision import box_slices
from tagmask.util.packed import Packed

LOSS = "SAM is not used, so masks from boxes are coarser and touching objects part along the boxes"


@dataclass(frozen=True, eq=False)
class BoxObjects:
    """SAM's objects for some of the boxes of the `given` labels. It is a few kilobytes, and can be pickled.

    Attributes
    ----------
    owners : the map that `paint` gave.
    """

    given: Labels
    boxes: Sequence[Box]
    owners: Packed
    ious: np.ndarray
    stable: np.ndarray

    @property
    def labels(self) -> Labels:
        """The given labels, with the objects wherever their own mask says nothing."""
        return replace(self.given, mask=Mask(self._values, self._names, self._instances))

    def scored(self, prediction: Prediction) -> Prediction:
        """The prediction with SAM's expected IoU as the confidence in its objects, which no one drew."""
        owners, drawn = self.owners(), self.given.drawn(prediction.classes)
        scores = np.append(0, self.ious * [box.score for box in self.boxes]).astype(np.float32)
        guessed = owners > 0 if drawn is None else (owners > 0) & (drawn == VOID)
        prediction.confidence[guessed] = scores[owners[guessed]]
        totals = np.bincount(prediction.instances.ravel(), prediction.confidence.ravel())
        objects = [replace(each, score=float(totals[each.id] / each.area)) for each in prediction.objects]
        return replace(prediction, objects=objects)

    @property
    def _names(self) -> tuple[str, ...]:
        drawn = self.given.mask.names if self.given.mask else ()
        return tuple(dict.fromkeys([BACKGROUND, *drawn, *(box.name for box in self.boxes)]))

    def _values(self) -> np.ndarray:
        given, names = self.given, self._names
        unboxed = (given.tags or frozenset()) - {
            box.name for box in given.boxes or () if box.score >= MIN_SCORE
        }
        table = [VOID if unboxed else 0, *(names.index(box.name) for box in self.boxes), VOID]
        owners = self.owners()
        values = np.array(table, np.uint8).take(owners)
        for box in given.boxes or ():
            if box.score < MIN_SCORE:
                window = box_slices(box, owners.shape, owners.shape)
                values[window][owners[window] == 0] = VOID
        if given.mask is None:
            return values
        drawn = given.mask.indices(names)
        return np.where(drawn == VOID, values, drawn)

    def _instances(self) -> np.ndarray:
        owners, mask = self.owners(), self.given.mask
        instances = np.pad(self.stable * np.arange(1, len(self.boxes) + 1, dtype=np.int32), 1).take(owners)
        if mask is None:
            return instances
        drawn = mask.indices(self._names)
        instances *= (drawn == VOID) | (
            drawn == np.pad([self._names.index(b.name) for b in self.boxes], 1)[owners]
        )
        if (own := mask.read_instances()) is not None:
            return np.where(own > 0, own.astype(np.int64) + len(self.boxes), instances)
        return instances


def boxes_to_objects(
    scene: Callable[[], Scene], labels: Labels, quality: str, params: PaintParams, cached: SceneCache
) -> BoxObjects | None:
    """`None` if no box needs a mask, or SAM cannot be had. The scene is read only if need be."""
    boxes = undrawn_boxes(labels)
    if not boxes or SAM_WEIGHTS.missing(LOSS):
        return None
    scene = cache(scene)
    owners, ious, stable = paint(ask_sam(scene, boxes, quality, cached), lambda: scene().rgb, params)
    smallest = np.min_scalar_type(OPEN * (len(boxes) + 1))
    return BoxObjects(labels, boxes, Packed.of(owners.astype(smallest)), ious, stable)


def with_box_objects(
    records: Sequence[Record], quality: str, params: PaintParams, runner: Runner
) -> tuple[list[Record], dict[str, str]]:
    """The records with the `labels` of their `BoxObjects`; and the network that was unavailable, if any."""
    records = list(records)
    needy = [n for n, record in enumerate(records) if undrawn_boxes(record.labels)]
    if not needy:
        return records, {}
    if loss := SAM_WEIGHTS.missing(LOSS):
        return records, {"sam2": loss}
    work = partial(_of_record, quality, params)
    for n, found in zip(needy, runner.map(work, [records[n] for n in needy], "Outlining boxes"), strict=True):
        if found:
            records[n] = replace(records[n], labels=found.labels)
    return records, {}


def undrawn_boxes(labels: Labels) -> list[Box]:
    """The boxes in which the mask is mostly void, and has no object that fits them."""
    boxes = object_boxes(labels.boxes or ())
    if not boxes or labels.mask is None:
        return boxes
    mask = labels.mask.loaded()
    values, instances = mask.read(), mask.read_instances()
    boxes = [
        box for box in boxes if (values[box_slices(box, values.shape, values.shape)] == VOID).mean() > MOSTLY
    ]
    if not boxes or instances is None:
        return boxes
    numbered = np.unique(np.append(0, instances), return_inverse=True)[1][1:].reshape(values.shape)
    matches = match_boxes(boxes, mask.names, values, numbered, MOSTLY)
    return [box for box, match in zip(boxes, matches, strict=True) if not match]


def _of_record(quality: str, params: PaintParams, record: Record, cached: SceneCache) -> BoxObjects | None:
    return boxes_to_objects(record.read, record.labels, quality, params, cached)
