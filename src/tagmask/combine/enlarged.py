"""Reading a bilinear enlargement of many channels, without building it."""

import numpy as np

from tagmask.regions import Regions
from tagmask.util.jit import kernel


class Enlarged:
    """(h, w, channels) float32 values at the (H, W) `shape`, blended as by OpenCV's `INTER_LINEAR`."""

    def __init__(self, values: np.ndarray, shape: tuple[int, ...]) -> None:
        self._values = np.ascontiguousarray(values, np.float32)
        self._taps = (*_taps(values.shape[0], shape[0]), *_taps(values.shape[1], shape[1]))

    def argmax(self) -> np.ndarray:
        """(H, W) int32: the greatest channel of each pixel."""
        return _argmax(self._values, self._values.argmax(axis=2), *self._taps)

    def sum_atoms(self, regions: Regions) -> np.ndarray:
        """(atoms, channels) float64 sums over the (H, W) atoms."""
        return _sum_atoms(self._values, regions.atoms, regions.atom_count, *self._taps)


def _taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `target` pixels along an axis, the source pixel before it, and the share of the next."""
    places = ((np.arange(target) + 0.5) * source / target - 0.5).clip(0, source - 1)
    return places.astype(np.int64), (places % 1).astype(np.float32)


@kernel
def _argmax(
    values: np.ndarray,
    best: np.ndarray,
    rows: np.ndarray,
    downs: np.ndarray,
    columns: np.ndarray,
    rights: np.ndarray,
) -> np.ndarray:
    found = np.empty((len(rows), len(columns)), np.int32)
    for y in range(len(rows)):
        top, bottom, down = rows[y], min(rows[y] + 1, len(values) - 1), downs[y]
        for x in range(len(columns)):
            left, right = columns[x], min(columns[x] + 1, values.shape[1] - 1)
            chosen = best[top, left]
            # A channel that is greatest at all four corners is greatest between them.
            if chosen != best[top, right] or chosen != best[bottom, left] or chosen != best[bottom, right]:
                most = -np.inf
                for c in range(values.shape[2]):
                    upper = values[top, left, c] + rights[x] * (values[top, right, c] - values[top, left, c])
                    lower = values[bottom, left, c] + rights[x] * (
                        values[bottom, right, c] - values[bottom, left, c]
                    )
                    value = upper + down * (lower - upper)
                    if value > most:
                        chosen, most = c, value
            found[y, x] = chosen
    return found


@kernel
def _sum_atoms(
    values: np.ndarray,
    atoms: np.ndarray,
    count: int,
    rows: np.ndarray,
    downs: np.ndarray,
    columns: np.ndarray,
    rights: np.ndarray,
) -> np.ndarray:
    """Pixels in a row with the same atom and the same taps are added at once."""
    sums = np.zeros((count, values.shape[2]))
    for y in range(len(rows)):
        upper, lower = values[rows[y]], values[min(rows[y] + 1, len(values) - 1)]
        line = upper + downs[y] * (lower - upper)
        pixels = share = 0.0
        for x in range(len(columns)):
            atom, left = atoms[y, x], columns[x]
            pixels, share = pixels + 1, share + rights[x]
            if x + 1 == len(columns) or atoms[y, x + 1] != atom or columns[x + 1] != left:
                right = min(left + 1, len(line) - 1)
                for c in range(line.shape[1] if atom >= 0 else 0):
                    sums[atom, c] += (pixels - share) * line[left, c] + share * line[right, c]
                pixels = share = 0.0
    return sums
