"""Arrays that wait in memory, compressed."""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Packed:
    """Calling it gives the array. A map of labels takes a few kilobytes, and it can be pickled."""

    content: bytes
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, values: np.ndarray) -> Packed:
        return cls(zlib.compress(values.tobytes(), 1), values.shape, values.dtype)

    def __call__(self) -> np.ndarray:
        return np.frombuffer(bytearray(zlib.decompress(self.content)), self.dtype).reshape(self.shape)
