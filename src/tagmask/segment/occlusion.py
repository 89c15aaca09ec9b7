"""Objects that something in front of them cuts in two."""

import numpy as np

from tagmask.segment.agglomeration import components
from tagmask.segment.facets import Facets
from tagmask.segment.sight import Sight

_LEAST_SURFELS = 25
_MAX_FACETS = 400
_WIDEST = 0.25  # metres
_PARALLEL = 0.2  # radians
_LEVEL = 3.0  # standard deviations of the noise
_COLOUR = 0.12
_SHARE = 0.3
_STEPS = 24


def join_occluded(facets: Facets, groups: np.ndarray, free: np.ndarray, sight: Sight) -> np.ndarray:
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
    covered = ((clearance < -margin).sum(axis=1) >= 2) & ~(clearance > margin).any(axis=1)
    a, b = a[covered], b[covered]
    sizes = np.bincount(groups, f.counts)
    pairs, index = np.unique(np.sort([groups[a], groups[b]], axis=0), axis=1, return_inverse=True)
    share = np.zeros(pairs.shape[1])
    for pair in range(len(share)):
        ends = np.unique([a[index == pair], b[index == pair]])
        share[pair] = np.bincount(groups[ends], f.counts[ends] / sizes[groups[ends]]).max()
    return components(len(sizes), *pairs[:, share > _SHARE])[groups]
