"""Scraps: rims, handles and specks of noise, which are too slight to be objects of their own."""

import numpy as np

from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_SPECK = 12  # surfels
_SMALL = 60
_PART = 0.15  # of the area of the whole
_SLIVER = 0.75


def absorb_scraps(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each scrap has joined the larger neighbour that it borders most.

    A support takes only specks, so that small things on a table survive.
    """
    b, wholes = borders, facets.merged(groups)
    sizes, is_support = wholes.counts, np.bincount(groups, ~free) > 0
    own, beside = groups[np.concatenate([b.first, b.second])], groups[np.concatenate([b.second, b.first])]
    links, touching = np.tile(b.links, 2), np.tile(b.touching, 2)
    outline = np.bincount(own, links * (own != beside), len(sizes))
    kept = (sizes[beside] > sizes[own]) & ~is_support[own]
    keys, pair = np.unique(own[kept].astype(np.int64) * len(sizes) + beside[kept], return_inverse=True)
    scrap, host = np.divmod(keys, len(sizes))
    links, touching = np.bincount(pair, links[kept]), np.bincount(pair, touching[kept])

    is_sliver = sizes[scrap] < _SLIVER * outline[scrap]
    is_part = (wholes.area[scrap] < _PART * wholes.area[host]) & (wholes.alike(scrap, host) | is_sliver)
    fits = ((sizes[scrap] < _SMALL) | is_part) & (touching > 0) & ~is_support[host] | (sizes[scrap] < _SPECK)
    strength = (touching + 0.01 * links) * np.where(is_support[host], 0.3, 1)
    order = np.flatnonzero(fits)[np.argsort(strength[fits], kind="stable")]
    target = np.arange(len(sizes))
    target[scrap[order]] = host[order]
    while (target != target[target]).any():
        target = target[target]
    return np.unique(target[groups], return_inverse=True)[1]
