"""RANSAC for the large planes of a scene: tables, walls and floors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tagmask.errors import InputError
from tagmask.segment.clusters import distance_clusters
from tagmask.segment.normals import fit_surface
from tagmask.voxels import as_points, voxelize

_HYPOTHESES = 64
_JUDGES = 2000
_ALIGNED = np.cos(np.radians(30))
_MAX_ROUNDS = 40
_MAX_REFUSALS = 3
# A noisy plane, such as a far wall, may be this many times thicker than `tolerance`.
_MAX_WIDENING = 6


class Planes(NamedTuple):
    """Planes, in the order found, which is about largest first.

    Attributes
    ----------
    labels : (...) int32, the plane of each point, or -1.
    equations : (planes, 4): a unit normal n, on the side that the points' normals face, and d.
        n·x + d is the height of x above the plane, in metres.
    """

    labels: np.ndarray
    equations: np.ndarray


def find_planes(
    xyz: ArrayLike,
    normals: ArrayLike,
    tolerance: float = 0.007,
    min_area: float = 0.15,
    cell: float = 0.025,
    seed: int = 0,
) -> Planes:
    """Find each plane that has one connected patch of `min_area` square metres, unlike the face of a box.

    Parameters
    ----------
    xyz, normals : (..., 3), metres and unit vectors, as from `fit_surface`. Evenly spread points, such
        as voxel means, are quickest and fairest to far planes. NaN is skipped.
    tolerance : how far a point may lie from its plane, in metres. It widens to suit a noisy plane.
    cell : the side of the squares in which area is counted; more than the gaps between points.
    """
    points, directions = as_points(xyz), as_points(normals)
    if points.shape != directions.shape:
        raise InputError(f"normals has the shape {np.shape(normals)}, but xyz has {np.shape(xyz)}")
    if not tolerance > 0:
        raise InputError(f"tolerance must be above 0, not {tolerance}")
    random = np.random.default_rng(seed)
    labels = np.full(len(points), -1, np.int32)
    free = np.flatnonzero(np.isfinite(points.sum(axis=1)))
    # Far from a sensor, depth comes in steps whose treads all face it. Only broad normals see past them.
    coarse = voxelize(points, 1.6 * cell)
    broad = np.full_like(points, np.nan)
    broad[free] = fit_surface(coarse.mean(points), 4 * cell).normals[coarse.of_points[free]]
    untried = np.isfinite(broad[:, 0])
    equations: list[np.ndarray] = []
    refusals = 0
    for _ in range(_MAX_ROUNDS):
        pool = free[untried[free]]
        if refusals == _MAX_REFUSALS or len(pool) < max(3, min_area / cell**2):
            break
        judges = random.choice(pool, min(len(pool), _JUDGES), replace=False)
        axes, centre, thickness = _best_plane(points[judges], broad[judges], tolerance)
        close = free[np.abs(points.take(free, axis=0) @ axes[2] - centre @ axes[2]) < thickness]
        facing = np.nan_to_num(directions.take(close, axis=0) @ axes[2])
        aligned = np.fmax(np.abs(facing), np.abs(broad.take(close, axis=0) @ axes[2])) > _ALIGNED
        untried[close[aligned]] = False
        held = _on_patches((points[close] - centre) @ axes.T, aligned, min_area, cell)
        refusals = 0 if held.any() else refusals + 1
        if held.any():
            labels[close[held]] = len(equations)
            equations.append(np.append(axes[2], -centre @ axes[2]) * np.copysign(1, facing[aligned].sum()))
            free = free[labels[free] < 0]
    return Planes(labels.reshape(np.shape(xyz)[:-1]), np.array(equations, float).reshape(-1, 4))


def _best_plane(
    points: np.ndarray, normals: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The axes (the normal last), centre and half thickness of the best plane through shuffled points."""
    guesses = normals[:_HYPOTHESES]
    heights = points @ guesses.T - np.einsum("ij,ij->i", points[:_HYPOTHESES], guesses)
    agree = (np.abs(heights) < 2 * tolerance) & (np.abs(normals @ guesses.T) > _ALIGNED)
    inliers = agree[:, agree.sum(axis=0).argmax()]
    for _ in range(5):
        centre = points[inliers].mean(axis=0)
        offsets = points[inliers] - centre
        axes = np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]
        distances = np.abs((points - centre) @ axes[2])
        # For Gaussian noise, 4.5 median distances are three standard deviations.
        thickness = float(np.clip(4.5 * np.median(distances[inliers]), tolerance, _MAX_WIDENING * tolerance))
        refined = (distances < thickness) & (np.abs(normals @ axes[2]) > _ALIGNED)
        if refined.sum() < 3:
            break
        inliers = refined
    return axes, centre, thickness


def _on_patches(local: np.ndarray, aligned: np.ndarray, min_area: float, cell: float) -> np.ndarray:
    """Which points near a plane, given in its own axes, belong to it; none if it has no large patch.

    A point whose normal disagrees belongs only beside those that agree. That takes in the plane's rim
    and creases, but cuts no strip from a distant object that the plane would pass through.
    """
    flat = local * np.float32([1, 1, 0])
    squares = voxelize(flat, cell)
    solid = np.bincount(squares.of_points[aligned], minlength=len(squares)) > 0
    middles = np.floor(squares.mean(flat)[solid] / cell)
    if np.count_nonzero(distance_clusters(middles, 1.5) == 0) * cell**2 < min_area:
        return np.zeros(len(local), bool)
    first, second, _ = squares.touching()
    beside = solid.copy()
    beside[first[solid[second]]] = beside[second[solid[first]]] = True
    return beside[squares.of_points]
