"""The default learner: from tags, boxes and masks in any mixture, a class for every instance.

1. Each tag or box picks its *seeds*: the instances that best contrast with scenes that lack the class
   and best match the class's prototype. Classes compete, so two never share a seed.
2. Seeds, contrast and salience give each instance its first evidence.
3. Beliefs spread between alike instances, within the scene and across scenes. Masks stay as drawn,
   and a classifier of the drawn scenes advises on the others.

No classifier is trained on the tags themselves: one flexible enough to be useful learns that grass means cow.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from tagmask.arrays import unit
from tagmask.learn.beliefs import CueWeights, SceneBeliefs
from tagmask.learn.contrast import Contrast, Reference
from tagmask.learn.doubt import doubt_tags
from tagmask.learn.instances import Instances, OwnClasses
from tagmask.learn.tutor import fit_tutor

# A scene with a tag that is this likely to be wrong or missing teaches nothing.
SET_ASIDE = 0.6
SEED_ROUNDS = 3
DEFAULT_WEIGHTS = CueWeights()


@dataclass(frozen=True, eq=False)
class Assignment:
    """What the learner concluded.

    Attributes
    ----------
    beliefs : for each scene, (n, L) probabilities of its own classes; a row of 0 where nothing is known.
    presence : (scenes, classes), each scene's evidence for each class, from the other scenes alone.
    doubts : (scenes, classes), the probability that the tag is wrong or missing.
    """

    beliefs: list[np.ndarray]
    presence: np.ndarray
    doubts: np.ndarray


def assign(
    scenes: Sequence[Instances],
    vectors: Sequence[np.ndarray],
    classes: int,
    *,
    background: bool,
    weights: CueWeights = DEFAULT_WEIGHTS,
    seed: int = 0,
    map: Callable[[Callable, Iterable], Iterable] = map,
) -> Assignment:
    """Give each instance a belief about its class.

    Parameters
    ----------
    vectors : for each scene, (n, d) unit vectors whose dot products say how alike instances are.
    background : whether class 0 is for whatever has no other.
    map : runs the comparisons of scenes, which are most of the work, and may do so in threads.
    """
    labels = [scene.supervision for scene in scenes]

    def compare(trusted: np.ndarray) -> tuple[Reference, list[Contrast]]:
        reference = Reference(vectors, labels, trusted, classes, np.random.default_rng(seed))
        return reference, list(map(lambda scene: reference.compare(*scene), [*enumerate(vectors)]))

    trusted = np.array([own.allowed.any() for own in labels])
    reference, contrasts = compare(trusted)
    presence = np.stack([contrast.presence for contrast in contrasts])
    summaries = np.stack([_summary(*pair) for pair in zip(scenes, vectors, strict=True)])
    doubts = _doubts(presence, summaries, labels)
    if (doubted := doubts.max(axis=1) > SET_ASIDE).any():
        trusted &= ~doubted
        reference, contrasts = compare(trusted)
    states = [
        SceneBeliefs(*parts, background, weights) for parts in zip(scenes, vectors, contrasts, strict=True)
    ]
    if tutor := fit_tutor(scenes, vectors, classes, seed):
        for state in states:
            state.consult(tutor)
    _settle(states, trusted, reference, classes)
    beliefs = [state.beliefs * kept for state, kept in zip(states, trusted, strict=True)]
    return Assignment(beliefs, presence, doubts)


def _summary(scene: Instances, vectors: np.ndarray) -> np.ndarray:
    """A unit vector for a scene, in which small, whole and salient things count beyond their area."""
    weights = np.stack([scene.emphasis, scene.weights * np.exp(scene.salience)])
    return unit(unit(weights @ vectors).sum(axis=0))


def _doubts(presence: np.ndarray, summaries: np.ndarray, labels: Sequence[OwnClasses]) -> np.ndarray:
    """Only tags are doubted: what was boxed or drawn was looked at with more care."""
    complete = np.array([own.complete for own in labels])
    holds = np.array([np.bincount(own.labels, minlength=presence.shape[1]) > 0 for own in labels])
    doubts = np.zeros(presence.shape, np.float32)
    doubts[complete] = doubt_tags(presence[complete], summaries[complete], holds[complete])
    doubts[np.array([own.drawn.any() or any(group.boxed for group in own.groups) for own in labels])] = 0
    return doubts


def _settle(states: Sequence[SceneBeliefs], trusted: np.ndarray, reference: Reference, classes: int) -> None:
    """Choose the seeds, weigh the evidence, and spread the beliefs."""
    for _ in range(SEED_ROUNDS):
        prototypes = np.zeros((classes, states[0].vectors.shape[1]), np.float32)
        for state in compress(states, trusted):
            prototypes[state.labels] += state.seed_sums()
        for state in states:
            state.choose_seeds(prototypes[state.labels])

    salience = reference.gather([state.salience for state in states])
    for state in states:
        state.weigh_evidence(salience)
    for step in [SceneBeliefs.spread] * states[0].weights.rounds + [SceneBeliefs.withdraw_contradicted]:
        compared = [states[number] for number in reference.scenes]
        beliefs = np.vstack([state.own.widened(state.beliefs, classes) for state in compared])
        for state in states:
            step(state, beliefs)
