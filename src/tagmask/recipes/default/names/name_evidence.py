"""What the names are worth to one training run, and how they enter its examples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from tagmask.dataset import Record
from tagmask.learn.names.agreement import name_trust
from tagmask.learn.pseudo_labels.params import LEAST_SHARE
from tagmask.recipes.default.features import Encoder, scene_kind
from tagmask.recipes.default.names.params import NameParams
from tagmask.recipes.default.names.reading import NameScorer, read_names, sample_photos
from tagmask.recipes.default.names.region_embeddings import cut_regions
from tagmask.recipes.default.names.texts import class_text
from tagmask.recipes.default.train.confining import confine
from tagmask.recipes.default.train.examples import Example
from tagmask.run.cache import Cache, SceneCache
from tagmask.run.runner import Runner

TRUSTED = 0.5  # from here, a name alone identifies its class
MOST_GAIN = 6


@dataclass(frozen=True, eq=False)
class NameEvidence:
    """Arrays have an entry for each of `classes`.

    Attributes
    ----------
    trust : from 0 to 1, how well the name agrees with the tags.
    peaks : the greatest probability of the name in a scene that plainly shows the class.
    """

    classes: tuple[str, ...]
    scorer: NameScorer
    encoder: Encoder
    params: NameParams
    cache: Cache
    trust: np.ndarray
    peaks: np.ndarray

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        classes: Sequence[str],
        descriptions: Mapping[str, str],
        encoder: Encoder,
        params: NameParams,
        runner: Runner,
    ) -> NameEvidence | None:
        """`None` if no scene has a picture."""
        texts = [class_text(name, descriptions) for name in classes]
        sample = sample_photos(records, params.photos)
        if (read := read_names(sample, texts, encoder, params, runner)) is None:
            return None
        scorer, peaks = read
        listing = [record for record in peaks if record.labels.listed is not None]
        tagged = np.array([[name in (r.labels.listed or ()) for name in classes] for r in listing], bool)
        tagged, words = tagged.reshape(-1, len(classes)), scorer.vocabulary.word_of
        seen = np.array([peaks[record] for record in listing]).reshape(len(listing), words.max() + 1)
        typical = [
            np.quantile(seen[having, word], 0.75) if word >= 0 and having.any() else 1
            for word, having in zip(words, tagged.T, strict=True)
        ]
        trust = name_trust(seen, tagged, words, params.agreement)
        return cls(
            tuple(classes), scorer, encoder, params, runner.cache, trust, np.array(typical, np.float32)
        )

    def identifies(self, name: str, rivals: Collection[str] = ()) -> bool:
        """Whether the name finds its class, and tells it from `rivals`."""
        words = dict(zip(self.classes, self.scorer.vocabulary.word_of, strict=True))
        is_shared = any(words[other] == words[name] for other in rivals if other != name)
        return bool(self.trust[self.classes.index(name)] >= TRUSTED) and not is_shared

    def scene_peaks(self, records: Sequence[Record], runner: Runner) -> np.ndarray:
        """(scenes, classes): the greatest probability of each name in each scene; NaN in a cloud."""
        peaks = np.array(list(runner.map(_Peaks(self.scorer, self.encoder), records, "Finding names")))
        words = self.scorer.vocabulary.word_of
        return peaks[:, words] * (words >= 0)

    def without_unseen(
        self, records: Sequence[Record], names: Collection[str], runner: Runner
    ) -> list[Record]:
        """The records, less the tags of `names` that are out of view, as when one list covers a video."""
        unseen = self.scene_peaks(records, runner) < self.params.out_of_view * self.peaks
        dropped = (set(compress(self.classes, row)).intersection(names) for row in unseen)
        return [
            replace(record, labels=replace(record.labels, tags=record.labels.tags - tags))
            if tags and record.labels.tags
            else record
            for record, tags in zip(records, dropped, strict=True)
        ]

    def probabilities(
        self, examples: Sequence[Example], classes: Sequence[str], jobs: int
    ) -> list[np.ndarray]:
        """(proposals, classes) for each example, which must have a picture. An unread name has 0."""
        words = self.scorer.vocabulary.word_of[[self.classes.index(name) for name in classes]]
        scores = self.scorer.score([example.features["last"] for example in examples], self.cache, jobs)
        return [found[:, words] * (words >= 0) for found in scores]

    def apply(
        self, examples: Sequence[Example], classes: Sequence[str], confined: Collection[str], jobs: int
    ) -> list[Example]:
        """The examples with their name cue. The `confined` classes are kept to where their names fit."""
        chosen = [self.classes.index(name) for name in classes]
        gains = np.clip(self.params.typical_peak / np.maximum(self.peaks[chosen], 1e-3), 1, MOST_GAIN)
        labels = [label for label, name in enumerate(classes) if name in confined]
        photos = [number for number, example in enumerate(examples) if "photo" in example.samples]
        scores = self.probabilities([examples[number] for number in photos], classes, jobs)
        named = list(examples)
        for number, found in zip(photos, scores, strict=True):
            shares = (gains * found).clip(max=1)
            cue = self.trust[chosen] * np.log((shares + LEAST_SHARE) / (1 - shares + LEAST_SHARE))
            scene = replace(examples[number].proposals, name_cue=cue.astype(np.float32))
            possible = shares >= self.params.possible * shares.max(axis=0)
            named[number] = confine(
                replace(examples[number], proposals=scene), {n: possible[:, n] for n in labels}
            )
        return named


@dataclass(frozen=True)
class _Peaks:
    scorer: NameScorer
    encoder: Encoder

    def __call__(self, record: Record, cached: SceneCache) -> np.ndarray:
        scene = cache(record.read)
        if scene_kind(scene, cached) == "cloud":
            return np.full(self.scorer.vocabulary.credit.shape[1], np.nan, np.float32)
        cut = cached(f"regions to name {self.encoder.key}", lambda: cut_regions(self.encoder(scene, cached)))
        return self.scorer.regression(cut["features"]).max(axis=0)
