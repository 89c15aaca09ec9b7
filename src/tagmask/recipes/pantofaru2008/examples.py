"""What one labelled photo gives each of the three classifiers to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.labels import Labels, background_index
from tagmask.recipes.pantofaru2008.features import DescribedPhoto
from tagmask.recipes.pantofaru2008.neighbours import region_neighbours
from tagmask.supervision import Supervision, project

_PURE = 0.9  # the share of its labelled pixels that one class has in a homogeneous region
_KNOWN = 0.5  # the share of a region that must be labelled to say what the whole of it is


@dataclass(frozen=True, eq=False)
class Examples:
    """(N, D) float16 features, each with a target and the share of its photo that it stands for."""

    features: np.ndarray
    targets: np.ndarray
    areas: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*((p.features, p.targets, p.areas) for p in parts), strict=True)))


class ExampleSampler:
    """Draws a photo's examples. Larger regions decide more pixels, so they are drawn more often."""

    def __init__(
        self, photo: DescribedPhoto, labels: Labels, classes: Sequence[str], shape: tuple[int, ...], seed: int
    ) -> None:
        self.photo = photo
        self.rng = np.random.default_rng([seed, photo.regions.atom_count])
        supervision = project(labels, photo.regions, classes, shape)
        background = background_index(classes)
        self.drawn = supervision.drawn
        self.shares = class_shares(supervision, background, masked=labels.mask is not None)
        self.known = np.flatnonzero(self.drawn.sum(axis=1) >= _KNOWN)

    def for_classes(self, each: int) -> Examples:
        """Up to `each` regions for every class in the photo."""
        sizes = self.photo.regions.sizes
        rows, targets, areas = [], [], []
        for label in np.flatnonzero(self.shares.any(axis=0)):
            chosen = self._draw(self.shares[:, label] * np.sqrt(sizes), each)
            rows += list(chosen)
            targets += [label] * len(chosen)
            areas += [self.shares[:, label] @ sizes / sizes.sum() / len(chosen)] * len(chosen)
        return _examples(self.photo.class_features()[rows], np.array(targets, np.intp), np.array(areas))

    def for_homogeneity(self, count: int) -> Examples:
        """Section 5.1: whether a region holds one class. Only masks can say."""
        rows = self.known[self._draw(np.sqrt(self.photo.regions.sizes[self.known]), count)]
        pure = self.drawn[rows].max(axis=1) >= _PURE * self.drawn[rows].sum(axis=1)
        return _examples(self.photo.homogeneity_features()[rows], pure, np.ones(len(rows)))

    def for_pairs(self, count: int) -> Examples:
        """Section 5.2: whether two regions that touch have the same class. Only masks can say."""
        pairs = np.empty((0, 2), np.intp)
        if len(self.known) and count:
            pairs = region_neighbours(self.photo.regions)[1]
            pairs = pairs[np.isin(pairs, self.known).all(axis=1)]
            pairs = pairs[self._draw(np.ones(len(pairs)), count)]
        first, second = self.drawn.argmax(axis=1)[pairs.T]
        return _examples(self.photo.pair_features(pairs), first == second, np.ones(len(pairs)))

    def _draw(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` distinct indices, each as likely as its weight."""
        possible = np.flatnonzero(weights)
        return possible[np.argsort(self.rng.exponential(size=len(possible)) / weights[possible])[:count]]


def class_shares(supervision: Supervision, background: int | None, *, masked: bool) -> np.ndarray:
    """(regions, classes) from 0 to 1: how far each region is an example of each class.

    A mask gives a region its commonest class. Section 5.3 reads boxes and tags as noisy masks, so a
    region is an example of every class that covers it. Background covers all that no box does.
    Where the photo is `masked`, they speak only for the classes that the mask leaves out. Clicks alone
    do not silence them, or the rest of a clicked object would become an example of the other classes.
    """
    drawn = supervision.drawn
    shares = np.where(drawn > drawn.sum(axis=1, keepdims=True) / 2, drawn, 0)
    # An object that no region is mostly made of still has a region that shows it best.
    lost = np.flatnonzero(drawn.any(axis=0) & ~shares.any(axis=0))
    shares[drawn[:, lost].argmax(axis=0), lost] = drawn[:, lost].max(axis=0)
    if not supervision.complete:
        return shares
    covered = supervision.allowed & ~(masked & drawn.any(axis=0)) & ~drawn.any(axis=1, keepdims=True)
    if background is not None:
        for group in supervision.groups:
            covered[group.members, background] &= not group.boxed
    return shares + covered / np.maximum(covered.sum(axis=1, keepdims=True), 1)


def _examples(features: np.ndarray, targets: np.ndarray, areas: np.ndarray) -> Examples:
    return Examples(features.clip(max=np.finfo(np.float16).max).astype(np.float16), targets, areas)
