"""From ranked, nested candidates to objects that do not overlap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.regions import Regions
from tagmask.supervision import Group


@dataclass(frozen=True, eq=False)
class Claims:
    """For each atom, the candidate whose score won it and the class that it won it for; -1 if none did."""

    seeds: np.ndarray
    labels: np.ndarray


def claim_objects(
    regions: Regions, scores: np.ndarray, joined: np.ndarray, groups: Sequence[Group] = ()
) -> Claims:
    """Let candidates claim atoms, the surest first.

    A weakly trained detector often likes one face of an object best, so a candidate claims the
    regions above it in the hierarchy too, for as long as they are `joined` and still free. If the
    last of those is itself detected as another class, that class wins.

    Parameters
    ----------
    regions : any two are nested or apart.
    scores : (regions, classes). Above 0 is a detection, and minus infinity forbids the class.
    joined : (regions,) bool, whether a region's parts seem to be one body.
    groups : where a class must appear. Its best free candidate there claims, whatever its score.
    """
    seeds, labels = np.full((2, regions.atom_count), -1)
    held = np.split(regions.members.indices, regions.members.indptr[1:-1])
    parents = _parents(held, regions.atom_count)
    required: dict[tuple[int, int], set[int]] = {}
    eligible = scores > 0
    for number, group in enumerate(groups):
        eligible[group.members, group.label] = True
        for region in group.members.tolist():
            required.setdefault((region, group.label), set()).add(number)
    unmet = set(range(len(groups)))

    offers = np.argwhere(eligible & (scores > -np.inf))
    for seed, label in offers[np.argsort(-scores[tuple(offers.T)], kind="stable")].tolist():
        wanted = scores[seed, label] > 0 or required.get((seed, label), set()) & unmet
        if not wanted or labels[held[seed]].max() >= 0:
            continue
        whole = seed
        while (above := parents[whole]) >= 0 and joined[above] and labels[held[above]].max() < 0:
            if scores[above, label] == -np.inf:
                break
            whole = above
        # The white foot of a can may pass for a carton, but the whole can does not.
        if scores[whole].max() > max(scores[whole, label], 0):
            seed, label = whole, int(scores[whole].argmax())
        seeds[held[whole]], labels[held[whole]] = seed, label
        unmet -= required.get((seed, label), set())
    return Claims(seeds, labels)


def _parents(held: list[np.ndarray], atom_count: int) -> np.ndarray:
    """The smallest region around each, or -1."""
    parents, smallest = np.full(len(held), -1), np.full(atom_count, -1)
    for region in np.argsort([-len(atoms) for atoms in held]):
        if len(held[region]):
            parents[region], smallest[held[region]] = smallest[held[region][0]], region
    return parents
