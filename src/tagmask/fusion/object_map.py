"""ObjectMap: fed observations and their poses, it keeps the physical objects, in bounded memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from tagmask.combine.placing import place
from tagmask.fusion.association import associate
from tagmask.fusion.inventory import UNKNOWN, FusedCloud, Item
from tagmask.fusion.merging import Group, merge_parts
from tagmask.fusion.observation import NO_CLASS, Observation
from tagmask.fusion.parts import Bonds, Part
from tagmask.fusion.point_map import MAX_POINTS, PointMap
from tagmask.fusion.rigid import inverse, transform
from tagmask.fusion.tally import LEAST_PIXELS, count_bonds, count_votes, find_gone
from tagmask.prediction import Box3D
from tagmask.segment.cloud.clusters import distance_clusters
from tagmask.util.arrays import unit

MAX_PARTS = 2000
MAX_GONE = 200

_LEAST_VIEWS = 3
_SURE = 0.8  # a class with this score needs one view fewer
_SIZES = (0.02, 1.5)  # metres: the least width and the greatest length of a thing with no class


@dataclass(eq=False)
class _World:
    """A map's points, in the frame of its first camera, `origin`, so that float32 will do anywhere."""

    origin: np.ndarray
    points: PointMap
    up: np.ndarray = field(default_factory=lambda: np.zeros(3))
    frames: int = 0


class ObjectMap:
    """Associates each frame's segments with those of the frames before, and lets them vote.

    It keeps at most `max_points` points in each of at most `max_maps` maps, and `MAX_PARTS` parts.

    Attributes
    ----------
    heirs : for each part that the last frame did away with, the one that took over its points, if any did.
    """

    def __init__(
        self, classes: Sequence[str], max_points: int = MAX_POINTS, max_maps: int | None = None
    ) -> None:
        self.classes, self.max_points, self.max_maps = tuple(classes), max_points, max_maps
        self.parts: dict[int, Part] = {}
        self.bonds: Bonds = {}
        self.heirs: dict[int, int] = {}
        self._worlds: dict[int, _World] = {}
        self._frames = 0
        self._numbers, self._ids = count(1), count(1)

    def add(self, frame: Observation, pose: np.ndarray, map: int = 1) -> np.ndarray:
        """Fuse a frame taken at a (4, 4) camera-to-world pose, and give the (h, w) part at each pixel."""
        world = self._world(map, pose)
        pose, points = inverse(world.origin) @ pose, world.points
        world.up += pose[:3, :3] @ frame.up
        sight = points.look(frame, pose)
        found = associate(frame, points, sight, lambda: self._start(map))
        gone = find_gone(self.parts, points, sight)
        before = points.owners[sight.seen]
        count_votes(self.parts, frame, found, self._frames)
        points.update(frame, pose, sight, found.votes, found.targets)
        if gone:
            points.remove(gone)
        self._measure(map, before, found.shown.ravel()[sight.pixels])
        count_bonds(self.parts, self.bonds, frame, found)
        world.frames += 1
        self._frames += 1
        return found.shown

    def absorb(self, map: int, into: int, motion: np.ndarray) -> None:
        """Make one map a part of another, given the (4, 4) motion from its world frame to the other's."""
        if (lost := self._worlds.pop(map, None)) is None:
            return
        world = self._world(into, motion @ lost.origin)
        motion = inverse(world.origin) @ motion @ lost.origin
        world.points.absorb(lost.points, motion)
        world.frames += lost.frames
        for part in self.parts.values():
            if part.map == map:
                part.map, part.centre = into, transform(motion, part.centre)
                part.remains = None if part.remains is None else transform(motion, part.remains)

    def objects(self, tentative: bool = False) -> dict[int, Group]:
        """The objects by their ids, which stay the same from call to call as far as they can.

        With `tentative`, one that has a class is among them from its first view on.
        """
        groups = merge_parts(self.parts.values(), self.bonds)
        groups = [group for group in groups if self._is_listed(group, tentative)]
        objects: dict[int, Group] = {}
        claims: Counter[tuple[int, Group]] = Counter()
        for group in groups:
            for part in group.parts:
                claims[part.id, group] += part.weight  # type: ignore[assignment]
        # When an object falls in two, or two become one, the piece that was seen more keeps its id.
        held = set()
        for (id, group), _ in claims.most_common():
            if id and id not in objects and group not in held:
                objects[id] = group
                held.add(group)
        objects |= {next(self._ids): group for group in groups if group not in held}
        for id, group in objects.items():
            for part in group.parts:
                part.id = id
        return dict(sorted(objects.items()))

    def name(self, group: Group) -> str:
        return UNKNOWN if group.label == NO_CLASS else self.classes[group.label]

    def items(self, objects: dict[int, Group]) -> list[Item]:
        """The objects, placed in their maps' world frames."""
        rows = {map: world.points.rows_by_owner() for map, world in self._worlds.items()}
        items = []
        for id, group in objects.items():
            map, parts = group.main.map, [p for p in group.current if (p.remains is not None) == group.gone]
            if remains := [part.remains for part in parts if part.remains is not None]:
                points = np.vstack(remains)
            else:
                points = self._worlds[map].points.confirmed(np.hstack([rows[map][p.number] for p in parts]))
            box, origin = place(_main_body(points, group.radius))[1], self._worlds[map].origin
            box = Box3D(transform(origin, box.center), box.size, origin[:3, :3] @ box.rotation)
            status = "gone" if group.gone else "still" if len(group.current) == len(group.parts) else "moved"
            items.append(Item(id, self.name(group), group.score, group.views, box, map, status))
        return items

    def clouds(self, objects: dict[int, Group]) -> dict[int, FusedCloud]:
        """Each map's points, marked with the ids of `objects`."""
        ids = {part.number: id for id, group in objects.items() for part in group.parts}
        clouds = {}
        for map, world in self._worlds.items():
            owners, rows = np.unique(world.points.owners, return_inverse=True)
            marks = np.array([ids.get(owner, 0) for owner in owners.tolist()], np.int32)[rows]
            up = world.origin[:3, :3] @ unit(world.up)
            xyz = transform(world.origin, world.points.xyz.astype(float))
            clouds[map] = FusedCloud(xyz, world.points.rgb, marks, up)
        return clouds

    def _is_listed(self, group: Group, tentative: bool) -> bool:
        main, named = group.main, group.label != NO_CLASS
        if main.missed > main.weight / (1 if named else 2):
            return False
        least = min(_LEAST_VIEWS - (named and group.score > _SURE), (self._worlds[main.map].frames + 1) // 2)
        if named:
            # A doubtful name from a few glimpses is mostly that of a piece of something else.
            glimpsed = least == _LEAST_VIEWS and max(part.clear_views for part in group.parts) < least / 2
            return tentative or (group.views >= least and not glimpsed)
        stands = any(part.standing > part.views / 3 for part in group.current)
        if not stands or group.gone or group.views < least:
            return False
        return _SIZES[0] < 2 * group.radius < _SIZES[1] / 3**0.5

    def _world(self, map: int, pose: np.ndarray) -> _World:
        if map not in self._worlds:
            if len(self._worlds) == self.max_maps:
                del self._worlds[least := min(self._worlds, key=lambda each: self._worlds[each].frames)]
                self._forget({part.number for part in self.parts.values() if part.map == least})
            self._worlds[map] = _World(pose, PointMap(self.max_points))
        return self._worlds[map]

    def _start(self, map: int) -> int:
        number, votes = next(self._numbers), np.zeros((2, len(self.classes) + 1))
        self.parts[number] = Part(number, map, self._frames, *votes)
        return number

    def _measure(self, map: int, before: np.ndarray, after: np.ndarray) -> None:
        """Measure a map's parts. The seen points had the owners `before`, and were offered those `after`."""
        world = self._worlds[map]
        live = [part for part in self.parts.values() if part.map == map and part.remains is None]
        numbers = [part.number for part in live]
        counts, centres, scatters, colours, tops = world.points.moments(numbers, unit(world.up))
        radii = np.sqrt(np.trace(scatters, axis1=1, axis2=2).clip(0)).tolist()
        self.heirs, emptied = {}, set()
        for n, (part, size) in enumerate(zip(live, counts.tolist(), strict=True)):
            part.points, part.radius, part.colour = size, radii[n], colours[n]
            part.centre, part.scatter, part.top = centres[n], scatters[n], float(tops[n])
            if size < LEAST_PIXELS:
                emptied.add(part.number)
                if len(taken := after[(before == part.number) & (after != part.number)]):
                    self.heirs[part.number] = Counter(taken.tolist()).most_common(1)[0][0]
        gone = [part for part in self.parts.values() if part.remains is not None]
        emptied |= {part.number for part in sorted(gone, key=lambda part: part.last)[:-MAX_GONE]}
        if len(self.parts) > MAX_PARTS:
            weakest = sorted(self.parts.values(), key=lambda part: (part.votes[:-1].any(), part.views))
            emptied |= {part.number for part in weakest[: -(9 * MAX_PARTS // 10)]}
        self._forget(emptied)

    def _forget(self, numbers: set[int]) -> None:
        if numbers:
            self.parts = {number: part for number, part in self.parts.items() if number not in numbers}
            self.bonds = {key: bond for key, bond in self.bonds.items() if numbers.isdisjoint(key)}
            for world in self._worlds.values():
                world.points.owners[np.isin(world.points.owners, [*numbers])] = 0


def _main_body(points: np.ndarray, radius: float) -> np.ndarray:
    """(N, 3) points without the flecks that a mask's edge has picked up from whatever lay behind it."""
    points = points[:: 1 + len(points) // 2000]
    clusters = distance_clusters(points, max(radius / 4, 0.005), 1)
    sizes = np.bincount(clusters)
    return points[sizes[clusters] >= sizes.max() / 5]
