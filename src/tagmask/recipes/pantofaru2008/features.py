"""Sections 4.2, 5.1 and 5.2: what describes a region, and a pair of regions."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tagmask.dataset import Record
from tagmask.describe.context import region_context
from tagmask.describe.hue import hue_descriptors
from tagmask.describe.sift import dense_sift
from tagmask.describe.vocabulary import learn_vocabulary, nearest_words
from tagmask.recipes.pantofaru2008.segmentations import photo_regions, regions_key, working_photo
from tagmask.regions import Regions, resample
from tagmask.run.cache import Arrays, SceneCache, no_cache
from tagmask.run.runner import Runner
from tagmask.scene import Scene
from tagmask.segment.image.cells import centroids

HUE_WORDS = 100
SIFT_WORDS = 300

_SPREADS = (1, 2, 3)  # SIFT patches of 12, 24 and 36 pixels
_HALVING = 1.0  # SIFT bins from a region, over which a word's weight halves
_VOCABULARY_PHOTOS = 120
_VOCABULARY_SAMPLES = 45_000
# How much each part counts in the SVM's kernel, against the region's own context words.
_POSITION_WEIGHT, _HUE_WEIGHT, _PHOTO_WEIGHT = 0.8, 0.45, 0.7


@dataclass(frozen=True, eq=False)
class Vocabularies:
    """The (100, 44) hue words and (300, 128) SIFT words."""

    hue: np.ndarray
    sift: np.ndarray

    @classmethod
    def learn(cls, records: Sequence[Record], runner: Runner, seed: int = 0) -> Vocabularies:
        """From descriptors sampled across the photos. No label is read."""
        chosen = np.random.default_rng(seed).permutation(len(records))[:_VOCABULARY_PHOTOS]
        work = partial(_sample_descriptors, _VOCABULARY_SAMPLES // len(chosen), seed)
        samples = list(
            runner.map(work, [records[index] for index in sorted(chosen)], "Learning visual words")
        )
        hue, sift = (np.concatenate([sample[name] for sample in samples]) for name in ("hue", "sift"))
        return cls(learn_vocabulary(hue, HUE_WORDS, seed=seed), learn_vocabulary(sift, SIFT_WORDS, seed=seed))


@dataclass(frozen=True, eq=False)
class DescribedPhoto:
    """A photo's regions, and what the three classifiers see of them.

    Attributes
    ----------
    position : (regions, 2), each centroid's row and column as shares of the photo's sides.
    hue, context : (regions + 1, 100) and (regions + 1, 300) histograms that sum to 1; the photo's is last.
    """

    regions: Regions
    position: np.ndarray
    hue: np.ndarray
    context: np.ndarray

    @classmethod
    def of(cls, scene: Scene, vocabularies: Vocabularies, cached: SceneCache = no_cache) -> DescribedPhoto:
        """Segment and describe a photo. New vocabularies do not make the cache segment it again."""
        rgb = working_photo(scene)
        regions = photo_regions(rgb, cached)
        words = hashlib.sha256(vocabularies.hue.tobytes() + vocabularies.sift.tobytes()).hexdigest()
        arrays = cached(
            f"{regions_key(rgb)} features 1 {words}", partial(_describe, rgb, regions, vocabularies)
        )
        return cls(regions, **{name: array.astype(np.float32) for name, array in arrays.items()})

    def class_features(self) -> np.ndarray:
        """(regions, 802): position, hue and context, then the photo's hue and context.

        Histograms are square-rooted, so that a Gaussian kernel compares them by the Hellinger distance.
        """
        words = np.hstack([_HUE_WEIGHT * np.sqrt(self.hue), np.sqrt(self.context)])
        photo = np.broadcast_to(_PHOTO_WEIGHT * words[-1], words[:-1].shape)
        return np.hstack([_POSITION_WEIGHT * self.position, words[:-1], photo])

    def homogeneity_features(self) -> np.ndarray:
        """(regions, 404): position, context, hue, share of the photo, and number of intersections."""
        share, atoms = self.regions.sizes / self.regions.atoms.size, np.diff(self.regions.members.indptr)
        columns = [self.position, self.context[:-1], self.hue[:-1], share[:, None], atoms[:, None]]
        return np.hstack(columns, dtype=np.float32)

    def pair_features(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs, 407) for (pairs, 2) regions, in either order.

        The position, context and hue of their union; the ratio of their sizes; the divergences of
        their context and of their hue; and how far apart they are, down and across.
        """
        first, second = pairs.T
        sizes = self.regions.sizes[pairs].astype(np.float32)
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        parts = (self.position, self.context, self.hue)
        union = [shares[:, :1] * part[first] + shares[:, 1:] * part[second] for part in parts]
        ratio = sizes.min(axis=1) / sizes.max(axis=1)
        divergences = [_divergence(part, first, second) for part in (self.context, self.hue)]
        return np.column_stack(
            [*union, ratio, *divergences, np.abs(self.position[first] - self.position[second])]
        )


def _divergence(histograms: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The symmetric Kullback-Leibler divergence of smoothed histograms, scaled to between 0 and 1."""
    logs = np.log(histograms + np.float32(0.01 / histograms.shape[1]))
    return 1 - np.exp(
        -0.5 * np.einsum("ij,ij->i", histograms[first] - histograms[second], logs[first] - logs[second])
    )


def _sample_descriptors(count: int, seed: int, record: Record, cached: SceneCache) -> Arrays:
    def sample() -> Arrays:
        rgb, rng = working_photo(record.read()), np.random.default_rng(seed)

        def some(grid: np.ndarray, size: int) -> np.ndarray:
            return rng.choice(grid.reshape(-1, grid.shape[2]), size).astype(np.float16)

        sift = [some(dense_sift(rgb, spread=spread), count // len(_SPREADS)) for spread in _SPREADS]
        return {"hue": some(hue_descriptors(rgb), count), "sift": np.concatenate(sift)}

    return cached(f"pantofaru2008 descriptors 1 {count} {seed}", sample)


def _describe(rgb: np.ndarray, regions: Regions, vocabularies: Vocabularies) -> Arrays:
    hue = nearest_words(hue_descriptors(rgb), vocabularies.hue)
    sift = np.stack([nearest_words(dense_sift(rgb, spread=spread), vocabularies.sift) for spread in _SPREADS])
    hue_counts = regions.pool(regions.count_atoms(resample(hue, rgb.shape[:2]), HUE_WORDS).astype(np.float32))
    context_counts = region_context(regions, sift, SIFT_WORDS, [_HALVING * spread for spread in _SPREADS])
    centres = regions.pool(centroids(regions) * regions.atom_sizes[:, None]) / regions.sizes[:, None]
    return {
        "position": ((centres + 0.5) / rgb.shape[:2]).astype(np.float16),
        "hue": _histograms(hue_counts, hue),
        "context": _histograms(context_counts, sift),
    }


def _histograms(counts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The regions' histograms and then the photo's, which also serves a region too small to hold a word."""
    counts = np.vstack([counts, np.bincount(words.ravel(), minlength=counts.shape[1])], dtype=np.float32)
    counts[~counts.any(axis=1)] = counts[-1]
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float16)
