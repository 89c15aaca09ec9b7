"""How large a region is, in metres."""

import numpy as np

from tagmask.regions import Regions
from tagmask.util.arrays import unit
from tagmask.util.jit import kernel

# Standard deviations from 2 mm to 1 m, each about 1.5 times the last.
_LOG_SPREADS = np.linspace(np.log(0.002), np.log(1.0), 16)
EXTENT_BINS = 3 * len(_LOG_SPREADS)


def region_extents(points: np.ndarray, regions: Regions) -> np.ndarray:
    """(regions, 48) float32 unit vectors, alike where regions have like spreads along their principal axes.

    `points` is (*regions.atoms.shape, 3), in metres, and must be valid wherever there is an atom.
    """
    sums = _moments(points.reshape(-1, 3), regions.atoms.ravel(), regions.atom_count)
    means = regions.pool(sums) / np.maximum(regions.sizes, 1)[:, None]
    covariances = means[:, 3:].reshape(-1, 3, 3) - means[:, :3, None] * means[:, None, :3]
    spreads = np.log(np.linalg.eigvalsh(covariances).clip(1e-12)) / 2
    steps = (spreads.clip(*_LOG_SPREADS[[0, -1]])[..., None] - _LOG_SPREADS) / np.diff(_LOG_SPREADS[:2])
    bumps = np.exp(-(steps**2)).reshape(len(regions), EXTENT_BINS)
    return unit(bumps).astype(np.float32)


@kernel
def _moments(points: np.ndarray, atoms: np.ndarray, count: int) -> np.ndarray:
    """(atoms, 12) sums of the coordinates, and of their products."""
    sums = np.zeros((count, 12))
    for site, atom in enumerate(atoms):
        for i in range(3 if atom >= 0 else 0):
            sums[atom, i] += points[site, i]
            for j in range(3):
                sums[atom, 3 + 3 * i + j] += np.float64(points[site, i]) * points[site, j]
    return sums
