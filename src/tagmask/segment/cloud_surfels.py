"""Surfels from an unordered cloud, with its density and noise measured from the cloud itself."""

import numpy as np
from scipy.spatial import KDTree

from tagmask.jit import kernel
from tagmask.segment.normals import _tangent_plane as tangent_plane
from tagmask.segment.surfels import LEAST_NOISE, Surfels
from tagmask.voxels import Voxels, voxelize

_FINEST = 0.0035  # metres
_MAX_VOXELS = 400_000
_FEW_VOXELS = 30_000  # a cloud this sparse has no detail to spare
_PROBED = 160  # the neighbours that a surface's thickness is measured over
_VOXEL_THICKNESSES = 2.8
_FITTED = 20  # the neighbours that a normal is fitted to
_LINKED = 8
_NOISE_CELL = 100  # noise is taken to be even over cubes of this many spacings
_CORRELATION = 1.6  # noise is correlated, so a small neighbourhood understates it by about this factor


def cloud_surfels(xyz: np.ndarray, rgb: np.ndarray | None) -> tuple[Surfels, np.ndarray]:
    """Reduce (N, 3) points to one surfel a voxel. Also returns each point's surfel, or -1 for a NaN.

    The signs of the normals are arbitrary. The order of the points makes no difference.
    """
    voxels, size = _thin(xyz)
    points = voxels.mean(xyz).astype(np.float32)
    colours = np.zeros(points.shape, np.uint8) if rgb is None else voxels.mean(rgb).astype(np.uint8)
    owners = voxels.of_points
    if len(points) > _FEW_VOXELS:
        groups = _coarsen(points, size)
        points, colours = _means(groups, points), _means(groups, colours)
        owners = voxels.spread(groups)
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
    return surfels, owners


def _thin(xyz: np.ndarray) -> tuple[Voxels, float]:
    size = _FINEST
    while len(voxels := voxelize(xyz, size)) > _MAX_VOXELS:
        size *= 1.1 * np.sqrt(len(voxels) / _MAX_VOXELS)
    return voxels, size


def _coarsen(points: np.ndarray, size: float) -> np.ndarray:
    """Group voxels into larger ones where the surface is thick, as the layers of far, quantised depth are."""
    probes = points[:: _PROBED // 3]
    nearest = KDTree(points, balanced_tree=False).query(probes, _PROBED)[1].astype(np.int32)
    thickness = _fit_planes(points, nearest)[1]
    tree = KDTree(probes)
    thickness = np.quantile(thickness[tree.query(probes, 40)[1]], 0.25, axis=1)
    levels = np.floor(np.log2(np.maximum(2 * _VOXEL_THICKNESSES * thickness / size, 1)))[
        tree.query(points)[1]
    ]
    groups, count = np.empty(len(points), np.int32), 0
    for level in np.unique(levels):
        voxels = voxelize(points[levels == level], size * 2**level)
        groups[levels == level] = count + voxels.of_points
        count += len(voxels)
    return groups


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    return (sums / np.bincount(groups)[:, None]).astype(values.dtype)


def _typical(values: np.ndarray, cells: Voxels) -> np.ndarray:
    """For each surfel, a value typical of the flatter surfels in its cell, or overall if those are few."""
    sizes = np.diff(cells.starts)
    ranked = values[np.lexsort((values, cells.of_points))]
    local, overall = ranked[cells.starts[:-1] + sizes * 2 // 5], np.quantile(values, 0.4)
    trust = sizes / (sizes + 5 * _FITTED)
    return (trust * local + (1 - trust) * overall).astype(np.float32)[cells.of_points]


@kernel
def _fit_planes(points: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    normals, residual = np.empty((len(nearest), 3), np.float32), np.empty(len(nearest), np.float32)
    near = np.ones((nearest.shape[1], 4))
    for point in range(len(nearest)):
        for row in range(len(near)):
            for axis in range(3):
                near[row, axis] = (
                    points[nearest[point, row], axis] - points[nearest[point, 0], axis]
                ) / _FINEST
        normals[point, 0], normals[point, 1], normals[point, 2], _, variance = tangent_plane(near, len(near))
        residual[point] = np.sqrt(variance) * _FINEST
    return normals, residual
