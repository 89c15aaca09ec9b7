"""Cups and bowls, whose inside and outside are seen as two surfaces with a jump between them."""

import numpy as np

from tagmask.segment.agglomeration import components, members_of
from tagmask.segment.facets import Facets

_WALL = 0.008  # metres
_LEAST_BEND = 0.04
_GAP = 1.0
_MISFIT = 0.1


def join_hollows(facets: Facets, groups: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(F,) groups in which each hollow group has joined the group that is its outer wall.

    Turned inside out, the hollow and its wall make one convex shell; a hollow and its contents do not.
    """
    f = facets
    members = members_of(groups)
    weights = f.counts / np.bincount(groups, f.counts)[groups]
    centres = np.column_stack([np.bincount(groups, weights * f.centres[:, axis]) for axis in range(3)])
    offsets = f.centres - centres[groups]
    radii = np.sqrt(np.bincount(groups, weights * ((offsets**2).sum(axis=1) + np.einsum("ijj", f.scatter))))
    bulge = np.bincount(groups, weights * np.einsum("ij,ij->i", offsets, f.normals)) / (radii + 1e-9)
    usable = (np.bincount(groups, ~free) == 0) & (np.bincount(groups, f.counts) >= 20)
    joins = []
    for hollow in np.flatnonzero(usable & (bulge < -_LEAST_BEND)):
        near = np.linalg.norm(centres - centres[hollow], axis=1) < 1.5 * (radii + radii[hollow])
        alike = (radii < 3 * radii[hollow]) & (radii > radii[hollow] / 3)
        walls = np.flatnonzero(usable & near & alike & (bulge > _LEAST_BEND))
        misfits = [_misfit(f, members[hollow], members[wall], weights, radii[hollow]) for wall in walls]
        if len(walls) and min(misfits) < _MISFIT:
            joins.append((hollow, walls[np.argmin(misfits)]))
    return components(len(members), *np.reshape(joins, (-1, 2)).T.astype(int))[groups]


def _misfit(f: Facets, inside: np.ndarray, outside: np.ndarray, weights: np.ndarray, radius: float) -> float:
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
