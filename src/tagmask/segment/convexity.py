"""Objects as the groups of facets that meet at convex edges."""

import numpy as np

from tagmask.segment.agglomeration import agglomerate, distinct_pairs, joined, members_of
from tagmask.segment.borders import SMOOTH, Borders
from tagmask.segment.facets import Facets

_STEP = 3.0  # standard deviations of the noise
_CREASE = 35.0  # radians a metre: a hollow that bends faster is the crease between two things

# The evidence of one link, where one across a convex or smooth border counts 1.
_CONCAVE = -1.5
_JUMP = -0.7
_SLIGHT_NECK = 0.3

_FOLDED = 0.2  # the least share of a lid's seam that folds
_OVERHANG = 0.04  # the most of a convex body's surface that has any of it in front


def classify_borders(facets: Facets, borders: Borders) -> tuple[np.ndarray, np.ndarray]:
    """Two (B,) bool arrays: the borders that are convex, and those that are smooth, which may be hollow."""
    f, b = facets, borders
    gentle = b.cosine > SMOOTH
    falls_away = f.heights(b.first, f.centres[b.second]) < f.heights(b.first, b.middle)
    broken = (b.touching == 0) | (b.bend < -_CREASE)
    broken |= np.maximum(b.rise, b.fall) > _STEP * b.noise + b.spacing / 4
    broken |= gentle & (np.abs(b.shift) > _STEP * b.noise)
    return falls_away & ~broken, gentle & ~broken


def join_convex(
    facets: Facets, borders: Borders, joins: np.ndarray, free: np.ndarray, lineage: np.ndarray
) -> np.ndarray:
    """(F,) groups of the `free` facets, whose borders are mostly among the (B,) `joins`.

    `lineage` is from `cut_necks`. A slight neck heals unless other borders hold its two sides apart.
    """
    b = borders
    is_neck, is_slight = lineage[:, b.first] == lineage[:, b.second]
    weights = b.touching * np.where(joins & ~is_neck, 1, _CONCAVE) + _JUMP * (b.links - b.touching)
    weights = np.where(is_slight, _SLIGHT_NECK * b.touching, weights)
    kept = free[b.first] & free[b.second]
    return agglomerate(len(facets), b.first[kept], b.second[kept], weights[kept])


def join_lids(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups, joined where they fold into one convex body though a rim or a seam runs between them."""
    f, b = facets, borders
    members, sizes = members_of(groups), np.bincount(groups, f.counts)
    behind = np.maximum(f.heights(b.first, f.centres[b.second]), f.heights(b.second, f.centres[b.first])) < 0
    folds = behind & (b.cosine < SMOOTH)
    kept = free[b.first] & free[b.second] & (groups[b.first] != groups[b.second])
    pairs, pair = distinct_pairs(*np.sort(groups[[b.first[kept], b.second[kept]]], axis=0))
    is_seam = np.bincount(pair, b.touching[kept]) > np.sqrt(sizes[pairs].min(axis=1))
    is_seam &= np.bincount(pair, (b.links * (folds - _FOLDED))[kept]) > 0
    joins = [
        (one, other)
        for one, other in pairs[is_seam]
        if _is_behind(f, members[one], members[other]) and _is_behind(f, members[other], members[one])
    ]
    return joined(groups, joins)


def _is_behind(f: Facets, these: np.ndarray, those: np.ndarray) -> bool:
    """Whether `those` facets lie behind the planes of nearly all of `these`."""
    reach = f.heights(these[:, None], f.centres[those]) + 1.5 * f.thickness(those, f.normals[these, None])
    distances = np.linalg.norm(f.centres[these, None] - f.centres[those], axis=2)
    in_front = reach > 4 * f.noise[these, None] + 0.1 * distances
    overhung = in_front @ f.counts[those] > 0.1 * f.counts[those].sum()
    return bool(overhung @ f.counts[these] < _OVERHANG * f.counts[these].sum())
