"""Runs: the objects of an instance map, as stretches of its rows. Their size follows the outlines."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tagmask.util.tiling import Window, blocks, shape_of

_BATCH = 2**19


class Runs(NamedTuple):
    """Each run's ID, row, first column and end column, as int32."""

    ids: np.ndarray
    y: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of_window(cls, ids: np.ndarray, window: Window) -> Runs:
        """Those above 0, in reading order, of a map that shows `window` of a picture."""
        flat = np.pad(ids, ((0, 0), (1, 1))).ravel()
        starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
        is_object = flat[starts[:-1]] > 0
        starts, ends = starts[:-1][is_object], starts[1:][is_object]
        y, x = np.divmod(starts, ids.shape[1] + 2)
        left = x - 1 + window[1].start
        parts = (flat[starts], y + window[0].start, left, left + ends - starts)
        return cls(*(part.astype(np.int32) for part in parts))

    @classmethod
    def of(cls, instances: Any) -> Runs:
        """Those of an array or a `LazyImage`, `by_object`."""
        return cls.joined(cls.of_window(instances[w], w) for w in blocks(instances.shape)).by_object()

    @classmethod
    def joined(cls, parts: Iterable[Runs]) -> Runs:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def lengths(self) -> np.ndarray:
        return self.right - self.left

    def take(self, which: np.ndarray | slice) -> Runs:
        return Runs(*(values[which] for values in self))

    def renumbered(self, numbers: np.ndarray) -> Runs:
        """With `numbers[id]` for each ID, and without the runs for which that is 0."""
        runs = self._replace(ids=numbers.astype(np.int32, copy=False)[self.ids])
        return runs.take(runs.ids > 0)

    def within(self, window: Window) -> Runs:
        """Their parts inside the window."""
        rows, columns = window
        runs = self.take((self.y >= rows.start) & (self.y < rows.stop))
        runs = runs._replace(left=runs.left.clip(min=columns.start), right=runs.right.clip(max=columns.stop))
        return runs.take(runs.left < runs.right)

    def paint(self, window: Window) -> np.ndarray:
        """The int32 map of that window. No two runs may overlap."""
        runs, (height, width) = self.within(window), shape_of(window)
        steps = np.zeros(height * width + 1, np.int32)
        row_starts = (runs.y - window[0].start).astype(np.int64) * width - window[1].start
        steps[row_starts + runs.left] = runs.ids
        steps[row_starts + runs.right] -= runs.ids
        return np.cumsum(steps, out=steps)[:-1].reshape(height, width)

    def by_object(self) -> Runs:
        """Sorted by ID, row and column, with those that meet end to end made one."""
        starts, ends, _ = self.positions()
        order = np.argsort(starts, kind="stable")
        meets = starts[order[1:]] == ends[order[:-1]]
        first, last = np.delete(order, np.flatnonzero(meets) + 1), np.delete(order, np.flatnonzero(meets))
        return Runs(self.ids[first], self.y[first], self.left[first], self.right[last])

    def positions(self) -> tuple[np.ndarray, np.ndarray, int]:
        """The starts and ends on one line, with gaps between rows and objects; and the step to a next row."""
        stride = int(self.right.max(initial=0)) + 2
        lines = (self.ids.astype(np.int64) * (int(self.y.max(initial=0)) + 2) + self.y) * stride
        return lines + self.left, lines + self.right, stride

    def batches(self) -> Iterator[Runs]:
        """Of runs that are `by_object`: some whole objects at a time, so that temporary arrays stay small."""
        start = 0
        while start < len(self.ids):
            stop = int(np.searchsorted(self.ids, self.ids[start : start + _BATCH][-1], "right"))
            yield self.take(slice(start, stop))
            start = stop
