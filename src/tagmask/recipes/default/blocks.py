"""Feature vectors whose runs of columns have names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Features:
    """(n, D) `values`, and the width of each named block of their columns, in order.

    The blocks are "last" and "middle" (layers of the backbone), "colour" (a histogram), "extent" (size in
    metres) and "voxels" (C3-HLAC).
    """

    values: np.ndarray
    widths: Mapping[str, int]

    @classmethod
    def of(cls, **blocks: np.ndarray) -> Features:
        """Join (n, width) blocks side by side."""
        return cls(np.hstack([*blocks.values()]), {name: block.shape[1] for name, block in blocks.items()})

    @classmethod
    def stacked(cls, parts: Iterable[Features]) -> Features:
        """Join the rows of features that have the same blocks."""
        parts = list(parts)
        return cls(np.vstack([part.values for part in parts]), parts[0].widths)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> np.ndarray:
        """A view of one block."""
        return self.values[:, self.columns[name]]

    @property
    def columns(self) -> dict[str, slice]:
        """Where each block lies."""
        ends = np.cumsum([*self.widths.values()]).tolist()
        return dict(zip(self.widths, map(slice, [0, *ends], ends), strict=True))

    def select(self, names: Iterable[str]) -> Features:
        """These blocks alone, in this order."""
        names = list(names)
        return self if names == list(self.widths) else Features.of(**{name: self[name] for name in names})

    def rows(self, rows: np.ndarray | slice) -> Features:
        return Features(self.values[rows], self.widths)

    def astype(self, dtype: type) -> Features:
        return Features(self.values.astype(dtype), self.widths)
