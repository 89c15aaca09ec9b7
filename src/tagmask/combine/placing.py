"""Placing an object in 3D: its centroid, and an oriented box around its points."""

import math
from functools import lru_cache

import numpy as np

from tagmask.prediction import Box3D
from tagmask.util.jit import kernel

_YAWS = np.radians(np.arange(0, 90, 2))
_COSINES, _SINES = np.cos(_YAWS), np.sin(_YAWS)


def place(points: np.ndarray) -> tuple[np.ndarray, Box3D]:
    """The centroid of (N, 3) points, N >= 1, and a box around them with its longest side first.

    A sensor sees two or three faces of a thing, and their principal axes, like their smallest box,
    run along a diagonal. So the box is the one whose faces lie closest to the points.
    """
    # A row for each coordinate, since NumPy is slow along a short last axis.
    columns = _without_strays(np.array(points[:: 1 + len(points) // 4000].T, float, order="C"))
    centroid = columns.sum(axis=1) / columns.shape[1]
    columns -= centroid[:, None]
    sample = columns[:, :: 1 + columns.shape[1] // 200].copy()
    frames = _frames(np.vstack([_principal_axes(sample), _face_normal(sample)]))
    axes = frames[_looseness(frames, sample).argmin()]

    along = np.sort(axes @ columns)
    low, high = _quantile(along, 0.002), _quantile(along, 0.998)
    order = np.argsort(low - high, kind="stable")
    rotation = axes[order].T
    rotation[:, 2] = _cross(*rotation[:, 0], *rotation[:, 1])
    return centroid, Box3D(centroid + (low + high) / 2 @ axes, (high - low)[order], rotation)


def _without_strays(columns: np.ndarray) -> np.ndarray:
    """Where a mask spills over an edge, it catches points far behind the object."""
    offsets = columns - _quantile(np.sort(columns), 0.5)[:, None]
    distances = np.sqrt(np.einsum("ij,ij->j", offsets, offsets))
    return columns.compress(distances <= 2.5 * _quantile(np.sort(distances), 0.75), axis=1)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """As `np.quantile` along the last axis, which is sorted. Its checks take longer than the work."""
    place = share * (ordered.shape[-1] - 1)
    below, above = ordered[..., math.floor(place)], ordered[..., math.ceil(place)]
    return below + (above - below) * (place % 1)


def _principal_axes(columns: np.ndarray) -> np.ndarray:
    """Rows, from the direction in which (3, N) points spread least to that of most."""
    centred = columns - columns.sum(axis=1, keepdims=True) / columns.shape[1]
    return np.linalg.eigh(centred @ centred.T)[1].T


def _face_normal(columns: np.ndarray) -> np.ndarray:
    """The normal of the plane that holds the most of (3, N) points."""
    on_plane = _fullest_plane(columns, _triples(columns.shape[1]), 0.05 * columns.std())
    return _principal_axes(columns.compress(on_plane, axis=1) if on_plane.any() else columns)[0]


@kernel
def _fullest_plane(columns: np.ndarray, triples: np.ndarray, reach: float) -> np.ndarray:
    """(N,) bool: the most points that lie within reach of a plane through one of the (3, planes) triples."""
    x, y, z = columns[0], columns[1], columns[2]
    best, near, most = np.zeros(len(x), np.bool_), np.zeros(len(x), np.bool_), 0
    for plane in range(triples.shape[1]):
        a, b, c = triples[0, plane], triples[1, plane], triples[2, plane]
        u, v, w = _cross(x[b] - x[a], y[b] - y[a], z[b] - z[a], x[c] - x[a], y[c] - y[a], z[c] - z[a])
        limit, count = reach * np.sqrt(u * u + v * v + w * w), 0
        for n in range(len(x)):
            near[n] = abs(u * (x[n] - x[a]) + v * (y[n] - y[a]) + w * (z[n] - z[a])) < limit
            count += near[n]
        # Two points span no plane, but rounding may leave them a normal.
        if count > most and b != c:
            best, near, most = near, best, count
    return best


@kernel
def _frames(ups: np.ndarray) -> np.ndarray:
    """(frames, 3, 3) rows of axes, turned in steps about each of the (n, 3) unit vectors."""
    frames = np.empty((len(_COSINES) * len(ups), 3, 3))
    for frame in range(len(frames)):
        yaw, up = divmod(frame, len(ups))
        x, y, z = ups[up, 0], ups[up, 1], ups[up, 2]
        least = 0 if abs(x) <= min(abs(y), abs(z)) else 1 if abs(y) <= abs(z) else 2
        a, b, c = _cross(x, y, z, 1.0 * (least == 0), 1.0 * (least == 1), 1.0 * (least == 2))
        d, e, f = _cross(x, y, z, a, b, c)
        length = np.sqrt(a * a + b * b + c * c)
        cos, sin = _COSINES[yaw] / length, _SINES[yaw] / length
        turned = cos * a + sin * d, cos * b + sin * e, cos * c + sin * f
        for row, axis in enumerate((turned, _cross(x, y, z, *turned), (x, y, z))):
            frames[frame, row, 0], frames[frame, row, 1], frames[frame, row, 2] = axis
    return frames


@lru_cache(maxsize=512)
def _triples(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(count, size=(3, 64))


@kernel
def _cross(a: float, b: float, c: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    return b * z - c * y, c * x - a * z, a * y - b * x


@kernel
def _looseness(frames: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each frame, the volume of its box round (3, N) points, times their mean gap to its nearest face."""
    count = columns.shape[1]
    costs, along, gaps = np.ones(len(frames)), np.empty(count), np.empty(count)
    for frame in range(len(frames)):
        for axis in range(3):
            x, y, z = frames[frame, axis, 0], frames[frame, axis, 1], frames[frame, axis, 2]
            low, high, total = np.inf, -np.inf, 0.0
            for n in range(count):
                along[n] = x * columns[0, n] + y * columns[1, n] + z * columns[2, n]
                low, high = min(low, along[n]), max(high, along[n])
            for n in range(count):
                gap = min(along[n] - low, high - along[n])
                gaps[n] = min(gap, gaps[n]) if axis else gap
                total += gaps[n]
            costs[frame] *= high - low + 1e-3
        costs[frame] *= total / count + 1e-6
    return costs
