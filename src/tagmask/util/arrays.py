"""Small operations on arrays, which several stages share."""

from collections.abc import Iterator

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows at length 1; a row of zeros stays."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))


def as_float32(values: np.ndarray) -> np.ndarray:
    """Finite values as float32. Moving the bits of float16 ones is several times as fast as numpy's cast."""
    if values.dtype != np.float16:
        return values.astype(np.float32, copy=False)
    bits = np.left_shift(values.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x70000000  # copies of the sign
    floats = bits.view(np.float32)
    floats *= np.float32(2.0**112)  # the difference between the exponents' biases
    return floats


def equal_runs(*maps: np.ndarray) -> tuple[np.ndarray, ...]:
    """The maps' values along each run of sites in which none changes, and then the runs' lengths."""
    flat = [values.ravel() for values in maps]
    changed = np.zeros(len(flat[0]), bool)
    changed[:1] = True
    for values in flat:
        changed[1:] |= values[1:] != values[:-1]
    starts = np.flatnonzero(changed)
    return *(values[starts] for values in flat), np.diff(starts, append=len(changed))


def chunks(count: int, size: int = 8192) -> Iterator[slice]:
    """Slices that cover `count` rows, so that temporary arrays stay small."""
    return (slice(start, start + size) for start in range(0, count, size))
