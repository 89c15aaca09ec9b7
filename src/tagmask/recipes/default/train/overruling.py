"""Letting a few boxes or masks overrule what the tags suggested, in all scenes.

A tag does not say whether it means the fruit or the whole truss. So a classifier of the tag scenes'
pseudo-labels is tried on the scenes with boxes or masks. Its errors there are carried, by kernel ridge
regression, to the proposals of the tag scenes that look alike, and undone. That is done only for a
class whose errors are systematic: those of some outlined scenes must foretell those of the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tagmask.labels import BACKGROUND
from tagmask.learn.heads.mlp import Head, balanced, fit_head, steps_for
from tagmask.learn.pseudo_labels.assignment import Assignment
from tagmask.learn.pseudo_labels.proposals import Proposals
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.params import OverrulingParams, Params
from tagmask.recipes.default.train.examples import Example
from tagmask.recipes.default.train.weighting import head_scale
from tagmask.util.arrays import as_float32, unit

STEPS = 150
INSIDE, OUTSIDE = 0.7, 0.02  # shares of a proposal; one in between straddles an edge or a small object
MOST_SCENES = 8  # with outlines of one class that are used
MOSTLY_DRAWN = 0.5  # of a scene. A click or a scribble shows a mistake, and not a class's whole extent.


def overrule(
    examples: Sequence[Example], assignment: Assignment, classes: Sequence[str], params: Params, seed: int
) -> Assignment:
    """The assignment, with the pseudo-labels of the scenes that have only tags corrected."""
    labels, settings = list(assignment.pseudo_labels), params.overruling
    scenes = {n: e.proposals for n, e in enumerate(examples) if "photo" in e.samples and labels[n].any()}
    outlined = {n: _outlined(scene) for n, scene in scenes.items()}
    tagged = [n for n, scene in scenes.items() if scene.supervision.groups and not outlined[n]]
    shown = sorted(set().union(*outlined.values()))
    if not shown or not tagged or classes[0] != BACKGROUND:
        return assignment

    sample = Features.stacked(examples[n].features for n in list(scenes)[:: 1 + len(scenes) // 100])
    scale, mean = head_scale(sample, params.photo), as_float32(sample.values).mean(axis=0)

    def vectors(n: int) -> np.ndarray:
        return unit((as_float32(scenes[n].features) - mean) * scale)

    head = _fit([scenes[n] for n in tagged], [labels[n] for n in tagged], scale, len(classes), seed)
    corrected = {n: labels[n].copy() for n in tagged}
    for label in shown:
        teachers = [n for n in scenes if label in outlined[n]][:MOST_SCENES]
        trials = [_Trial.of(head, scenes[n], labels[n], vectors(n), label) for n in teachers]
        trials = [trial for trial in trials if trial.true.any()]
        if len(trials) < 2 or _held_out_gain(trials, settings) < settings.least_gain:
            continue
        correction = _regress(trials, settings)
        for n in tagged:
            if label in (own := scenes[n].supervision).labels:
                corrected[n][:, own.labels == label] += correction(vectors(n))[:, None]

    for n, after in corrected.items():
        own = scenes[n].supervision
        after = after.clip(0, 1) * own.allowed
        after[:, 0] = (1 - after[:, 1:].sum(axis=1)).clip(1e-6)
        kept = own.settled | ~labels[n].any(axis=1)
        labels[n] = np.where(kept[:, None], labels[n], after / after.sum(axis=1, keepdims=True))
    return replace(assignment, pseudo_labels=labels)


def _outlined(proposals: Proposals) -> set[int]:
    """The classes whose extent in the scene a mask or a box gives."""
    own = proposals.supervision
    outlined = own.drawn.any(axis=0) & (
        proposals.weights @ own.settled > MOSTLY_DRAWN * proposals.weights.sum()
    )
    outlined[[group.label for group in own.groups if group.boxed]] = True
    return set(own.labels[outlined].tolist()) - {0}


def _fit(
    scenes: Sequence[Proposals], labels: Sequence[np.ndarray], scale: np.ndarray, classes: int, seed: int
) -> Head:
    pairs = zip(scenes, labels, strict=True)
    targets = sparse.vstack([scene.supervision.sparse(each, classes) for scene, each in pairs], "csr")
    weights = balanced(np.hstack([scene.weights for scene in scenes]), targets)
    features = np.vstack([scene.features for scene in scenes])
    return fit_head(features, targets, weights, scale, steps=round(steps_for(classes, STEPS)), seed=seed)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A head's answers for one class, on those proposals of a scene that are wholly in or out of it."""

    vectors: np.ndarray
    sizes: np.ndarray
    true: np.ndarray
    found: np.ndarray

    @classmethod
    def of(cls, head: Head, scene: Proposals, labels: np.ndarray, vectors: np.ndarray, label: int) -> _Trial:
        own = scene.supervision.labels
        column = np.searchsorted(own, label)
        found, shares = softmax(head(scene.features)[:, own], axis=1)[:, column], labels[:, column]
        pure = labels.any(axis=1) & ((shares > INSIDE) | (shares < OUTSIDE))
        return cls(vectors[pure], scene.weights[pure], shares[pure] > INSIDE, found[pure])

    def iou(self, found: np.ndarray) -> float:
        return float(self.sizes @ (self.true & (found > 0.5)) / (self.sizes @ (self.true | (found > 0.5))))


def _regress(trials: Sequence[_Trial], params: OverrulingParams) -> Callable[[np.ndarray], np.ndarray]:
    """From (n, D) vectors to what should be added to their probabilities of the class."""
    known = np.vstack([trial.vectors for trial in trials])
    errors = np.hstack([trial.true - trial.found for trial in trials])
    coefficients = np.linalg.solve(_kernel(known, known) + params.ridge * np.eye(len(known)), errors)

    def correction(vectors: np.ndarray) -> np.ndarray:
        error = _kernel(vectors, known) @ coefficients
        return params.gain * (error - error.clip(-params.least, params.least))

    return correction


def _held_out_gain(trials: Sequence[_Trial], params: OverrulingParams) -> float:
    """The median gain in IoU of a scene, from the correction that the other scenes give."""
    gains = []
    for trial in trials:
        correction = _regress([other for other in trials if other is not trial], params)
        gains.append(trial.iou(trial.found + correction(trial.vectors)) - trial.iou(trial.found))
    return float(np.median(gains))


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first @ second.T).clip(0)
