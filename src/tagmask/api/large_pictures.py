"""Pictures whose windows are spread over a runner, and what cannot be done with the very largest."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from tagmask.api.stamps import scene_stamp
from tagmask.combine.cropping import crop_labels, scale_labels
from tagmask.combine.mosaic import Mosaic, NewImage, enlarged
from tagmask.combine.stitching import pack_window, stitch
from tagmask.dataset import Record
from tagmask.errors import InputError, Problem
from tagmask.io.media.window_records import (
    close_pictures,
    is_huge,
    overview_record,
    photo_shape,
    window_records,
)
from tagmask.limits import MAX_PIXELS
from tagmask.model import Model
from tagmask.prediction import Segmentation
from tagmask.results.corrections import DoneMask
from tagmask.run.cache import Arrays, SceneCache, no_cache
from tagmask.run.runner import Runner
from tagmask.scene import capped_shape
from tagmask.util.tiling import Tile

OVERVIEW_PIXELS = 2**24
_LEAST_SPREAD = 16  # windows; pictures with fewer keep the cores busier if each takes one
_WITHOUT_IMAGES = {"geojson"}


def is_spread(model: Model, record: Record) -> bool:
    """Whether this record goes to `outline_large`, and not to one worker."""
    shape = photo_shape(record)
    if shape is None or isinstance(record.labels.corrections, DoneMask):
        return False
    return is_huge(record) or len(model.recipe.windows(shape)) >= _LEAST_SPREAD


def outline_large(model: Model, fingerprint: str, record: Record, runner: Runner) -> Mosaic:
    """The model's result within the record's labels, in `TiledTiff`s if it is huge, and else in arrays."""
    from tagmask.io.media.tiff.tiled_tiff import TiledTiff

    shape, labels = photo_shape(record), replace(record.labels, corrections=None)
    assert shape is not None
    new_image: NewImage = TiledTiff if is_huge(record) else np.zeros
    if not (tiles := model.recipe.windows(shape)):
        message = "%s: this model sees pictures whole, so it outlines a reduced copy and misses small things"
        logging.getLogger("tagmask").warning(message, record.source)
        labels = scale_labels(labels, shape, capped_shape(shape, OVERVIEW_PIXELS))
        overview = overview_record(record, OVERVIEW_PIXELS, labels)
        [small] = _blamed_on(record, [overview], runner.attempt(_Overview(model), [overview], "Outlining"))
        return enlarged(small, shape, new_image)

    outers = [tile.outer for tile in tiles]
    windows = window_records(record, outers, crop_labels(labels, outers))
    work = _Window(model, fingerprint, {each.id: tile for each, tile in zip(windows, tiles, strict=True)})
    try:
        with closing(runner.attempt(work, windows, f"Outlining the windows of {record.id}")) as outcomes:
            return stitch(_blamed_on(record, windows, outcomes), tiles, model.classes, new_image)
    finally:
        close_pictures()


def refuse_huge(records: Iterable[Record], what: str) -> None:
    """Refuse any that can be read only by windows. `what` ends the sentence "..., so"."""
    message = f"has more than {MAX_PIXELS:,} pixels, so {what}"
    if problems := [Problem(message, record.source) for record in records if is_huge(record)]:
        raise InputError(problems)


def check_exports(records: Iterable[Record], formats: Iterable[str]) -> None:
    """Refuse the formats that hold a copy of each picture, if one is huge."""
    if whole := [name for name in formats if name not in _WITHOUT_IMAGES]:
        refuse_huge(records, f"it cannot be exported as {' or '.join(whole)}; use --format geojson")


@dataclass(frozen=True)
class _Window:
    """Results are cached, so that a run that was killed resumes. Features would be 100 times as large."""

    model: Model
    fingerprint: str
    tiles: dict[str, Tile]

    def __call__(self, record: Record, cached: SceneCache) -> Arrays:
        tile, prior = self.tiles[record.id], record.labels.loaded()

        def shared_only(key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays:
            return (cached if shared else no_cache)(key, compute, shared)

        def outline() -> Arrays:
            self.model.verify()
            return pack_window(self.model.recipe.predict(record.read(), prior or None, shared_only), tile)

        return cached(scene_stamp(f"window {self.fingerprint} {tile.core}", prior), outline)


@dataclass(frozen=True)
class _Overview:
    model: Model

    def __call__(self, record: Record, cached: SceneCache) -> Segmentation:
        return self.model.predict(record.read(), record.labels, cached=cached)


def _blamed_on(picture: Record, parts: Sequence[Record], outcomes: Iterable) -> Iterator:
    """The results of a picture's parts, up to the first that fails. Its error names the picture."""
    for part, outcome in zip(parts, outcomes, strict=True):
        if isinstance(outcome, InputError):
            named = (
                replace(p, source=picture.source) if p.source == part.id else p for p in outcome.problems
            )
            raise InputError(named)
        yield outcome
