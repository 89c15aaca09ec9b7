"""Scraps: rims, handles and specks of noise, which are too slight to be objects of their own."""

import numpy as np

from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_SPECK = 12  # surfels
_SMALL = 60
_PART = 0.15  # of the area of the whole
_SLIVER = 0.75
_CAP = 0.1
_RELIEF = 5.0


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

    # A thing on a wide flat face may well have been put there.
    seat, rider = np.tile(b.first, 2)[kept], np.tile(b.second, 2)[kept]
    seated = (groups[seat] == beside[kept]) & (facets.area[seat] > 2 * wholes.area[own[kept]])
    seated &= facets.heights(seat, wholes.centres[own[kept]]) > _RELIEF * facets.noise[rider]
    is_perched = np.bincount(pair, np.tile(b.touching, 2)[kept] * seated) > touching / 2
    is_grounded = np.bincount(own, np.tile(b.touching, 2) * is_support[beside], len(sizes)) > 0.1 * outline
    is_sliver = sizes[scrap] < _SLIVER * outline[scrap]
    is_part = (wholes.area[scrap] < _PART * wholes.area[host]) & (wholes.alike(scrap, host) | is_sliver)
    is_part |= (wholes.area[scrap] < _CAP * wholes.area[host]) & ~is_grounded[scrap] | (sizes[scrap] < _SMALL)
    fits = is_part & (is_sliver | ~is_perched) & (touching > 0) & ~is_support[host] | (sizes[scrap] < _SPECK)
    strength = (touching + 0.01 * links) * np.where(is_support[host], 0.3, 1)
    order = np.flatnonzero(fits)[np.argsort(strength[fits], kind="stable")]
    target = np.arange(len(sizes))
    target[scrap[order]] = host[order]
    while (target != target[target]).any():
        target = target[target]
    return np.unique(target[groups], return_inverse=True)[1]
