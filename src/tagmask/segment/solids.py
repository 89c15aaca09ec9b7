"""Solids: a depth frame or a cloud cut into supports and candidate objects, whatever their class."""

from dataclasses import dataclass

import numpy as np

from tagmask.errors import InputError
from tagmask.scene import Scene
from tagmask.segment.agglomeration import components
from tagmask.segment.borders import find_borders
from tagmask.segment.convexity import absorb_scraps, classify_borders, join_convex
from tagmask.segment.facets import Facets, grow_facets
from tagmask.segment.frame_surfels import frame_surfels
from tagmask.segment.pixel_owners import pixel_facets
from tagmask.segment.supports import find_supports, join_planes
from tagmask.segment.surfels import Surfels


@dataclass(frozen=True, eq=False)
class Solids:
    """Three nested partitions of a scene's sites. Each is int32, numbered from 0, with -1 for no point.

    Attributes
    ----------
    surfaces : smooth patches.
    objects : candidate objects, and supports; each is a union of surfaces.
    clusters : the objects that touch once the supports are taken away; each support is one too.
    support : (objects,) bool, true for a table, floor or wall.
    """

    surfaces: np.ndarray
    objects: np.ndarray
    clusters: np.ndarray
    support: np.ndarray


def find_solids(scene: Scene) -> Solids:
    """Cut a depth frame or a cloud, in metres, into supports and candidate objects."""
    if scene.depth is None or scene.camera is None:
        raise InputError("this needs depth and a camera", scene.id or None)
    surfels, grid, side = frame_surfels(scene.depth, scene.rgb, scene.camera)
    facets = grow_facets(surfels)
    facets = facets.merged(join_planes(facets, find_borders(surfels, facets)))
    levels, support = _group(surfels, facets)
    owners = pixel_facets(scene.depth, scene.camera, grid, side, surfels, facets)
    surfaces, objects, clusters = (np.append(level, -1).astype(np.int32).take(owners) for level in levels)
    return Solids(surfaces, objects, clusters, support)


def _group(surfels: Surfels, facets: Facets) -> tuple[list[np.ndarray], np.ndarray]:
    b = find_borders(surfels, facets)
    convex, smooth = classify_borders(facets, b)
    supports = find_supports(facets, b, convex)
    free = supports < 0
    objects = join_convex(facets, b, convex, smooth, free)
    objects = np.unique(np.where(free, objects, -1 - supports), return_inverse=True)[1]
    objects = absorb_scraps(facets, b, objects, free)
    support = np.bincount(objects, ~free) > 0
    one, other = objects[b.first], objects[b.second]
    inner = smooth & (one == other)
    touch = (b.touching > 0) & ~support[one] & ~support[other]
    surfaces = components(len(facets), b.first[inner], b.second[inner])
    return [surfaces, objects, components(len(support), one[touch], other[touch])[objects]], support
