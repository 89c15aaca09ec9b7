"""Facets: patches that are flat to within the noise. A curved surface becomes several."""

import numpy as np

from tagmask.segment.solids.surfels import Surfels
from tagmask.util.jit import kernel

_ALIKE = 0.1  # the most contrast between two parts of one plain thing

# The columns of the sums that each facet keeps over its surfels.
_COUNT, _POINT, _NORMAL, _COLOUR, _AREA, _NOISE, _SPACING, _PRODUCTS = 0, 1, 4, 7, 10, 11, 12, 13
_COLUMNS = _PRODUCTS + 9


class Facets:
    """A partition of surfels into F patches, each with a plane.

    Attributes
    ----------
    labels : (surfels,) int32
    centres, normals : (F, 3)
    scatter : (F, 3, 3) the covariance of its points.
    colours : (F, 3) mean RGB.
    counts, area, noise, spacing : (F,) its surfels, their total area, and their means.
    """

    def __init__(self, labels: np.ndarray, sums: np.ndarray) -> None:
        self.labels, self._sums = labels, sums
        self.counts, self.area = sums[:, _COUNT], sums[:, _AREA]
        means = sums / self.counts[:, None]
        self.centres, self.colours = means[:, _POINT:_NORMAL].copy(), means[:, _COLOUR:_AREA]
        normals = means[:, _NORMAL:_COLOUR]
        self.normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
        self.noise, self.spacing = means[:, _NOISE], means[:, _SPACING]
        products = means[:, _PRODUCTS:].reshape(-1, 3, 3)
        self.scatter = products - self.centres[:, :, None] * self.centres[:, None, :]

    @classmethod
    def measure(cls, surfels: Surfels, labels: np.ndarray, count: int, normals: np.ndarray) -> Facets:
        """The first of `count` facets take the given normals, and any others the mean of their surfels'."""
        vectors = surfels.points, surfels.normals, surfels.colours
        sums = _sum(labels, count, *vectors, surfels.area, surfels.noise, surfels.spacing)
        sums[: len(normals), _NORMAL:_COLOUR] = normals * sums[: len(normals), _COUNT, None]
        return cls(labels, sums)

    def __len__(self) -> int:
        return len(self.centres)

    def merged(self, groups: np.ndarray) -> Facets:
        """One facet for each of the (F,) groups, which are numbered from 0 without gaps."""
        sums = np.bincount((groups[:, None] * _COLUMNS + np.arange(_COLUMNS)).ravel(), self._sums.ravel())
        return Facets(groups.astype(np.int32).take(self.labels), sums.reshape(-1, _COLUMNS))

    @property
    def radii(self) -> np.ndarray:
        """(F,) the RMS distance of its points from its centre."""
        return np.sqrt(np.maximum(np.einsum("ijj", self.scatter), 1e-12))

    def largest(self, among: np.ndarray, limit: int) -> np.ndarray:
        """Up to `limit` of the facets that (F,) `among` marks, those with the most surfels first."""
        marked = np.flatnonzero(among)
        return marked[np.argsort(-self.counts[marked], kind="stable")[:limit]]

    def contrast(self, first: np.ndarray | int, second: np.ndarray) -> np.ndarray:
        """How much the colours of pairs of facets differ, in tint mostly, since shade varies on one thing."""
        one, other = self.colours[first] + 20, self.colours[second] + 20
        light, other_light = one.sum(axis=-1), other.sum(axis=-1)
        tint = np.abs(one / light[..., None] - other / other_light[..., None]).sum(axis=-1)
        return tint + 0.1 * np.abs(np.log(light / other_light))

    def alike(self, first: np.ndarray | int, second: np.ndarray) -> np.ndarray:
        """Whether pairs of facets have one colour. In a cloud without colour, none do."""
        return (self.contrast(first, second) < _ALIKE) & self.colours.any()

    def split(self, surfels: Surfels, labels: np.ndarray, parents: np.ndarray) -> Facets:
        """Finer facets, each of which keeps the normal of its parent."""
        return self.measure(surfels, labels, len(parents), self.normals[parents])

    def turned(self, signs: np.ndarray) -> Facets:
        """The same facets, with each normal multiplied by its sign."""
        sums = self._sums.copy()
        sums[:, _NORMAL:_COLOUR] *= signs[:, None]
        return Facets(self.labels, sums)

    def heights(self, planes: np.ndarray | int, points: np.ndarray) -> np.ndarray:
        """How far (..., 3) points lie in front of the planes of some facets."""
        return np.einsum("...i,...i", points - self.centres[planes], self.normals[planes])

    def thickness(self, facets: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The standard deviation of some facets' points along (..., 3) unit directions."""
        variance = np.einsum("...i,...ij,...j", directions, self.scatter[facets], directions)
        return np.sqrt(np.maximum(variance, 0))


@kernel
def _sum(
    labels: np.ndarray,
    count: int,
    points: np.ndarray,
    normals: np.ndarray,
    colours: np.ndarray,
    area: np.ndarray,
    noise: np.ndarray,
    spacing: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((count, _COLUMNS))
    for surfel, facet in enumerate(labels):
        sums[facet, _COUNT] += 1
        sums[facet, _AREA] += area[surfel]
        sums[facet, _NOISE] += noise[surfel]
        sums[facet, _SPACING] += spacing[surfel]
        for axis in range(3):
            along = np.float64(points[surfel, axis])
            sums[facet, _POINT + axis] += along
            sums[facet, _NORMAL + axis] += normals[surfel, axis]
            sums[facet, _COLOUR + axis] += colours[surfel, axis]
            for other in range(3):
                sums[facet, _PRODUCTS + 3 * axis + other] += along * points[surfel, other]
    return sums
