"""Objects that something in front of them cuts in two."""

import numpy as np

from tagmask.segment.graphs import distinct_pairs, joined, members_of
from tagmask.segment.solids.borders import Borders
from tagmask.segment.solids.facets import Facets
from tagmask.segment.solids.sight import Sight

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
    ends = _coplanar(facets, groups, free)
    ends = ends[:, _is_covered(facets, ends[0], ends[1], sight)]
    sizes, members = np.bincount(groups, facets.counts), members_of(groups)
    sides = np.sort(groups[[borders.first, borders.second]], axis=0)
    pairs, pair = distinct_pairs(*np.sort(groups[ends], axis=0))
    joins = []
    for index, (one, other) in enumerate(pairs):
        # Groups that touch have been judged by their border.
        contact = borders.touching[(sides[0] == one) & (sides[1] == other)].sum()
        matched = np.unique(ends[:, pair == index])
        if (
            contact < np.sqrt(min(sizes[one], sizes[other]))
            and np.bincount(groups[matched], facets.counts[matched] / sizes[groups[matched]]).max() > _MATCHED
            and not _faces(facets, members[one], members[other])
            and not _faces(facets, members[other], members[one])
        ):
            joins.append((one, other))
    return joined(groups, joins)


def _coplanar(facets: Facets, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(2, pairs) facets of different groups that are near each other, in one plane and of like colour."""
    large = facets.largest(free & (facets.counts >= _LEAST_SURFELS), _MAX_FACETS)
    parallel = facets.normals[large] @ facets.normals[large].T > np.cos(_PARALLEL)
    apart = groups[large, None] != groups[large]
    first, second = ends = large[np.array(np.nonzero(np.triu(parallel & apart)))]
    span = facets.centres[second] - facets.centres[first]
    length = np.linalg.norm(span, axis=1) + 1e-9
    along = span / length[:, None]
    extent = np.sqrt(3) * (facets.thickness(first, along) + facets.thickness(second, along))
    # The larger facet's plane is the surer one.
    offset = facets.counts[first] * facets.heights(first, facets.centres[second])
    offset -= facets.counts[second] * facets.heights(second, facets.centres[first])
    tolerance = _LEVEL * facets.noise[ends].max(axis=0) + 0.02 * length
    level = np.abs(offset) / facets.counts[ends].sum(axis=0) < tolerance
    near = length - extent < np.minimum(_WIDEST_GAP, 3 * extent)
    return ends[:, level & near & (facets.contrast(first, second) < _CONTRAST)]


def _is_covered(facets: Facets, first: np.ndarray, second: np.ndarray, sight: Sight) -> np.ndarray:
    """Whether the line between each pair of facets passes behind something, and nowhere through the open."""
    path = np.linspace(facets.centres[first], facets.centres[second], _STEPS, axis=1)
    clearance = sight.clearance(path)
    noise = np.maximum(facets.noise[first], facets.noise[second])
    margin = (_LEVEL * noise + 1.5 * facets.spacing[first])[:, None]
    return ((clearance < -margin).sum(axis=1) >= 2) & ~(clearance > 2.5 * margin).any(axis=1)


def _faces(facets: Facets, these: np.ndarray, those: np.ndarray) -> bool:
    """Whether one group turns a face to another, which shows that it ends before the gap."""
    target = np.average(facets.centres[those], axis=0, weights=facets.counts[those])
    towards = facets.heights(these, target) > 0.4 * np.linalg.norm(target - facets.centres[these], axis=1)
    return bool(towards @ facets.counts[these] > _FACING * facets.counts[these].sum())
