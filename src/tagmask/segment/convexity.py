"""Objects as the groups of facets that meet at convex edges."""

import numpy as np

from tagmask.segment.agglomeration import agglomerate, components, members_of
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_STEP = 2.5  # standard deviations of the noise
_STEP_SPACINGS = 0.3
_SHIFT = 3.0
_CREASE = 35.0  # radians a metre: a hollow that bends faster is a crease between two things
_SMOOTH = 0.6  # radians
_CONCAVE_WEIGHT = 1.5
_JUMP_WEIGHT = 0.7
_DOUBTFUL_WEIGHT = 0.3
_FOLDED = 0.2
_SEAM = 1.0
_OVERHANG = 0.04
_SLACK = 0.1


def classify_borders(facets: Facets, borders: Borders) -> tuple[np.ndarray, np.ndarray]:
    """Two (B,) bool arrays: the borders that are convex, and those that are smooth, which may be hollow."""
    f, b = facets, borders
    gentle = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]) > np.cos(_SMOOTH)
    falls_away = f.heights(b.first, f.centres[b.second]) < f.heights(b.first, b.middle)
    broken = (b.touching == 0) | (b.bend < -_CREASE)
    broken |= np.maximum(b.rise, b.fall) > _STEP * b.noise + _STEP_SPACINGS * b.spacing
    broken |= gentle & (np.abs(b.shift) > _SHIFT * b.noise)
    return falls_away & ~broken, gentle & ~broken


def join_convex(
    facets: Facets, borders: Borders, joins: np.ndarray, free: np.ndarray, necks: np.ndarray
) -> np.ndarray:
    """(F,) groups of the `free` facets, whose borders are mostly among the (B,) `joins`."""
    b = borders
    kept = free[b.first] & free[b.second]
    is_cut, is_doubtful = necks[:, b.first] == necks[:, b.second]
    worth = np.select([is_doubtful, joins & ~is_cut], [_DOUBTFUL_WEIGHT, 1], -_CONCAVE_WEIGHT)
    weights = b.touching * worth - ~is_doubtful * _JUMP_WEIGHT * (b.links - b.touching)
    return agglomerate(len(facets), b.first[kept], b.second[kept], weights[kept])


def join_lids(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups, joined where they fold into one convex body though a rim or a seam runs between them."""
    f, b = facets, borders
    one, other = groups[b.first], groups[b.second]
    members, sizes = members_of(groups), np.bincount(groups, f.counts)
    folds = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]) < np.cos(_SMOOTH)
    folds &= np.maximum(f.heights(b.first, f.centres[b.second]), f.heights(b.second, f.centres[b.first])) < 0
    kept = free[b.first] & free[b.second] & (one != other)
    keys = np.minimum(one, other).astype(np.int64) * len(sizes) + np.maximum(one, other)
    keys, pair = np.unique(keys[kept], return_inverse=True)
    pairs = np.column_stack(np.divmod(keys, len(sizes)))
    long = np.bincount(pair, b.touching[kept], len(keys)) > _SEAM * np.sqrt(sizes[pairs].min(axis=1))
    pairs = pairs[
        long
        & (
            np.bincount(pair, (b.links * folds)[kept], len(keys))
            > _FOLDED * np.bincount(pair, b.links[kept], len(keys))
        )
    ]
    joins = [
        max(_overhang(f, members[a], members[b]), _overhang(f, members[b], members[a])) < _OVERHANG
        for a, b in pairs
    ]
    return components(len(sizes), *pairs[np.array(joins, bool)].T)[groups]


def _overhang(f: Facets, these: np.ndarray, those: np.ndarray) -> float:
    """The share of one group's surface that has some of another group in front of it."""
    normals = f.normals[these, None]
    reach = f.heights(these[:, None], f.centres[those]) + 1.5 * f.thickness(those, normals)
    distances = np.linalg.norm(f.centres[these, None] - f.centres[those], axis=2)
    in_front = reach > 4 * f.noise[these, None] + _SLACK * distances
    return float(
        np.average(in_front @ f.counts[those] > 0.1 * f.counts[those].sum(), weights=f.counts[these])
    )
