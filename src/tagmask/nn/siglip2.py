"""SigLIP 2 (Tschannen et al. 2025): unit vectors for pictures, their regions and texts, in one space."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tagmask.nn.encoder import resize_smoothly
from tagmask.nn.runtime import Arrays, Network
from tagmask.nn.weights import Weights
from tagmask.util.arrays import unit

WEIGHTS = Weights(
    "google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    variable="TAGMASK_SIGLIP",
)
TOKENIZER = replace(
    WEIGHTS, file="tokenizer.json", sha256="cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322"
)
# The logit that a text describes a picture is SCALE * cosine + BIAS.
SCALE, BIAS = 112.67, -16.77
TEXT_TOKENS = 64
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"


class SiglipVision(Network):
    """The picture tower, at the size it was trained at. At 160 pixels its embeddings keep a cosine of 0.9."""

    NAME = "SigLIP 2"
    GRID = (14, 14)
    PATCH = 16

    @staticmethod
    def convert(tensors: Mapping[str, np.ndarray]) -> Arrays:
        from tagmask.nn.siglip2_graph import build_vision

        return {"graph": build_vision(tensors)}

    def embed(self, rgb: np.ndarray, pooling: np.ndarray, threads: int = 1) -> np.ndarray:
        """(1 + regions, width): the embedding of (H, W, 3) uint8 `rgb`, and then of each region in it.

        `pooling` is (regions, tokens): weights that sum to 1, over a `GRID` stretched across the picture.
        """
        rows, columns = self.GRID
        image = resize_smoothly(rgb, (rows * self.PATCH, columns * self.PATCH))
        patches = image.reshape(rows, self.PATCH, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        inputs = {"patches": patches.astype(np.float32), "pooling": pooling.astype(np.float32)}
        return unit(self.run("graph", inputs, threads)[0])


class SiglipText(Network):
    """The text tower. Its embedding table, half of the weights, stays on disk and is read a row at a time."""

    NAME = "SigLIP 2"
    VERSION = 3

    @staticmethod
    def convert(tensors: Mapping[str, np.ndarray]) -> Arrays:
        from tagmask.nn.siglip2_graph import build_text

        return {"graph": build_text(tensors)}

    def embed(self, text: str, threads: int = 1) -> np.ndarray:
        """The (width,) embedding of a text. What follows its first 63 tokens is ignored."""
        from safetensors import safe_open

        *words, end = _tokenizer(TOKENIZER.find().path).encode(text.lower()).ids  # padded by the tokenizer
        ids, order = np.unique([*words[: TEXT_TOKENS - 1], end], return_inverse=True)
        with safe_open(WEIGHTS.find().path, "numpy") as file:
            table = file.get_slice(_TOKEN_TABLE)
            rows = np.vstack([table[row : row + 1] for row in ids.tolist()], dtype=np.float32)
        return unit(self.run("graph", {"tokens": rows[order]}, threads)[0][0])


@cache
def _tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # version 1 has this step
