"""Objects as the groups of facets that meet at convex edges."""

import numpy as np

from tagmask.segment.graphs import distinct_pairs, joined, members_of
from tagmask.segment.solids.agglomeration import agglomerate
from tagmask.segment.solids.borders import SMOOTH, Borders
from tagmask.segment.solids.facets import Facets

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
    gentle = borders.cosine > SMOOTH
    beyond = facets.heights(borders.first, facets.centres[borders.second])
    falls_away = beyond < facets.heights(borders.first, borders.middle)
    broken = (borders.touching == 0) | (borders.bend < -_CREASE)
    broken |= np.maximum(borders.rise, borders.fall) > _STEP * borders.noise + borders.spacing / 4
    broken |= gentle & (np.abs(borders.shift) > _STEP * borders.noise)
    return falls_away & ~broken, gentle & ~broken


def join_convex(
    facets: Facets, borders: Borders, joins: np.ndarray, free: np.ndarray, lineage: np.ndarray
) -> np.ndarray:
    """(F,) groups of the `free` facets, whose borders are mostly among the (B,) `joins`.

    `lineage` is from `cut_necks`. A slight neck heals unless other borders hold its two sides apart.
    """
    is_neck, is_slight = lineage[:, borders.first] == lineage[:, borders.second]
    jumps = borders.links - borders.touching
    weights = borders.touching * np.where(joins & ~is_neck, 1, _CONCAVE) + _JUMP * jumps
    weights = np.where(is_slight, _SLIGHT_NECK * borders.touching, weights)
    kept = free[borders.first] & free[borders.second]
    return agglomerate(len(facets), borders.first[kept], borders.second[kept], weights[kept])


def join_lids(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups, joined where they fold into one convex body though a rim or a seam runs between them."""
    members, sizes = members_of(groups), np.bincount(groups, facets.counts)
    behind = facets.heights(borders.first, facets.centres[borders.second]) < 0
    behind &= facets.heights(borders.second, facets.centres[borders.first]) < 0
    folds = behind & (borders.cosine < SMOOTH)
    kept = free[borders.first] & free[borders.second] & (groups[borders.first] != groups[borders.second])
    pairs, pair = distinct_pairs(*np.sort(groups[[borders.first[kept], borders.second[kept]]], axis=0))
    is_seam = np.bincount(pair, borders.touching[kept]) > np.sqrt(sizes[pairs].min(axis=1))
    is_seam &= np.bincount(pair, (borders.links * (folds - _FOLDED))[kept]) > 0
    joins = [
        (one, other)
        for one, other in pairs[is_seam]
        if _is_behind(facets, members[one], members[other])
        and _is_behind(facets, members[other], members[one])
    ]
    return joined(groups, joins)


def _is_behind(facets: Facets, these: np.ndarray, those: np.ndarray) -> bool:
    """Whether `those` facets lie behind the planes of nearly all of `these`."""
    depths = facets.thickness(those, facets.normals[these, None])
    reach = facets.heights(these[:, None], facets.centres[those]) + 1.5 * depths
    distances = np.linalg.norm(facets.centres[these, None] - facets.centres[those], axis=2)
    in_front = reach > 4 * facets.noise[these, None] + 0.1 * distances
    overhung = in_front @ facets.counts[those] > 0.1 * facets.counts[those].sum()
    return bool(overhung @ facets.counts[these] < _OVERHANG * facets.counts[these].sum())
