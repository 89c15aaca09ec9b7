"""A ray caster: the nearest solid under each pixel of a pinhole camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.demo.solids import Shape, Solid
from tagmask.scene import Camera
from tagmask.util.jit import kernel

_BOX, _CAN = int(Shape.BOX), int(Shape.CAN)


@dataclass(frozen=True, eq=False)
class View:
    """A camera at `eye`. The rows of `axes` are its right, down and forward, in the world."""

    camera: Camera
    eye: np.ndarray
    axes: np.ndarray

    @classmethod
    def towards(cls, camera: Camera, eye: np.ndarray, target: np.ndarray) -> View:
        """A level camera that looks at `target`, which must not be straight below it."""
        forward = (target - eye) / np.linalg.norm(target - eye)
        right = np.cross(forward, (0, 0, 1))
        right /= np.linalg.norm(right)
        return cls(camera, eye, np.array([right, np.cross(forward, right), forward]))

    def to_camera(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) world points in the camera frame."""
        return (points - self.eye) @ self.axes.T

    @property
    def pose(self) -> np.ndarray:
        """(4, 4) camera-to-world."""
        return np.block([[self.axes.T, self.eye[:, None]], [np.zeros(3), 1]])

    @property
    def rays(self) -> np.ndarray:
        """(3, 3): takes a pixel (x, y, 1) to its ray in the world, of length 1 along the optical axis."""
        c = self.camera
        return self.axes.T @ np.linalg.inv(np.array([[c.fx, 0, c.cx], [0, c.fy, c.cy], [0, 0, 1]]))


def cast(solids: Sequence[Solid], view: View) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) float32 depth in metres (infinite for a miss), and the (H, W) int32 solid that is hit, or -1."""
    size = (view.camera.width, view.camera.height)
    depth = np.full(size[::-1], np.inf, np.float32)
    hit = np.full(size[::-1], -1, np.int32)
    rays = view.rays
    for number, solid in enumerate(solids):
        box = solid.box
        corners = view.to_camera(box.corners)
        if (corners[:, 2] <= 0).all():
            continue
        window = np.array([(0, 0), size])
        if (corners[:, 2] > 0).all():
            pixels = view.camera.project(corners)
            window = np.array([pixels.min(axis=0), pixels.max(axis=0) + 1]).clip(0, size).astype(int)
        # In this frame every solid is the unit cube, cylinder or sphere.
        to_unit = box.rotation.T / (box.size[:, None] / 2)
        _trace(
            int(solid.shape), to_unit @ (view.eye - box.center), to_unit @ rays, window, number, depth, hit
        )
    return depth, hit


@kernel
def _trace(
    shape: int,
    eye: np.ndarray,
    rays: np.ndarray,
    window: np.ndarray,
    number: int,
    depth: np.ndarray,
    hit: np.ndarray,
) -> None:
    ox, oy, oz = eye[0], eye[1], eye[2]
    for row in range(window[0, 1], window[1, 1]):
        for column in range(window[0, 0], window[1, 0]):
            dx = rays[0, 0] * column + rays[0, 1] * row + rays[0, 2]
            dy = rays[1, 0] * column + rays[1, 1] * row + rays[1, 2]
            dz = rays[2, 0] * column + rays[2, 1] * row + rays[2, 2]
            near, far = _slab(oz, dz)
            if shape == _BOX:
                (near_x, far_x), (near_y, far_y) = _slab(ox, dx), _slab(oy, dy)
                near, far = max(near, max(near_x, near_y)), min(far, min(far_x, far_y))
            else:
                round_z = 0.0 if shape == _CAN else 1.0
                a = dx * dx + dy * dy + round_z * dz * dz
                b = ox * dx + oy * dy + round_z * oz * dz
                square = b * b - a * (ox * ox + oy * oy + round_z * oz * oz - 1)
                if square < 0:
                    continue
                near, far = max(near, (-b - np.sqrt(square)) / a), min(far, (-b + np.sqrt(square)) / a)
            if 0 < near <= far and near < depth[row, column]:
                depth[row, column], hit[row, column] = near, number


@kernel
def _slab(origin: float, direction: float) -> tuple[float, float]:
    """Where a ray enters and leaves the range from -1 to 1 along one axis."""
    first, second = (-1 - origin) / direction, (1 - origin) / direction
    return min(first, second), max(first, second)
