"""Scraps: rims, handles, caps and specks of noise, which are too slight to be objects of their own."""

import numpy as np

from tagmask.segment.graphs import distinct_pairs, joined
from tagmask.segment.solids.borders import Borders
from tagmask.segment.solids.facets import Facets
from tagmask.segment.solids.hollows import FLAT_BULGE, bulges

_SPECK = 12  # surfels
_SMALL = 60
_PART = 0.15  # of the whole's area, for a sliver or a part of the same colour
_CAP = 0.1  # of the whole's area, for any part that does not reach a support
_ENCLOSED = 0.35  # of the outline
_RELIEF = 5.0  # standard deviations of the noise


def absorb_scraps(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each scrap has joined the larger neighbour that it borders most.

    A support takes only specks, and a wide flat face only slivers, so that small things on them survive.
    """
    wholes = facets.merged(groups)
    sizes, is_support = wholes.counts, np.bincount(groups, ~free) > 0
    near, far, links, touching = borders.both_ways()
    own, beside = groups[near], groups[far]
    outline = np.bincount(own, links * (own != beside), len(sizes))
    is_grounded = np.bincount(own, touching * is_support[beside], len(sizes)) > 0.1 * outline
    is_seat = facets.area[far] > 2 * wholes.area[own]
    is_seat &= facets.heights(far, wholes.centres[own]) > _RELIEF * facets.noise[near]

    kept = (sizes[beside] > sizes[own]) & ~is_support[own]
    pairs, pair = distinct_pairs(own[kept], beside[kept])
    scrap, host = pairs.T
    links, touching, seated = (np.bincount(pair, x[kept]) for x in (links, touching, touching * is_seat))
    share, alike = wholes.area[scrap] / wholes.area[host], wholes.alike(scrap, host)
    is_sliver = sizes[scrap] < 0.75 * outline[scrap]
    is_part = (sizes[scrap] < _SMALL) | ((share < _CAP) & ~is_grounded[scrap])
    is_part |= (share < _PART) & (alike | is_sliver)
    is_flat = bulges(facets, wholes, groups)[scrap] < FLAT_BULGE
    is_part |= alike & is_flat & (links > _ENCLOSED * outline[scrap])
    fits = is_part & (touching > 0) & ~is_support[host] & (is_sliver | (seated < touching / 2))
    fits |= sizes[scrap] < _SPECK

    strength = (touching + 0.01 * links) * np.where(is_support[host], 0.3, 1)
    ranked = pairs[fits][np.argsort(-strength[fits], kind="stable")]
    return joined(groups, ranked[np.unique(ranked[:, 0], return_index=True)[1]])
