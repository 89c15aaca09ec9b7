"""Which side of each surface is outside, for a cloud that comes with no camera.

A scan hides none of itself from where it was taken, so that place can be found. What it does not
see, as in a cloud fused from several views, is settled by the other places that can see it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tagmask.segment.solids.borders import SMOOTH, Borders, find_borders
from tagmask.segment.solids.facets import Facets
from tagmask.segment.solids.sight import Sight, hidden_shares
from tagmask.segment.solids.surfels import Surfels

_SAMPLE = 20_000
_DIRECTIONS = 32
_DISTANCES = (0.5, 1.5, 3.0)  # in radii of the ball that holds most of the cloud
_REFINEMENTS = 7
_THING_SIZED = 0.1  # square metres


def orient(surfels: Surfels, facets: Facets, origin: np.ndarray) -> tuple[Surfels, Facets, np.ndarray]:
    """Turn the normals outwards. Also returns the viewpoint that sees most, which may be `origin`.

    If it sees nearly everything, the surfels are also linked across the jumps in its view.
    """
    ground = int(np.argmax(facets.counts))
    up = _open_side(facets, ground)
    centre = np.median(surfels.points, axis=0)
    radius = np.quantile(np.linalg.norm(surfels.points - centre, axis=1) + surfels.spacing, 0.65)
    directions = _sphere(2 * _DIRECTIONS)
    directions = directions[directions @ up > 0]
    rings = centre + radius * np.multiply.outer(_DISTANCES, directions)
    # The ground is most of a typical scan, and says least.
    pools = np.flatnonzero(facets.labels != ground), np.flatnonzero(facets.labels == ground)
    chosen = np.concatenate([pool[:: 1 + 2 * len(pool) // _SAMPLE] for pool in pools])

    def cost(places: np.ndarray) -> np.ndarray:
        return hidden_shares(surfels, places, chosen) + ((places - facets.centres[ground]) @ up < 0)

    costs = np.array([cost(ring) for ring in rings])
    start = rings.reshape(-1, 3)[costs.argmin()]
    viewpoint, least = _descend(cost, start, 0.35 * float(np.linalg.norm(start - facets.centres[ground])))
    if hidden_shares(surfels, origin[None], chosen)[0] < least:
        viewpoint = origin

    flat = facets.normals[facets.labels]
    votes = _votes(surfels, facets, flat, viewpoint)
    small = facets.counts * (facets.area < _THING_SIZED)
    unsure = np.abs(votes) < 0.15
    if small @ unsure > 0.1 * small.sum():
        ring = rings[np.median(costs, axis=1).argmin()]
        others = np.mean([_votes(surfels, facets, flat, other) for other in ring[::2]], axis=0)
        votes = np.where(unsure, _agree(votes + others, find_borders(surfels, facets)), votes)
    else:
        jumps = Sight(surfels, viewpoint).jumps(surfels)
        surfels = replace(surfels, neighbours=np.hstack([surfels.neighbours, jumps]))
    signs = np.where(votes < 0, -1, 1)
    flips = np.einsum("ij,ij->i", surfels.normals, flat) * signs[facets.labels] < 0
    normals = np.where(flips[:, None], -surfels.normals, surfels.normals)
    return replace(surfels, normals=normals), facets.turned(signs), viewpoint


def _open_side(facets: Facets, ground: int) -> np.ndarray:
    """The normal of the largest plane, on the side where things stand; for a face of a thing, the other."""
    heights = facets.heights(ground, facets.centres)
    distances = np.linalg.norm(facets.centres - facets.centres[ground], axis=1)
    apart = np.abs(heights) > 4 * facets.noise + 0.03 * distances
    apart |= np.abs(facets.normals @ facets.normals[ground]) < 0.95
    apart[ground] = False
    plane = facets.merged(np.cumsum(apart) * apart)
    variances, axes = np.linalg.eigh(plane.scatter[0])
    spreads = np.sqrt(np.maximum(variances[1:], 1e-8))
    outwards = np.linalg.norm((facets.centres - plane.centres[0]) @ axes[:, 1:] / spreads, axis=1)
    # An evenly covered plane ends about 1.7 standard deviations from its centre.
    weights = np.maximum(1.5 - outwards, 0.02 if spreads[1] > 0.15 else -0.1)
    near = np.tanh(heights / (10 * facets.noise)) / (1 + (heights / spreads[1]) ** 2)
    return facets.normals[ground] * (1 if (facets.counts * weights * apart) @ near >= 0 else -1)


def _descend(
    cost: Callable[[np.ndarray], np.ndarray], best: np.ndarray, step: float
) -> tuple[np.ndarray, float]:
    """A pattern search with a shrinking step. Returns the best place found, and its cost."""
    moves = np.vstack([np.zeros(3), _sphere(12)])
    for _ in range(_REFINEMENTS):
        tries = best + step * moves
        costs = cost(tries)
        best, step = tries[costs.argmin()], 0.7 * step
    return best, float(costs.min())


def _votes(surfels: Surfels, facets: Facets, normals: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """(F,) from -1 to 1: how fully and squarely each facet is seen, and from which side."""
    rays = viewpoint.astype(np.float32) - surfels.points
    facing = np.einsum("ij,ij->i", rays, normals) / np.sqrt(np.einsum("ij,ij->i", rays, rays) + 1e-12)
    seen = Sight(surfels, viewpoint).clearance(surfels.points) > -3 * surfels.spacing
    shares = np.bincount(facets.labels, seen) / facets.counts
    return np.bincount(facets.labels, facing) / facets.counts * (shares**4 + 1e-6)


def _agree(votes: np.ndarray, borders: Borders) -> np.ndarray:
    """Spread votes to neighbours: over a smooth border normals agree, and at a fold both face in or out."""
    own, beside, _, touching = borders.both_ways()
    agreement = np.where(np.abs(borders.cosine) > SMOOTH, borders.cosine, borders.rise * borders.fall)
    weights = touching * np.tile(np.sign(agreement), 2)
    totals = np.bincount(own, np.abs(weights), len(votes)) + 1
    agreed = votes
    for _ in range(30):
        agreed = votes + np.bincount(own, weights * agreed[beside], len(votes)) / totals
    return agreed


def _sphere(count: int) -> np.ndarray:
    """(count, 3) evenly spread unit vectors, on a Fibonacci spiral."""
    z = 1 - (2 * np.arange(count) + 1) / count
    turn = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z])
