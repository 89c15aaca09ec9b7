"""DepthView: what odometry keeps of a depth frame, and the registration of one view to another."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from tagmask.fusion.alignment import Agreement, agreement, align
from tagmask.fusion.keypoints import Keypoints, find_keypoints, match_motion
from tagmask.fusion.pyramid import build_pyramid
from tagmask.scene import Scene, capped_shape

_KEYPOINT_PIXELS = 400 * 300
_LEAST_READINGS = 0.03  # of the pixels


class Registration(NamedTuple):
    """The (4, 4) motion from one camera frame to another, in metres, and how well the views then agree."""

    motion: np.ndarray
    fit: Agreement


def is_blank(scene: Scene) -> bool:
    """Whether a depth frame has too few readings to be placed, whatever they are."""
    return bool(np.count_nonzero(scene.valid) <= _LEAST_READINGS * scene.valid.size)


class DepthView:
    """A depth frame, shrunk to about 1.5 MB. Keypoints are found when they are first needed.

    Attributes
    ----------
    distance : the median depth in metres, or 0 if the frame is too blank to be placed.
    """

    def __init__(self, scene: Scene) -> None:
        assert scene.depth is not None and scene.camera is not None
        grey = cv2.cvtColor(scene.rgb, cv2.COLOR_RGB2GRAY)
        self.levels = build_pyramid(scene, grey)
        height, width = capped_shape(scene.shape, _KEYPOINT_PIXELS)
        self._grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_LINEAR)
        self._depth = cv2.resize(scene.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        self._camera = scene.camera.resized(height, width)
        depth = self.levels[0].maps[::2, ::2, 0]
        readings = depth[depth > 0]
        self.distance = float(np.median(readings)) if len(readings) > _LEAST_READINGS * depth.size else 0.0
        self._colours = np.ascontiguousarray(scene.rgb[::8, ::8])

    @cached_property
    def corners(self) -> Keypoints:
        return find_keypoints(self._grey, self._depth, self._camera, thorough=False)

    @cached_property
    def blobs(self) -> Keypoints:
        return find_keypoints(self._grey, self._depth, self._camera, thorough=True)

    @cached_property
    def signature(self) -> np.ndarray:
        """A unit vector, near to those of views of the same place: the colours in each quarter."""
        rows = np.array_split(self._colours, 2)
        quarters = [np.ascontiguousarray(part) for row in rows for part in np.array_split(row, 2, axis=1)]
        counts = np.array([cv2.calcHist([q], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for q in quarters])
        counts = np.append(counts, counts.sum(axis=0))
        return np.sqrt(counts / max(counts.sum(), 1))

    def fit(self, target: DepthView, motion: np.ndarray) -> Agreement:
        """How well the views agree, if `motion` takes points from this camera frame to the target's."""
        level = min(1, len(self.levels) - 1, len(target.levels) - 1)
        return agreement(self.levels[level], target.levels[level], motion)

    def register(self, target: DepthView, guess: np.ndarray | None, effort: int = 2) -> Registration | None:
        """The motion from this camera frame to the target's, or `None` if none makes the views agree.

        Dense alignment starts from the (4, 4) `guess`. Unless that is a clear fit, it starts again from ORB
        matches (`effort` 1), and then from SIFT matches (`effort` 2), which are slower and bridge wider gaps.
        """
        starts = (
            lambda: guess,
            lambda: match_motion(self.corners, target.corners),
            lambda: match_motion(self.blobs, target.blobs),
        )
        found = []
        for start in starts[: effort + 1]:
            if (motion := start()) is not None:
                motion = align(self.levels, target.levels, motion)
                if (fit := self.fit(target, motion)).is_clear:
                    return Registration(motion, fit)
                if fit.holds:
                    found.append(Registration(motion, fit))
        return max(found, key=lambda each: each.fit.likeness - each.fit.conflict, default=None)
