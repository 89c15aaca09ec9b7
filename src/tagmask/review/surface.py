"""Surface: the picture on which a scene is edited. Places on it are x and y, from its corner."""

from functools import cached_property

import cv2
import numpy as np

from tagmask.nn.sam2_prompts import Corners, Point
from tagmask.report.canvas import Canvas
from tagmask.scene import Scene

PHOTO_SIDE = 2048
_CLOUD_SIDE = 1280
# A stroke on a cloud takes the points within this share of its extent of those that it shows.
_REACH = 0.03


class Surface:
    """A photo or a depth frame is its own surface, at full size. A cloud's is a picture of it."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.is_cloud = scene, scene.kind == "cloud"

    @cached_property
    def canvas(self) -> Canvas:
        """What is sent to the page, which for a large photo has fewer pixels."""
        return Canvas.of(self.scene, _CLOUD_SIDE if self.is_cloud else PHOTO_SIDE)

    @property
    def rgb(self) -> np.ndarray:
        return self.canvas.rgb if self.is_cloud else self.scene.rgb

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[:2]

    def show(self, values: np.ndarray) -> np.ndarray:
        """The sites' values, on the pixels."""
        return self.canvas.show(values, 0) if self.is_cloud else values

    def lift(self, values: np.ndarray) -> np.ndarray:
        """The pixels' values, on the sites. A point far behind the one that its pixel shows gets 0."""
        if not self.is_cloud:
            return values
        pixels, near = self._places
        return (values.ravel()[pixels] * near).reshape(self.scene.shape)

    def pixel_at(self, point: Point) -> tuple[int, int]:
        """The row and column of the nearest pixel."""
        height, width = self.shape
        return min(max(int(point[1]), 0), height - 1), min(max(int(point[0]), 0), width - 1)

    def site_at(self, point: Point) -> tuple[int, ...] | None:
        pixel = self.pixel_at(point)
        if not self.is_cloud:
            return pixel
        site = self.canvas.sites[pixel]
        return None if site < 0 else tuple(map(int, np.unravel_index(site, self.scene.shape)))

    def part(self, corners: Corners) -> np.ndarray:
        """The pixels within x0, y0, x1, y1, shrunk to no more than a photo that is sent whole."""
        (top, left), (bottom, right) = (
            self.pixel_at(corners[:2]),
            self.pixel_at((corners[2] - 1, corners[3] - 1)),
        )
        rgb = self.rgb[top : max(top, bottom) + 1, left : max(left, right) + 1]
        scale = min(1, PHOTO_SIDE / max(rgb.shape))
        size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
        return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each point's pixel, and whether it is near the point that is seen there."""
        assert self.canvas.project is not None
        points, (height, width) = self.scene.points.reshape(-1, 3), self.shape
        x, y = np.nan_to_num(self.canvas.project(points)).T
        pixels = y.clip(0, height - 1).astype(int) * width + x.clip(0, width - 1).astype(int)
        seen = self.canvas.sites.ravel()[pixels]
        extent = np.ptp(np.nanpercentile(points[:: 1 + len(points) // 2000], [2, 98], axis=0), axis=0).max()
        near = np.linalg.norm(points - points[seen], axis=1) <= _REACH * extent
        near[self.canvas.sites[self.canvas.sites >= 0]] = True
        return pixels, near
