"""One scene's seeds, evidence and beliefs: the steps that `assign` takes all scenes through together."""

from dataclasses import dataclass

import numpy as np

from tagmask.arrays import unit
from tagmask.learn.contrast import Contrast
from tagmask.learn.instances import Instances
from tagmask.learn.tutor import Tutor

TYPICAL_PERIPHERY = 0.13
# No share counts as less than these in a logarithm, so that one cue cannot veto the rest.
_LEAST_PERIPHERY = 0.05
_LEAST_SHARE = 0.02
# A scene is compared with a prototype that is almost free of it; what is left serves a class on one scene.
_LEFT_OUT = 0.9


@dataclass(frozen=True)
class CueWeights:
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
    full_witnesses: float = 3
    evidence_kept: float = 0.06
    spread_bias: float = 0.5
    rounds: int = 3
    contradicted: float = 0.55
    # Added at every step.
    boxed: float = 0.3
    tutor: float = 0.5


class SceneBeliefs:
    """Arrays are (instances, own classes)."""

    def __init__(
        self, scene: Instances, vectors: np.ndarray, contrast: Contrast, background: bool, weights: CueWeights
    ) -> None:
        self.scene, self.vectors, self.contrast, self.weights = scene, vectors, contrast, weights
        self.own, self.labels = scene.supervision, scene.supervision.labels
        self.background = background and 0 in self.labels[:1]
        affinity = np.exp((vectors @ vectors.T - 1) / weights.within_spread) * np.sqrt(scene.weights)
        self.affinity = affinity / affinity.sum(axis=1, keepdims=True)
        periphery = self.affinity @ scene.periphery + _LEAST_PERIPHERY
        self.salience = scene.salience - np.log(periphery / (TYPICAL_PERIPHERY + _LEAST_PERIPHERY))

        self.members = np.zeros((len(scene), len(self.own.groups)), bool)
        self.group_labels = np.zeros((len(self.own.groups), len(self.labels)), np.float32)
        for number, group in enumerate(self.own.groups):
            self.members[group.members, number] = True
            self.group_labels[number, group.label] = 1
        boxed = self.group_labels[[group.boxed for group in self.own.groups]].any(axis=0)
        self.standing = weights.boxed * boxed  # log odds that no step wears away
        self.seeds = np.zeros(self.own.allowed.shape, np.float32)
        self.choose_seeds(np.zeros((len(self.labels), vectors.shape[1]), np.float32))

    def seed_sums(self) -> np.ndarray:
        """(L, d): this scene's part of each class's prototype."""
        return self.seeds.T @ self.vectors

    def choose_seeds(self, prototypes: np.ndarray) -> None:
        """Share one unit of weight among the members of each group, at most one unit to an instance."""
        weights, scene = self.weights, self.scene
        likeness = self.vectors @ unit(prototypes - _LEFT_OUT * self.seed_sums()).T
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

    def consult(self, tutor: Tutor) -> None:
        """Hear what the drawn scenes say of the classes that they show."""
        advice = self._log_odds(tutor.probabilities(self.vectors, self.labels))
        self.standing = self.standing + self.weights.tutor * advice * tutor.knows[self.labels]

    def weigh_evidence(self, reference_salience: np.ndarray) -> None:
        """Form the first beliefs."""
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
        self._believe(self.evidence)

    def spread(self, reference_beliefs: np.ndarray) -> None:
        """Take on the beliefs of alike instances, here and in other scenes."""
        weights, contrast = self.weights, self.contrast
        neighbours = reference_beliefs[contrast.neighbours[..., None], self.labels]
        # Other scenes cannot vouch for a class that hardly any of them has.
        across = weights.across_scenes * np.minimum(contrast.witnesses / weights.full_witnesses, 1)
        self._believe(
            weights.within_scene * self._log_odds(self.affinity @ self.beliefs)
            + across * self._log_odds(np.einsum("nk,nkl->nl", contrast.nearness, neighbours))
            + weights.evidence_kept * self.evidence
            + weights.spread_bias
        )

    def withdraw_contradicted(self, reference_beliefs: np.ndarray) -> None:
        """Say nothing of a whole object whose likes elsewhere are of another class: a tag may be wrong."""
        others = np.einsum("nk,nkc->nc", self.contrast.nearness, reference_beliefs[self.contrast.neighbours])
        others[:, self.labels] *= 1 - self.beliefs
        rival = others[:, int(self.background) :].max(axis=1)
        self.beliefs[(rival > self.weights.contradicted) & self.scene.whole & ~self.own.settled] = 0

    def _log_odds(self, shares: np.ndarray) -> np.ndarray:
        """Against background, which also takes the share of the classes that this scene lacks."""
        rest = (1 - shares[:, 1:].sum(axis=1, keepdims=True)).clip(0) if self.background else 1
        return np.log((shares + _LEAST_SHARE) / (rest + _LEAST_SHARE))

    def _believe(self, log_odds: np.ndarray) -> None:
        odds = np.exp((log_odds + self.standing).clip(-25, 25), dtype=np.float32)
        odds[:, : int(self.background)] = 1
        odds = np.where(self.own.settled[:, None], self.own.drawn, odds * self.own.allowed)
        self.beliefs = odds / np.maximum(odds.sum(axis=1, keepdims=True), np.float32(1e-30))
