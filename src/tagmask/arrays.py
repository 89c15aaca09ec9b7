"""Small operations on rows of features, which several stages share."""

from collections.abc import Iterator

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows at length 1; a row of zeros stays."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))


def chunks(count: int, size: int = 8192) -> Iterator[slice]:
    """Slices that cover `count` rows, so that temporary arrays stay small."""
    return (slice(start, start + size) for start in range(0, count, size))
