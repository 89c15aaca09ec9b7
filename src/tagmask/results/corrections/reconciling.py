"""What the stored corrections mean for the data as it is now. Nothing here writes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tagmask.dataset import Dataset, Record
from tagmask.errors import Problem, blame
from tagmask.labels import BACKGROUND, VOID, Labels, Mask
from tagmask.results.corrections.matching import Matches, match
from tagmask.results.corrections.notes import SceneNote
from tagmask.results.corrections.relabelling import Aliases, aliased_names
from tagmask.results.corrections.renames import LabelSample, find_renames, renamed
from tagmask.results.corrections.store import Corrections

_NAMED = 5


@dataclass(frozen=True, eq=False)
class CorrectedRecord(Record):
    """A record that remembers the labels that it had before the corrections in `folder`."""

    own: Labels = field(default_factory=Labels)
    folder: Path | None = None


def own_labels(record: Record) -> Labels:
    """What the data itself says of a scene."""
    return record.own if isinstance(record, CorrectedRecord) else record.labels


def own_listings(data: Dataset) -> dict[str, frozenset[str]]:
    """The classes that the data itself lists, for each scene that has tags or boxes."""
    return {r.id: listed for r in data.records if (listed := own_labels(r).listed) is not None}


def own_tags(data: Dataset) -> dict[str, frozenset[str]]:
    """Each scene's tags in the data, with none for one that has no row; nothing if no tags were read."""
    tags = {record.id: own_labels(record).tags for record in data.records}
    were_read = any(each is not None for each in tags.values())
    return {scene_id: each or frozenset() for scene_id, each in tags.items()} if were_read else {}


@dataclass(frozen=True, eq=False)
class SceneEdits:
    """One scene's corrections that still count. `overruled` says that a later edit of its tags undid some."""

    tags: frozenset[str] | None
    painted: Mask | None
    done: Mask | None
    done_classes: frozenset[str]
    overruled: bool = False


@dataclass(frozen=True, eq=False)
class Reconciliation:
    """The corrections by scene, with today's class names."""

    matches: Matches
    renames: dict[str, str]
    edits: dict[str, SceneEdits]

    def problems(self, folder: Path) -> list[Problem]:
        """What the user should know. None of it is fatal."""
        overruled = [scene_id for scene_id, edits in self.edits.items() if edits.overruled]
        moved = [f"{old} to {new}" for new, old in self.matches.sources.items() if old != new]
        unfit, strays = self.matches.unfit, self.matches.strays
        lists = {
            "corrections no longer fit a replaced or resized picture, and are kept unused": unfit,
            "corrections of scenes that are not in the data are left out": strays,
            "corrections follow their pictures to new names": moved,
            "tags that were edited in the data after the review outrank the review's": overruled,
            "corrections follow the classes that were renamed in the data": [
                f"{old!r} to {new!r}" for old, new in sorted(self.renames.items())
            ],
        }
        return [
            Problem(f"{text}: {_some(items)}", folder, fatal=False) for text, items in lists.items() if items
        ]


def reconcile(store: Corrections, data: Dataset, earlier: LabelSample | None = None) -> Reconciliation:
    """`earlier` stands in for the sample of the labels, which format 1 lacks."""
    header = store.header()
    sample = header.labels or earlier or LabelSample([], {})
    stored_tags, classes = store.tags(), store.classes()
    used = {*classes, *(name for tags in stored_tags.values() for name in tags)}
    renames = find_renames(sample, used - set(header.aliases.values()), data.names, own_listings(data))
    names = tuple(renames.get(name, name) for name in classes)
    matches, edits = match(store, data.records), {}
    for record in data.records:
        if (source := matches.sources.get(record.id)) is not None:
            note = store.note(source)
            done = None if note.done is None else store.done.mask(source, names)
            found = SceneEdits(
                renamed(stored_tags[source], renames) if source in stored_tags else None,
                store.painted.mask(source, names),
                done,
                frozenset(name for n, name in enumerate(names) if n in (note.done or ())) - {BACKGROUND},
            )
            with blame(store.folder / source):
                edits[record.id] = _after_later_edit(
                    found, note, own_labels(record).tags, renames, header.aliases
                )
    return Reconciliation(matches, renames, edits)


def classes_in(mask: Mask) -> set[str]:
    """The classes that a mask gives any site."""
    return {mask.names[value] for value in np.unique(mask.read()).tolist() if value != VOID}


def _after_later_edit(
    edits: SceneEdits,
    note: SceneNote,
    row: frozenset[str] | None,
    renames: Mapping[str, str],
    aliases: Aliases,
) -> SceneEdits:
    """A row that has changed since the review gives the tags. Paint stays, unless it dropped the class."""
    if row is None or note.own_tags is None or row == (before := renamed(note.own_tags, renames)):
        return edits
    dropped, later = before - row, edits
    painted = classes_in(edits.painted) if edits.painted else set()
    if edits.tags is not None:
        tags = row | (painted & edits.tags) - dropped
        later = replace(later, tags=None if tags == row else tags, overruled=tags != edits.tags)
    if edits.painted and painted & dropped:
        later = replace(later, painted=_without(edits.painted, dropped), overruled=True)
    # The row has the data's names for classes, and the mask may have the page's.
    was, now, kept = (set(aliased_names(names, aliases)) for names in (before, row, edits.done_classes))
    if edits.done and ((was - now) & kept or now - was - kept):
        later = replace(later, done=None, overruled=True)
    return later


def _without(mask: Mask, classes: Collection[str]) -> Mask | None:
    mask = mask.loaded()
    gone = np.isin(mask.read(), [VOID, *(n for n, name in enumerate(mask.names) if name in classes)])
    instances = None if (objects := mask.read_instances()) is None else np.where(gone, 0, objects)
    return None if gone.all() else Mask(np.where(gone, np.uint8(VOID), mask.read()), mask.names, instances)


def _some(items: list[str]) -> str:
    return ", ".join(items[:_NAMED]) + (f" and {len(items) - _NAMED:,} more" if len(items) > _NAMED else "")
