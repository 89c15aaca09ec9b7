"""Surfels from an unordered cloud, with its density and noise measured from the cloud itself."""

import numpy as np
from scipy.spatial import KDTree

from tagmask.jit import kernel
from tagmask.segment.normals import _tangent_plane as tangent_plane
from tagmask.segment.surfels import LEAST_NOISE, Surfels
from tagmask.voxels import Voxels, voxelize

_FINEST = 0.0035  # metres
_MAX_SURFELS = 150_000
_FITTED = 20  # the neighbours that a normal is fitted to
_LINKED = 8
_NOISE_CELL = 100  # noise is taken to be even over cubes of this many spacings
_CORRELATION = 1.6  # noise is correlated, so a small neighbourhood understates it by about this factor


def cloud_surfels(xyz: np.ndarray, rgb: np.ndarray | None) -> tuple[Surfels, np.ndarray]:
    """Reduce (N, 3) points to one surfel a voxel. Also returns each point's surfel, or -1 for a NaN.

    The signs of the normals are arbitrary. The order of the points makes no difference.
    """
    voxels = _thin(xyz)
    points = voxels.mean(xyz).astype(np.float32)
    colours = np.zeros(points.shape, np.uint8) if rgb is None else voxels.mean(rgb).astype(np.uint8)
    count = min(_FITTED, len(points))
    distances, nearest = KDTree(points, balanced_tree=False).query(points, range(1, count + 1))
    nearest = nearest.astype(np.int32)
    normals, residual = _fit_planes(points, nearest)
    area = np.maximum(np.pi * distances[:, -1] ** 2 / count, (_FINEST / 2) ** 2).astype(np.float32)
    spacing = np.sqrt(area)
    cosines = np.abs(np.einsum("ij,ij->i", normals, normals[nearest[:, -1]]))
    cells = voxelize(points, _NOISE_CELL * float(np.median(spacing)))
    usual = np.maximum(_typical(residual, cells), LEAST_NOISE / 2)
    noise = np.maximum(_CORRELATION * usual, LEAST_NOISE)
    wobble = _typical(np.arccos(np.minimum(cosines, 1)), cells)
    links = nearest[:, 1 : _LINKED + 1].copy()
    surfels = Surfels(points, normals, colours, links, spacing, area, noise, wobble, residual / usual)
    return surfels, voxels.of_points


def _thin(xyz: np.ndarray) -> Voxels:
    size = _FINEST
    while len(voxels := voxelize(xyz, size)) > _MAX_SURFELS:
        size *= 1.1 * np.sqrt(len(voxels) / _MAX_SURFELS)
    return voxels


def _typical(values: np.ndarray, cells: Voxels) -> np.ndarray:
    """For each surfel, a value typical of the flatter surfels in its cell, or overall if those are few."""
    sizes = np.diff(cells.starts)
    ranked = values[np.lexsort((values, cells.of_points))]
    local, overall = ranked[cells.starts[:-1] + sizes * 2 // 5], np.quantile(values, 0.4)
    trust = sizes / (sizes + 5 * _FITTED)
    return (trust * local + (1 - trust) * overall).astype(np.float32)[cells.of_points]


@kernel
def _fit_planes(points: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    normals, residual = np.empty_like(points), np.empty(len(points), np.float32)
    near = np.ones((nearest.shape[1], 4))
    for point in range(len(points)):
        for row in range(len(near)):
            for axis in range(3):
                near[row, axis] = (points[nearest[point, row], axis] - points[point, axis]) / _FINEST
        normals[point, 0], normals[point, 1], normals[point, 2], _, variance = tangent_plane(near, len(near))
        residual[point] = np.sqrt(variance) * _FINEST
    return normals, residual
