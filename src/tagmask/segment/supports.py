"""Supports: the tables, floors and walls that things rest on or stand before."""

import numpy as np

from tagmask.jit import kernel
from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets, dot

_WARP = 0.015  # depth sensors bend a plane by up to this share of the distance along it
_ROOM_SIZED = 0.8  # metres: a plane this long is furniture or a building
_TABLE_SIZED = (0.35, 0.5)
_LEAST_AREA = 0.04  # square metres
_MAX_PLANES = 60
_RIPPLE = 4.0  # standard deviations of the noise


def join_planes(facets: Facets, borders: Borders) -> np.ndarray:
    """(F,) groups of facets that continue one plane with no step between them."""
    b = borders
    level = (
        (b.touching > b.links / 2) & (np.abs(b.rise - b.fall) < 6 * b.noise) & (np.abs(b.shift) < 2 * b.noise)
    )
    ends = np.concatenate([b.first[level], b.second[level]])
    order = np.argsort(ends, kind="stable")
    others = np.concatenate([b.second[level], b.first[level]])[order]
    starts = np.searchsorted(ends[order], np.arange(len(facets) + 1))
    seeds = np.argsort(-facets.counts, kind="stable")
    return _flood(seeds, starts, others, facets.centres, facets.normals, facets.scatter, facets.noise.copy())


def find_supports(facets: Facets, borders: Borders, convex: np.ndarray) -> np.ndarray:
    """(F,) int32: the main facet of the support that each facet is a part of, or -1. `convex` marks the convex borders."""
    f, b = facets, borders
    cosines = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second])
    folded, parallel = convex & (cosines < 0.7), cosines > 0.97
    sides = np.bincount(b.first[folded], f.area[b.second[folded]], len(f))
    sides += np.bincount(b.second[folded], f.area[b.first[folded]], len(f))
    everything = np.arange(len(f))
    supports = np.full(len(f), -1, np.int32)
    for facet in np.argsort(-f.area, kind="stable")[:_MAX_PLANES]:
        if f.area[facet] < min(_LEAST_AREA, 0.1 * f.area.sum()):
            break
        if supports[facet] >= 0:
            continue
        heights = f.heights(facet, f.centres)
        distances = np.linalg.norm(f.centres - f.centres[facet], axis=1)
        tolerance = 3 * f.noise + _WARP * distances
        parts = np.hypot(heights, f.thickness(everything, f.normals[facet])) < tolerance
        parts &= (supports < 0) & (f.normals @ f.normals[facet] > 0.97) & (sides < 0.03 * f.area)
        # What borders the plane and has not joined it is parted from it by a step.
        parts[b.second[(b.first == facet) & (b.touching > b.links / 2)]] = False
        parts[b.second[(supports[b.first] >= 0) & parallel & (b.touching > 0)]] = False
        parts[facet] = True
        width, length = np.sqrt(12 * np.maximum(np.linalg.eigvalsh(f.scatter[facet])[1:], 0))
        is_large = length > _ROOM_SIZED and width > _TABLE_SIZED[0] / 2
        continues = (
            (supports >= 0) & (f.normals @ f.normals[facet] > 0.97) & (np.abs(heights) < 3 * tolerance)
        )
        is_large |= length > _TABLE_SIZED[1] and continues.any()
        is_table = width > _TABLE_SIZED[0] and length > _TABLE_SIZED[1]
        is_backdrop = f.counts[heights < -3 * tolerance].sum() < 0.1 * f.counts[parts].sum()
        if is_large or (sides[facet] < 0.25 * f.area[facet] and (is_table or is_backdrop)):
            supports[parts] = facet
    return supports


def extend_supports(facets: Facets, borders: Borders, groups: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """`supports`, with the groups of facets that are only ripples of noise in them.

    A thin thing may lie within a plane's warp, but it stands clear of the plane where the two meet.
    """
    f, b = facets, borders
    wholes = f.merged(groups)
    everything = np.arange(len(wholes))
    supports = supports.copy()
    own, beside = np.concatenate([b.first, b.second]), np.concatenate([b.second, b.first])
    touching, middle = np.tile(b.touching, 2), np.tile(b.middle, (2, 1))
    steps = np.concatenate([-b.shift, b.shift])
    is_placed = np.bincount(groups[own], touching * (supports[beside] >= 0), len(wholes)) > 0
    for plane in np.flatnonzero(supports == np.arange(len(f))):
        heights, thickness = f.heights(plane, wholes.centres), wholes.thickness(everything, f.normals[plane])
        distances = np.linalg.norm(wholes.centres - f.centres[plane], axis=1)
        near = np.hypot(heights, thickness) < _RIPPLE * wholes.noise + _WARP * distances
        meets = supports[beside] == plane
        edge = f.heights(plane, middle[meets]) - steps[meets] / 2
        length = np.bincount(groups[own[meets]], touching[meets], len(wholes))
        level = np.bincount(groups[own[meets]], touching[meets] * edge, len(wholes)) / np.maximum(length, 1)
        relief = np.hypot((heights - level) * (length > 0), thickness)
        near &= relief < _RIPPLE * wholes.noise + _WARP * wholes.radii
        near &= (length > 0) | ~is_placed
        supports[near[groups] & (supports < 0)] = plane
    return supports


@kernel
def _flood(
    seeds: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    centres: np.ndarray,
    normals: np.ndarray,
    scatter: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray:
    groups = np.full(len(seeds), -1, np.int32)
    queue = np.empty(len(seeds), np.int64)
    count = 0
    for seed in seeds:
        if groups[seed] >= 0:
            continue
        queue[0], groups[seed] = seed, count
        head, tail = 0, 1
        while head < tail:
            here = queue[head]
            head += 1
            for other in others[starts[here] : starts[here + 1]]:
                if groups[other] >= 0:
                    continue
                height = dot(normals, seed, centres, other) - dot(normals, seed, centres, seed)
                squared, distance = height * height, 0.0
                for axis in range(3):
                    squared += normals[seed, axis] * dot(scatter[other], axis, normals, seed)
                    distance += (centres[other, axis] - centres[seed, axis]) ** 2 + scatter[other, axis, axis]
                if np.sqrt(max(squared, 0)) < 3 * noise[other] + _WARP * np.sqrt(distance):
                    queue[tail], groups[other] = other, count
                    tail += 1
        count += 1
    return groups
