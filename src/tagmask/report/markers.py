"""Where a page writes each object's name, and draws its 3D box."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.prediction import Object
from tagmask.report.canvas import Canvas

_MAX_MARKERS = 12
_LETTER = (7, 18)  # the width and height that a letter of a name takes, in pixels of the page
_BOX_EDGES = np.array(
    [(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit]
)


@dataclass(frozen=True)
class Marker:
    """`x` and `y` are the top of the object, and `box` an SVG path, all in percent of the picture.

    One that has no `room` would cover another's name, or repeat that of a crowd and hide its objects.
    """

    name: str
    score: float
    x: float
    y: float
    position: str
    box: str
    room: bool


def mark_objects(
    canvas: Canvas, instances: np.ndarray, objects: Sequence[Object], shown_width: int
) -> list[Marker]:
    """Markers for the largest objects that show in `instances`, which has the canvas's shape.

    They are moved apart so that their names do not overlap in a picture about `shown_width` pixels wide.
    """
    percent = 100 / np.array(instances.shape[::-1])
    markers: list[Marker] = []
    letter, line = np.array(_LETTER) * percent * instances.shape[1] / shown_width
    counts = Counter(found.name for found in objects)
    for found in sorted(objects, key=lambda o: -o.area)[:_MAX_MARKERS]:
        rows, columns = np.nonzero(instances == found.id)
        if not len(rows):
            continue
        top = 1 + len(rows) // 20
        x, y = (np.median(columns[:top]), rows[top // 2]) * percent
        named = (m for m in markers if m.room)
        rivals = [m.y for m in named if abs(m.x - x) < letter * (2 + (len(m.name) + len(found.name)) / 2)]
        heights = (y + lines * line for lines in (0, -1, 1, -2, 2) if y + lines * line > 0)
        free = [height for height in heights if all(abs(height - taken) >= line for taken in rivals)]
        x, y = round(float(x), 1), round(float([*free, y][0]), 1)
        position = box = ""
        if found.centroid is not None:
            position = "x {:.2f}, y {:.2f}, z {:.2f} m".format(*found.centroid)
        if found.box3d is not None and canvas.project is not None:
            edges = ((canvas.project(found.box3d.corners) + 0.5) * percent)[_BOX_EDGES]
            box = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*edge.ravel()) for edge in edges)
        repeats = counts[found.name] > _MAX_MARKERS and any(m.room and m.name == found.name for m in markers)
        markers.append(Marker(found.name, found.score, x, y, position, box, bool(free) and not repeats))
    return markers
