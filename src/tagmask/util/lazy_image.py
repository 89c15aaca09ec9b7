"""LazyImage: an image that is too large to hold, and is sliced as an array is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmask.util.tiling import Window, blocks


@dataclass(frozen=True, eq=False)
class LazyImage:
    """`image[top:bottom, left:right]` reads that window, and `image[::50, ::50]` an overview.

    `np.asarray(image)` reads it all. `read` is given windows that lie within `shape`, with no step.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Window], np.ndarray]
    ndim = 2

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def converted(self, convert: Callable[[np.ndarray], np.ndarray]) -> LazyImage:
        """With a function of each value in its place."""
        dtype = convert(np.zeros((1, 1), self.dtype)).dtype
        return LazyImage(self.shape, dtype, lambda window: convert(self[window]))

    def __getitem__(self, window: Window) -> np.ndarray:
        if not (isinstance(window, tuple) and [type(part) for part in window] == [slice, slice]):
            raise IndexError("give two slices, such as [:1000, 5000:6000]")
        rows, columns = (np.arange(side)[part] for side, part in zip(self.shape, window, strict=True))
        values = np.empty((len(rows), len(columns)), self.dtype)
        for block in blocks(self.shape):
            (down, top, in_rows), (across, left, in_columns) = map(_part, (rows, columns), block)
            if top and left:
                values[down, across] = self.read((top, left))[in_rows, in_columns]
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    def __eq__(self, other: object) -> bool:
        """`mask == 1` would otherwise be plainly `False`."""
        raise TypeError("this image is too large to hold; slice it first, or read it all with np.asarray")


def _part(wanted: np.ndarray, span: slice) -> tuple[Any, Any, Any]:
    """Which of the evenly spaced `wanted` lie in `span`, the range that they cover, and their step in it."""
    inside = np.flatnonzero((wanted >= span.start) & (wanted < span.stop))
    if not len(inside):
        return None, None, None
    low, high = sorted(wanted[inside[[0, -1]]].tolist())
    step = int(wanted[1] - wanted[0]) if len(wanted) > 1 else 1
    return slice(inside[0], inside[-1] + 1), slice(low, high + 1), slice(None, None, step)
