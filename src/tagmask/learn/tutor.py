"""A classifier of the few scenes that are drawn in full, which advises on those that are only tagged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tagmask.learn.head import Head, balanced, fit_head
from tagmask.learn.instances import Instances

# Clicks mark mistakes, so they are no fair sample; a scene counts if this much of it is drawn.
DRAWN_SHARE = 0.5
LEAST_SCENES = 2
STEPS = 200


@dataclass(frozen=True, eq=False)
class Tutor:
    """`knows` is (classes,) bool: those that enough drawn scenes show."""

    head: Head
    knows: np.ndarray

    def probabilities(self, vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(n, L), among the classes `labels`."""
        return softmax(self.head(vectors)[:, labels], axis=1)


def fit_tutor(
    scenes: Sequence[Instances], vectors: Sequence[np.ndarray], classes: int, seed: int
) -> Tutor | None:
    """`None` if no class is drawn often enough, or if every scene is drawn and none needs advice."""
    drawn = [n for n, scene in enumerate(scenes) if scene.weights @ scene.supervision.settled > DRAWN_SHARE]
    if len(drawn) in (0, len(scenes)):
        return None
    shares = [scenes[n].supervision.widened(scenes[n].supervision.drawn, classes) for n in drawn]
    knows = np.sum([share.any(axis=0) for share in shares], axis=0) >= LEAST_SCENES
    if not knows.any():
        return None
    targets = sparse.csr_array(np.vstack(shares))
    weights = balanced(np.hstack([scenes[n].weights for n in drawn]), targets)
    features = np.vstack([vectors[n] for n in drawn])
    scale = np.full(features.shape[1], 20, np.float32)
    return Tutor(fit_head(features, targets, weights, scale, steps=STEPS, seed=seed), knows)
