"""From parts to physical objects: which parts are one object, what it is called, and whether it has moved."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from tagmask.fusion.observation import NO_CLASS
from tagmask.fusion.parts import Bond, Bonds, Part, pair
from tagmask.util.jit import kernel

_NAMED = 0.5  # the share of the votes that must give an object a class
# The share of the views that must see two touching parts of one class as one: if they are unlike, as a cap's
# crown and brim, and if they are alike, as twins. Any other two need a half.
_SOMETIMES, _MOSTLY = 0.1, 0.75
_SCRAP = 0.2  # a part that has been seen this much less than another of its class joins it more easily
_SLIVER = 0.1  # one with this share of the other's points is no twin, though as tall: it is a book's spine
_TWINS = (1.15, 1.6)  # ratios between two spreads: up to the first they are alike, and from the second unlike
_STEP = (0.15, 0.4)  # the same for the step between two tops, in radii
_NOISE = 0.002  # metres
_ALIKE = 1.35  # the greatest ratio between the radii of an object before and after a move
_COLOUR = 40  # and the greatest distance between their mean colours, in RGB from 0 to 255


class Group:
    """Parts that are one physical object.

    Attributes
    ----------
    parts : all of them. `current` leaves out those that were left behind when it moved.
    label : the index of its class, or `NO_CLASS`.
    """

    def __init__(self, parts: list[Part], current: list[Part] | None = None) -> None:
        self.parts, self.current = parts, current or parts
        self.main, self.votes, self.weight, self.first = (
            self.current[0],
            parts[0].votes,
            parts[0].weight,
            parts[0].first,
        )
        for part in parts[1:]:
            self.votes, self.weight = self.votes + part.votes, self.weight + part.weight
            self.first = min(self.first, part.first)
        for part in self.current[1:]:
            self.main = part if part.weight > self.main.weight else self.main
        # Every part becomes a group in every frame, and plain numbers are quicker than small arrays.
        *named, nameless = self.votes.tolist()
        self.label = (
            named.index(max(named)) if nameless < (1 - _NAMED) * (sum(named) + nameless) else NO_CLASS
        )
        self.gone = self.main.remains is not None

    @cached_property
    def _shares(self) -> np.ndarray:
        sizes = [max(part.points, 1) for part in self.current]
        return np.array(sizes) / sum(sizes)

    @cached_property
    def centre(self) -> np.ndarray:
        if len(self.current) == 1:
            return self.main.centre
        return self._shares @ np.array([part.centre for part in self.current])

    @cached_property
    def place(self) -> list[float]:
        """`centre` as plain numbers, which are quicker for comparing each two objects of a class."""
        return self.centre.tolist()

    @cached_property
    def colour(self) -> np.ndarray:
        return self._shares @ np.array([part.colour for part in self.current])

    @cached_property
    def scatter(self) -> np.ndarray:
        """(3, 3) the covariance of its points."""
        if len(self.current) == 1:
            return self.main.scatter
        offsets = np.array([part.centre for part in self.current]) - self.centre
        scatters = np.array([part.scatter for part in self.current]) + offsets[:, :, None] * offsets[:, None]
        return (self._shares @ scatters.reshape(-1, 9)).reshape(3, 3)

    @cached_property
    def spreads(self) -> list[float]:
        """The standard deviations of its points along their principal axes, in metres."""
        return [max(variance, 0) ** 0.5 for variance in np.linalg.eigvalsh(self.scatter).tolist()]

    @cached_property
    def radius(self) -> float:
        return self.main.radius if len(self.current) == 1 else max(float(self.scatter.trace()), 0) ** 0.5

    @property
    def views(self) -> int:
        """How many frames saw its best-seen part, at each place where it has been."""
        earlier = [part.views for part in self.parts if part not in self.current]
        return max(part.views for part in self.current) + max(earlier, default=0)

    @property
    def score(self) -> float:
        """The mean over its views of the score of its class; with none, the share that gave it none."""
        return float(sum(part.scores[self.label] for part in self.parts) / max(self.votes.sum(), 1e-9))

    def resembles(self, other: Group) -> bool:
        """Whether the two have about the same size and colour."""
        smaller, larger = sorted((self.radius, other.radius))
        return larger <= _ALIKE * smaller and bool(np.linalg.norm(self.colour - other.colour) < _COLOUR)


def merge_parts(parts: Iterable[Part], bonds: Bonds) -> list[Group]:
    """The physical objects, in the order in which they were first seen."""
    groups = {part.number: Group([part]) for part in parts}
    links: dict[int, dict[int, Bond]] = defaultdict(dict)
    for (one, other), bond in bonds.items():
        links[one][other] = links[other][one] = bond
    _agglomerate(groups, links)
    _join_unmet(groups, links)
    return sorted(groups.values(), key=lambda group: (group.first, group.parts[0].number))


def _affinity(one: Group, other: Group, bond: Bond) -> float:
    """Above 0 if the two are one object."""
    minor, major = (one, other) if one.main.weight <= other.main.weight else (other, one)
    lighter, heavier = minor.main.weight, major.main.weight
    # A scrap that has gone was an error of depth.
    if one.gone != other.gone and not (minor.gone and lighter < _SCRAP * heavier):
        return 0
    # Parts that lie far apart have no bond, so a few views of a sliver between them must not decide.
    views = max(bond.together + bond.apart, lighter / 3)
    if one.label != other.label or one.label == NO_CLASS:
        return bond.together / views - 0.5
    if _interpenetrate(one.centre - other.centre, one.scatter + other.scatter):
        return (bond.together + bond.touching / 2) / views - _SOMETIMES
    spreads = zip(one.spreads, other.spreads, strict=True)
    unlike = _between(max((max(each) + _NOISE) / (min(each) + _NOISE) for each in spreads), *_TWINS)
    if lighter < _SCRAP * heavier:
        return (bond.together + unlike * bond.touching / 2) / views - _SOMETIMES
    # A twin that is partly hidden has another shape, but it is still as tall.
    step = abs(one.main.top - other.main.top) / max(one.radius, other.radius, _NOISE)
    unlike = min(unlike, _between(step, *_STEP))
    needed = _MOSTLY + unlike * (_SOMETIMES - _MOSTLY) if bond.touching > bond.apart / 2 else 0.5
    fewer, more = sorted(sum(part.points for part in group.current) for group in (one, other))
    return bond.together / views - float(min(needed, 0.5) if fewer < _SLIVER * more else needed)


def _between(value: float, low: float, high: float) -> float:
    """0 up to `low`, and rising to 1 at `high`."""
    return min(max((value - low) / (high - low), 0), 1)


@kernel
def _interpenetrate(offset: np.ndarray, scatters: np.ndarray) -> bool:
    """Whether two share space, as solids cannot, given the step between them and their summed covariances.

    Solids lie over two deviations apart. The distance is Mahalanobis's, by Gaussian elimination.
    """
    offset, scatter, squared = offset.copy(), scatters / 2, 0.0
    for axis in range(3):
        pivot = scatter[axis, axis] + _NOISE**2
        squared += offset[axis] ** 2 / pivot
        for row in range(axis + 1, 3):
            offset[row] -= scatter[row, axis] / pivot * offset[axis]
            for column in range(axis + 1, 3):
                scatter[row, column] -= scatter[row, axis] / pivot * scatter[axis, column]
    return squared < 1.3**2


def _may_join(one: Group, other: Group, bond: Bond) -> bool:
    """A quick test that most pairs fail."""
    is_kin = one.label == other.label != NO_CLASS
    return (
        bond.together + bond.touching / 2 > _SOMETIMES * bond.apart if is_kin else bond.together > bond.apart
    )


def _agglomerate(groups: dict[int, Group], links: dict[int, dict[int, Bond]]) -> None:
    """Join the surest pair, add up its bonds with the others, and repeat."""

    def entry(one: int, other: int) -> tuple[float, int, int]:
        one, other = pair(one, other)
        return -_affinity(groups[one], groups[other], links[one][other]), one, other

    queue = [
        entry(one, other)
        for one in links
        for other, bond in links[one].items()
        if one < other and _may_join(groups[one], groups[other], bond)
    ]
    heapq.heapify(queue)
    while queue and queue[0][0] < 0:
        _, one, other = queued = heapq.heappop(queue)
        if one in groups and other in groups and queued == entry(one, other):
            groups[one] = Group(groups[one].parts + groups.pop(other).parts)
            _join_links(links, one, other)
            for third, bond in links[one].items():
                if _may_join(groups[one], groups[third], bond):
                    heapq.heappush(queue, entry(one, third))


def _join_links(links: dict[int, dict[int, Bond]], one: int, other: int) -> None:
    for third, bond in links.pop(other, {}).items():
        del links[third][other]
        if third != one:
            links[one][third] = links[third][one] = links[one].get(third, Bond()) + bond


def _join_unmet(groups: dict[int, Group], links: dict[int, dict[int, Bond]]) -> None:
    """Join objects that no frame saw side by side: two sides of one thing, or one thing in two places."""
    kinds = defaultdict(list)
    for number, group in sorted(groups.items(), key=lambda item: item[1].first):
        kinds[group.main.map, group.label].append(number)
    for (_, label), numbers in kinds.items():
        earlier: list[int] = []  # those that a later one could join
        for number in numbers:
            later = groups[number]
            fits = [
                n
                for n in earlier
                if _has_moved(groups[n], later)
                or (number not in links[n] and _is_other_side(groups[n], later))
            ]
            if not fits:
                earlier += [number] if label != NO_CLASS or later.gone else []
                continue
            host = min(fits, key=lambda n: float(np.linalg.norm(groups[n].centre - later.centre)))
            current = later.current + ([] if groups[host].gone else groups[host].current)
            groups[host] = Group(groups[host].parts + groups.pop(number).parts, current)
            _join_links(links, host, number)


def _has_moved(earlier: Group, later: Group) -> bool:
    """Whether `earlier` has left its place, and one like it was first seen only after it was last."""
    if not earlier.gone or earlier.main.last > later.first:
        return False
    return earlier.resembles(later) and (
        earlier.label != NO_CLASS or earlier.main.standing > earlier.main.views / 3
    )


def _is_other_side(one: Group, other: Group) -> bool:
    if one.gone or other.gone or one.label == NO_CLASS:
        return False
    return math.dist(one.place, other.place) < 1.2 * max(one.radius, other.radius)
