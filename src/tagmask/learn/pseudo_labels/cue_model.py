"""From the cues of a proposal and a class to its log odds: one small network for all classes and all data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class CueModel:
    """A linear path beside one hidden layer.

    Attributes
    ----------
    names : the F cues that it reads.
    limits : (F, 2), the range of each cue that it was fitted on. It does not extrapolate.
    first : (F + 1, 1 + hidden), to the linear path and the hidden layer; the last row is the bias.
    second : (hidden,)
    """

    names: tuple[str, ...]
    limits: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def __call__(self, cues: Mapping[str, np.ndarray]) -> np.ndarray:
        """(pairs,) log odds against background, from (pairs,) cues."""
        inputs = np.stack([cues[name] for name in self.names], dtype=np.float32)
        inputs.clip(self.limits[:, :1], self.limits[:, 1:], out=inputs)
        mixed = self.first[:-1].T @ inputs + self.first[-1, :, None]
        return mixed[0] + self.second @ np.maximum(mixed[1:], 0)

    def to_json(self) -> dict[str, Any]:
        """Each cue's row is its limits, then its weights."""

        def rounded(values: np.ndarray) -> list[float]:
            return [float(f"{value:.4g}") for value in values]

        rows = map(rounded, np.hstack([self.limits, self.first[:-1]]))
        cues = dict(zip(self.names, rows, strict=True))
        return {"cues": cues, "bias": rounded(self.first[-1]), "second": rounded(self.second)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> CueModel:
        rows = np.array([*fields["cues"].values()], np.float32)
        first = np.vstack([rows[:, 2:], fields["bias"]], dtype=np.float32)
        return cls(tuple(fields["cues"]), rows[:, :2], first, np.array(fields["second"], np.float32))
