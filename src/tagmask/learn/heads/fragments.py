"""Fragments of objects, with measures that add up when fragments are merged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from tagmask.learn.heads.decoder import Decoded


@dataclass(frozen=True, eq=False)
class Fragments:
    """Sums are over each fragment's pixels, weighted by how far inside an object they seem to be.

    Attributes
    ----------
    sums : (n, 10 + K): weight, area, the box that each pixel predicts, its square, and the probabilities.
    maxima : (n, 5): the fragment's own box as -x0, -y0, x1, y1, and its greatest depth.
    pairs : (m, 2) fragments that touch, or that may be one object all the same.
    borders : (m, 3): each pair's length of border, and the depth and change of box summed along it.
    classes : (K,) the class of each column of probabilities, but for the first, which is no object.
    owners : the fragment that each of the original ones has become.
    """

    sums: np.ndarray
    maxima: np.ndarray
    pairs: np.ndarray
    borders: np.ndarray
    classes: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, basins: np.ndarray, decoded: Decoded) -> Fragments:
        """From (H, W) `basins`, which are numbered from 0, with -1 where there is no object."""
        y, x = np.nonzero(basins >= 0)
        numbers, depth = basins[y, x], decoded.depth[y, x]
        count, centres = basins.max() + 1, np.column_stack([x, y]) + 0.5
        boxes = np.tile(centres, 2) + decoded.distances(y, x) * [-1, -1, 1, 1]
        weights = (depth + 0.05) ** 2
        measures = [np.ones(len(x)), 1 / weights, boxes, boxes**2, decoded.object_probabilities[y, x]]
        sums = _summing(numbers, count, weights) @ np.column_stack(measures)
        maxima = _maxima(numbers, count, np.column_stack([0.5 - centres, 0.5 + centres, depth]))

        pairs, borders = [], []
        for down, across in ((1, 0), (0, 1)):
            others = np.pad(basins, (0, 1), constant_values=-1)[y + down, x + across]
            edge = np.flatnonzero((others >= 0) & (others != numbers))
            here, there = (y[edge], x[edge]), (y[edge] + down, x[edge] + across)
            change = abs(decoded.log_distances[here] - decoded.log_distances[there]).sum(axis=1)
            pairs.append(np.column_stack([numbers[edge], others[edge]]))
            borders.append(
                np.column_stack([np.ones(len(edge)), (depth[edge] + decoded.depth[there]) / 2, change])
            )
        same = np.arange(count)
        return cls(sums, maxima, np.vstack(pairs), np.vstack(borders), decoded.object_classes, same).merged(
            same
        )

    def __len__(self) -> int:
        return len(self.sums)

    def merged(self, into: np.ndarray) -> Fragments:
        """Fragments with the same value in `into` become one."""
        kept, into = np.unique(into, return_inverse=True)
        count, pairs = len(kept), np.sort(into[self.pairs], axis=1)
        apart = pairs[:, 0] != pairs[:, 1]
        codes, pair_of = np.unique(pairs[apart] @ [count, 1], return_inverse=True)
        return Fragments(
            _summing(into, count) @ self.sums,
            _maxima(into, count, self.maxima),
            np.column_stack(np.divmod(codes, max(count, 1))),
            _summing(pair_of, len(codes)) @ self.borders[apart],
            self.classes,
            into[self.owners],
        )

    def joined(self, classes: np.ndarray) -> Fragments:
        """Fragments that touch become one, if they have the same one of `classes`."""
        from scipy.sparse.csgraph import connected_components

        first, second = self.labels[self.pairs].T
        pairs = self.pairs[(first == second) & np.isin(first, classes) & (self.borders[:, 0] > 0)]
        if not len(pairs):
            return self
        graph = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(self), len(self)))
        return self.merged(connected_components(graph, directed=False)[1])

    def with_pairs(self, pairs: np.ndarray) -> Fragments:
        """These fragments with further `pairs`, which need not touch."""
        borders = np.pad(self.borders, ((0, len(pairs)), (0, 0)))
        return replace(self, pairs=np.vstack([self.pairs, pairs]), borders=borders).merged(
            np.arange(len(self))
        )

    def total(self, values: sparse.csr_array) -> sparse.csr_array:
        """Values of the original fragments, summed over these."""
        return _summing(self.owners, len(self)) @ values

    @property
    def areas(self) -> np.ndarray:
        return self.sums[:, 1]

    @property
    def depths(self) -> np.ndarray:
        return self.maxima[:, 4]

    @cached_property
    def boxes(self) -> np.ndarray:
        """(n, 4) x0, y0, x1, y1 around each fragment."""
        return self.maxima[:, :4] * [-1, -1, 1, 1]

    @cached_property
    def predicted_boxes(self) -> np.ndarray:
        """(n, 4) around the whole object that each takes itself to be part of."""
        boxes = self.sums[:, 2:6] / self.sums[:, :1]
        return np.hstack([boxes[:, :2], np.maximum(boxes[:, 2:], boxes[:, :2] + 0.1)])

    @property
    def box_spreads(self) -> np.ndarray:
        """(n,) how much the pixels disagree on that box, relative to the fragment's size."""
        variances = (self.sums[:, 6:10] / self.sums[:, :1] - self.predicted_boxes**2).clip(0)
        return np.sqrt(variances.mean(axis=1) / (self.boxes[:, 2:] - self.boxes[:, :2]).prod(axis=1))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(n, K), of no object and of each of `classes`."""
        return self.sums[:, 10:] / self.sums[:, :1]

    @cached_property
    def labels(self) -> np.ndarray:
        """(n,) the likeliest class."""
        return self.classes[self.probabilities[:, 1:].argmax(axis=1)]


def _summing(groups: np.ndarray, count: int, weights: np.ndarray | None = None) -> sparse.csc_array:
    """The (count, n) matrix that adds up rows by their group."""
    weights = np.ones(len(groups)) if weights is None else weights
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups)))


def _maxima(groups: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    maxima = np.full((values.shape[1], count), -np.inf)
    for greatest, column in zip(maxima, values.T, strict=True):
        np.maximum.at(greatest, groups, column)
    return maxima.T
