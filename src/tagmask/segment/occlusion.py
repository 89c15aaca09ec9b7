"""Objects that something in front of them cuts in two."""

import numpy as np

from tagmask.segment.agglomeration import components, members_of
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets
from tagmask.segment.sight import Sight

_LEAST_SURFELS = 25
_MAX_FACETS = 400
_WIDEST = 0.25  # metres
_PARALLEL = 0.2  # radians
_LEVEL = 4.0  # standard deviations of the noise
_COLOUR = 0.12
_SHARE = 0.3
_STEPS = 24
_FACING = 0.05
_SINE = 0.4
_CONTACT = 1.0


def join_occluded(
    facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray, sight: Sight
) -> np.ndarray:
    """(F,) groups, joined where two like facets lie in one plane and all that is between them is hidden."""
    f = facets
    large = np.flatnonzero(free & (f.counts >= _LEAST_SURFELS))
    large = large[np.argsort(-f.counts[large], kind="stable")[:_MAX_FACETS]]
    normals = f.normals[large]
    parallel = np.triu((normals @ normals.T > np.cos(_PARALLEL)) & (groups[large, None] != groups[large]))
    a, b = (large[ends] for ends in np.nonzero(parallel))
    span = f.centres[b] - f.centres[a]
    length = np.linalg.norm(span, axis=1)
    along = span / length[:, None]
    normal = f.normals[a] * f.counts[a, None] + f.normals[b] * f.counts[b, None]
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    noise = np.maximum(f.noise[a], f.noise[b])
    extent = np.sqrt(3) * (f.thickness(a, along) + f.thickness(b, along))
    tints = (f.colours + 20) / (f.colours + 20).sum(axis=1, keepdims=True)
    likely = np.abs(np.einsum("ij,ij->i", span, normal)) < _LEVEL * noise + 0.02 * length
    likely &= (length - extent < np.minimum(_WIDEST, 3 * extent)) & (
        np.abs(tints[a] - tints[b]).sum(axis=1) < 2 * _COLOUR
    )
    a, b, span, noise, length = a[likely], b[likely], span[likely], noise[likely], length[likely]

    path = f.centres[a, None] + np.linspace(0, 1, _STEPS)[:, None] * span[:, None]
    clearance = sight.clearance(path)
    margin = (4 * noise + 1.5 * f.spacing[a])[:, None]
    covered = ((clearance < -margin).sum(axis=1) >= 2) & ~(clearance > 2.5 * margin).any(axis=1)
    a, b = a[covered], b[covered]
    sizes, members = np.bincount(groups, f.counts), members_of(groups)
    keys = np.minimum(groups[a], groups[b]).astype(np.int64) * len(sizes) + np.maximum(groups[a], groups[b])
    sides = groups[[borders.first, borders.second]]
    joins = []
    for key in np.unique(keys):
        one, other = divmod(key, len(sizes))
        between = np.isin(sides, (one, other)).all(axis=0) & (sides[0] != sides[1])
        if borders.touching[between].sum() > _CONTACT * np.sqrt(min(sizes[one], sizes[other])):
            continue
        ends = np.unique([a[keys == key], b[keys == key]])
        share = np.bincount(groups[ends], f.counts[ends] / sizes[groups[ends]]).max()
        if (
            share > _SHARE
            and max(_facing(f, members[one], members[other]), _facing(f, members[other], members[one]))
            < _FACING
        ):
            joins.append((one, other))
    return components(len(sizes), *np.reshape(joins, (-1, 2)).T.astype(int))[groups]


def _facing(f: Facets, these: np.ndarray, those: np.ndarray) -> float:
    """The share of one group's surface that faces another. A face towards the gap shows that it ends there."""
    offsets = np.average(f.centres[those], axis=0, weights=f.counts[those]) - f.centres[these]
    sines = np.einsum("ij,ij->i", offsets, f.normals[these]) / np.linalg.norm(offsets, axis=1)
    return float(np.average(sines > _SINE, weights=f.counts[these]))
