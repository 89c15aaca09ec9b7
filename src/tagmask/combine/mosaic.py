"""Mosaic: the result for a large picture, put together from blocks that never are in memory at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tagmask.combine.objects import id_type
from tagmask.labels import VOID
from tagmask.prediction import Object, Prediction, Segmentation, confidence_levels, confidence_of
from tagmask.regions import Regions, nearest_indices
from tagmask.scene import capped_shape
from tagmask.util.pixel_runs import Runs
from tagmask.util.tiling import Window, blocks

# Makes an image of a shape and type that slices can be assigned to: an array, or one that is kept compressed.
NewImage = Callable[[Any, Any], Any]

_ATOM_PIXELS = 2**22


class Block(NamedTuple):
    """The result in one window: uint8 classes and levels of confidence, and the runs of its things."""

    window: Window
    mask: np.ndarray
    confidence: np.ndarray
    runs: Runs


@dataclass(frozen=True, eq=False)
class Mosaic:
    """As a `Segmentation`, but `confidence` runs to 255, and the images are whatever `NewImage` made."""

    classes: tuple[str, ...]
    mask: Any
    confidence: Any
    instances: Any
    objects: list[Object]

    @classmethod
    def of(
        cls,
        parts: Iterable[Block],
        shape: tuple[int, ...],
        classes: Sequence[str],
        things: Sequence[tuple[str, float]],
        new_image: NewImage,
    ) -> Mosaic:
        """From blocks that cover `shape` once. The runs' IDs count `things`, a name and a score, from 1."""
        mask, confidence = new_image(shape, np.uint8), new_image(shape, np.uint8)
        areas, placed = np.zeros(len(things) + 1, np.int64), []
        boxes = np.tile(np.array([[max(shape)], [max(shape)], [0], [0]], np.int32), len(areas))
        for window, own_mask, own_confidence, runs in parts:
            mask[window], confidence[window] = own_mask, own_confidence
            placed.append((window, runs))
            np.add.at(areas, runs.ids, runs.lengths.astype(np.int64))
            for side, values in enumerate((runs.left, runs.y, runs.right, runs.y + 1)):
                (np.minimum if side < 2 else np.maximum).at(boxes[side], runs.ids, values)

        kept = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
        numbers = np.zeros(len(areas), np.int32)
        numbers[kept] = np.arange(1, len(kept) + 1)
        instances = new_image(shape, id_type(len(kept)))
        for window, runs in placed:
            instances[window] = runs.renumbered(numbers).paint(window)
        facts = zip(kept.tolist(), areas[kept].tolist(), boxes.T[kept].tolist(), strict=True)
        objects = [
            Object(number, things[thing - 1][0], things[thing - 1][1], area, tuple(box))
            for number, (thing, area, box) in enumerate(facts, 1)
        ]
        return cls(tuple(classes), mask, confidence, instances, objects)

    def prediction(self) -> Prediction:
        """Of a mosaic of arrays. Its regions are its objects, and what else there is of each class.

        The windows' own probabilities are not kept. A region gives its class its mean confidence, and
        shares the rest evenly among the others.
        """
        confidence, count = confidence_of(self.confidence), len(self.classes)
        sample = np.ix_(*map(nearest_indices, self.mask.shape, capped_shape(self.mask.shape, _ATOM_PIXELS)))
        mask, instances = self.mask[sample], self.instances[sample].astype(np.int32)
        pieces = np.where(instances > 0, instances + count, mask)
        regions = Regions.from_partitions([np.where(mask == VOID, -1, pieces)])
        labels = np.zeros(regions.atom_count + 1, int)
        labels[regions.atoms] = mask
        sure = regions.sum_atoms(confidence[sample]) / regions.atom_sizes[:, None]
        is_own = labels[:-1, None] == np.arange(count)
        probabilities = np.where(is_own, sure, (1 - sure) / max(count - 1, 1)).astype(np.float32)
        evidence = (regions, probabilities, regions.pool(probabilities))
        return Prediction(self.classes, self.mask, confidence, self.instances, self.objects, *evidence)


def enlarged(small: Segmentation, shape: tuple[int, ...], new_image: NewImage) -> Mosaic:
    """The result for a picture's overview, at the picture's own `shape`."""
    rows, columns = map(nearest_indices, small.mask.shape, shape)
    numbers = np.zeros(int(small.instances.max()) + 1, np.int32)
    numbers[[found.id for found in small.objects]] = np.arange(1, len(small.objects) + 1)
    images = (small.mask, confidence_levels(small.confidence), numbers[small.instances])

    def parts() -> Iterator[Block]:
        for window in blocks(shape):
            down, across = rows[window[0]], columns[window[1]]
            under = np.s_[down[0] : down[-1] + 1]
            mask, confidence, ids = (image[under].take(across, axis=1)[down - down[0]] for image in images)
            yield Block(window, mask, confidence, Runs.of_window(ids, window))

    things = [(found.name, found.score) for found in small.objects]
    return Mosaic.of(parts(), shape, small.classes, things, new_image)
