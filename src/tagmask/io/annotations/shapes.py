"""Shapes that people draw, in pixels: the first pixel spans 0 to 1 each way."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tagmask.errors import InputError
from tagmask.io.annotations.run_lengths import RunLengths
from tagmask.io.media.exif import Corners

Coordinates = Sequence[float]  # x, y, x, y, ...


class Paintable(Protocol):
    def paint(self, canvas: np.ndarray, value: int) -> None:
        """Set the pixels of an (H, W) canvas that this covers."""


class Shape(NamedTuple):
    """A box, an outline with the box around it, or a `Scribble`, which has no box.

    Outlines of one name and `group` are parts of one object. A `crowd` is a region of many, not told apart.
    """

    name: str
    box: Corners | None
    outline: Paintable | None = None
    score: float = 1.0
    group: Hashable = None
    crowd: bool = False


class Polygons(NamedTuple):
    """The parts of one object. A pixel belongs to a part if its centre is inside, by the even-odd rule."""

    parts: Sequence[Coordinates]

    def paint(self, canvas: np.ndarray, value: int) -> None:
        for part in self.parts:
            _fill(canvas, _points(part) - 0.5, value)


class InkedPolygon(NamedTuple):
    """Filled as Ultralytics and labelme do: a vertex names a pixel, and the outline's own pixels belong."""

    points: Coordinates

    def paint(self, canvas: np.ndarray, value: int) -> None:
        import cv2

        vertices = np.floor(_points(self.points) + 1e-3).clip(-(2**15), 2**17).astype(np.int32)
        cv2.fillPoly(canvas, [vertices], (value,))


class Scribble(NamedTuple):
    """A line through the points, or if not `joined` a click on each. It does not say how far a class goes."""

    points: Coordinates
    joined: bool

    def paint(self, canvas: np.ndarray, value: int) -> None:
        from PIL import Image, ImageDraw

        height, width = canvas.shape
        radius = max(1, min(height, width) // 200)
        points = np.floor(_points(self.points)).clip(0, (width - 1, height - 1)).tolist()
        layer = Image.new("1", (width, height))
        pen = ImageDraw.Draw(layer)
        if self.joined:
            pen.line([tuple(point) for point in points], fill=1, width=2 * radius + 1)
        for point in points:
            pen.circle(point, radius, fill=1)
        canvas[np.asarray(layer)] = value


def box(name: str, points: Coordinates, score: float = 1.0) -> Shape:
    """The upright box around some points, such as any two opposite corners."""
    _check(points)
    xs, ys = points[::2], points[1::2]
    return Shape(name, (min(xs), min(ys), max(xs), max(ys)), None, score)


def turned_box(name: str, corners: Corners, degrees: float, score: float = 1.0) -> Shape:
    """The upright box around one that is turned clockwise about its centre."""
    x0, y0, x1, y1 = corners
    return box(name, rotated(rectangle(*corners), (x0 + x1) / 2, (y0 + y1) / 2, degrees), score)


def polygon(name: str, points: Coordinates) -> Shape:
    return Shape(name, box(name, points).box, Polygons([points]))


def inked_polygon(name: str, points: Coordinates, score: float = 1.0) -> Shape:
    return Shape(name, box(name, points).box, InkedPolygon(points), score)


def ellipse(name: str, x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Shape:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    ring = np.column_stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)])
    return polygon(name, rotated(ring.ravel().tolist(), x, y, degrees))


def patch(name: str, runs: RunLengths) -> Shape:
    return Shape(name, runs.bounds(), runs)


def scribble(name: str, points: Coordinates, *, joined: bool) -> Shape:
    _check(points)
    return Shape(name, None, Scribble(points, joined))


def rectangle(x0: float, y0: float, x1: float, y1: float) -> list[float]:
    """The four corners, in order."""
    return [x0, y0, x1, y0, x1, y1, x0, y1]


def rotated(points: Coordinates, x: float, y: float, degrees: float) -> Coordinates:
    """Points turned clockwise on the screen about x, y."""
    if not degrees:
        return points
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return list(((_points(points) - (x, y)) @ [[cos, sin], [-sin, cos]] + (x, y)).round(6).ravel().tolist())


def grouped(shapes: Sequence[Shape], groups: Sequence[Hashable]) -> list[Shape]:
    """Give the outlines of one class and group (unless that is `None`) a single box, as one object."""
    merged = list(shapes)
    leaders: dict[Hashable, tuple[int, Corners]] = {}
    for index, (shape, group) in enumerate(zip(shapes, groups, strict=True)):
        if group is not None and shape.box and shape.outline:
            first, so_far = leaders.get((shape.name, group), (index, shape.box))
            whole = box(shape.name, so_far + shape.box).box or so_far
            merged[index] = shape._replace(box=None, group=group)
            merged[first] = merged[first]._replace(box=whole, group=group)
            leaders[shape.name, group] = first, whole
    return merged


def _check(points: Coordinates) -> None:
    if not points or len(points) % 2 or not math.isfinite(sum(points)):
        raise InputError("a shape's coordinates must be pairs of finite numbers")


def _points(coordinates: Coordinates) -> np.ndarray:
    _check(coordinates)
    return np.array(coordinates, np.float64).reshape(-1, 2)


def _fill(canvas: np.ndarray, ring: np.ndarray, value: int) -> None:
    """Fill a ring whose integer coordinates are pixel centres: flip at each edge that a row crosses."""
    limit = canvas.shape[::-1]
    (left, top), (right, bottom) = np.ceil([ring.min(axis=0), ring.max(axis=0)]).clip(0, limit).astype(int)
    (x0, y0), (x1, y1) = ring.T, np.roll(ring, -1, axis=0).T
    first, last = np.ceil(np.sort([y0, y1], axis=0)).clip(top, bottom).astype(int)
    spans = last - first
    edge = np.repeat(np.arange(len(ring)), spans)
    rows = np.arange(len(edge)) - np.repeat(np.cumsum(spans) - last, spans)
    crossings = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    flips = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(flips, (rows - top, np.ceil(crossings).clip(left, right).astype(int) - left), True)
    canvas[top:bottom, left:right][np.logical_xor.accumulate(flips, axis=1)[:, :-1]] = value
