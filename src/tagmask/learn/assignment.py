"""The default learner: from tags, boxes and masks in any mixture, a class for every instance.

1. Each tag or box picks its *seeds*: the instances that best contrast with scenes that lack the class
   and best match the class's prototype. Classes compete, so two never share a seed.
2. Seeds, contrast and salience give each instance its first evidence.
3. Beliefs spread between alike instances, within the scene and across scenes. Masks stay as drawn.

No classifier is trained on the tags themselves: one flexible enough to be useful learns that grass means cow.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from tagmask.learn.contrast import Contrast, Reference
from tagmask.learn.doubt import doubt_tags
from tagmask.learn.embedding import unit
from tagmask.learn.instances import Instances, OwnClasses

# A scene with a tag that is this likely to be wrong or missing teaches nothing.
SET_ASIDE = 0.6


@dataclass(frozen=True)
class Weights:
    """How much each cue counts. One setting serves all data; it was chosen on validation scenes."""

    # Choosing seeds, in units of cosine similarity.
    seed_prototype: float = 0.9
    seed_salience: float = 0.03
    seed_whole: float = 0.3
    seed_spread: float = 0.03
    # First evidence, in log odds against background.
    contrast: float = 7.3
    commonness: float = 1.6
    salience: float = 0.55
    seed_relative: float = 0.18
    size: float = 0.85
    seed: float = 35.0
    bias: float = -0.35
    beside_wholes: float = -2.3
    # Spreading.
    within_scene: float = 1.5
    within_spread: float = 0.17
    across_scenes: float = 0.35
    evidence_kept: float = 0.06
    spread_bias: float = 0.5
    boxed: float = 0.3
    rounds: int = 3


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
    weights: Weights = Weights(),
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
        return reference, list(
            map(lambda number: reference.compare(number, vectors[number]), range(len(scenes)))
        )

    trusted = np.array([own.allowed.any() for own in labels])
    reference, contrasts = compare(trusted)
    presence = np.stack([contrast.presence for contrast in contrasts])
    doubts = _doubts(presence, labels)
    if (doubted := doubts.max(axis=1) > SET_ASIDE).any():
        trusted &= ~doubted
        reference, contrasts = compare(trusted)
    beliefs = _believe(scenes, vectors, classes, background, weights, reference, contrasts, trusted)
    return Assignment(beliefs, presence, doubts)


def _doubts(presence: np.ndarray, labels: Sequence[OwnClasses]) -> np.ndarray:
    """Only tags are doubted: what was boxed or drawn was looked at with more care."""
    complete = np.array([own.complete for own in labels])
    holds = np.array([np.bincount(own.labels, minlength=presence.shape[1]) > 0 for own in labels])
    doubts = np.zeros(presence.shape, np.float32)
    doubts[complete] = doubt_tags(presence[complete], holds[complete])
    doubts[[own.drawn.any() or any(group.boxed for group in own.groups) for own in labels]] = 0
    return doubts


def _believe(
    scenes, vectors, classes, background, weights, reference, contrasts, trusted
) -> list[np.ndarray]:
    states = [_Scene(*parts, background, weights) for parts in zip(scenes, vectors, contrasts, strict=True)]
    for _ in range(3):
        prototypes = np.zeros((classes, vectors[0].shape[1]), np.float32)
        for state in compress(states, trusted):
            prototypes[state.labels] += state.seed_sums()
        for state in states:
            state.choose_seeds(prototypes[state.labels])

    salience = reference.gather([state.salience for state in states])
    for state in states:
        state.weigh_evidence(salience)
    for _ in range(weights.rounds):
        beliefs = np.vstack([states[number].beliefs_in(classes) for number in reference.scenes])
        for state in states:
            state.spread(beliefs)
    return [state.beliefs * kept for state, kept in zip(states, trusted, strict=True)]


class _Scene:
    """One scene's part in the steps above. Its arrays are (instances, own classes)."""

    def __init__(
        self, scene: Instances, vectors: np.ndarray, contrast: Contrast, background: bool, weights: Weights
    ) -> None:
        self.scene, self.vectors, self.contrast, self.weights = scene, vectors, contrast, weights
        self.own, self.labels = scene.supervision, scene.supervision.labels
        self.background = background and 0 in self.labels[:1]
        affinity = np.exp((vectors @ vectors.T - 1) / weights.within_spread) * np.sqrt(scene.weights)
        self.affinity = affinity / affinity.sum(axis=1, keepdims=True)
        self.salience = scene.salience - np.log((self.affinity @ scene.periphery + 0.05) / 0.18)

        self.members = np.zeros((len(scene), len(self.own.groups)), bool)
        self.group_labels = np.zeros((len(self.own.groups), len(self.labels)), np.float32)
        for number, group in enumerate(self.own.groups):
            self.members[group.members, number] = True
            self.group_labels[number, group.label] = 1
        self.boxed = self.group_labels[[group.boxed for group in self.own.groups]].any(axis=0)
        self.seeds = np.zeros(self.own.allowed.shape, np.float32)
        self.choose_seeds(np.zeros((len(self.labels), vectors.shape[1]), np.float32))

    def seed_sums(self) -> np.ndarray:
        """(L, d): this scene's part of each class's prototype."""
        return self.seeds.T @ self.vectors

    def choose_seeds(self, prototypes: np.ndarray) -> None:
        """Share one unit of weight among the members of each group, at most one unit to an instance."""
        weights, scene = self.weights, self.scene
        likeness = self.vectors @ unit(prototypes - 0.9 * self.seed_sums()).T
        objectness = weights.seed_salience * scene.salience + weights.seed_whole * scene.whole
        scores = (self.contrast.scores + weights.seed_prototype * likeness) @ self.group_labels.T
        scores = np.where(self.members, scores + objectness[:, None], -np.inf)
        shares = np.exp(((scores - scores.max(axis=0)) / weights.seed_spread).clip(-40)) * self.members
        for _ in range(10 if len(self.own.groups) > 1 else 1):
            shares /= shares.sum(axis=0)
            shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
        drawn = self.own.drawn * scene.weights[:, None]
        drawn /= np.maximum(drawn.sum(axis=0), 1e-9)
        self.seeds = np.where(drawn.any(axis=0), drawn, shares @ self.group_labels).astype(np.float32)

    def weigh_evidence(self, reference_salience: np.ndarray) -> None:
        weights, scene, contrast = self.weights, self.scene, self.contrast
        salience = (
            self.salience + (reference_salience[contrast.neighbours] * contrast.nearness).sum(axis=1)
        ) / 2
        # The smallest clusters lie along edges, where a token of background takes after the object.
        size = np.log(scene.weights * len(scene)) * ~scene.whole
        # A class need not stand out, only not stand out much less than its own seeds do.
        seed_salience = salience @ self.seeds / np.maximum(self.seeds.sum(axis=0), 1)
        self.evidence = (
            weights.contrast * (contrast.scores - scene.weights @ contrast.scores)
            - weights.commonness * contrast.commonness
            + (weights.salience * salience + weights.size * size)[:, None]
            - weights.seed_relative * seed_salience * self.background
            + weights.seed * self.seeds
            + weights.bias
            + weights.beside_wholes * scene.whole.any()
        )
        self.believe(self.evidence)

    def spread(self, reference_beliefs: np.ndarray) -> None:
        weights, contrast = self.weights, self.contrast
        neighbours = reference_beliefs[contrast.neighbours[..., None], self.labels]
        self.believe(
            weights.within_scene * self.log_odds(self.affinity @ self.beliefs)
            + weights.across_scenes * self.log_odds(np.einsum("nk,nkl->nl", contrast.nearness, neighbours))
            + weights.evidence_kept * self.evidence
            + weights.spread_bias
        )

    def log_odds(self, shares: np.ndarray) -> np.ndarray:
        """Against background, which also takes the share of the classes that this scene lacks."""
        rest = (1 - shares[:, 1:].sum(axis=1, keepdims=True)).clip(0) if self.background else 1
        return np.log((shares + 0.02) / (rest + 0.02))

    def believe(self, log_odds: np.ndarray) -> None:
        odds = np.exp((log_odds + self.weights.boxed * self.boxed).clip(-25, 25), dtype=np.float32)
        odds[:, : int(self.background)] = 1
        odds = np.where(self.own.settled[:, None], self.own.drawn, odds * self.own.allowed)
        self.beliefs = odds / np.maximum(odds.sum(axis=1, keepdims=True), np.float32(1e-30))

    def beliefs_in(self, classes: int) -> np.ndarray:
        """The beliefs, with a column for every class."""
        beliefs = np.zeros((len(self.scene), classes), np.float32)
        beliefs[:, self.labels] = self.beliefs
        return beliefs
