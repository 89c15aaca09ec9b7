"""The encode step: the features of a photo, token by token."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from tagmask.describe.colour import COLOUR_BINS, colour_counts, root_shares
from tagmask.nn.dinov2 import MIDDLE_WIDTH, Dinov2, backbone_weights
from tagmask.nn.encoder import Grid, resize_smoothly
from tagmask.nn.weights import Weights
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.close_view import encode_tiles, joined, plan_tiles
from tagmask.recipes.default.scale import Scale
from tagmask.regions import resample
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.threads import threads_per_call
from tagmask.scene import Scene
from tagmask.util.arrays import as_float32
from tagmask.util.tiling import Tile

# For each quality, the tokens of each pass through the backbone. Every second pass sees the mirror image.
PASSES = {"fast": (400,), "balanced": (800,), "best": (1700, 800)}
WORKING_PIXELS = 640 * 480  # larger images are outlined at this size, and their edges then refined
FINE = 7  # pixels along a token's side, where colours and edges are looked at
CONTEXT_SHARE = 0.3  # of the overview in a token of the close view
_MOST_OVERVIEW_RATIO = 6  # of tokens; at a fixed stride, a larger picture's overview is tiled too


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The tokens of a photo of the size `shape`.

    Attributes
    ----------
    features : (tokens, D) float16, in rows of the grid; `tokens` names its blocks.
    attention : (rows, columns)
    fine : the photo itself, at `FINE` pixels a token.
    overview : if this is a close view, the coarser one that gave it context.
    """

    features: np.ndarray
    attention: np.ndarray
    fine: np.ndarray
    shape: tuple[int, ...]
    overview: FeatureMap | None = None

    @property
    def grid(self) -> tuple[int, ...]:
        return self.attention.shape

    @property
    def tokens(self) -> Features:
        last = self.features.shape[1] - MIDDLE_WIDTH - COLOUR_BINS
        return Features(self.features, {"last": last, "middle": MIDDLE_WIDTH, "colour": COLOUR_BINS})


@dataclass(frozen=True)
class Encoder:
    """Encodes photos with one backbone, quality and scale. `provenance` is that of a stored model."""

    backbone: str
    quality: str
    provenance: Mapping[str, str] | None = None
    scale: Scale = field(default_factory=Scale)

    @property
    def weights(self) -> Weights:
        return backbone_weights(self.backbone, self.provenance)

    @property
    def key(self) -> str:
        """All that the tokens depend on, for the cache."""
        return self._whole_key if self.scale == Scale() else f"{self._whole_key} {self.scale}"

    @property
    def _whole_key(self) -> str:
        return f"{self.weights.find().sha256} {PASSES[self.quality]}"

    @property
    def tokens(self) -> int:
        """About how many tokens one pass gives."""
        return PASSES[self.quality][0]

    @property
    def fineness(self) -> float:
        """The log ratio of its tokens to those of the default quality."""
        return math.log(self.tokens / PASSES["balanced"][0])

    def __call__(
        self,
        scene: Callable[[], Scene],
        cached: SceneCache,
        worth_seeing: Callable[[FeatureMap], np.ndarray] | None = None,
    ) -> FeatureMap:
        """`worth_seeing` marks tokens of the overview. A tile with none of them is not looked at closely."""
        scene = cache(scene)
        if self.scale == Scale() or (grid := self.scale.grid(scene().shape, self.tokens)) is None:
            return self._whole(scene, cached)
        rgb = scene().rgb
        if self.scale.stride and math.prod(grid) > _MOST_OVERVIEW_RATIO * self.tokens:
            half = (-(-grid[0] // 2), -(-grid[1] // 2))
            overview = _feature_map(
                _described(self._tiled(rgb, half, plan_tiles(half), cached), rgb, rgb.shape)
            )
        else:
            overview = self._whole(scene, cached)

        chosen = plan_tiles(grid)
        if worth_seeing is not None:
            marked = resample(worth_seeing(overview), grid)
            chosen = [tile for tile in chosen if marked[tile.outer].any()]
        coarse = np.dstack(
            [overview.features[:, :-COLOUR_BINS].reshape(*overview.grid, -1), overview.attention]
        )
        tokens = _stretched(as_float32(coarse), *grid)
        close = self._tiled(rgb, grid, chosen, cached) if chosen else tokens
        for tile in chosen:
            tokens[tile.core] += (1 - CONTEXT_SHARE) * (as_float32(close[tile.core]) - tokens[tile.core])
        return _feature_map(_described(tokens, rgb, rgb.shape), overview)

    def _whole(self, scene: Callable[[], Scene], cached: SceneCache) -> FeatureMap:
        return _feature_map(cached(f"tokens {self._whole_key}", lambda: self._encode(scene().rgb, cached)))

    def _encode(self, rgb: np.ndarray, cached: SceneCache) -> Arrays:
        backbone = Dinov2.open(self.weights, cached)
        grids = [backbone.grid(rgb.shape, tokens) for tokens in PASSES[self.quality]]
        image = backbone.resize(rgb, grids[0])
        views = []
        for number, grid in enumerate(grids):
            mirror = np.s_[:, :: (-1) ** number]
            tokens = backbone.encode(image[mirror], grid, threads_per_call())
            views.append(_stretched(joined(tokens)[mirror], *grids[0]))
        return _described(views[0] if len(views) == 1 else np.mean(views, axis=0), image, rgb.shape)

    def _tiled(self, rgb: np.ndarray, grid: Grid, chosen: list[Tile], cached: SceneCache) -> np.ndarray:
        key = f"tiled tokens {self.weights.find().sha256} {grid}"
        if chosen != plan_tiles(grid):
            key += f" {chosen}"
        return cached(
            key, lambda: {"tokens": encode_tiles(Dinov2.open(self.weights, cached), rgb, grid, chosen)}
        )["tokens"]


def scene_kind(scene: Callable[[], Scene], cached: SceneCache) -> str:
    """The scene's kind, without reading it again."""
    return str(cached("kind", lambda: {"kind": np.array(scene().kind)})["kind"])


def _described(tokens: np.ndarray, image: np.ndarray, shape: tuple[int, ...]) -> Arrays:
    """The arrays of a `FeatureMap`, from `joined` tokens and the photo of `shape`, at any size."""
    rows, columns, _ = tokens.shape
    fine = resize_smoothly(image, (rows * FINE, columns * FINE))
    colours = root_shares(colour_counts(fine, token_map((rows, columns), fine.shape[:2]), rows * columns))
    features = np.hstack([tokens[..., :-1].reshape(rows * columns, -1), colours], dtype=np.float16)
    attention = tokens[..., -1].astype(np.float32)
    return {"features": features, "attention": attention, "fine": fine, "shape": np.array(shape[:2])}


def _feature_map(arrays: Arrays, overview: FeatureMap | None = None) -> FeatureMap:
    shape = tuple(arrays["shape"].tolist())
    return FeatureMap(arrays["features"], arrays["attention"], arrays["fine"], shape, overview)


def pooling_weights(cover: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, from the (regions, tokens) share of each token that each region covers.

    Shares are squared, because a token that straddles an edge shows the neighbour too.
    """
    weights = cover**2
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)


def token_map(grid: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """The token that each pixel of an image of `shape` lies in."""
    return resample(np.arange(np.prod(grid), dtype=np.int32).reshape(grid), shape)


def _stretched(values: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Bilinear resizing, for more channels than OpenCV takes."""
    if values.shape[:2] == (rows, columns):
        return values
    down, across = (
        cv2.resize(np.eye(old, dtype=np.float32), (old, new))
        for old, new in zip(values.shape, (rows, columns), strict=False)
    )
    return across @ np.tensordot(down, values, 1)
