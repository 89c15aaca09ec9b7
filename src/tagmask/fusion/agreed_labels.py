"""A frame's own result, with the ids and classes that all the views have agreed on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from tagmask.combine.grouping import SCRAP
from tagmask.combine.objects import measure_objects
from tagmask.combine.placing import place
from tagmask.fusion.inventory import UNKNOWN
from tagmask.labels import VOID, background_index
from tagmask.prediction import Segmentation
from tagmask.scene import Scene

_PLACED_POINTS = 4000


def with_unknown(classes: Sequence[str]) -> tuple[str, ...]:
    """A model's classes, and last the one for things that have none."""
    return tuple(dict.fromkeys([*classes, UNKNOWN]))


def relabel(
    scene: Scene,
    found: Segmentation,
    ids: np.ndarray,
    known: Mapping[int, tuple[str, float]],
    least_share: float = 2e-4,
) -> Segmentation:
    """The result whose objects are those of the int32 map `ids`, in the scene's shape, with 0 for none.

    `known` gives each id's class and score. What the frame alone found, and no object accounts for, becomes
    background, as does an object that shows less than `least_share` of the frame.
    `instances` is int32, and the objects' positions stay in the camera frame.
    """
    classes = with_unknown(found.classes)
    order = np.array([0, *sorted(known)], np.int32)
    labels = np.array([VOID, *(classes.index(known[id][0]) for id in order[1:])], np.uint8)
    table = np.zeros(order[-1] + 1, np.int32)
    table[order] = np.arange(len(order))
    pieces = table.take(ids)
    _adopt_scraps(found, pieces, labels)
    labels[np.bincount(pieces[::2, ::2].ravel(), minlength=len(order)) < least_share * pieces.size / 4] = VOID

    voted, background = labels.take(pieces), background_index(classes)
    mask = found.mask.copy()
    if background is not None:
        mask[found.instances > 0] = background
    np.copyto(mask, voted, where=voted != VOID)
    confidence, changed = found.confidence.astype(np.float32), mask != found.mask
    scores = np.array([0.5, *(known[id][1] for id in order[1:])], np.float32)
    confidence[changed] = scores[pieces[changed]]

    # As a photo, so that only the objects that have changed are placed again.
    instances, objects = measure_objects(Scene(scene.rgb), pieces, labels, confidence, classes)
    placed = {(each.box, each.area): each for each in found.objects}
    numbers = np.zeros(len(objects) + 1, np.int32)
    for row, each in enumerate(objects):
        x0, y0, x1, y1 = each.box or (0,) * 4
        numbers[each.id] = order[pieces[y0, x0:x1][instances[y0, x0:x1] == each.id][0]]
        same = placed.get((each.box, each.area))
        centroid, box3d = (same.centroid, same.box3d) if same else (None, None)
        if not same and scene.kind != "photo":
            step = 1 + int((each.area / _PLACED_POINTS) ** 0.5)
            window = np.s_[y0:y1:step, x0:x1:step]
            rows, columns = np.nonzero((instances[window] == each.id) & scene.valid[window])
            if len(rows):
                sites = (y0 + step * rows) * scene.shape[1] + x0 + step * columns
                centroid, box3d = place(scene.points.reshape(-1, 3).take(sites, axis=0))
        objects[row] = replace(each, id=int(numbers[each.id]), centroid=centroid, box3d=box3d)
    return Segmentation(classes, mask, confidence, numbers.take(instances), objects)


def _adopt_scraps(found: Segmentation, pieces: np.ndarray, labels: np.ndarray) -> None:
    """A found object in no piece, such as a rim with no depth, joins a larger neighbour of its class."""
    for each in found.objects:
        x0, y0, x1, y1 = each.box or (0,) * 4
        window = np.s_[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2]
        loose = (found.instances[window] == each.id) & (pieces[window] == 0)
        if loose.any():
            around = pieces[window][cv2.dilate(loose.view(np.uint8), np.ones((5, 5), np.uint8)) > 0]
            around = around[labels[around] == found.classes.index(each.name)]
            if len(around) and loose.sum() < SCRAP * np.count_nonzero(
                pieces == (host := np.bincount(around).argmax())
            ):
                pieces[window][loose] = host
