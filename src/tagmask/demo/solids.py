"""The shapes that scenes are built from. The world is in metres, with z up and the floor at 0."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tagmask.prediction import Box3D

Vector = tuple[float, float, float]


class Shape(IntEnum):
    BOX = 0
    CAN = 1
    BALL = 2


@dataclass(frozen=True, eq=False)
class Solid:
    """An upright box, cylinder or sphere, turned by `yaw` radians about the vertical.

    Attributes
    ----------
    size : width, depth and height.
    skins : the textures of the faces that look along x, y and z. A can's side and a ball use the second.
    name : its class, or `None` for furniture and things that nobody tags.
    gloss : the strength of its highlights, from 0 to 1.
    gives_depth : false for black plastic, which a depth sensor cannot see.
    """

    shape: Shape
    size: Vector
    skins: tuple[np.ndarray, np.ndarray, np.ndarray]
    name: str | None = None
    gloss: float = 0.05
    gives_depth: bool = True
    center: Vector = (0.0, 0.0, 0.0)
    yaw: float = 0.0

    def standing(self, x: float, y: float, z: float, yaw: float = 0.0) -> Solid:
        """The same solid with the middle of its base at x, y, z."""
        return replace(self, center=(x, y, z + self.size[2] / 2), yaw=yaw)

    @property
    def top(self) -> float:
        return self.center[2] + self.size[2] / 2

    @property
    def radius(self) -> float:
        """That of the circle around its footprint."""
        return float(np.hypot(*self.size[:2]) if self.shape == Shape.BOX else self.size[0]) / 2

    @property
    def box(self) -> Box3D:
        """Its bounding box, in the world."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return Box3D(np.array(self.center), np.array(self.size), rotation)


def plain(shape: Shape, size: Vector, skin: np.ndarray, gloss: float = 0.05) -> Solid:
    """A nameless solid with one texture all over."""
    return Solid(shape, size, (skin, skin, skin), gloss=gloss)
