"""Counting what one frame says of the parts: their classes, which are one object, and which have gone."""

from collections.abc import Mapping

import numpy as np

from tagmask.fusion.association import Association
from tagmask.fusion.observation import Observation
from tagmask.fusion.parts import Bond, Bonds, Part, pair
from tagmask.fusion.point_map import PointMap, Sight
from tagmask.util.jit import kernel

LEAST_PIXELS = 4  # a part that shows fewer is not in view

_NEAR = 2.5  # times the sum of two parts' radii
_VACANT = 0.6  # of a part's points in view, which a frame must see through to find its place empty
_VACANT_FRAMES = 2
_REMAINS = 500
_JUMP = 0.03  # of the depth: a greater step parts two surfaces
_LEAST_CLARITY = 0.1


def count_votes(parts: Mapping[int, Part], frame: Observation, found: Association, number: int) -> None:
    """Let each segment of the frame with this number speak for the parts that lie in it."""
    areas = found.overlap.sum(axis=1)
    rows = np.flatnonzero((areas >= LEAST_PIXELS) & (found.parts > 0))
    weights = found.overlap[rows] / np.sqrt(areas[rows, None])
    ballots = np.eye(len(parts[found.parts[rows[0]]].votes) if len(rows) else 0)
    clarity = _clarity(frame)
    for row, weight in zip(rows.tolist(), weights, strict=True):
        part = parts[found.parts[row]]
        if not (home := found.homes[row]):
            part.missed += float(weight[0])
        elif not part.vacant:
            cast = ballots[frame.labels[1:]]
            part.votes += (weight * clarity)[1:] @ cast
            part.scores += (weight * clarity * frame.scores)[1:] @ cast
            part.weight += float(weight[1:].sum())
            part.clear_views += float(clarity[home])
            part.views, part.standing = part.views + 1, part.standing + int(frame.standing[home])
            part.last = number


def count_bonds(parts: Mapping[int, Part], bonds: Bonds, frame: Observation, found: Association) -> None:
    """Note, of each two parts that lie near each other, whether the frame saw them as one."""
    held = found.overlap[np.arange(len(found.parts)), found.homes]
    rows = np.flatnonzero((held >= LEAST_PIXELS) & (found.homes > 0) & np.isin(found.parts, list(parts)))
    numbers, homes, weights = found.parts[rows].tolist(), found.homes[rows], np.sqrt(held[rows]).tolist()
    centres = np.array([parts[number].centre for number in numbers]).reshape(-1, 3)
    radii = np.array([parts[number].radius for number in numbers])
    near = np.linalg.norm(centres[:, None] - centres, axis=2) < _NEAR * (radii[:, None] + radii)
    same = homes[:, None] == homes
    ones, others = np.nonzero(np.triu(near, 1))
    touching = _touching(frame)[homes[ones], homes[others]]
    for i, j, is_one, meet in zip(
        *(a.tolist() for a in (ones, others, same[ones, others], touching)), strict=True
    ):
        key, weight = pair(numbers[i], numbers[j]), min(weights[i], weights[j])
        bond = bonds.get(key) or bonds.setdefault(key, Bond())
        if is_one:
            bond.together += weight
        else:
            bond.apart += weight
            bond.touching += weight * meet
    for child, parent in found.parents.items():
        if child in numbers and parent in parts:
            # Until now, the parent's views have seen the two as one.
            views = min(max(parts[parent].views - 1, 0), 10)
            bonds.setdefault(pair(child, parent), Bond()).together += weights[numbers.index(child)] * views


def find_gone(parts: Mapping[int, Part], points: PointMap, sight: Sight) -> list[int]:
    """The parts whose places have now been seen empty. A sample of their points is kept as their remains."""
    seen, through = (
        dict(zip(*(values.tolist() for values in np.unique_counts(points.owners[rows])), strict=True))
        for rows in (sight.seen, sight.through)
    )
    gone = []
    for number in sorted({*seen, *through} - {0}):
        part, empty, filled = parts[number], through.get(number, 0), seen.get(number, 0)
        if empty <= max(_VACANT * (empty + filled), 0.25 * part.points, LEAST_PIXELS):
            part.vacant *= filled < 0.25 * part.points
        elif part.views >= _VACANT_FRAMES:
            part.vacant += 1
            own = points.owners == number
            points.spare(own)  # so that its size and colour are still known once it has gone
            if part.vacant >= _VACANT_FRAMES:
                part.remains = points.xyz[own][:: 1 + part.points // _REMAINS].copy()
                gone.append(number)
    return gone


def _clarity(frame: Observation) -> np.ndarray:
    """(segments,) 1 for one that is seen whole, and less as more of its outline is hidden.

    A model errs most on a piece of a thing: it takes one that it knows for a stranger, and the reverse.
    """
    outline, hidden = _outlines(frame.segments, frame.depth, len(frame.labels))
    return (1 - 2 * hidden / outline.clip(1)).clip(_LEAST_CLARITY)


@kernel
def _outlines(segments: np.ndarray, depth: np.ndarray, count: int) -> np.ndarray:
    """(2, segments): each outline's length, and how much of it is the frame's edge or a nearer thing's."""
    height, width = segments.shape
    lengths = np.zeros((2, count))
    for y in range(height):
        for x in range(width):
            segment = segments[y, x]
            if not segment:
                continue
            # Two pixels away, since depth is often missing or mixed at the edge itself.
            for row, column in ((y - 2, x), (y + 2, x), (y, x - 2), (y, x + 2)):
                if not (0 <= row < height and 0 <= column < width):
                    lengths[:, segment] += 1
                elif segments[row, column] != segment:
                    is_nearer = 0 < depth[row, column] < (1 - _JUMP) * depth[y, x]
                    lengths[0, segment] += 1
                    lengths[1, segment] += is_nearer and segments[row, column] > 0
    return lengths


def _touching(frame: Observation) -> np.ndarray:
    """(segments, segments) bool: those that meet with no jump in depth."""
    segments, depth = frame.segments, frame.depth
    touching = np.zeros((len(frame.labels),) * 2, bool)
    for one, other in ((np.s_[:-2], np.s_[2:]), (np.s_[:, :-2], np.s_[:, 2:])):
        meet = (segments[one] != segments[other]) & (np.abs(depth[one] - depth[other]) < _JUMP * depth[one])
        touching[segments[one][meet], segments[other][meet]] = True
    return touching | touching.T
