"""Frozen DINOv2 tokens (Oquab et al. 2023)."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from tagmask.nn.attention import HEAD_WIDTH, attend
from tagmask.nn.encoder import Grid, ImageEncoder, resize_positions
from tagmask.nn.int16_product import IS_FAST
from tagmask.nn.runtime import Arrays
from tagmask.nn.weights import Weights

MIDDLE_WIDTH = 192
_MIDDLE_TAPS = 3
_MOST_THREADS = 8  # each layer's graph has a pool of its own, and is too small for more
BACKBONES = {
    "small": Weights(
        "facebook/dinov2-with-registers-small",
        revision="0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
        sha256="78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7",
        variable="TAGMASK_BACKBONE",
        option="--backbone",
    ),
    "base": Weights(
        "facebook/dinov2-with-registers-base",
        revision="a1d738ccfa7ae170945f210395d99dde8adb1805",
        sha256="7a6f7b3b9fa4b8732e707476a03cd6cdce210048582f21aafb7991c17d98e362",
        option="--backbone",
    ),
}


def backbone_weights(backbone: str, provenance: Mapping[str, str] | None = None) -> Weights:
    """The weights of "small", "base", a hub repository or a folder.

    `provenance` is that of a stored model. It leads back to the weights that the model was trained with,
    unless a folder is named that holds weights.
    """
    named = BACKBONES.get(backbone) or Weights(backbone, option="--backbone")
    if not provenance or "weights" not in provenance or named.in_folder:
        return named
    sha256 = provenance["weights"]
    for pinned in BACKBONES.values():
        if pinned.sha256 == sha256:
            return replace(pinned, variable=named.variable)
    source = provenance.get("weights repository", named.source)
    return replace(named, source=source, revision=provenance.get("weights revision"), sha256=sha256)


@dataclass(frozen=True, eq=False)
class Tokens:
    """What the backbone sees in each patch of a (rows, columns) grid. All are float32.

    Attributes
    ----------
    last : (rows, columns, width), the final layer, which knows what a thing is.
    middle : (rows, columns, 192), three earlier layers, which know its texture and print.
    attention : (rows, columns), how much the class token looks at each patch; the mean is 1.
    """

    last: np.ndarray
    middle: np.ndarray
    attention: np.ndarray


class Dinov2(ImageEncoder[Tokens]):
    """DINOv2 small, base or large, with or without registers."""

    NAME = "DINOv2 small, base or large"
    VERSION = 3
    PATCH = 14

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._positions = lru_cache(8)(partial(resize_positions, arrays["position_grid"]))
        self._depth = sum(name.startswith("step") for name in arrays) - 1

    @staticmethod
    def convert(tensors: Mapping[str, np.ndarray]) -> Arrays:
        from tagmask.nn.dinov2_graph import build_network

        return build_network(tensors)

    def encode(self, rgb: np.ndarray, grid: Grid, threads: int = 1) -> Tokens:
        inputs = {"patches": self.patches(rgb, grid), "positions": self._positions(grid)}
        threads = min(threads, _MOST_THREADS)
        taps, patches = [], np.s_[-grid[0] * grid[1] :]
        with ThreadPoolExecutor(threads) as pool:
            in_integers = partial(attend, map=pool.map if threads > 1 else map)
            mix = in_integers if IS_FAST else partial(self._attend_in_floats, threads)
            for layer in range(self._depth):
                stream, query, key, value, tap = self.run(f"step{layer}", inputs, threads)
                inputs = {"stream": stream, "mixed": mix(query, key, value)}
                taps.append(tap[patches])
        last = self.run(f"step{self._depth}", inputs, threads)[0][patches]
        middle = np.hstack([taps[self._depth * (n + 1) // (_MIDDLE_TAPS + 1)] for n in range(_MIDDLE_TAPS)])
        logits = (query[0] * key[patches]).reshape(len(last), -1, HEAD_WIDTH).sum(axis=2) / HEAD_WIDTH**0.5
        attention = np.exp(logits - logits.max(axis=0))
        attention = (attention / attention.mean(axis=0)).mean(axis=1)
        return Tokens(last.reshape(*grid, -1), middle.reshape(*grid, -1), attention.reshape(grid))

    def _attend_in_floats(
        self, threads: int, query: np.ndarray, key: np.ndarray, value: np.ndarray
    ) -> np.ndarray:
        batch = {"query": query[None], "key": key[None], "value": value[None]}
        return self.run("attention", batch, threads)[0][0]
