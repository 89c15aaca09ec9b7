"""Placing an object in 3D: its centroid, and an oriented box around its points."""

import numpy as np

from tagmask.prediction import Box3D

_YAWS = np.radians(np.arange(0, 90, 2))


def place(points: np.ndarray) -> tuple[np.ndarray, Box3D]:
    """The centroid of (N, 3) points, N >= 1, and a box around them with its longest side first.

    A sensor sees two or three faces of a thing, and their principal axes, like their smallest box,
    run along a diagonal. So the box is the one whose faces lie closest to the points.
    """
    points = _without_strays(points[:: 1 + len(points) // 4000].astype(float))
    centroid = points.mean(axis=0)
    points = points - centroid
    sample = points[:: 1 + len(points) // 200]
    frames = _frames(np.vstack([_principal_axes(sample), _face_normal(sample)]))
    local = frames @ sample.T
    low, high = local.min(axis=2, keepdims=True), local.max(axis=2, keepdims=True)
    gaps = np.minimum(local - low, high - local).min(axis=1).mean(axis=1)
    axes = frames[np.argmin((gaps + 1e-6) * np.prod(high - low + 1e-3, axis=1)[:, 0])]

    low, high = np.percentile(points @ axes.T, [0.2, 99.8], axis=0)
    order = np.argsort(low - high, kind="stable")
    rotation = axes[order].T
    rotation[:, 2] = np.cross(rotation[:, 0], rotation[:, 1])
    return centroid, Box3D(centroid + (low + high) / 2 @ axes, (high - low)[order], rotation)


def _without_strays(points: np.ndarray) -> np.ndarray:
    """Where a mask spills over an edge, it catches points far behind the object."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return points[distances <= 2.5 * np.percentile(distances, 75)]


def _principal_axes(points: np.ndarray) -> np.ndarray:
    """Rows, from the direction of least spread to that of most."""
    centred = points - points.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1].T


def _face_normal(points: np.ndarray) -> np.ndarray:
    """The normal of the plane that holds the most points."""
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 64))]
    normals = np.cross(b - a, c - a)
    heights = np.abs(normals @ points.T - (normals * a).sum(axis=1, keepdims=True))
    on_plane = heights < 0.05 * points.std() * np.linalg.norm(normals, axis=1, keepdims=True)
    face = points[on_plane[on_plane.sum(axis=1).argmax()]]
    return _principal_axes(face if len(face) else points)[0]


def _frames(ups: np.ndarray) -> np.ndarray:
    """(frames, 3, 3) rows of axes, turned in steps about each of the (n, 3) unit vectors."""
    first = np.cross(ups, np.eye(3)[np.abs(ups).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    turned = np.cos(_YAWS)[:, None, None] * first + np.sin(_YAWS)[:, None, None] * np.cross(ups, first)
    up = np.broadcast_to(ups, turned.shape)
    return np.stack([turned, np.cross(up, turned), up], axis=2).reshape(-1, 3, 3)
