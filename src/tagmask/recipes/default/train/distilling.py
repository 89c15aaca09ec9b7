"""Objects for photos that have only tags, from the token head and SAM, so that a decoder can learn them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tagmask.dataset import Record
from tagmask.labels import BACKGROUND, VOID, Mask
from tagmask.nn.sam2 import SAM_WEIGHTS
from tagmask.prediction import Prediction
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.pipeline import outline_picture
from tagmask.recipes.default.names.reading import in_fixed_order
from tagmask.recipes.default.snapping.granularity import Granularity, outline_lengths
from tagmask.recipes.default.snapping.params import DistilParams
from tagmask.recipes.default.snapping.snapper import LOSS, Snapper, only_tags
from tagmask.recipes.default.train.drawn_photos import Drawn, survey
from tagmask.recipes.default.train.examples import Example
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.runner import Runner
from tagmask.run.threads import serial_libraries
from tagmask.util.packed import Packed

_SURE = 0.4  # the score from which an object counts in the probe
_MATCH = 0.5  # IoU


@dataclass(frozen=True, eq=False)
class Distilled:
    """The entries of a model's `state`, the `photos` to add to the drawn ones, and what was `unavailable`."""

    state: Arrays
    photos: Sequence[Drawn]
    unavailable: dict[str, str]


@dataclass(frozen=True, eq=False)
class _Found:
    """SAM's objects in one photo. It is a few kilobytes, and can be pickled.

    Attributes
    ----------
    instances : the map of their ids. `labels` gives the class of each id, void if it is doubtful.
    objects : (n, 4) the class, area and score of each, and its IoU with the patch that it came from.
    groups : (patches, 2) the class of each patch, and how much it is a group of alike things.
    """

    instances: Packed
    labels: np.ndarray
    objects: np.ndarray
    groups: np.ndarray

    def values(self) -> np.ndarray:
        return self.labels.take(self.instances())


def distil(
    records: Sequence[Record],
    examples: Sequence[Example],
    pseudo_labels: Sequence[np.ndarray],
    heads: Heads,
    encoder: Encoder,
    runner: Runner,
) -> Distilled:
    """Learn each class's granularity from a few photos. If their patches hide objects, outline more."""
    params, count = heads.params.distil, len(heads.classes)
    usable = [
        n
        for n, (record, example) in enumerate(zip(records, examples, strict=True))
        if only_tags(record.labels) and set(example.samples) == {"photo"} and pseudo_labels[n].any()
    ]
    if encoder.quality == "fast" or not any(records[n].labels.tags for n in usable):
        return Distilled({}, (), {})
    if loss := SAM_WEIGHTS.missing(LOSS):
        return Distilled({}, (), {"sam2": loss})
    ranked = _by_turns([records[n] for n in usable])
    photos, tagged = ranked[: params.taught], [record for record in ranked if record.labels.tags]
    lengths = [outline_lengths(examples[n].class_map(pseudo_labels[n]), count) for n in usable]
    edge, outline = np.sum(lengths, axis=0)
    sprawling = edge > heads.params.infer.snap.stuff_border * outline

    def outlined(some: Sequence[Record], state: Arrays) -> list[_Found]:
        finder = _Finder(Heads(heads.state | state, heads.classes), encoder)
        return list(runner.map(finder, some, "Finding objects")) if some else []

    found = outlined(tagged[: params.probed], {})
    granularity = _granularity(found, sprawling, heads)
    if not params.taught or not _worth_teaching(found, granularity, params):
        return Distilled(granularity.to_state(), (), {})
    found += outlined(tagged[params.probed : params.measured], {})
    state = _granularity(found, sprawling, heads).to_state()
    taught = [
        replace(record, labels=replace(record.labels, mask=Mask(each.values, heads.classes, each.instances)))
        for record, each in zip(photos, outlined(photos, state), strict=True)
    ]
    return Distilled(state, survey(taught, heads.classes, runner), {})


@dataclass(frozen=True)
class _Finder:
    heads: Heads
    encoder: Encoder

    def __call__(self, record: Record, cached: SceneCache) -> _Found:
        scene, classes, params = cache(record.read), self.heads.classes, self.heads.params
        with serial_libraries:
            encoded = self.encoder(scene, cached)
            before = outline_picture(scene(), encoded, self.heads, record.labels, cached)
            after, groups = Snapper(scene(), encoded, before, self.heads, self.encoder.quality, cached).cut()
        objects = np.array([(classes.index(o.name), o.area, o.score) for o in after.objects]).reshape(-1, 3)
        labels = np.where(objects[:, 2] < params.distil.least_score, VOID, objects[:, 0])
        return _Found(
            Packed.of(after.instances),
            np.append(0 if classes[0] == BACKGROUND else VOID, labels).astype(np.uint8),
            np.column_stack([objects, _best_ious(after, before)]),
            np.reshape(groups, (-1, 2)),
        )


def _best_ious(after: Prediction, before: Prediction) -> np.ndarray:
    """For each object of `after`, its IoU with the object of `before` that it fits best."""
    both, count = (after.instances > 0) & (before.instances > 0), len(before.objects) + 1
    pairs, shared = np.unique(
        after.instances[both] * np.int64(count) + before.instances[both], return_counts=True
    )
    new, old = np.divmod(pairs, count)
    new_areas, old_areas = (np.array([0, *(o.area for o in each.objects)]) for each in (after, before))
    ious = np.zeros(len(new_areas))
    np.maximum.at(ious, new, shared / (new_areas[new] + old_areas[old] - shared))
    return ious[1:]


def _granularity(found: Sequence[_Found], sprawling: np.ndarray, heads: Heads) -> Granularity:
    """A class that runs off the photos' edges is stuff, unless it is a heap of alike things."""
    objects, groups = (np.vstack([getattr(each, name) for each in found]) for name in ("objects", "groups"))
    margins = groups[:, 1] - heads.params.infer.snap.stuff_group
    heaped = np.bincount(groups[:, 0].astype(int), margins, len(heads.classes)) > 0
    objects = objects[objects[:, 2] >= heads.params.distil.least_score]
    return Granularity.of(objects[:, :3] ** (1, 1, 2), sprawling & ~heaped)


def _worth_teaching(found: Sequence[_Found], granularity: Granularity, params: DistilParams) -> bool:
    labels, _, scores, ious = np.vstack([each.objects for each in found]).T
    hidden = (scores > _SURE) & (ious < _MATCH) & ~granularity.stuff[labels.astype(int)]
    return bool(np.count_nonzero(hidden) >= params.least_hidden * len(found))


def _by_turns(records: Sequence[Record]) -> list[Record]:
    """An order in which the classes take turns, as does having none. An edit barely changes it."""
    seen: Counter[str] = Counter()
    ranked = []
    for record in in_fixed_order(records):
        tags = record.labels.tags or {BACKGROUND}
        ranked.append((min(seen[tag] for tag in tags), record))
        seen.update(tags)
    return [record for _, record in sorted(ranked, key=lambda pair: pair[0])]
