"""A picture's labels, as they apply to windows of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tagmask.boxes import corners
from tagmask.labels import Labels, Mask
from tagmask.util.packed import Packed
from tagmask.util.tiling import Window, shape_of


def crop_labels(labels: Labels, windows: Sequence[Window]) -> Iterator[Labels]:
    """Boxes are clipped, and masks cut. A tag says only that its class may be in a window.

    A class that has boxes is nowhere else, so it is no tag of the windows.
    """
    labels, boxes = labels.loaded(), labels.boxes or ()
    tags = None if labels.tags is None else labels.tags - {box.name for box in boxes}
    xyxy = corners(boxes)
    for window in windows:
        rows, columns = window
        own = (xyxy - (columns.start, rows.start) * 2).clip(0, shape_of(window)[::-1] * 2)
        inside = np.flatnonzero((own[:, 2:] > own[:, :2]).all(axis=1))
        clipped = [replace(boxes[n], xyxy=tuple(own[n].tolist())) for n in inside]
        mask, corrections = (layer and _cropped(layer, window) for layer in (labels.mask, labels.corrections))
        yield Labels(tags, None if labels.boxes is None else clipped, mask, corrections)


def scale_labels(labels: Labels, shape: tuple[int, ...], target: tuple[int, ...]) -> Labels:
    """The tags and boxes of a picture of `shape`, for a copy of it at the size `target`."""
    factors = np.divide(target, shape)[[1, 0, 1, 0]]
    boxes = labels.boxes and [replace(b, xyxy=tuple((factors * b.xyxy).tolist())) for b in labels.boxes]
    return Labels(labels.tags, boxes)


def _cropped(mask: Mask, window: Window) -> Mask:
    assert isinstance(mask.values, np.ndarray) and not callable(mask.instances)
    instances = None if mask.instances is None else Packed.of(mask.instances[window])
    return Mask(Packed.of(mask.values[window]), mask.names, instances)
