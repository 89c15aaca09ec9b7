"""Solids: a depth frame or a cloud cut into supports and candidate objects, whatever their class."""

from dataclasses import dataclass

import numpy as np

from tagmask.scene import Scene
from tagmask.segment.agglomeration import components
from tagmask.segment.borders import find_borders
from tagmask.segment.cloud_surfels import cloud_surfels
from tagmask.segment.convexity import classify_borders, join_convex, join_lids
from tagmask.segment.facets import Facets, grow_facets
from tagmask.segment.frame_surfels import frame_surfels
from tagmask.segment.hollows import join_hollows, join_linings
from tagmask.segment.necks import cut_necks
from tagmask.segment.occlusion import join_occluded
from tagmask.segment.scraps import absorb_scraps
from tagmask.segment.sight import Sight
from tagmask.segment.site_facets import site_facets
from tagmask.segment.supports import extend_supports, find_supports, join_planes
from tagmask.segment.surfels import Surfels
from tagmask.segment.viewpoints import orient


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
    sites = scene.points.reshape(-1, 3)
    viewpoint = np.zeros(3)
    if scene.depth is not None and scene.camera is not None:
        surfels, owners = frame_surfels(scene.depth, scene.rgb, scene.camera)
        facets = grow_facets(surfels)
    else:
        surfels, owners = cloud_surfels(sites, scene.rgb.reshape(-1, 3) if scene.has_colour else None)
        surfels, facets, viewpoint = orient(surfels, grow_facets(surfels), viewpoint)
    facets = facets.merged(join_planes(facets, find_borders(surfels, facets)))
    sight = Sight(surfels, viewpoint)
    facets, necks = cut_necks(surfels, facets, find_borders(surfels, facets), sight)
    levels, support = _group(surfels, facets, necks, sight)
    found = site_facets(sites, owners, surfels, facets).reshape(scene.shape)
    surfaces, objects, clusters = (np.append(level, -1).astype(np.int32).take(found) for level in levels)
    return Solids(surfaces, objects, clusters, support)


def _group(
    surfels: Surfels, facets: Facets, necks: np.ndarray, sight: Sight
) -> tuple[list[np.ndarray], np.ndarray]:
    b = find_borders(surfels, facets)
    convex, smooth = classify_borders(facets, b)
    supports = find_supports(facets, b, convex)
    objects = join_convex(facets, b, convex | smooth, supports < 0, necks)
    supports = extend_supports(facets, b, objects, supports)
    free = supports < 0
    objects = np.unique(np.where(free, objects, -1 - supports), return_inverse=True)[1]
    objects = join_hollows(facets, join_linings(facets, b, objects, free), free)
    objects = join_lids(facets, b, objects, free)
    objects = join_occluded(facets, b, objects, free, sight)
    objects = absorb_scraps(facets, b, objects, free)
    support = np.bincount(objects, ~free) > 0
    one, other = objects[b.first], objects[b.second]
    inner = smooth & (one == other)
    touch = (b.touching > 0) & ~support[one] & ~support[other]
    surfaces = components(len(facets), b.first[inner], b.second[inner])
    return [surfaces, objects, components(len(support), one[touch], other[touch])[objects]], support
