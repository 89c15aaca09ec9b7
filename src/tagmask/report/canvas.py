"""Canvas: a scene of any kind as a picture of bounded size."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.media.photos import Photo
from tagmask.io.media.windows import Windows
from tagmask.labels import VOID
from tagmask.prediction import Segmentation
from tagmask.regions import nearest_indices
from tagmask.scene import Scene

_MAX_DRAWN_POINTS = 500_000
_DECODED_WHOLE = 16_000_000  # pixels
BACKDROP = (24, 27, 33)

# Rows are right, down and forward: for a sensor that looks along z or against it, and for someone who looks
# down at 37 degrees on a world whose z is up.
_SENSOR_AXES = (np.diag([1.0, 1, 1]), np.diag([1.0, -1, -1]))
_FROM_ABOVE = np.array([[0.8, -0.6, 0], [-0.36, -0.48, -0.8], [0.48, 0.64, -0.6]], np.float32)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A picture, and which of the scene's sites each of its pixels shows.

    Attributes
    ----------
    rgb : (h, w, 3) uint8.
    sites : (h, w) indices into the flattened scene; -1 where there is none.
    project : takes (..., 3) points in the scene's frame to (..., 2) pixels x, y. `None` for a plain photo.
    """

    rgb: np.ndarray
    sites: np.ndarray
    scene_shape: tuple[int, ...]
    project: Callable[[np.ndarray], np.ndarray] | None

    @classmethod
    def of(cls, scene: Scene, side: int) -> Canvas:
        """A picture whose longer side is `side` pixels, or less for a smaller image."""
        if scene.kind == "cloud":
            return _cloud_canvas(scene, side)
        scale = min(1, side / max(scene.shape))
        height, width = (max(1, round(length * scale)) for length in scene.shape)
        # Averaging all of a very large photo costs far more than it shows.
        stride = max(1, min(int(0.4 / scale), *scene.shape))
        rgb = cv2.resize(scene.rgb[::stride, ::stride], (width, height), interpolation=cv2.INTER_AREA)
        camera = scene.camera if scene.kind == "rgbd" else None
        project = camera.resized(height, width).project if camera else None
        return cls(rgb, _sites(scene.shape, (height, width)), scene.shape, project)

    @classmethod
    def of_record(cls, record: Record, side: int) -> Canvas:
        """As `of`. A very large TIFF is not decoded whole."""
        if isinstance(record.reader, Photo):
            windows = Windows(record)
            if (pixels := math.prod(windows.shape)) > _DECODED_WHOLE:
                rgb = windows.overview(math.ceil(pixels * (side / max(windows.shape)) ** 2))
                return cls(rgb, _sites(windows.shape, rgb.shape[:2]), windows.shape, None)
        return cls.of(record.read(), side)

    def show(self, values: np.ndarray, empty: float) -> np.ndarray:
        """(h, w): the value of the site under each pixel, or `empty`."""
        return np.where(self.sites < 0, empty, values.ravel()[self.sites])

    def show_outline(self, result: Segmentation) -> Segmentation:
        """A scene's result with each of its arrays in the canvas's shape."""
        if result.mask.shape != self.scene_shape:
            raise InputError(
                "the scene has changed size since its result was written; run tagmask on it again"
            )
        mask, confidence = self.show(result.mask, VOID), self.show(result.confidence, 1)
        return Segmentation(result.classes, mask, confidence, self.show(result.instances, 0), result.objects)


def _sites(shape: tuple[int, ...], shown: tuple[int, ...]) -> np.ndarray:
    rows, columns = map(nearest_indices, shape, shown)
    return rows[:, None].astype(np.int64) * shape[1] + columns


def _cloud_canvas(scene: Scene, side: int) -> Canvas:
    """The cloud from its sensor if one at the origin could have seen it, and otherwise from above."""
    sites = np.flatnonzero(scene.valid)
    sites = sites[:: 1 + len(sites) // _MAX_DRAWN_POINTS]
    points = scene.points.reshape(-1, 3)[sites]
    axes = next((axes for axes in _SENSOR_AXES if _in_view(points @ axes.T)), _FROM_ABOVE)

    def flatten(xyz: np.ndarray) -> np.ndarray:
        seen = xyz @ axes.T
        return seen[..., :2] if axes is _FROM_ABOVE else seen[..., :2] / seen[..., 2:].clip(1e-6)

    size = np.array([side, 3 * side // 4])
    low, high = np.percentile(flatten(points[:: 1 + len(points) // 20_000]), [0.2, 99.8], axis=0)
    zoom = 0.94 * (size / np.maximum(high - low, 1e-6)).min()

    def project(xyz: np.ndarray) -> np.ndarray:
        return (flatten(xyz) - (low + high) / 2) * zoom + size / 2

    pixels = project(points)
    inside = np.flatnonzero(((pixels >= 0) & (pixels < size)).all(axis=1))
    nearest_first = inside[np.argsort(points[inside] @ axes[2])]
    shown = np.append(sites[nearest_first], -1)[splat(pixels[nearest_first].astype(int), size)]
    colours = scene.rgb.reshape(-1, 3)[shown] if scene.has_colour else np.uint8(170)
    rgb = np.where(shown[..., None] < 0, np.array(BACKDROP, np.uint8), colours)
    return Canvas(rgb, shown.astype(np.int32), scene.shape, project)


def _in_view(points: np.ndarray) -> bool:
    return bool(np.mean(2 * points[:, 2] > np.abs(points[:, :2]).max(axis=1)) > 0.98)


def splat(pixels: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The first point that covers each pixel, or the number of points. Sparse points are drawn larger."""
    first = np.full(size[::-1], len(pixels), np.float32)
    np.minimum.at(first, (pixels[:, 1], pixels[:, 0]), np.arange(len(pixels), dtype=np.float32))
    dot = int(np.clip(1 + 1.3 * np.sqrt(first.size / max(len(pixels), 1)), 2, 12))
    return cv2.erode(first, np.ones((dot, dot), np.uint8)).astype(np.int32)
