"""Cups and bowls, whose inside and outside are seen as two surfaces with a jump between them."""

import numpy as np

from tagmask.segment.graphs import joined, members_of
from tagmask.segment.solids.agglomeration import agglomerate
from tagmask.segment.solids.borders import Borders
from tagmask.segment.solids.facets import Facets

FLAT_BULGE = 0.04  # a group whose bulge is nearer zero than this is flat

_LEAST_SURFELS = 20
_LINING_CREASE = 70.0  # radians a metre
_LINING_COSINE = 0.4
_WALL = 0.008  # metres
_MISFIT = 0.3
_ALIKE_MISFIT = 0.45


def bulges(facets: Facets, wholes: Facets, groups: np.ndarray) -> np.ndarray:
    """How far each group's normals spread outwards: 1 for a ball, 0 for a plane, below 0 for a hollow."""
    outwards = np.einsum("ij,ij->i", facets.centres - wholes.centres[groups], facets.normals)
    return np.bincount(groups, facets.counts * outwards) / (wholes.counts * wholes.radii)


def join_linings(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which the pieces of a tight hollow, none of which bulges, are one."""
    wholes = facets.merged(groups)
    one, other = ends = groups[[borders.first, borders.second]]
    bulge = bulges(facets, wholes, groups)[ends]
    kept = free[borders.first] & free[borders.second] & (bulge.max(axis=0) < FLAT_BULGE)
    joins = (borders.cosine > _LINING_COSINE) & (borders.bend < 0) & (borders.bend > -_LINING_CREASE)
    joins &= np.abs(borders.shift) < 3 * borders.noise
    joins &= wholes.alike(one, other) | (bulge.min(axis=0) < -FLAT_BULGE)
    weights = np.where(joins, borders.touching, -borders.touching)
    return agglomerate(len(wholes), one[kept], other[kept], weights[kept])[groups]


def join_hollows(facets: Facets, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each hollow group has joined the group that is its outer wall.

    Turned inside out, the hollow and its wall make one round shell; a hollow and its contents do not.
    """
    wholes = facets.merged(groups)
    members, radii, bulge = members_of(groups), wholes.radii, bulges(facets, wholes, groups)
    weights = facets.counts / wholes.counts[groups]
    usable = (np.bincount(groups, ~free) == 0) & (wholes.counts >= _LEAST_SURFELS)
    bulging = np.flatnonzero(usable & (bulge > FLAT_BULGE))
    joins = []
    for hollow in np.flatnonzero(usable & (bulge < FLAT_BULGE)).tolist():
        distances = np.linalg.norm(wholes.centres[bulging] - wholes.centres[hollow], axis=1)
        scale = radii[bulging] / radii[hollow]
        walls = bulging[(distances < 1.5 * (1 + scale) * radii[hollow]) & (scale < 3) & (scale > 1 / 3)]
        alike = wholes.alike(hollow, walls)
        limits = np.where(alike, _ALIKE_MISFIT, _MISFIT)
        if bulge[hollow] > -FLAT_BULGE:
            # A flat piece may be a glimpse of a lining, but it needs more to vouch for it.
            vouched = alike & (wholes.counts[walls] > 2 * wholes.counts[hollow])
            walls, limits = walls[vouched], limits[vouched]
        misfits = np.array([_misfit(facets, members[hollow], members[wall], weights) for wall in walls])
        if (misfits < limits).any():
            joins.append((hollow, walls[np.argmin(misfits / limits)]))
    return joined(groups, joins)


def _misfit(facets: Facets, inside: np.ndarray, outside: np.ndarray, weights: np.ndarray) -> float:
    """How far two sets of facets are from one sphere or cylinder, relative to its radius."""
    if weights[inside] @ facets.heights(inside, weights[outside] @ facets.centres[outside]) < -_WALL:
        return np.inf
    both = np.concatenate([inside, outside])
    shares = weights[both] / 2
    points = facets.centres[both] - shares @ facets.centres[both]
    # The wall may hold some of the lining already.
    signs = np.sign(np.einsum("ij,ij->i", points, facets.normals[both]))
    signs[: len(inside)] = -1
    normals = facets.normals[both] * signs[:, None]
    # Every tangent plane is one radius from the centre. The damping fixes a cylinder's centre on its axis.
    terms = np.column_stack([normals, np.ones(len(both))])
    system = (terms.T * shares) @ terms + np.diag([1e-3, 1e-3, 1e-3, 1e-6])
    *centre, radius = np.linalg.solve(system, (terms.T * shares) @ np.einsum("ij,ij->i", points, normals))
    if radius <= 0:
        return np.inf
    slips = points - centre - radius * normals
    off_axis = np.linalg.eigvalsh((slips.T * shares) @ slips)[:2].sum()
    return float(np.sqrt(max(off_axis, 0)) / radius)
