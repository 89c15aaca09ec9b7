"""Checking given poses: that they are rigid, and that they move as the frames do."""

import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tagmask.errors import InputError
from tagmask.fusion.depth_views import DepthView
from tagmask.fusion.rigid import inverse, rigid, view_distance

LEAST_MOTION = 0.05  # a view distance, below which no convention can be told from another

_LIVE_STEPS = 3
_TOLERANCE = 0.025  # a view distance by which a pose may be out, and the views still be fused
_ROUNDING = 0.02  # allows for rotations that were written with two decimals
_UNITS = {1.0: "", 1e-3: "in millimetres", 1e-2: "in centimetres"}
# Each takes points from our camera frame to that kind of frame.
_AXES = {
    "": np.eye(4),
    "for a camera with y up and z backward": np.diag([1.0, -1, -1, 1]),
    "for a body with x forward and z up": np.array(
        [[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]
    ),
}


class Step(NamedTuple):
    """Two frames' numbers, and the motion from the first camera frame to the second, as they show it."""

    first: int
    second: int
    motion: np.ndarray
    distance: float


class Convention(NamedTuple):
    """How poses differ from ours, in words (empty if they do not), and the function that makes them ours."""

    words: str
    convert: Callable[[np.ndarray], np.ndarray]


def checked_pose(pose: object) -> np.ndarray:
    """A (4, 4) or (3, 4) matrix as an exactly rigid (4, 4) one; an `InputError` if it is not nearly so."""
    try:
        matrix = np.array(pose, float)
    except TypeError, ValueError:
        raise InputError(f"a pose must be a 4x4 matrix of numbers, not {type(pose).__name__}") from None
    if matrix.shape == (3, 4):
        matrix = np.vstack([matrix, (0, 0, 0, 1)])
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise InputError("a pose must be a 4x4 matrix of finite numbers")
    rotation = matrix[:3, :3]
    if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-4):
        transposed = np.allclose(matrix[:, 3], (0, 0, 0, 1), atol=1e-4)
        fault = (
            "it is transposed; put the position in the last column"
            if transposed
            else "its last row is not 0 0 0 1"
        )
    elif np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROUNDING:
        fault = "it scales or shears"
    elif np.linalg.det(rotation) < 0:
        fault = "it mirrors, as a pose from a left-handed world does"
    else:
        return rigid(matrix)
    raise InputError(f"the pose is not rigid: {fault}")


def find_convention(steps: Sequence[Step], poses: Mapping[int, np.ndarray]) -> Convention | None:
    """The reading of the poses that fits the steps, or `None` if none does. Ours is kept if it will do."""
    conventions = [_convention(*choice) for choice in product(_UNITS, (False, True), _AXES)]
    if not steps:
        return conventions[0]

    def misfit(convention: Convention) -> float:
        shares = []
        for first, second, motion, distance in steps:
            given = inverse(convention.convert(poses[second])) @ convention.convert(poses[first])
            size = view_distance(motion, np.eye(4), distance)
            shares.append(view_distance(motion, given, distance) / max(size, LEAST_MOTION))
        return float(np.median(shares))

    misfits = [misfit(convention) for convention in conventions]
    best = next(n for n, each in enumerate(misfits) if each < 2 * min(misfits) + 0.05)
    return conventions[best] if misfits[best] < (0.25 if best else 0.6) else None


def is_contradicted(motion: np.ndarray, view: DepthView, target: DepthView) -> bool:
    """Whether two views clearly show another motion than this one, from the first's camera frame."""
    if view.fit(target, motion).is_clear or not (found := view.register(target, motion, 1)):
        return False
    return found.fit.is_clear and bool(view_distance(found.motion, motion, view.distance) > _TOLERANCE)


class PoseChecker:
    """Checks a live camera's poses against its frames."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._poses: dict[int, np.ndarray] = {}
        self._start: tuple[DepthView, np.ndarray] | None = None
        self._last: tuple[DepthView, np.ndarray] | None = None
        self._warned = False
        self._fault = ""

    def check(self, view: DepthView, pose: np.ndarray) -> None:
        """An `InputError` once the frames have shown that the poses follow a convention other than ours.

        The first pose that is merely out gets a warning.
        """
        if len(self._steps) < _LIVE_STEPS:
            start = self._start
            found = start and start[0].register(view, np.eye(4), 1)
            if not start or not found:
                self._start = view, pose
            elif view_distance(found.motion, np.eye(4), view.distance) > LEAST_MOTION:
                number = len(self._poses)
                self._poses |= {number: start[1], number + 1: pose}
                self._steps.append(Step(number, number + 1, found.motion, view.distance))
                self._start = view, pose
                if len(self._steps) == _LIVE_STEPS:
                    convention = find_convention(self._steps, self._poses)
                    self._fault = "not the camera's own" if convention is None else convention.words
        if self._fault:
            raise InputError(
                f"the frames show that the poses are {self._fault}; give a new Tracker none, or "
                "camera-to-world poses in metres, for a camera with x right, y down and z forward"
            )
        last, self._last = self._last, (view, pose)
        is_due = len(self._steps) == _LIVE_STEPS and not self._warned
        if is_due and last and is_contradicted(inverse(last[1]) @ pose, view, last[0]):
            self._warned = True
            logging.getLogger("tagmask").warning(
                "a pose does not fit its frame, as when poses come late or early, so objects may be listed "
                "twice; give each frame the pose at the time that it was taken, or none"
            )


def _convention(unit: float, inverted: bool, axes: str) -> Convention:
    def convert(pose: np.ndarray) -> np.ndarray:
        pose = inverse(pose) if inverted else pose.copy()
        pose[:3, 3] *= unit
        return pose @ _AXES[axes]

    words = (_UNITS[unit], "world-to-camera" if inverted else "", axes)
    return Convention(" and ".join(filter(None, words)), convert)
