"""Cups and bowls, whose inside and outside are seen as two surfaces with a jump between them."""

import numpy as np

from tagmask.segment.agglomeration import agglomerate, components, members_of
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets

_WALL = 0.008  # metres
_LEAST_BULGE = 0.04
_MISFIT = 0.1
_ALIKE_MISFIT = 0.15
_LINING_CREASE = 70.0
_LINING_ANGLE = 0.4


def join_linings(facets: Facets, borders: Borders, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which the pieces of a tight hollow, none of which bulges, are one."""
    f, b = facets, borders
    wholes = f.merged(groups)
    bulge = _bulge(f, wholes, groups)
    one, other = groups[b.first], groups[b.second]
    kept = free[b.first] & free[b.second] & (np.maximum(bulge[one], bulge[other]) < _LEAST_BULGE)
    joins = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]) > _LINING_ANGLE
    joins &= (b.bend < 0) & (b.bend > -_LINING_CREASE) & (np.abs(b.shift) < 3 * b.noise)
    joins &= wholes.alike(one, other) | (np.minimum(bulge[one], bulge[other]) < -_LEAST_BULGE)
    weights = np.where(joins, b.touching, -b.touching)
    return agglomerate(len(wholes), one[kept], other[kept], weights[kept])[groups]


def join_hollows(facets: Facets, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each hollow group has joined the group that is its outer wall.

    Turned inside out, the hollow and its wall make one round shell; a hollow and its contents do not.
    """
    wholes = facets.merged(groups)
    members, radii, bulge = members_of(groups), wholes.radii, _bulge(facets, wholes, groups)
    weights = facets.counts / wholes.counts[groups]
    usable = (np.bincount(groups, ~free) == 0) & (wholes.counts >= 20)
    joins = []
    for hollow in np.flatnonzero(usable & (bulge < _LEAST_BULGE)):
        near = np.linalg.norm(wholes.centres - wholes.centres[hollow], axis=1) < 1.5 * (radii + radii[hollow])
        near &= (radii < 3 * radii[hollow]) & (radii > radii[hollow] / 3)
        if bulge[hollow] > -_LEAST_BULGE:
            near &= wholes.alike(hollow, np.arange(len(wholes))) & (wholes.counts > 2 * wholes.counts[hollow])
        walls = np.flatnonzero(usable & near & (bulge > _LEAST_BULGE))
        misfits = np.array([_misfit(facets, members[hollow], members[wall], weights) for wall in walls])
        misfits /= np.where(wholes.alike(hollow, walls), _ALIKE_MISFIT, _MISFIT)
        if len(walls) and misfits.min() < 1:
            joins.append((hollow, walls[misfits.argmin()]))
    return components(len(members), *np.reshape(joins, (-1, 2)).T.astype(int))[groups]


def _bulge(facets: Facets, wholes: Facets, groups: np.ndarray) -> np.ndarray:
    """How much each group's normals spread outwards: 1 for a ball, 0 for a plane, and below 0 for a hollow."""
    outwards = np.einsum("ij,ij->i", facets.centres - wholes.centres[groups], facets.normals)
    return np.bincount(groups, facets.counts * outwards) / (wholes.counts * wholes.radii)


def _misfit(f: Facets, inside: np.ndarray, outside: np.ndarray, weights: np.ndarray) -> float:
    """How far two sets of facets are from one sphere, cylinder or shape in between, relative to its size."""
    both = np.concatenate([inside, outside])
    normals = np.concatenate([-f.normals[inside], f.normals[outside]])
    shares = weights[both] / 2
    points = f.centres[both] - shares @ f.centres[both]
    if weights[inside] @ f.heights(inside, weights[outside] @ f.centres[outside]) < -_WALL:
        return np.inf
    # On a round shell, each normal meets the axis, and the plane of each facet is as far from the centre.
    reach = np.einsum("ij,ij->i", points, normals)
    root = np.sqrt(shares)
    system = np.column_stack([normals, np.ones(len(both))]) * root[:, None]
    solution = np.linalg.solve(
        system.T @ system + np.diag([1e-3, 1e-3, 1e-3, 1e-6]), system.T @ (reach * root)
    )
    if solution[3] <= 0:
        return np.inf
    slips = points - solution[:3] - solution[3] * normals
    variances = np.linalg.eigvalsh((slips * shares[:, None]).T @ slips)
    return float(np.sqrt(max(variances[:2].sum(), 0)) / solution[3] / 3)
