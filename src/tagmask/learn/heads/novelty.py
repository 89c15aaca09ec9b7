"""Telling a thing that was never seen from the class that it is nearest to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from tagmask.util.arrays import unit

EXEMPLARS_PER_CLASS = 64
# Near-duplicate frames make members of a class look closer than a new view will be.
WIDEST_GAP = 0.45
# Likeness is 0 for a typical other class and 1 for a typical member. With a classifier's log odds, at
# `CONFIDENCE_WEIGHT` each, it must reach `FAMILIAR`.
FAMILIAR = 0.6
CONFIDENCE_WEIGHT = 0.2
SUREST = 0.95  # a classifier that never saw a stranger is sure of every one
# However sure the classifier, a thing may not be this much farther off than the oddest members are.
LEEWAY = 0.1
SHARPNESS = 10


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Remembered members of each class but background.

    Attributes
    ----------
    vectors, labels : (n, D) unit vectors, and their classes.
    frame : (2, D), the centre and scale that features are given first.
    span : the cosine that any member reaches, and those at which likeness is 0 and 1.
    """

    vectors: np.ndarray
    labels: np.ndarray
    frame: np.ndarray
    span: np.ndarray

    def familiarity(self, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """(n,) the probability that each row is of the class, other than 0, that a classifier likes best."""
        chosen = probabilities[:, 1:].argmax(axis=1) + 1
        cosines = unit((features - self.frame[0]) * self.frame[1]) @ self.vectors.T
        nearest = np.where(chosen[:, None] == self.labels, cosines, -1).max(axis=1, initial=-1)
        floor, low, high = self.span
        likeness = (nearest - low) / (high - low)
        confidence = logit(probabilities[np.arange(len(chosen)), chosen].clip(1e-3, SUREST))
        margin = np.minimum(likeness + CONFIDENCE_WEIGHT * confidence - FAMILIAR, (nearest - floor) / LEEWAY)
        return expit(SHARPNESS * margin)


def fit_exemplars(
    features: np.ndarray, labels: np.ndarray, scenes: np.ndarray, weights: np.ndarray, scale: np.ndarray
) -> Exemplars:
    """Remember a weighted sample of each class, from (n, D) features and their (n,) classes.

    Rows with the same number in `scenes` may be near-duplicates, and are not compared.
    """
    order = np.argsort(np.random.default_rng(0).exponential(size=len(weights)) / (weights + 1e-12))
    rows = np.hstack([order[labels[order] == label][:EXEMPLARS_PER_CLASS] for label in np.unique(labels)])
    features, labels, scenes = features[rows].astype(np.float32), labels[rows], scenes[rows]
    frame = np.stack([features.mean(axis=0), scale])
    vectors = unit((features - frame[0]) * frame[1])

    members = np.flatnonzero(labels > 0)
    tried = members[:: 1 + len(members) // 1000]
    cosines = np.where(scenes[tried, None] == scenes, -1, vectors[tried] @ vectors.T)
    same = labels[tried, None] == labels
    others, own = (np.where(side, cosines, -1).max(axis=1) for side in (~same, same))
    low = np.median(others.clip(0)) if len(tried) else 0
    own = own[own > -1]
    least, typical = np.percentile(own, [5, 50]) if len(own) else (0, 1)
    span = np.array([least - LEEWAY, low, low + np.clip(typical - low, 0.1, WIDEST_GAP)])
    return Exemplars(vectors[members], labels[members], frame, span)
