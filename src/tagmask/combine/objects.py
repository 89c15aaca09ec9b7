"""Objects: the measured pieces of a labelled scene."""

from collections.abc import Sequence

import numpy as np

from tagmask.combine.placing import place
from tagmask.errors import InputError
from tagmask.labels import VOID, background_index
from tagmask.limits import MAX_OBJECTS
from tagmask.prediction import Object
from tagmask.scene import Scene
from tagmask.util.jit import kernel


def measure_objects(
    scene: Scene, pieces: np.ndarray, class_of: np.ndarray, confidence: np.ndarray, classes: Sequence[str]
) -> tuple[np.ndarray, list[Object]]:
    """Make an object of each piece that has a class other than background.

    Parameters
    ----------
    pieces : int32 in the scene's shape, indices into `class_of`, which gives each piece's class.
    confidence : in the scene's shape. An object's score is its mean.

    Returns
    -------
    The map of object ids, and the objects, the largest first.
    """
    areas, totals, boxes = _measure(np.atleast_2d(pieces), np.atleast_2d(confidence), len(class_of))
    kept = np.flatnonzero((areas > 0) & (class_of != VOID) & (class_of != background_index(classes)))
    kept = kept[np.argsort(-areas[kept], kind="stable")]
    ids: np.ndarray = np.zeros(len(class_of), id_type(len(kept)))
    ids[kept] = np.arange(1, len(kept) + 1)
    instances = ids.take(pieces)

    objects = []
    for number, piece in enumerate(kept, 1):
        x0, y0, x1, y1 = boxes[piece].tolist()
        centroid = box3d = None
        if scene.kind != "photo":
            window = np.s_[y0:y1, x0:x1] if len(scene.shape) == 2 else np.s_[x0:x1]
            inside = (instances[window] == number) & scene.valid[window]
            points = scene.points[window].reshape(-1, 3).compress(inside.ravel(), axis=0)
            if len(points):
                centroid, box3d = place(points + scene.origin)
        box = None if scene.kind == "cloud" else (x0, y0, x1, y1)
        score = float(totals[piece] / areas[piece])
        objects.append(
            Object(number, classes[class_of[piece]], score, int(areas[piece]), box, centroid, box3d)
        )
    return instances, objects


def check_object_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise InputError(f"has more than the limit of {MAX_OBJECTS:,} objects in a scene; cut it into parts")


def id_type(count: int) -> type:
    """The type of a map of this many objects, which must be within the limit."""
    check_object_count(count)
    return np.uint16 if count < 2**16 else np.uint32


@kernel
def _measure(
    pieces: np.ndarray, confidence: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    areas = np.zeros(count, np.int64)
    totals = np.zeros(count)
    boxes = np.zeros((count, 4), np.int64)
    boxes[:, :2] = pieces.size
    height, width = pieces.shape
    for y in range(height):
        start, total = 0, 0.0
        for x in range(width):
            piece = pieces[y, x]
            total += confidence[y, x]
            if x + 1 == width or pieces[y, x + 1] != piece:
                areas[piece] += x + 1 - start
                totals[piece] += total
                box = boxes[piece]
                box[0], box[1], box[2], box[3] = min(box[0], start), min(box[1], y), max(box[2], x + 1), y + 1
                start, total = x + 1, 0.0
    return areas, totals, boxes
