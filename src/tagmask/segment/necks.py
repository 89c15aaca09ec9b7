"""Necks: where the flush faces of two things, such as the lids of two cans, have run into one facet."""

import numpy as np

from tagmask.segment.borders import Borders
from tagmask.segment.facets import Facets
from tagmask.segment.sight import Sight
from tagmask.segment.surfels import Surfels

_LEAST_SURFELS = 80
_MAX_FACETS = 60
_LARGEST = 0.25  # metres of RMS radius
_CELL = 1.2  # spacings
_NOTCH = 1.5  # cells
_WAIST = 0.1  # the least depth of each notch, as a share of the neck's width
_PIECE = 0.08  # of the facet
_CUTS = 3
_GENTLE = 0.25
_PLAIN_OPEN = 0.3
_PLAIN_WAIST = 0.4
_PLAIN_NOTCH = 3.0
# Places within a notch, as weights on the two ends of its mouth and on its tip.
_SAMPLES = np.array([[1, 1, 6], [1, 1, 3], [2, 1, 3], [1, 2, 3], [1, 1, 1]]) / [[8], [5], [6], [6], [3]]


def cut_necks(surfels: Surfels, facets: Facets, borders: Borders, sight: Sight) -> tuple[Facets, np.ndarray]:
    """Cut facets between pairs of deep notches. Returns the new facets, and the old facet of each."""
    f, b = facets, borders
    # The outline of a strip of a curved surface is an accident of how it grew.
    ends = np.concatenate([b.first, b.second])
    gentle = np.einsum("ij,ij->i", f.normals[b.first], f.normals[b.second]) > 0.8
    is_face = np.bincount(ends, np.tile(b.touching * gentle - _GENTLE * b.links, 2), len(f)) < 0
    large = np.flatnonzero(is_face & (f.counts >= _LEAST_SURFELS) & (f.radii < _LARGEST))
    large = large[np.argsort(-f.counts[large], kind="stable")[:_MAX_FACETS]]
    rank = np.full(len(f), len(large), np.uint8)
    rank[large] = np.arange(len(large))
    members = np.split(np.argsort(rank[f.labels], kind="stable"), np.cumsum(f.counts[large]).astype(int))
    axes = np.linalg.eigh(f.scatter[large])[1][:, :, 1:]
    labels, parents, bodies = f.labels.copy(), list(range(len(f))), list(range(len(f)))
    for facet, whole, plane in zip(large, members, axes, strict=False):
        cell = _CELL * np.sqrt(f.area[facet] / f.counts[facet])
        pieces = [whole]
        for _ in range(_CUTS):
            if not pieces:
                break
            piece = pieces.pop(0)
            neck = _beyond_neck(surfels.points[piece], plane, cell, 4 * f.noise[facet] + cell / 2, sight)
            if neck is not None:
                beyond, is_plain = neck
                bodies.append(len(bodies) if is_plain else bodies[labels[piece[0]]])
                labels[piece[beyond]] = len(parents)
                parents.append(facet)
                pieces += [piece[beyond], piece[~beyond]]
    return f.split(surfels, labels, np.array(parents)), np.array([parents, bodies])


def _beyond_neck(
    points: np.ndarray, plane: np.ndarray, cell: float, margin: float, sight: Sight
) -> tuple[np.ndarray, bool] | None:
    """Which points lie on one side of their outline's neck, if it has one. `plane` is two (3,) columns."""
    import cv2

    if len(points) < _LEAST_SURFELS:
        return None
    flat = points @ (plane / cell)
    flat -= flat.min(axis=0) - 2
    columns, rows = flat.astype(int).T
    image = np.zeros((rows.max() + 3, columns.max() + 3), np.uint8)
    image[rows, columns] = 1
    image = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    outline = max(cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    corners = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    defects = cv2.convexityDefects(outline, corners) if len(corners) > 2 else None
    if defects is None:
        return None
    defects = defects.reshape(-1, 4)
    defects = defects[defects[:, 3] > 256 * _NOTCH]
    if len(defects) < 2:
        return None
    corners, depths = outline[defects[:, :3], 0].astype(float), defects[:, 3] / 256
    tips = corners[:, 2]
    widths = np.linalg.norm(tips[:, None] - tips, axis=2)
    waists = np.triu(np.minimum(depths[:, None], depths) / (widths + 1), 1)
    pair = list(np.unravel_index(waists.argmax(), waists.shape))
    if waists.max() < _WAIST:
        return None
    # A notch that something in front has made says nothing of the facet's own shape.
    inside = _SAMPLES @ corners[pair]
    centre = points.mean(axis=0)
    ray = centre - sight.viewpoint
    facing = abs(np.cross(*plane.T) @ ray) / np.linalg.norm(ray)
    clearance = facing * sight.clearance(centre + (inside - flat.mean(axis=0)) @ plane.T * cell)
    openness = (~(clearance < margin)).mean(axis=1).min()
    if (clearance < -margin).mean(axis=1).max() > 0.25:
        return None
    across = tips[pair[1]] - tips[pair[0]]
    beyond = (flat - tips[pair[0]]) @ (across[1], -across[0]) > 0
    is_plain = waists.max() > _PLAIN_WAIST and depths[pair].min() > _PLAIN_NOTCH and openness > _PLAIN_OPEN
    return (beyond, is_plain) if _PIECE < beyond.mean() < 1 - _PIECE else None
