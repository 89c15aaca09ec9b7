"""Project: an output folder with its data and its corrections, as they were when it was read."""

import threading
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from tagmask.api.problems import warn_of
from tagmask.api.repeating import model_of, scenes_of
from tagmask.errors import InputError, Problem
from tagmask.labels import BACKGROUND, Labels
from tagmask.model import Model
from tagmask.prediction import Prediction, Segmentation
from tagmask.report.overview import Overview, SceneSummary
from tagmask.report.page import title_of
from tagmask.results.corrections import Corrections, settle, with_corrections
from tagmask.results.corrections.reconciling import own_tags
from tagmask.results.corrections.relabelling import aliased, aliased_names
from tagmask.results.corrections.settling import sample_of
from tagmask.results.folder import RUN, OutputFolder
from tagmask.review.following import RenamedResults, TableWatch
from tagmask.review.suggestions import inferred_tags
from tagmask.run.cache import Cache
from tagmask.scene import Scene

Tags = frozenset[str] | None


class Project:
    """Every class has the name that the page shows.

    Attributes
    ----------
    records : the scenes with their own labels, worst first. Those with no result yet come before all.
    tags : each scene's tags with its edits, as the run had them unless they were edited since.
    touched : the scenes that have ever been corrected, whose stored results may hold paint.
    newer : a model whose results are still being written. It is asked in place of the folder's own.
    """

    def __init__(self, out: Path, newer: Model | None = None) -> None:
        self.newer = newer
        self._stamp, folder = _run_stamp(out), OutputFolder(out)
        if not folder.manifest.finished:
            raise InputError("the run that writes this folder has not finished; run it again", out)
        data = scenes_of(folder)
        if not data.records:
            raise InputError([*data.problems, Problem("none of its scenes is where it was", out)])
        self._tables, self.notices = TableWatch(data.sources), settle(out, data, vacate=True)
        warn_of(self.notices)
        self.folder, self.corrections = RenamedResults(out, data), Corrections(folder.corrections)
        self.aliases = self.corrections.header().aliases
        self.title, self._own_tags, self._sample = title_of(data, out), own_tags(data), sample_of(data)
        corrected = with_corrections(data, folder.corrections)
        self.results = Overview.of(self.folder, corrected)
        self.names = aliased_names([*self.folder.classes, *corrected.names], self.aliases)

        ranked = {summary.id: summary for summary in self.results.scenes}
        records = {r.id: replace(r, labels=aliased(r.labels, self.aliases)) for r in data.records}
        for key, inferred in inferred_tags(folder, data).items() if folder.manifest.named_classes else ():
            labels = records[key].labels
            tags = frozenset(aliased_names([*(labels.tags or ()), *inferred], self.aliases))
            records[key] = replace(records[key], labels=replace(labels, tags=tags))
        order = [*(key for key in records if key not in ranked), *(key for key in ranked if key in records)]
        self.records = {key: records[key] for key in order}
        self.summaries = {key: ranked.get(key) or SceneSummary(key, 1.0, {}, None, {}) for key in order}
        edits = {key: frozenset(aliased_names(t, self.aliases)) for key, t in self.corrections.tags().items()}
        self.tags = {key: edits.get(key, record.labels.listed) for key, record in self.records.items()}
        self.touched = self.corrections.scene_ids() | self.corrections.noted_ids()
        self.is_behind = bool(self.folder.renames) or self.corrections.changed_since(self._stamp or 0)
        self.suspects = defaultdict(list)
        for suspect in self.results.suspects:
            self.suspects[suspect["scene"]].append(suspect)
        self._lock, self._predicted = threading.Lock(), lru_cache(3)(self._predict)

    @property
    def is_stale(self) -> bool:
        """Whether a later run has finished, or the tag table has been edited."""
        has_changed = _run_stamp(self.folder.path) != self._stamp or self._tables.has_changed
        return has_changed and OutputFolder(self.folder.path).manifest.finished

    @property
    def has_background(self) -> bool:
        return BACKGROUND in self.folder.manifest.classes

    def stored(self, scene_id: str, shape: tuple[int, ...]) -> Segmentation | None:
        """The scene's result, unless it is new or has been resized."""
        result = self.folder.read(scene_id) if scene_id in self.folder.manifest.scenes else None
        return result if result is not None and result.mask.shape == shape else None

    def predicted(self, scene: Scene, tags: Tags) -> Prediction:
        """What the model finds within these tags, with no paint. The features come from the cache."""
        with self._lock:
            return self._predicted(scene, tags)

    def tie(self, scene: Scene) -> None:
        """Note what the scene's corrections are made on."""
        if self.corrections.header().format == 1:
            self.change_header()
        self.corrections.tie(self.records[scene.id], scene, self._own_tags.get(scene.id))

    def change_header(self, **changes: Any) -> None:
        header = self.corrections.header()
        self.corrections.write_header(replace(header, labels=header.labels or self._sample, **changes))

    @cached_property
    def _model(self) -> Model:
        return model_of(self.folder)

    def _predict(self, scene: Scene, tags: Tags) -> Prediction:
        record, run = self.records[scene.id], self.folder.manifest
        labels = replace(record.labels, corrections=None)
        if tags is not None and tags != labels.listed:
            labels = replace(
                labels, tags=tags, boxes=labels.boxes and tuple(b for b in labels.boxes if b.name in tags)
            )
        if run.command != "label":
            labels = labels.only([run.prior] if run.prior else [])
        cached = Cache.default().of_scene(record)
        if self.newer is not None:
            return self.newer.predict(scene, labels, cached=cached)
        found = self._model.predict(scene, self._as_trained(labels), cached=cached)
        return replace(found, classes=self.folder.classes[: len(found.classes)])

    def _as_trained(self, labels: Labels) -> Labels:
        """The labels under the model's names for their classes, of which a merged class has several."""
        renames = self.folder.renames
        known = aliased(labels, {new: old for old, new in renames.items() if new != BACKGROUND})
        if labels.tags is None:
            return known
        return replace(
            known, tags=frozenset(n for n in self._model.classes if renames.get(n, n) in labels.tags)
        )


def _run_stamp(out: Path) -> int | None:
    return (out / RUN).stat().st_mtime_ns if (out / RUN).is_file() else None
