"""Telling which classes were renamed or merged in the data's own labels, from a sample of what they were."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from tagmask.labels import BACKGROUND

_SCENES_PER_CLASS = 25

Listings = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class LabelSample:
    """The data's class names, and the classes that a few scenes of each class list."""

    names: list[str]
    scenes: dict[str, list[str]]

    @classmethod
    def of(cls, names: Iterable[str], listed: Listings) -> LabelSample:
        members = defaultdict(list)
        for scene_id, classes in listed.items():
            for name in classes:
                members[name].append(scene_id)
        chosen = {i for ids in members.values() for i in ids[:: 1 + (len(ids) - 1) // _SCENES_PER_CLASS]}
        return cls(list(names), {scene_id: sorted(listed[scene_id]) for scene_id in sorted(chosen)})


def find_renames(
    before: LabelSample, used: Iterable[str], names: Collection[str], listed: Listings
) -> dict[str, str]:
    """The present name of each class of `before` or `used` that is no longer among `names`, if it has one.

    That is its name in other letter case, or else a class gained by most of its scenes that lacked it.
    """
    renames = {}
    for old in {*before.names, *used} - {BACKGROUND, *names}:
        alike = [name for name in names if name.casefold() == old.casefold()]
        if new := alike[0] if len(alike) == 1 else _successor(old, before, listed):
            renames[old] = new
    if not before.scenes and not listed and len(names) == len(before.names):  # a legend of masks
        places = zip(before.names, names, strict=True)
        renames = {old: new for old, new in places if old not in names and new not in before.names} | renames
    return renames


def _successor(old: str, before: LabelSample, listed: Listings) -> str | None:
    gains = {i: set(listed[i]) - set(classes) for i, classes in before.scenes.items() if i in listed}
    had = [scene_id for scene_id in gains if old in before.scenes[scene_id]]
    inside = Counter(name for scene_id in had for name in gains[scene_id])
    anywhere = Counter(name for gained in gains.values() for name in gained)
    lacked = {name: sum(name not in before.scenes[scene_id] for scene_id in had) for name in inside}
    # Of two that fit its scenes, the one that fewer other scenes gained is the likelier.
    ranked = sorted(((n, -anywhere[c], c) for c, n in inside.items() if 2 * n > lacked[c]), reverse=True)
    is_tied = len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]
    return ranked[0][2] if ranked and not is_tied else None


def renamed(names: Iterable[str], renames: Mapping[str, str]) -> frozenset[str]:
    return frozenset(renames.get(name, name) for name in names)
