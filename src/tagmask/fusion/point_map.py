"""PointMap: the surfaces seen so far as weighted points, each of which belongs to one part or to none.

A point is added only where a frame sees none, so the points are as dense as the closest view was. This
follows Keller et al., "Real-time 3D reconstruction in dynamic scenes using point-based fusion" (2013).
"""

from typing import NamedTuple

import cv2
import numpy as np

from tagmask.fusion.alignment import depth_noise
from tagmask.fusion.observation import Observation
from tagmask.fusion.rigid import inverse, transform
from tagmask.util.jit import kernel

MAX_POINTS = 400_000
UNDECIDED = -1

_MAX_WEIGHT = 5  # so this many views in a row can change a point's owner
_CARVING = 3  # the weight that a point loses when a frame sees through it
_STRAY = 3  # radii from its owner's centre, past which a point is a fleck of what lay behind
_ABOVE = 0.02  # the share of an owner's points that may lie above its top
_BINS, _BINS_IN_DEVIATION = 64, 16  # of the heights above an owner's centre


class Sight(NamedTuple):
    """The points that a frame sees, with their flat pixel indices; and those that it sees through."""

    seen: np.ndarray
    pixels: np.ndarray
    through: np.ndarray


class Moments(NamedTuple):
    """Each owner's number of points, their (3,) mean, (3, 3) covariance, (3,) mean RGB and top."""

    counts: np.ndarray
    centres: np.ndarray
    scatters: np.ndarray
    colours: np.ndarray
    tops: np.ndarray


class PointMap:
    """Points in one world frame, at most `max_points` of them.

    Attributes
    ----------
    xyz : (N, 3) float32 metres.
    owners : (N,) int32, the number of a part, or 0.
    weights : (N,) int8, how many more views have spoken for that owner than against it.
    """

    def __init__(self, max_points: int = MAX_POINTS) -> None:
        self.max_points = max_points
        self.xyz = np.empty((0, 3), np.float32)
        self.rgb = np.empty((0, 3), np.uint8)
        self.owners = np.empty(0, np.int32)
        self.weights = np.empty(0, np.int8)

    def look(self, frame: Observation, pose: np.ndarray) -> Sight:
        """Compare the points with a frame taken at this camera-to-world pose, and refine the seen ones."""
        camera = frame.camera
        lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
        # At an edge a point may fall on the far side, so it is seen through only if all around it is farther.
        nearest = cv2.erode(
            np.where(frame.depth > 0, frame.depth, np.float32(np.inf)), np.ones((3, 3), np.uint8)
        )
        return Sight(
            *_look(self.xyz, inverse(pose), pose[:3, 3].copy(), lens, frame.depth, nearest, frame.slack)
        )

    def update(
        self, frame: Observation, pose: np.ndarray, sight: Sight, votes: np.ndarray, targets: np.ndarray
    ) -> None:
        """Vote on the seen points' owners, drop points in empty space, and add points where there are none.

        `votes` is what the frame adds to each seen point's weight, or takes off. The (h, w) `targets` is the
        owner that the frame would give each pixel, or `UNDECIDED`.
        """
        wanted = targets.ravel()[sight.pixels]
        weights = np.minimum(self.weights[sight.seen] + votes, _MAX_WEIGHT)
        flips = (weights <= 0) & (wanted != UNDECIDED)
        self.owners[sight.seen[flips]] = wanted[flips]
        self.weights[sight.seen] = np.maximum(weights, 1)
        self.weights[sight.through] -= _CARVING

        covered = np.zeros(frame.depth.shape, np.uint8)
        covered.ravel()[sight.pixels] = 1
        # Projected points leave pinholes, and filling those in every frame would pile points up.
        closed = cv2.morphologyEx(covered, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8), anchor=(0, 0))
        new = (covered == 0) & (closed == 0) & (frame.depth > 0) & (targets != UNDECIDED)
        self._keep(self.weights > 0)
        rows = np.flatnonzero(new)
        xyz, rgb = (
            a.reshape(-1, 3).take(rows, axis=0) for a in (frame.camera.backproject(frame.depth), frame.rgb)
        )
        self.add(transform(pose, xyz), rgb, targets.take(rows), 1)

    def absorb(self, other: PointMap, motion: np.ndarray) -> None:
        """Take in another map's points, given the (4, 4) motion from its world frame to this one's."""
        self.add(transform(motion, other.xyz), other.rgb, other.owners, other.weights)

    def rows_by_owner(self) -> dict[int, np.ndarray]:
        order = np.argsort(self.owners, kind="stable")
        owners, starts = np.unique(self.owners[order], return_index=True)
        return dict(zip(owners.tolist(), np.split(order, starts[1:]), strict=False))

    def confirmed(self, rows: np.ndarray) -> np.ndarray:
        """One object's (N, 3) points, less those that no second view bore out, if enough are left."""
        firm = self.weights[rows] > 1
        return self.xyz[rows[firm] if firm.mean() > 0.3 else rows]

    def moments(self, owners: list[int], up: np.ndarray) -> Moments:
        """Measure the points of each of these sorted owners, less its strays. `up` is a (3,) unit vector."""
        points, rows = _owned(self.owners, np.array(owners, np.int32))
        sums = _sums(self.xyz, self.rgb, points, rows, len(owners))
        counts = sums[:, 0].astype(int)
        centres, scatters, _ = _means(sums)
        reaches = _STRAY**2 * np.trace(scatters, axis1=1, axis2=2).clip(1e-6)
        far = _beyond(self.xyz, points, rows, centres, reaches)
        centres, scatters, colours = _means(
            sums - _sums(self.xyz, self.rgb, points[far], rows[far], len(owners))
        )
        # The moments alone would put the top too high where most points are on a lid.
        middles, steps = centres @ up, np.sqrt((scatters @ up @ up).clip(1e-12)) / _BINS_IN_DEVIATION
        above = _heights(self.xyz, points[~far], rows[~far], up, middles, steps)[:, ::-1].cumsum(axis=1)
        tops = middles + steps * (above > _ABOVE * counts[:, None]).sum(axis=1)
        return Moments(counts, centres, scatters, colours, tops)

    def spare(self, chosen: np.ndarray) -> None:
        """Let the points marked in the (N,) bool `chosen` outlast the next `update`."""
        self.weights[chosen] = np.maximum(self.weights[chosen], _CARVING + 1)

    def remove(self, owners: list[int]) -> None:
        """Drop all the points of these parts."""
        self._keep(~np.isin(self.owners, owners))

    def add(self, xyz: np.ndarray, rgb: np.ndarray, owners: np.ndarray, weights: np.ndarray | int) -> None:
        """Add (N, 3) points and their colours, with an owner for each."""
        self.xyz, self.rgb = np.concatenate([self.xyz, xyz]), np.concatenate([self.rgb, rgb])
        self.owners = np.append(self.owners, owners.astype(np.int32))
        self.weights = np.append(self.weights, np.broadcast_to(weights, len(xyz)).astype(np.int8))
        while len(self.xyz) > self.max_points:
            self._thin()

    def _thin(self) -> None:
        """Drop a third of the points of whichever owners have the most, the supports being one."""
        _, owner, counts = np.unique(self.owners, return_inverse=True, return_counts=True)
        ordered = np.sort(counts)[::-1]
        least = ordered[np.searchsorted(np.cumsum(ordered), len(owner) / 2)]
        spared = np.random.default_rng(len(owner)).random(len(owner)) > 1 / 3
        self._keep((counts[owner] < least) | spared)

    def _keep(self, kept: np.ndarray) -> None:
        if not kept.all():
            rows = np.flatnonzero(kept)
            self.xyz, self.rgb = self.xyz.take(rows, axis=0), self.rgb.take(rows, axis=0)
            self.owners, self.weights = self.owners[rows], self.weights[rows]


@kernel
def _look(
    xyz: np.ndarray,
    m: np.ndarray,
    eye: np.ndarray,
    lens: np.ndarray,
    depth: np.ndarray,
    nearest: np.ndarray,
    slack: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    height, width = depth.shape
    seen, pixels, through = np.empty((3, len(xyz)), np.int64)
    seen_count = through_count = 0
    for point in range(len(xyz)):
        a, b, c = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
        u = (m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]) / z * lens[0] + lens[2] + 0.5
        v = (m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]) / z * lens[1] + lens[3] + 0.5
        if not (z > 0 and 0 <= u < width and 0 <= v < height):
            continue
        y, x = int(v), int(u)
        measured, reach = depth[y, x], 2 * depth_noise(z) + z / lens[0] + slack[y, x]
        if measured <= 0:
            continue
        if abs(measured - z) <= reach:
            seen[seen_count], pixels[seen_count] = point, y * width + x
            seen_count += 1
            if slack[y, x] == 0:
                for axis in range(3):
                    xyz[point, axis] += 0.15 * (measured - z) / z * (xyz[point, axis] - eye[axis])
        elif nearest[y, x] > z + reach:
            through[through_count] = point
            through_count += 1
    return seen[:seen_count], pixels[:seen_count], through[:through_count]


def _means(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres, covariances and colours that `_sums` stand for."""
    means = sums / sums[:, :1].clip(1)
    centres = means[:, 1:4].copy()
    return centres, means[:, 7:].reshape(-1, 3, 3) - centres[:, :, None] * centres[:, None], means[:, 4:7]


@kernel
def _owned(owners: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that have one of the sorted `wanted` owners, and that owner's row."""
    points, rows = np.empty(len(owners), np.int32), np.empty(len(owners), np.int32)
    count = 0
    for point in range(len(owners)):
        if owners[point] > 0:
            row = np.searchsorted(wanted, owners[point])
            if row < len(wanted) and wanted[row] == owners[point]:
                points[count], rows[count] = point, row
                count += 1
    return points[:count], rows[:count]


@kernel
def _sums(xyz: np.ndarray, rgb: np.ndarray, points: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, 16))
    for n in range(len(points)):
        point, row = points[n], rows[n]
        sums[row, 0] += 1
        for i in range(3):
            sums[row, 1 + i] += xyz[point, i]
            sums[row, 4 + i] += rgb[point, i]
            for j in range(3):
                sums[row, 7 + 3 * i + j] += np.float64(xyz[point, i]) * xyz[point, j]
    return sums


@kernel
def _beyond(
    xyz: np.ndarray, points: np.ndarray, rows: np.ndarray, centres: np.ndarray, reaches: np.ndarray
) -> np.ndarray:
    """Whether each point's squared distance from its row's centre is over that row's reach."""
    far = np.empty(len(points), np.bool_)
    for n in range(len(points)):
        squared = 0.0
        for i in range(3):
            squared += (xyz[points[n], i] - centres[rows[n], i]) ** 2
        far[n] = squared > reaches[rows[n]]
    return far


@kernel
def _heights(
    xyz: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
    up: np.ndarray,
    middles: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """(rows, bins) counts of the points by their steps above their row's middle. The last bin is open."""
    counts = np.zeros((len(middles), _BINS), np.int32)
    for n in range(len(points)):
        point, row = points[n], rows[n]
        height = xyz[point, 0] * up[0] + xyz[point, 1] * up[1] + xyz[point, 2] * up[2] - middles[row]
        if height >= 0:
            counts[row, int(min(height / steps[row], _BINS - 1))] += 1
    return counts
