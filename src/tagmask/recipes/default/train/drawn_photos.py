"""The objects that are drawn in photos, and what their sizes and shapes ask of the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tagmask.combine.specks import connected_patches
from tagmask.dataset import Record
from tagmask.labels import VOID, Labels, background_index
from tagmask.recipes.default.features import scene_kind
from tagmask.recipes.default.params import DecoderParams
from tagmask.recipes.default.scale import WHOLE_TOKENS, ObjectSizes
from tagmask.run.cache import SceneCache
from tagmask.run.runner import Runner

MOST_SCENES = 400
_SCRAP = 1 / 20  # of the largest patch of its class; smaller ones of a plain mask are not measured


@dataclass(frozen=True, eq=False)
class Drawn:
    """One photo whose mask says what most of its pixels are.

    Attributes
    ----------
    widths : for each of `sizes`, twice its area over its perimeter, in tokens of the whole view.
    told_apart : whether the labels give instances, and not only classes.
    """

    record: Record
    sizes: ObjectSizes
    widths: np.ndarray
    told_apart: bool


def drawn_objects(labels: Labels, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The mask, and objects numbered from 1. Where no instance is given, a connected patch is one."""
    mask, instances = labels.drawn(classes), labels.drawn_instances()
    assert mask is not None
    on_object = (mask != VOID) & (mask != background_index(classes))
    numbers = connected_patches(mask).atoms + 1
    if instances is not None:
        given = (
            np.unique(instances, return_inverse=True)[1].reshape(mask.shape)
            if instances.max() > 2**16
            else instances
        )
        numbers = np.where(instances > 0, given + numbers.max() + 1, numbers)
    numbers *= on_object
    used = np.bincount(numbers.ravel()) > 0
    used[0] = False
    return mask, np.cumsum(used, dtype=np.int32)[numbers]


def are_scraps(classes: np.ndarray, areas: np.ndarray, share: float) -> np.ndarray:
    """(n,) bool: the patches that have less than a `share` of the area of their class's largest."""
    largest = np.zeros(VOID + 1)
    np.maximum.at(largest, classes, areas)
    return areas < share * largest[classes]


def survey(records: Sequence[Record], classes: Sequence[str], runner: Runner) -> list[Drawn]:
    """The drawn photos or, of very many, an even sample."""
    drawn = [record for record in records if record.labels.mask or record.labels.corrections]
    drawn = drawn[:: 1 + len(drawn) // (MOST_SCENES + 1)]
    measures = runner.map(partial(_measure, classes), drawn, "Measuring") if drawn else ()
    return [Drawn(record, *found) for record, found in zip(drawn, measures, strict=True) if found]


def count_objects(photos: Sequence[Drawn]) -> int:
    return sum(len(photo.widths) for photo in photos)


def needs_decoder(photos: Sequence[Drawn], classes: int, params: DecoderParams) -> bool:
    """Whether enough is drawn to learn from, and objects must be told apart or are too thin for tokens."""
    if count_objects(photos) < params.least_objects:
        return False
    labels, areas = (np.hstack([getattr(p.sizes, name) for p in photos]) for name in ("classes", "areas"))
    totals = np.bincount(labels, areas)
    widths = np.bincount(labels, areas * np.hstack([photo.widths for photo in photos]))[totals > 0]
    thin = np.percentile(widths / totals[totals > 0], 25) < params.thin_below
    return bool(2 * len(widths) >= classes and (thin or any(photo.told_apart for photo in photos)))


def _measure(
    classes: Sequence[str], record: Record, cached: SceneCache
) -> tuple[ObjectSizes, np.ndarray, bool] | None:
    if scene_kind(record.read, cached) != "photo":
        return None
    labels = record.labels.loaded()
    mask, instances = drawn_objects(labels, classes)
    if 2 * np.count_nonzero(mask == VOID) > mask.size:
        return None
    areas = np.bincount(instances.ravel())
    class_of = np.zeros(len(areas), np.uint8)
    class_of[instances] = mask
    perimeters = np.ones(len(areas))
    for first, second in ((instances[1:], instances[:-1]), (instances[:, 1:], instances[:, :-1])):
        edge = first != second
        perimeters += np.bincount(np.hstack([first[edge], second[edge]]), minlength=len(areas))
    widths = 2 * areas / perimeters * (WHOLE_TOKENS / mask.size) ** 0.5

    if (given := labels.drawn_instances()) is None:
        kept = ~are_scraps(class_of[1:], areas[1:], _SCRAP)
    else:  # a patch that has no instance is what SAM or the user was unsure of
        kept = np.bincount(instances[given > 0], minlength=len(areas))[1:] > 0
    return ObjectSizes(class_of[1:][kept], areas[1:][kept], mask.size), widths[1:][kept], given is not None
