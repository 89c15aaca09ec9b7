"""The steps from a scene to its solids, in order."""

from dataclasses import dataclass

import numpy as np

from tagmask.regions import Regions
from tagmask.scene import Scene
from tagmask.segment.graphs import components
from tagmask.segment.solids.borders import find_borders
from tagmask.segment.solids.cloud_surfels import cloud_surfels
from tagmask.segment.solids.convexity import classify_borders, join_convex, join_lids
from tagmask.segment.solids.facets import Facets
from tagmask.segment.solids.frame_surfels import frame_surfels
from tagmask.segment.solids.growing import grow_facets
from tagmask.segment.solids.hollows import join_hollows, join_linings
from tagmask.segment.solids.necks import cut_necks
from tagmask.segment.solids.occlusion import join_occluded
from tagmask.segment.solids.scraps import absorb_scraps
from tagmask.segment.solids.sight import Sight
from tagmask.segment.solids.site_facets import site_facets
from tagmask.segment.solids.supports import extend_supports, find_supports, join_planes
from tagmask.segment.solids.surfels import Surfels
from tagmask.segment.solids.viewpoints import orient


@dataclass(frozen=True, eq=False)
class Solids:
    """Three nested partitions, in the scene's shape: int32, numbered from 0, with -1 for no point.

    Attributes
    ----------
    surfaces : smooth patches.
    objects : candidate objects, and supports. Each is a union of surfaces.
    clusters : the objects that touch once the supports are taken away. Each support is one too.
    support : (objects,) bool, true for a table, floor or wall.
    """

    surfaces: np.ndarray
    objects: np.ndarray
    clusters: np.ndarray
    support: np.ndarray

    @property
    def things(self) -> np.ndarray:
        """`objects`, with -1 for the supports."""
        return np.where(np.append(self.support, True)[self.objects], -1, self.objects)


def find_solids(scene: Scene) -> Solids:
    """Cut a depth frame or a cloud into supports and candidate objects.

    Flat facets are joined across convex edges, and parted at concave ones and at jumps in depth.
    Tolerances follow the noise, which is measured from the scene. A cloud is in metres, but may
    have any order, frame and density, and may be fused from several views. Colour is optional.
    """
    sites, viewpoint = scene.points.reshape(-1, 3), np.zeros(3)
    if not scene.valid.any():
        nothing = np.full(scene.shape, -1, np.int32)
        return Solids(nothing, nothing, nothing, np.zeros(0, bool))
    if scene.depth is not None and scene.camera is not None and _is_dense(scene.valid):
        surfels, owners = frame_surfels(scene.depth, scene.rgb, scene.camera)
        facets = grow_facets(surfels)
    else:
        # Far from its origin, a cloud would lose its detail to rounding.
        centre = np.median(sites[scene.valid.ravel()], axis=0).round()
        sites = sites - centre
        surfels, owners = cloud_surfels(sites, scene.rgb.reshape(-1, 3) if scene.has_colour else None)
        surfels, facets, viewpoint = orient(surfels, grow_facets(surfels), viewpoint - centre)
    sight = Sight(surfels, viewpoint)
    facets = facets.merged(join_planes(facets, find_borders(surfels, facets)))
    facets, lineage = cut_necks(surfels, facets, find_borders(surfels, facets), sight)
    grouped = _group(surfels, facets, lineage, sight)
    return _spread(grouped, site_facets(sites, owners, surfels, facets).reshape(scene.shape))


def _is_dense(valid: np.ndarray) -> bool:
    """Whether readings lie side by side. Scattered ones, as from a laser, are better taken as a cloud."""
    blocks = valid[1:, 1:] & valid[:-1, :-1] & valid[1:, :-1]
    return bool(np.count_nonzero(blocks) > 0.3 * np.count_nonzero(valid))


def _group(surfels: Surfels, facets: Facets, lineage: np.ndarray, sight: Sight) -> Solids:
    """Solids whose sites are the facets."""
    borders = find_borders(surfels, facets)
    convex, smooth = classify_borders(facets, borders)
    supports = find_supports(facets, borders, convex)
    objects = join_convex(facets, borders, convex | smooth, supports < 0, lineage)
    supports = extend_supports(facets, borders, convex, objects, supports)
    free = supports < 0
    objects = np.unique(np.where(free, objects, -1 - supports), return_inverse=True)[1]
    objects = join_linings(facets, borders, objects, free)
    objects = join_hollows(facets, objects, free)
    objects = join_lids(facets, borders, objects, free)
    objects = join_occluded(facets, borders, objects, free, sight)
    objects = absorb_scraps(facets, borders, objects, free)

    support = np.bincount(objects, ~free) > 0
    one, other = objects[borders.first], objects[borders.second]
    inner = (smooth | support[one]) & (one == other)
    touch = (borders.touching > 0) & ~support[one] & ~support[other]
    surfaces = components(len(facets), borders.first[inner], borders.second[inner])
    return Solids(surfaces, objects, components(len(support), one[touch], other[touch])[objects], support)


def _spread(grouped: Solids, facet_of_sites: np.ndarray) -> Solids:
    """From facets to sites, leaving out any segment that has lost all its sites to its neighbours."""
    used = Regions.of_atoms(facet_of_sites, len(grouped.objects)).atom_sizes > 0
    maps, facet_of_sites = [], facet_of_sites.astype(np.intp)  # or each `take` would convert them
    for level in (grouped.surfaces, grouped.objects, grouped.clusters):
        numbers = np.searchsorted(np.unique(level[used]), level)
        maps.append(np.append(numbers, -1).astype(np.int32).take(facet_of_sites))
    return Solids(maps[0], maps[1], maps[2], grouped.support[np.unique(grouped.objects[used])])
