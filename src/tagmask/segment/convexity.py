"""Objects as the groups of facets that meet at convex edges."""

import numpy as np

from tagmask.segment.agglomeration import agglomerate
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

P = dict(step=2.5, stepsp=0.3, bend=30, ang=0.6, jump=0.3, conc=1.5, flat=0.15, small=60, shift=2.5)


def classify_borders(facets: Facets, borders: Borders) -> tuple[np.ndarray, np.ndarray]:
    """Two (B,) bool arrays: the borders that are convex, and those that are smooth, which may be hollow."""
    f, b = facets, borders
    angle = np.arccos(np.clip(np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]), -1, 1))
    opening = f.heights(b.first, f.centres[b.second]) - f.heights(b.first, b.middle)
    stepped = (np.maximum(b.rise, b.fall) > P["step"] * b.noise + P["stepsp"] * b.spacing) | (b.touching == 0)
    stepped |= (angle < P["ang"]) & (np.abs(b.shift) > P["shift"] * b.noise)
    smooth = ~stepped & (angle < P["ang"]) & (b.bend > -P["bend"])
    convex = ~stepped & (opening < 0) & (b.bend > -P["bend"])
    return convex, smooth


def join_convex(facets: Facets, borders: Borders, convex, smooth, free: np.ndarray) -> np.ndarray:
    """(F,) groups of the `free` facets that meet at convex or smooth borders."""
    b = borders
    kept = free[b.first] & free[b.second]
    joins = convex | smooth
    favour = b.touching * joins
    against = P["conc"] * b.touching * ~joins + P["jump"] * (b.links - b.touching)
    return agglomerate(len(facets), b.first[kept], b.second[kept], favour[kept], against[kept])


def absorb_scraps(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Join each tiny group to the neighbour that it touches most."""
    b = borders
    sizes = np.bincount(groups, facets.counts)
    target = np.arange(len(sizes))
    one, other = groups[np.concatenate([b.first, b.second])], groups[np.concatenate([b.second, b.first])]
    weight = np.tile((b.touching + 0.01 * b.links), 2) * np.where(
        free[np.concatenate([b.second, b.first])], 1, 0.3
    )
    kept = (sizes[one] < P["small"]) & (sizes[other] > sizes[one])
    keys, pair = np.unique(one[kept].astype(np.int64) * len(sizes) + other[kept], return_inverse=True)
    best = keys[np.argsort(np.bincount(pair, weight[kept]), kind="stable")]
    target[best // len(sizes)] = best % len(sizes)
    while (target != target[target]).any():
        target = target[target]
    return np.unique(target[groups], return_inverse=True)[1]
