"""Scraps: rims, handles and specks of noise, which are too slight to be objects of their own."""

import numpy as np

from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_SPECK = 12  # surfels
_SMALL = 60
_PART = 0.15  # of the area of the whole
_COLOUR = 40.0
_RELIEF = 5.0  # standard deviations of the noise
_SLIVER = 1.5


def absorb_scraps(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each scrap has joined the larger neighbour that it borders most.

    A support takes only what hardly stands out from it, so that small things on a table survive.
    """
    f, b = facets, borders
    sizes, area = np.bincount(groups, f.counts), np.bincount(groups, f.area)
    is_support = np.bincount(groups, ~free) > 0
    colours = (
        np.column_stack([np.bincount(groups, f.counts * channel) for channel in f.colours.T]) / sizes[:, None]
    )
    own, beside = np.concatenate([b.first, b.second]), np.concatenate([b.second, b.first])
    links, touching = np.tile(b.links, 2), np.tile(b.touching, 2)
    outer = groups[own] != groups[beside]
    outline = np.bincount(groups[own], links * outer, len(sizes))
    kept = (sizes[groups[beside]] > sizes[groups[own]]) & ~is_support[groups[own]]
    own, beside, links, touching = own[kept], beside[kept], links[kept], touching[kept]
    keys, first, pair = np.unique(
        groups[own].astype(np.int64) * len(sizes) + groups[beside], return_index=True, return_inverse=True
    )
    scrap, host = np.divmod(keys, len(sizes))
    links, touching = np.bincount(pair, links), np.bincount(pair, touching)

    relief = np.zeros(len(keys))
    for index in np.flatnonzero(is_support[host]):
        parts, plane = np.flatnonzero(groups == scrap[index]), beside[first[index]]
        level = f.heights(plane, f.centres[parts]) - f.heights(
            plane, np.tile(b.middle, (2, 1))[kept][first[index]]
        )
        heights = np.hypot(level, f.thickness(parts, f.normals[plane])) / f.noise[parts]
        relief[index] = np.average(heights, weights=f.counts[parts])

    alike = (np.linalg.norm(colours[scrap] - colours[host], axis=1) < _COLOUR) & f.colours.any()
    slight = (sizes[scrap] < _SMALL) | (area[scrap] < _PART * area[host]) & (
        alike | (sizes[scrap] < _SLIVER * outline[scrap] / 2)
    )
    fits = np.where(is_support[host], (relief < _RELIEF) & (sizes[scrap] < 0), slight & (touching > 0)) | (
        sizes[scrap] < _SPECK
    )
    fits |= is_support[host] & (relief < _RELIEF) & (touching > 0) & (sizes[scrap] < 4 * _SMALL)
    strength = (touching + 0.01 * links) * np.where(is_support[host], 0.3, 1)
    order = np.flatnonzero(fits)[np.argsort(strength[fits], kind="stable")]
    target = np.arange(len(sizes))
    target[scrap[order]] = host[order]
    while (target != target[target]).any():
        target = target[target]
    return np.unique(target[groups], return_inverse=True)[1]
