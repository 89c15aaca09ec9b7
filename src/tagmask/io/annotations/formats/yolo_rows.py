"""What the numbers in a row of YOLO labels mean. The files do not say, and several tasks look alike.

After its class, a row holds a box (x, y, width, height), a box with key points, a turned box (four corners)
or a polygon. Ultralytics' predictions may add a confidence, and then a track id.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.errors import InputError

MOST_OUTSIDE = 0.5
_NEARLY_ALL = 0.9
_MANY_ROWS = 10

Row = Sequence[str]  # the words after the class


@dataclass(frozen=True)
class RowForm:
    """`keypoints` counts the numbers after a pose's box. If `tracked`, a last word "1" is a track id."""

    task: str
    keypoints: int = 0
    tracked: bool = False

    def split(self, row: Row) -> tuple[list[float], float]:
        """The four numbers of a box, or else the corners of a shape; and the score."""
        values = list(map(float, row))
        if self.task == "pose":
            del values[4 : 4 + self.keypoints]
        if len(values) > 4 and (_is_track_id(row[-1]) or (self.tracked and row[-1] == "1")):
            values.pop()
        if self.task in ("detect", "pose"):
            return values[:4], values[4] if len(values) > 4 else 1.0
        return values[: len(values) // 2 * 2], values[-1] if len(values) % 2 else 1.0


def row_form(rows: Sequence[Row], task: str | None, keypoints: int | None) -> RowForm:
    """The form that these rows of one folder share, given what is stated. Raises `InputError` if in doubt."""
    rows = [row for row in rows if len(row) > 4]
    if keypoints is not None and task in (None, "pose"):
        return RowForm("pose", keypoints)
    # A last word "1" is a track id if all rows have that form; alone, it could be a triangle's corner.
    tracked = any(_is_track_id(row[-1]) for row in rows) or all(list(row[5:]) == ["1"] for row in rows)
    if task in (None, "pose") and (poses := _as_poses(rows)):
        count, sure, likely = poses
        if sure or task:
            return RowForm("pose", count)
        if likely:
            raise InputError(
                "these YOLO rows could be polygons, or boxes with key points; "
                "say which with --yolo-task segment or pose, or give kpt_shape in a data.yaml"
            )
    if task == "pose":  # the key points cannot be counted, so all that follows the box is taken for them
        return RowForm("pose", max(map(len, rows), default=0))
    plain = RowForm(task or "segment", tracked=tracked)
    shapes = [corners for corners, _ in map(plain.split, rows) if len(corners) > 4]
    return RowForm("obb", tracked=tracked) if not task and _are_turned_boxes(shapes) else plain


def _is_track_id(word: str) -> bool:
    return word.isdecimal() and int(word) > 1 + MOST_OUTSIDE


def _as_poses(rows: Sequence[Row]) -> tuple[int, bool, bool] | None:
    """If the rows fit poses: how many numbers the key points take, and whether that is sure, or likely."""
    if len(set(map(len, rows))) != 1:
        return None
    table = np.array(rows, float)
    centre, size = table[:, None, :2], table[:, None, 2:4]
    in_image = (np.abs(centre - 0.5) + size / 2 < 0.52).all(axis=(1, 2))
    for width in (3, 2):
        count = (table.shape[1] - 4) // width * width
        points = table[:, 4 : 4 + count].reshape(len(table), count // width, width)
        if not count or (width == 2 and _is_track_id(rows[0][-1])):
            continue
        has_flags = width == 3 and np.isin(points[..., 2], (0, 1, 2)).all()
        if has_flags and (count > 3 or table.shape[1] == 7) and in_image.mean() >= _NEARLY_ALL:
            return count, True, True  # the third numbers say how visible each point is
        inside = (np.abs(points[..., :2] - centre) <= 0.6 * size).all(axis=2) | ~points[..., :2].any(axis=2)
        if np.mean(in_image & inside.all(axis=1)) >= _NEARLY_ALL:
            # A polygon's second vertex would lie among the others, and their number would vary.
            strays = (np.abs(size - centre) > 0.6 * size).any()
            return count, False, bool(strays) or (len(rows) >= _MANY_ROWS and count > 4)
    return None


def _are_turned_boxes(shapes: Sequence[Sequence[float]]) -> bool:
    """Resizing an image makes parallelograms of its boxes, and its border can cut some."""
    if set(map(len, shapes)) != {8}:
        return False
    a, b, c, d = corners = np.reshape(shapes, (-1, 4, 2)).swapaxes(0, 1)
    parallel = np.abs(a + c - b - d).max(axis=1) <= 0.03 * np.abs(a - c).max(axis=1) + 1e-3
    uncut = parallel | ((corners > 0) & (corners < 1)).all(axis=(0, 2))
    turned = (np.abs(a - b).min(axis=1) > 1e-4) & parallel
    enough = turned.any() or parallel.sum() >= _MANY_ROWS
    return bool(enough and parallel.sum() >= _NEARLY_ALL * uncut.sum())
