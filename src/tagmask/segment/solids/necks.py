"""Necks: where the flush faces of two things, such as the lids of two cans, have run into one facet."""

import numpy as np

from tagmask.segment.solids.borders import SMOOTH, Borders
from tagmask.segment.solids.facets import Facets
from tagmask.segment.solids.sight import Sight
from tagmask.segment.solids.surfels import Surfels
from tagmask.util.jit import kernel

_LEAST_SURFELS = 80
_MAX_FACETS = 60
_LARGEST = 0.25  # metres of RMS radius
_TRIES = 3  # a facet, and then its two halves
_CELL = 1.2  # spacings: the pixel that an outline is drawn with

# The least depth of both notches: in cells, and as a share of the neck's width.
_SLIGHT = (1.5, 0.1)
_PLAIN = (3.0, 0.4)

# Places within a notch, as weights on the two ends of its mouth and on its tip.
_PLACES = np.array([[1, 1, 6], [1, 1, 3], [2, 1, 3], [1, 2, 3], [1, 1, 1]]) / [[8], [5], [6], [6], [3]]


def cut_necks(surfels: Surfels, facets: Facets, borders: Borders, sight: Sight) -> tuple[Facets, np.ndarray]:
    """Cut facets between pairs of notches in their outlines.

    Returns the new facets and their (2, F) lineage. Pieces of one facet agree in its first row, and
    pieces that only a slight neck parts agree in its second row too.
    """
    # The outline of a strip of a curved surface is an accident of how it grew.
    own, _, links, touching = borders.both_ways()
    is_face = np.bincount(own, touching * np.tile(borders.cosine > SMOOTH, 2) - links / 4, len(facets)) < 0
    is_face &= (facets.counts >= _LEAST_SURFELS) & (facets.radii < _LARGEST)
    faces = facets.largest(is_face, _MAX_FACETS)
    ranks = np.full(len(facets), len(faces), np.uint8)
    ranks[faces] = np.arange(len(faces))
    by_face = np.argsort(ranks[facets.labels], kind="stable")
    members = np.split(by_face, np.cumsum(facets.counts[faces]).astype(int))
    labels, parents, bodies = facets.labels.copy(), list(range(len(facets))), list(range(len(facets)))
    for face, whole, axes in zip(faces, members[:-1], np.linalg.eigh(facets.scatter[faces])[1], strict=True):
        cell = _CELL * np.sqrt(facets.area[face] / facets.counts[face])
        pieces = [whole]
        for tried, piece in enumerate(pieces):
            if tried >= _TRIES or len(piece) < _LEAST_SURFELS:
                continue
            neck = _find_neck(
                surfels.points.take(piece, axis=0), axes, cell, 4 * facets.noise[face] + cell / 2, sight
            )
            if neck is not None:
                beyond, is_plain = neck
                bodies.append(len(bodies) if is_plain else bodies[labels[piece[0]]])
                labels[piece[beyond]] = len(parents)
                parents.append(face)
                pieces += [piece[beyond], piece[~beyond]]
    lineage = np.array([parents, bodies])
    return (facets if len(parents) == len(facets) else facets.split(surfels, labels, lineage[0])), lineage


def _find_neck(
    points: np.ndarray, axes: np.ndarray, cell: float, margin: float, sight: Sight
) -> tuple[np.ndarray, bool] | None:
    """Which points lie beyond their outline's neck, if it has one, and whether that neck is plain.

    The columns of `axes` are the facet's normal and two directions in its plane.
    """
    centre, flat, corner, image = _drawn(points, axes[:, 1:] / cell)
    corners, depths = _notches(image)
    if len(depths) < 2:
        return None
    corners = corners + corner
    tips = corners[:, 2]
    widths = np.linalg.norm(tips[:, None] - tips, axis=2)
    waists = np.triu(np.minimum(depths[:, None], depths) / (widths + 1), 1)
    if waists.max() < _SLIGHT[1]:
        return None
    pair = list(np.unravel_index(waists.argmax(), waists.shape))
    ray = centre - sight.viewpoint
    facing = abs(axes[:, 0] @ ray) / np.linalg.norm(ray)
    behind = facing * sight.clearance(centre + _PLACES @ corners[pair] @ axes[:, 1:].T * cell)
    across = tips[pair[1]] - tips[pair[0]]
    beyond = (flat - tips[pair[0]]) @ (across[1], -across[0]) > 0
    # A notch that something in front has made says nothing of the facet's own shape.
    if (behind < -margin).mean(axis=1).max() > 0.25 or abs(beyond.mean() - 0.5) > 0.42:
        return None
    is_open = (behind < margin).mean(axis=1).max() < 0.7
    return beyond, bool(is_open and depths[pair].min() > _PLAIN[0] and waists.max() > _PLAIN[1])


@kernel
def _drawn(points: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The points' centre, their (N, 2) places along (3, 2) axes, and the corner and pixels of their image."""
    centre, flat, corner = np.zeros(3), np.zeros((len(points), 2)), np.empty(2)
    for n in range(len(points)):
        for axis in range(3):
            centre[axis] += points[n, axis] / len(points)
    for n in range(len(points)):
        for axis in range(3):
            flat[n, 0] += (points[n, axis] - centre[axis]) * axes[axis, 0]
            flat[n, 1] += (points[n, axis] - centre[axis]) * axes[axis, 1]
    corner[0], corner[1] = flat[:, 0].min() - 2, flat[:, 1].min() - 2
    image = np.zeros((int(flat[:, 1].max() - corner[1]) + 3, int(flat[:, 0].max() - corner[0]) + 3), np.uint8)
    for n in range(len(points)):
        image[int(flat[n, 1] - corner[1]), int(flat[n, 0] - corner[0])] = 1
    return centre, flat, corner, image


def _notches(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The notches in the outline of a 0 or 1 image: the (M, 3, 2) ends and tip of each, and its depth."""
    import cv2

    closed = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    outline = max(cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    hull = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    found = cv2.convexityDefects(outline, hull) if len(hull) > 2 else None
    defects: np.ndarray = np.zeros((0, 4), int) if found is None else found.reshape(-1, 4)
    defects = defects[defects[:, 3] > 256 * _SLIGHT[0]]
    return outline.reshape(-1, 2)[defects[:, :3]], defects[:, 3] / 256
