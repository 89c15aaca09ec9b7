"""Carrying what is drawn in one frame to the others, through the points that they share."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from tagmask.fusion.observation import Observation
from tagmask.fusion.point_map import PointMap
from tagmask.fusion.rigid import inverse, transform
from tagmask.labels import VOID

_LEAST_PIXELS = 6
_CLICK = 0.8  # of a drawn patch, which must lie in one solid for it to stand for all of that
_COVERED = 0.35  # of a solid, which an object's points must cover for the rest to be that object too
_REACH = 1.3  # times an object's first extent: how far from its centre it may grow
_PATCHY = 0.75  # of an object's pixels; if more have depth, the holes are only shadows at its edge
_FLECK = 0.1  # of the largest patch: smaller ones are stray points
_CHANGED = 60  # a distance between mean colours, in RGB from 0 to 255, that means another thing is there


@dataclass(eq=False)
class _Marked:
    """One drawn object: its class, its (3,) centre and its reach in metres, and whether it lacks depth."""

    label: int
    centre: np.ndarray
    reach: float
    is_patchy: bool


@dataclass(eq=False)
class LabelTransfer:
    """The drawn objects of one map. Poses are (4, 4) camera-to-world, near to the world's origin."""

    _points: PointMap = field(default_factory=PointMap)
    _marked: list[_Marked] = field(default_factory=list)

    def mark(self, frame: Observation, pose: np.ndarray, drawn: np.ndarray) -> None:
        """Take in a frame's (h, w) map of classes, with 255 for none. A click stands for its whole solid."""
        depth, owners = frame.depth.copy(), np.zeros(drawn.shape, np.int32)
        points = transform(pose, frame.camera.backproject(depth))
        for label in np.unique(drawn[drawn != VOID]).tolist():
            count, patches = cv2.connectedComponents((drawn == label).view(np.uint8))
            for patch in range(1, count):
                inside = _whole(patches == patch, frame, (drawn != VOID) & (drawn != label))
                if np.count_nonzero(read := inside & (frame.depth > 0)) >= _LEAST_PIXELS:
                    # Sides that give no depth would be learned as background from all the other frames.
                    is_patchy = read.sum() < _PATCHY * inside.sum()
                    if is_patchy:
                        nearest = distance_transform_edt(~read, return_distances=False, return_indices=True)
                        depth[inside] = frame.depth[tuple(nearest)][inside]
                        points = transform(pose, frame.camera.backproject(depth))
                    inside = inside if is_patchy else read
                    centre = np.median(points[inside], axis=0)
                    distances = np.linalg.norm(points - centre, axis=2)
                    # Where a mask spills over an edge, it catches points far behind the object.
                    reach = _REACH * float(np.percentile(distances[inside], 90)) * 2**0.5
                    self._marked.append(_Marked(label, centre, reach, is_patchy))
                    owners[inside & (distances < reach)] = len(self._marked)
        self._points.add(points[owners > 0], frame.rgb[owners > 0], owners[owners > 0], 1)

    def carry(self, frame: Observation, pose: np.ndarray) -> tuple[np.ndarray, set[int]]:
        """The (h, w) uint8 classes of another frame, with 255 for none, and all that may be in its view.

        The sides of an object that this frame adds are carried on to the next.
        """
        sight = self._points.look(frame, pose)
        owners, colours = self._points.owners[sight.seen], self._points.rgb[sight.seen]
        points = transform(pose, frame.camera.backproject(frame.depth))
        claims, classes = np.zeros(frame.depth.shape, np.int32), np.full(frame.depth.shape, VOID, np.uint8)
        disputed, seen = np.zeros((2, *claims.shape), bool)
        seen.ravel()[sight.pixels] = True
        unread_owners, unread = self._unread(frame, pose)
        for number in np.unique(owners).tolist():
            marked, pixels = self._marked[number - 1], sight.pixels[owners == number]
            change = frame.rgb.reshape(-1, 3)[pixels].mean(axis=0) - colours[owners == number].mean(axis=0)
            emptied = np.count_nonzero(self._points.owners[sight.through] == number) > len(pixels)
            if len(pixels) < _LEAST_PIXELS or emptied or np.linalg.norm(change) > _CHANGED:
                continue
            if marked.is_patchy:
                pixels = np.append(pixels, unread[unread_owners == number])
            inside = _grown(pixels, frame, np.linalg.norm(points - marked.centre, axis=2) < marked.reach)
            disputed |= inside & (classes != VOID) & (classes != marked.label)
            claims[inside], classes[inside] = number, marked.label
        claims[disputed], classes[disputed] = 0, VOID
        # The rim is the least sure part, since poses and depth edges are not exact.
        classes[
            cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
            > 0
        ] = VOID
        new = (classes != VOID) & ~seen & (frame.depth > 0)
        self._points.add(points[new], frame.rgb[new], claims[new], 1)
        return classes, self._in_view(frame, pose)

    def _unread(self, frame: Observation, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The owners and flat pixels of points that fall where the frame has their colour but no depth."""
        points = transform(inverse(pose), self._points.xyz)
        rows = np.flatnonzero(points[:, 2] > 0)
        places = np.rint(frame.camera.project(points[rows]))
        inside = ((places >= 0) & (places < frame.depth.shape[::-1])).all(axis=1)
        rows, (x, y) = rows[inside], places[inside].astype(int).T
        change = np.linalg.norm(frame.rgb[y, x].astype(np.float32) - self._points.rgb[rows], axis=1)
        kept = (frame.depth[y, x] == 0) & (change < _CHANGED / 2)
        return self._points.owners[rows[kept]], (y * frame.depth.shape[1] + x)[kept]

    def _in_view(self, frame: Observation, pose: np.ndarray) -> set[int]:
        points = transform(inverse(pose), self._points.xyz[::7])
        pixels = frame.camera.project(points[points[:, 2] > 0])
        inside = ((pixels >= 0) & (pixels < frame.depth.shape[::-1])).all(axis=1)
        owners = self._points.owners[::7][points[:, 2] > 0][inside]
        return {self._marked[number - 1].label for number in np.unique(owners)}


def _whole(patch: np.ndarray, frame: Observation, others: np.ndarray) -> np.ndarray:
    """A patch or, if it is a dab on a solid that no `others` are drawn on, all that solid."""
    segment = np.bincount(frame.segments[patch]).argmax()
    solid = frame.segments == segment
    is_dab = segment > 0 and solid[patch].mean() > _CLICK and patch.sum() < _COVERED * solid.sum()
    return solid | patch if is_dab and not (solid & others).any() else patch


def _grown(pixels: np.ndarray, frame: Observation, near: np.ndarray) -> np.ndarray:
    """(h, w) bool: flat `pixels` with the gaps between them closed, and the solids that they stand for."""
    hit = np.zeros(near.shape, np.uint8)
    hit.ravel()[pixels] = 1
    inside = cv2.morphologyEx(hit, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    areas = np.bincount(frame.segments.ravel())
    covered, close = (np.bincount(frame.segments[part], minlength=len(areas)) for part in (inside, near))
    joins = (covered > _COVERED * areas) & (close > 0.95 * areas)
    joins[0] = False
    inside |= joins[frame.segments]
    _, patches, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    sizes = stats[:, cv2.CC_STAT_AREA]
    return inside & (sizes > _FLECK * sizes[1:].max())[np.asarray(patches, np.int32)]
