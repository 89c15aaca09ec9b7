"""The motion between two depth frames from matched keypoints, which needs no first guess."""

from dataclasses import dataclass

import cv2
import numpy as np

from tagmask.fusion.rigid import from_vector
from tagmask.scene import Camera

_COUNT = 700
_RATIO = 0.85  # Lowe's test
_LEAST_MATCHES = 8
_REPROJECTION = 0.01  # radians


@dataclass(frozen=True, eq=False)
class Keypoints:
    """(N, 3) float32 points in the camera frame, in metres, and their ORB or SIFT descriptors."""

    points: np.ndarray
    descriptors: np.ndarray


def find_keypoints(grey: np.ndarray, depth: np.ndarray, camera: Camera, thorough: bool) -> Keypoints:
    """Those of an (H, W) uint8 image that have a depth, in metres. SIFT if `thorough`, and otherwise ORB."""
    detector = (
        cv2.SIFT.create(2 * _COUNT, contrastThreshold=0.015)
        if thorough
        else cv2.ORB.create(_COUNT, nlevels=3, edgeThreshold=16, fastThreshold=8)
    )
    found, descriptors = detector.detectAndCompute(grey, (depth > 0).view(np.uint8))
    if not found:
        return Keypoints(np.empty((0, 3), np.float32), np.empty((0, 0), np.uint8))
    pixels = np.asarray(cv2.KeyPoint.convert(found))
    columns, rows = np.minimum(np.rint(pixels).astype(int), (camera.width - 1, camera.height - 1)).T
    rays = np.column_stack([(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(len(rows))])
    points = (rays * depth[rows, columns, None]).astype(np.float32)
    kept = points[:, 2] > 0
    # As the signs of bits, ORB's Hamming distances are Euclidean too, and one matrix product finds them.
    rows = (
        np.sqrt(descriptors)
        if thorough
        else np.unpackbits(np.asarray(descriptors, np.uint8), axis=1) - np.float32(0.5)
    )
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return Keypoints(points[kept], np.rint(rows[kept] * 127).astype(np.int8))


def match_motion(source: Keypoints, target: Keypoints) -> np.ndarray | None:
    """The (4, 4) motion from the source's camera frame to the target's, by PnP in RANSAC, if there is one."""
    if min(len(source.points), len(target.points)) < _LEAST_MATCHES:
        return None
    one, other = source.descriptors.astype(np.float32), target.descriptors.astype(np.float32)
    squares = (-2 * one) @ other.T
    squares += (other * other).sum(axis=1)
    rows, nearest = np.arange(len(one)), squares.argmin(axis=1)
    lengths, best = (one * one).sum(axis=1), squares[rows, nearest]
    squares[rows, nearest] = np.inf
    kept = np.flatnonzero(best + lengths < _RATIO**2 * (squares.min(axis=1) + lengths))
    kept = kept[np.unique(nearest[kept], return_index=True)[1]]
    if len(kept) < _LEAST_MATCHES:
        return None
    seen = target.points[nearest[kept]]
    found, turn, shift, inliers = cv2.solvePnPRansac(
        source.points[kept],
        seen[:, :2] / seen[:, 2:],
        np.eye(3),
        None,
        iterationsCount=300,
        reprojectionError=_REPROJECTION,
        flags=cv2.SOLVEPNP_AP3P,
    )
    vector = np.append(turn, shift)
    return (
        from_vector(vector)
        if found and len(inliers) >= _LEAST_MATCHES and np.isfinite(vector).all()
        else None
    )
