"""The poses of a whole recorded sequence: given, estimated, or some of each."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tagmask.fusion.conventions import LEAST_MOTION, Step, is_contradicted
from tagmask.fusion.depth_views import DepthView
from tagmask.fusion.odometry import Keyframe, Odometry, recognise
from tagmask.fusion.pose_graph import Link, solve_poses
from tagmask.fusion.rigid import inverse, view_distance
from tagmask.segment.graphs import components

_JOINING_TRIES = 150
_SAMPLED_STEPS = 7
_GAPS = (1, 4, 16, 64)
_CHECKED_VIEWS = 30
_MOST_CONTRADICTED = 1 / 3  # of the given poses


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Where each frame was taken.

    Attributes
    ----------
    poses : (frames, 4, 4) camera-to-world, in metres.
    maps : (frames,) numbered from 1. Frames of one map share a world frame. 0 is a frame with no place.
    given : (frames,) bool, false where the pose is estimated.
    """

    poses: np.ndarray
    maps: np.ndarray
    given: np.ndarray


def estimate_trajectory(views: Iterable[DepthView | None]) -> Trajectory:
    """Odometry with closed loops. A map's world is its first camera's frame. `None` is a frame not to be had.

    The order of the views matters only for speed. One that overlaps no other has no place.
    """
    odometry, links = Odometry(), []
    usable = []
    for number, view in enumerate(views):
        fix = odometry.track(view)
        usable.append(fix is not None)
        links += [Link(number, *link, view.distance) for link in fix.links.items()] if view and fix else []
    count = len(usable)
    poses, firsts = solve_poses(count, links + _bridges(odometry.keyframes, count, links))
    firsts[np.bincount(firsts)[firsts] == 1 if sum(usable) > 1 else ~np.array(usable)] = -1
    return Trajectory(poses, _numbered(firsts), np.zeros(count, bool))


def given_trajectory(
    views: Callable[[], Iterable[DepthView | None]],
    poses: Sequence[np.ndarray | None],
    worlds: Sequence[Hashable],
) -> Trajectory:
    """The given camera-to-world poses, with the missing ones estimated from their neighbours.

    `worlds` names each pose's world frame. Frames that contradict those before them under the given
    poses, as another recording's do, get a map of their own. If the frames match, and only the poses are
    at fault, those are estimated too, and `views` is called a second time.
    """
    checker = _Worlds(poses, worlds)
    found = _completed(views(), poses, checker)
    if not checker.contradicted:
        return found
    kept = set(np.flatnonzero(found.given).tolist()) - checker.contradicted
    for world in {worlds[number] for number in checker.contradicted}:
        own = {number for number in np.flatnonzero(found.given).tolist() if worlds[number] == world}
        # Where so many are out, the rest are no firm ground either. One stays, to keep the world frame.
        if len(own - kept) > _MOST_CONTRADICTED * len(own):
            kept = (kept - own) | {min(own & kept or own)}
    poses = [pose if number in kept else None for number, pose in enumerate(poses)]
    return _completed(views(), poses, _Worlds(poses, worlds))


def _completed(
    views: Iterable[DepthView | None], poses: Sequence[np.ndarray | None], checker: _Worlds
) -> Trajectory:
    given = np.array([pose is not None for pose in poses])
    filled = np.array([np.eye(4) if pose is None else pose for pose in poses])
    checked = map(checker.add, views)
    estimate = None if given.all() else estimate_trajectory(checked)
    deque(checked, 0)
    places = checker.places()
    for number in range(1, estimate.maps.max() + 1) if estimate else ():
        assert estimate is not None
        known, unknown = (np.flatnonzero((estimate.maps == number) & each) for each in (given, ~given))
        for frame in unknown:
            if len(known):
                nearest = known[np.abs(known - frame).argmin()]
                step = inverse(estimate.poses[nearest]) @ estimate.poses[frame]
                filled[frame], places[frame] = filled[nearest] @ step, places[nearest]
            else:
                filled[frame], places[frame] = estimate.poses[frame], len(poses) + number
    return Trajectory(filled, _numbered(places), given)


def sample_steps(read: Callable[[int], DepthView | None], frames: Sequence[int]) -> list[Step]:
    """Measure the motion between a few pairs of the frames with these sorted numbers."""
    steps = []
    for start in np.unique(np.linspace(0, len(frames) - 1, _SAMPLED_STEPS, endpoint=False).astype(int)):
        first, step = read(frames[start]), None
        for other in [frames[start + gap] for gap in _GAPS if start + gap < len(frames)]:
            second = read(other)
            if not (first and second and (found := first.register(second, np.eye(4)))):
                break
            step = Step(frames[start], other, found.motion, first.distance)
            if view_distance(found.motion, np.eye(4), first.distance) > 2 * LEAST_MOTION:
                break
        steps += [step] if step else []
    return steps


def _bridges(keyframes: Sequence[Keyframe], count: int, links: Sequence[Link]) -> list[Link]:
    """Links between maps that are still apart, from their likeliest pairs of keyframes."""
    groups = components(count, *np.array([link[:2] for link in links], int).reshape(-1, 2).T)
    pairs = [(a, b) for a, b in combinations(keyframes, 2) if groups[a.number] != groups[b.number]]
    pairs.sort(key=lambda pair: -pair[0].view.signature @ pair[1].view.signature)
    bridges, tries = [], 0
    for one, other in pairs:
        if groups[one.number] == groups[other.number]:
            continue
        if (tries := tries + 1) > _JOINING_TRIES:
            break
        if found := recognise(one.view, other.view):
            bridges.append(Link(one.number, other.number, found.motion, one.view.distance))
            groups[groups == groups[one.number]] = groups[other.number]
    return bridges


class _Worlds:
    """Cuts frames with given poses into runs that agree, and joins the runs that agree with each other.

    `contradicted` has the frames on both sides of each step that is not as their poses say.
    """

    def __init__(self, poses: Sequence[np.ndarray | None], worlds: Sequence[Hashable]) -> None:
        self._poses, self._worlds = poses, worlds
        self.contradicted: set[int] = set()
        self._runs: list[int] = []
        self._joined: set[tuple[int, int]] = set()
        self._last: dict[Hashable, Keyframe] = {}
        self._likeness = 0.0  # of the last two frames
        self._kept: list[Keyframe] = []

    def add(self, view: DepthView | None) -> DepthView | None:
        number = len(self._runs)
        pose, world = self._poses[number], self._worlds[number]
        if pose is None or view is None or not view.distance:
            self._runs.append(-1)
            return view
        frame, last = Keyframe(number, view, number, pose), self._last.get(world)
        if last is not None:
            motion = inverse(last.pose) @ pose
            fit, usual = view.fit(last.view, motion), self._likeness
            self._likeness = fit.likeness
            # Two tables fit in depth. Contrast tells them apart, but only where it has served so far.
            differs = fit.fails or (fit.overlap > 0.3 and usual > 0.7 and fit.likeness < usual / 2)
            if not differs or view.register(last.view, motion, 0):
                frame.map = last.map
            if is_contradicted(motion, view, last.view):
                self.contradicted |= {last.number, number}
        for other in self._kept:
            pair = (other.map, frame.map)
            if other.map == frame.map or self._worlds[other.number] != world or pair in self._joined:
                continue
            if view.fit(other.view, inverse(other.pose) @ pose).holds:
                self._joined.add(pair)
        if frame.map == number or number % (1 + len(self._poses) // _CHECKED_VIEWS) == 0:
            self._kept = [*self._kept[-2 * _CHECKED_VIEWS :], frame]
        self._last[world] = frame
        self._runs.append(frame.map)
        return view

    def places(self) -> np.ndarray:
        """(frames,) a number for each set of frames that share a world, or -1."""
        groups = components(len(self._runs), *np.array([*self._joined], int).reshape(-1, 2).T)
        return np.append(groups, -1)[self._runs]


def _numbered(groups: np.ndarray) -> np.ndarray:
    """Groups numbered from 1 in the order in which they begin, with 0 for -1."""
    numbers = {group: n for n, group in enumerate(dict.fromkeys([-1, *groups.tolist()]))}
    return np.array([numbers[group] for group in groups.tolist()], int)
