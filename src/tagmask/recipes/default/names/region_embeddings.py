"""One pass of SigLIP over a photo, or over a window of it, which gives an embedding for each of its regions.

The regions are clusters of the backbone's tokens. No label or name is read, so they can be cached.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tagmask.dataset import Record
from tagmask.nn.siglip2 import WEIGHTS, SiglipVision
from tagmask.recipes.default.features import Encoder, FeatureMap, pooling_weights, scene_kind
from tagmask.recipes.default.names.texts import Vocabulary
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.threads import threads_per_call
from tagmask.segment.image.feature_clusters import cluster_features
from tagmask.util.arrays import as_float32, unit

REGIONS = 48
TOKENS_PER_REGION = 3  # at least, on average
COLOUR_WEIGHT = 0.8

Window = tuple[int, int, int, int]
"""Top, bottom, left and right, half-open, in tokens."""


@dataclass(frozen=True, eq=False)
class View:
    """The regions of a photo or a window.

    Attributes
    ----------
    regions : (rows, columns), the region of each token in it.
    features : (regions, width) float16, the backbone's last layer.
    logits : (regions, texts), as `Vocabulary.logits` gives them.
    """

    regions: np.ndarray
    features: np.ndarray
    logits: np.ndarray

    @property
    def mean_logits(self) -> np.ndarray:
        """(texts,), over its area."""
        return np.bincount(self.regions.ravel()) @ self.logits / self.regions.size


@dataclass(frozen=True)
class Viewer:
    """Views the `windows` that are listed under a record's ID, or else its whole photo. A cloud has none."""

    encoder: Encoder
    vocabulary: Vocabulary
    windows: Mapping[str, Sequence[Window]] | None = None

    def __call__(self, record: Record, cached: SceneCache) -> list[View]:
        scene = cache(record.read)
        if scene_kind(scene, cached) == "cloud":
            return []
        encoded = cache(lambda: self.encoder(scene, cached))

        def view(window: Window | None) -> View:
            key = f"regions named by {WEIGHTS.find().sha256} {self.encoder.key} {window}"
            arrays = cached(key, lambda: _embed_regions(scene().rgb, encoded(), window, cached))
            logits = self.vocabulary.logits(as_float32(arrays["embeddings"]))
            return View(arrays["regions"], arrays["features"], logits)

        return [view(window) for window in ([None] if self.windows is None else self.windows[record.id])]


def cut_regions(encoded: FeatureMap, window: Window | None = None) -> Arrays:
    """The `regions` and `features` of a `View`."""
    top, bottom, left, right = window or (0, encoded.grid[0], 0, encoded.grid[1])
    inside = np.arange(len(encoded.features)).reshape(encoded.grid)[top:bottom, left:right]
    last, colour = (as_float32(encoded.tokens[name][inside.ravel()]) for name in ("last", "colour"))
    count = min(REGIONS, 1 + inside.size // TOKENS_PER_REGION)
    regions = cluster_features(np.hstack([unit(last), COLOUR_WEIGHT * colour]), count)
    features = pooling_weights(np.eye(regions.max() + 1, dtype=np.float32)[:, regions]) @ last
    return {
        "regions": regions.reshape(inside.shape).astype(np.uint8),
        "features": features.astype(np.float16),
    }


def crop(rgb: np.ndarray, grid: tuple[int, ...], window: Window) -> np.ndarray:
    """The pixels of a window; at least one."""
    top, bottom, left, right = np.array(window) * np.repeat(rgb.shape[:2], 2) // np.repeat(grid, 2)
    return rgb[top : max(bottom, top + 1), left : max(right, left + 1)]


def embed_masks(rgb: np.ndarray, masks: np.ndarray, cached: SceneCache) -> np.ndarray:
    """The embedding of the picture, then of each of (n, rows, columns) masks that are stretched over it."""
    down, across = (
        np.eye(old, dtype=np.float32).repeat(new, axis=0).reshape(new, old, old).mean(axis=1)
        for old, new in zip(masks.shape[1:], SiglipVision.GRID, strict=True)
    )
    pooling = pooling_weights((down @ masks @ across.T).reshape(len(masks), -1))
    return SiglipVision.open(WEIGHTS, cached).embed(rgb, pooling, threads_per_call())


def _embed_regions(rgb: np.ndarray, encoded: FeatureMap, window: Window | None, cached: SceneCache) -> Arrays:
    cut = cut_regions(encoded, window)
    masks = cut["regions"] == np.arange(len(cut["features"]))[:, None, None]
    embeddings = embed_masks(crop(rgb, encoded.grid, window) if window else rgb, masks, cached)[1:]
    return cut | {"embeddings": embeddings.astype(np.float16)}
