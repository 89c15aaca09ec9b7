"""FloorPlan: one map from above, with its objects' footprints and the camera's path."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tagmask.fusion.inventory import UNKNOWN, FusedCloud, Item
from tagmask.report.canvas import BACKDROP, splat

_SIZE = np.array([1000, 700])
_PATH_POINTS = 1000
_BESIDE = 0.5  # metres


@dataclass(frozen=True)
class Footprint:
    """An item's outline as SVG points, and its middle, in the plan's pixels."""

    item: Item
    outline: str
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """An (h, w, 3) picture, the camera's `path` as SVG points, and a scale bar in metres and in pixels."""

    picture: np.ndarray
    footprints: list[Footprint]
    path: str
    bar: tuple[float, float]

    @classmethod
    def of(cls, cloud: FusedCloud, items: Sequence[Item], poses: np.ndarray) -> FloorPlan:
        """Framed on the named items, those beside them, and the (N, 4, 4) camera-to-world poses."""
        up = cloud.up if cloud.up.any() else -poses[0, :3, 1]
        eyes = poses[:: 1 + len(poses) // _PATH_POINTS, :3, 3]
        named = np.array([item.position for item in items if item.name != UNKNOWN]).reshape(-1, 3)
        framed = [i for i in items if (np.linalg.norm(named - i.position, axis=1) < _BESIDE).any()] or items
        focus = np.vstack(
            [eyes, *(item.box3d.corners for item in framed)] if framed else [eyes, cloud.xyz[::50]]
        )
        axes = _level_axes(focus, up, poses[0, :3, 2])
        low, high = (focus @ axes.T).min(axis=0), (focus @ axes.T).max(axis=0)
        zoom = 0.88 * (_SIZE / np.maximum(high - low, 0.3)).min()

        def project(xyz: np.ndarray) -> np.ndarray:
            return (xyz @ axes.T - (low + high) / 2) * zoom + _SIZE / 2

        # Whatever lies above the objects, such as a ceiling or the next shelf, would hide them.
        heights, pixels = cloud.xyz @ up, project(cloud.xyz)
        ceiling = max(((item.box3d.corners @ up).max() for item in framed), default=(eyes @ up).max())
        inside = np.flatnonzero(((pixels >= 0) & (pixels < _SIZE)).all(axis=1) & (heights < ceiling + 0.01))
        highest_first = inside[np.argsort(-heights[inside])]
        colours = np.vstack([cloud.rgb[highest_first], np.array(BACKDROP, np.uint8)])
        picture = colours[splat(pixels[highest_first].astype(int), _SIZE)]

        footprints = []
        for item in items:
            hull = cv2.convexHull(project(item.box3d.corners).astype(np.float32))[:, 0]
            footprints.append(Footprint(item, _points(hull), *project(item.position).round(1).tolist()))
        metres = max(m for m in np.outer(10.0 ** np.arange(-3, 6), (1, 2, 5)).flat if m * zoom < 200)
        return cls(picture, footprints, _points(project(eyes)), (float(metres), round(metres * zoom, 1)))


def _level_axes(points: np.ndarray, up: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """(2, 3): right and down on the plan. The points spread along the first, and `ahead` is up the page."""
    level = np.linalg.svd(up[None])[2][1:]
    flat = (points - points.mean(axis=0)) @ level.T
    right = np.linalg.eigh(flat.T @ flat)[1][:, 1] @ level
    axes = np.array([right, np.cross(right, up)])
    return -axes if axes[1] @ ahead > 0 else axes


def _points(pixels: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels.tolist())
