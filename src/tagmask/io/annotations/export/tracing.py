"""Masks as polygons with few vertices, which fill to the same pixels again.

Tools fill polygons by one of two rules, half a pixel apart all round, so each has its own tracer.
Both simplify by Douglas and Peucker (1973), as far as filling by that rule allows.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from tagmask.io.annotations.shapes import Polygons

MIN_IOU = 0.98

# Tolerances to try, as shares of the loosest. That is two pixels, or this share of the mask's diagonal.
_LADDER = 0.8 ** np.arange(10)
_LOOSEST_SHARE = 0.004

_INTO_PIXEL = 0.4

Fill = Callable[[list[np.ndarray], tuple[int, ...]], np.ndarray]
Part = list[np.ndarray]  # an outer ring, then its holes, each (vertices, 2) x, y


def polygons_around(mask: np.ndarray, simplify: bool = True) -> list[np.ndarray]:
    """A (vertices, 2) polygon for each part of a bool mask, for tools that fill the pixel centres inside.

    This is COCO's rule: pixel (0, 0) spans 0 to 1. Holes are joined to the outer ring by a slit.
    Without `simplify`, the polygons fill just the mask's pixels.
    """
    exact = along_edges(mask)
    if not simplify:
        return _joined(exact, 0)
    smooth = [[_without_stairs(ring) for ring in part] for part in exact]
    return _simplest(mask, smooth, exact, [_fill_as_coco, _fill_centres])


def polygons_through(mask: np.ndarray, simplify: bool = True) -> list[np.ndarray]:
    """As `polygons_around`, for tools that fill the pixels on the outline too: Ultralytics and labelme.

    Each vertex lies 0.4 into its pixel, so it names that pixel whether a tool floors or rounds it.
    """
    exact = _trace(mask.view(np.uint8))
    fills = [_fill_as_ultralytics, _fill_as_labelme]
    polygons = _simplest(mask, exact, exact, fills) if simplify else _joined(exact, 0)
    return [_with_area(polygon) + _INTO_PIXEL for polygon in polygons]


def join_rings(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One polygon that goes round every ring, and there and back along the shortest links between them."""
    if len(rings) == 1:
        return rings[0]
    points, sizes = np.concatenate(rings), np.array([len(ring) for ring in rings])
    following = np.arange(1, len(points) + 1)
    following[sizes.cumsum() - 1] -= sizes
    after, point_of = following.tolist(), list(range(len(points)))
    for one, other in _links(points, np.repeat(np.arange(len(rings)), sizes)):
        # Each end now leads to a copy of the other, which carries on round that one's ring.
        point_of += [other, one]
        after += [after[other], after[one]]
        after[one], after[other] = len(after) - 2, len(after) - 1
    path = [0]
    while after[path[-1]]:
        path.append(after[path[-1]])
    return points[np.take(point_of, path)]


def _links(points: np.ndarray, ring_of: np.ndarray) -> Iterator[tuple[int, int]]:
    """The rings' minimum spanning tree, which lies among the edges of the Delaunay triangulation."""
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import Delaunay

    triangles = Delaunay(points, qhull_options="QJ").simplices  # jogged, so that repeated points all count
    edges = triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    edges = edges[ring_of[edges[:, 0]] != ring_of[edges[:, 1]]]
    edges = edges[np.hypot(*(points[edges[:, 0]] - points[edges[:, 1]]).T).argsort(kind="stable")]
    joined = DisjointSet(range(ring_of[-1] + 1))
    for (one, other), ends in zip(edges.tolist(), ring_of[edges].tolist(), strict=True):
        if joined.merge(*ends):
            yield one, other


def _trace(mask: np.ndarray) -> list[Part]:
    import cv2

    rings, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents: list[int] = tree[0, :, 3].tolist() if rings else []
    parts = {number: [rings[number][:, 0]] for number, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            parts[parent].append(ring[:, 0])
    return list(parts.values())


def along_edges(mask: np.ndarray) -> list[Part]:
    """The rings of each part of a bool mask, along the exact edges of its pixels."""
    doubled = mask.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    return [[_corners((ring + 1) // 2) for ring in part] for part in _trace(doubled)]


def _corners(ring: np.ndarray) -> np.ndarray:
    return ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]


def _without_stairs(corners: np.ndarray) -> np.ndarray:
    """The middle of each one-pixel step, in place of its two corners."""
    following = np.roll(corners, -1, axis=0)
    is_step = np.abs(following - corners).sum(axis=1) == 1
    kept = is_step | ~np.roll(is_step, 1)
    smooth = np.where(is_step[:, None], (corners + following) / 2, corners)[kept]
    return smooth if len(corners) > 4 else corners


def _simplest(
    mask: np.ndarray, parts: list[Part], exact: list[Part], fills: Sequence[Fill]
) -> list[np.ndarray]:
    """The loosest simplification of `parts` that each of `fills` draws well enough; failing that, `exact`."""
    loosest = max(2.0, _LOOSEST_SHARE * np.hypot(*mask.shape))
    allowed = (1 - MIN_IOU) * np.count_nonzero(mask)
    for tolerance in loosest * _LADDER:
        polygons = _joined(parts, tolerance)
        if all(np.count_nonzero(fill(polygons, mask.shape) != mask) <= allowed for fill in fills):
            return polygons
    return _joined(exact, 0)


def _joined(parts: list[Part], tolerance: float) -> list[np.ndarray]:
    return [join_rings([_simplified(ring, tolerance) for ring in part]) for part in parts]


def _simplified(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """At least three vertices, even for a pixel or a line. A small ring is held closer, to survive."""
    import cv2

    tolerance = min(tolerance, np.ptp(ring, axis=0).max() / 8)
    fewer = cv2.approxPolyDP(ring.astype(np.float32), tolerance, closed=True)[:, 0] if tolerance else ring
    fewer = fewer if len(fewer) >= 3 else ring
    return np.resize(fewer, (max(len(fewer), 3), 2)).astype(float)


def _with_area(polygon: np.ndarray) -> np.ndarray:
    """A lone row or column of pixels as a thin rectangle within them: tools drop shapes that have no area."""
    if np.ptp(polygon, axis=0).all():
        return polygon
    (x0, y0), (x1, y1) = polygon.min(axis=0) - 0.3, polygon.max(axis=0)
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def _fill_as_coco(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """COCO's own code works in fifths of a pixel, so on small objects it differs from `_fill_centres`."""
    from faster_coco_eval.core import mask as rle

    return (
        rle.decode(rle.merge(rle.frPyObjects([polygon.ravel().tolist() for polygon in polygons], *shape))) > 0
    )


def _fill_centres(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    filled = np.zeros(shape, bool)
    Polygons([polygon.ravel().tolist() for polygon in polygons]).paint(filled, True)
    return filled


def _fill_as_ultralytics(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    import cv2

    filled = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(filled, [polygon.astype(np.int32)], (1,))
    return filled.view(bool)


def _fill_as_labelme(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    filled = Image.new("L", (shape[1], shape[0]))
    for polygon in polygons:
        ImageDraw.Draw(filled).polygon((polygon + _INTO_PIXEL).ravel().tolist(), fill=1, outline=1)
    return np.asarray(filled).view(bool)
