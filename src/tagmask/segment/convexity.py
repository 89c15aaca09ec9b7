"""Objects as the groups of facets that meet at convex edges."""

import numpy as np

from tagmask.segment.agglomeration import agglomerate
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_STEP = 2.5  # standard deviations of the noise
_STEP_SPACINGS = 0.3
_SHIFT = 2.5
_CREASE = 30.0  # radians a metre: a hollow that bends faster is a crease between two things
_PLAIN_CREASE = 40.0
_SMOOTH = 0.6  # radians
_CONCAVE_WEIGHT = 1.5
_JUMP_WEIGHT = 0.3


def classify_borders(facets: Facets, borders: Borders) -> tuple[np.ndarray, np.ndarray]:
    """Two (B,) bool arrays: the borders that are convex, and those that are smooth, which may be hollow."""
    f, b = facets, borders
    gentle = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]) > np.cos(_SMOOTH)
    falls_away = f.heights(b.first, f.centres[b.second]) < f.heights(b.first, b.middle)
    alike = f.alike(b.first, b.second)
    broken = (b.touching == 0) | (b.bend < -np.where(alike, _PLAIN_CREASE, _CREASE))
    broken |= np.maximum(b.rise, b.fall) > _STEP * b.noise + _STEP_SPACINGS * b.spacing
    broken |= gentle & (np.abs(b.shift) > _SHIFT * b.noise)
    return falls_away & ~broken, gentle & ~broken


def join_convex(facets: Facets, borders: Borders, joins: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups of the `free` facets, whose borders are mostly among the (B,) `joins`."""
    b = borders
    kept = free[b.first] & free[b.second]
    weights = b.touching * np.where(joins, 1, -_CONCAVE_WEIGHT) - _JUMP_WEIGHT * (b.links - b.touching)
    return agglomerate(len(facets), b.first[kept], b.second[kept], weights[kept])
