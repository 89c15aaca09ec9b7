"""Objects that something in front of them cuts in two."""

import numpy as np

from tagmask.segment.agglomeration import distinct_pairs, joined, members_of
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets
from tagmask.segment.sight import Sight

_LEAST_SURFELS = 25
_MAX_FACETS = 400
_WIDEST_GAP = 0.25  # metres
_PARALLEL = 0.2  # radians
_LEVEL = 4.0  # standard deviations of the noise
_CONTRAST = 0.3  # two ends of one printed face may differ this much
_MATCHED = 0.3  # the least share of one piece that the other continues
_FACING = 0.05
_STEPS = 24


def join_occluded(
    facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray, sight: Sight
) -> np.ndarray:
    """(F,) groups, joined where their facets lie in one plane and all that is between them is hidden."""
    f = facets
    ends = _coplanar(f, groups, free)
    ends = ends[:, _is_covered(f, ends[0], ends[1], sight)]
    sizes, members = np.bincount(groups, f.counts), members_of(groups)
    sides = np.sort(groups[[borders.first, borders.second]], axis=0)
    pairs, pair = distinct_pairs(*np.sort(groups[ends], axis=0))
    joins = []
    for index, (one, other) in enumerate(pairs):
        # Groups that touch have been judged by their border.
        contact = borders.touching[(sides[0] == one) & (sides[1] == other)].sum()
        matched = np.unique(ends[:, pair == index])
        if (
            contact < np.sqrt(min(sizes[one], sizes[other]))
            and np.bincount(groups[matched], f.counts[matched] / sizes[groups[matched]]).max() > _MATCHED
            and not _faces(f, members[one], members[other])
            and not _faces(f, members[other], members[one])
        ):
            joins.append((one, other))
    return joined(groups, joins)


def _coplanar(f: Facets, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(2, pairs) facets of different groups that are near each other, in one plane and of like colour."""
    large = f.largest(free & (f.counts >= _LEAST_SURFELS), _MAX_FACETS)
    parallel = f.normals[large] @ f.normals[large].T > np.cos(_PARALLEL)
    a, b = ends = large[np.array(np.nonzero(np.triu(parallel & (groups[large, None] != groups[large]))))]
    span = f.centres[b] - f.centres[a]
    length = np.linalg.norm(span, axis=1) + 1e-9
    along = span / length[:, None]
    extent = np.sqrt(3) * (f.thickness(a, along) + f.thickness(b, along))
    # The larger facet's plane is the surer one.
    offset = f.counts[a] * f.heights(a, f.centres[b]) - f.counts[b] * f.heights(b, f.centres[a])
    level = np.abs(offset) / f.counts[ends].sum(axis=0) < _LEVEL * f.noise[ends].max(axis=0) + 0.02 * length
    near = length - extent < np.minimum(_WIDEST_GAP, 3 * extent)
    return ends[:, level & near & (f.contrast(a, b) < _CONTRAST)]


def _is_covered(f: Facets, a: np.ndarray, b: np.ndarray, sight: Sight) -> np.ndarray:
    """Whether the line between each pair of facets passes behind something, and nowhere through the open."""
    path = np.linspace(f.centres[a], f.centres[b], _STEPS, axis=1)
    clearance = sight.clearance(path)
    margin = (_LEVEL * np.maximum(f.noise[a], f.noise[b]) + 1.5 * f.spacing[a])[:, None]
    return ((clearance < -margin).sum(axis=1) >= 2) & ~(clearance > 2.5 * margin).any(axis=1)


def _faces(f: Facets, these: np.ndarray, those: np.ndarray) -> bool:
    """Whether one group turns a face to another, which shows that it ends before the gap."""
    target = np.average(f.centres[those], axis=0, weights=f.counts[those])
    towards = f.heights(these, target) > 0.4 * np.linalg.norm(target - f.centres[these], axis=1)
    return bool(towards @ f.counts[these] > _FACING * f.counts[these].sum())
