"""Which tags the other scenes contradict."""

import numpy as np
from scipy.special import expit

# Before any evidence, this share of tags is taken to be wrong, and as many to be missing.
MISTAKES = 0.03
MISTAKES_WEIGHT = 40  # as if seen on this many tags
LEAST_SCENES = 4
MOST_SEPARATION = 3.2  # in standard deviations; real tails are heavier than a Gaussian's
# In clutter, the evidence of scenes without a class spreads over more than this share of the gap to those
# with it. True tags then have a long tail, so the spread is widened by `TAIL` times the excess.
CLUTTERED, TAIL = 0.22, 7
RIDGE = 0.3


def label_noise(scores: np.ndarray, summaries: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """The probability that each entry of `tagged` is a mistake.

    Several predictions of each tag are added: the `scores`, which notice small things, and a held-out
    ridge regression on whole scenes. For each class, their sum in the scenes with it and in those
    without is modelled as two Gaussians, fitted robustly. Where they overlap much, all scores are low.

    Parameters
    ----------
    scores : (k, scenes, classes), kinds of evidence that the scene holds the class, on any scales.
    summaries : (scenes, d), a unit vector for each scene.
    tagged : (scenes, classes) bool
    """
    noise = np.zeros(tagged.shape, np.float32)
    checked = np.minimum(tagged.sum(axis=0), (~tagged).sum(axis=0)) >= LEAST_SCENES
    if not checked.any():
        return noise
    tagged = tagged[:, checked]
    local = sum(_standardised(score[:, checked], tagged) for score in scores)
    for _ in range(2):  # the second regression is on the tags as the first would correct them
        predicted = leave_one_out(summaries, np.abs(tagged - noise[:, checked]))
        evidence = local + _standardised(predicted, tagged)
        noise[:, checked] = _posterior(_log_ratios(evidence, tagged), tagged)
    return noise


def leave_one_out(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row of the centred (n, k) `targets`, as ridge regression on the other rows predicts it."""
    features, targets = features.astype(float), targets - targets.mean(axis=0)
    solved = features @ np.linalg.inv(features.T @ features + RIDGE * np.eye(features.shape[1]))
    leverage = (solved * features).sum(axis=1, keepdims=True)
    return (solved @ (features.T @ targets) - leverage * targets) / (1 - leverage)


def _percentiles(evidence: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(3, classes): the median of each column's chosen rows, between one standard deviation each way."""
    columns = zip(evidence.T, among.T, strict=True)
    return np.transpose([np.percentile(values[rows], [16, 50, 84]) for values, rows in columns])


def _standardised(evidence: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """Scaled so that a typical scene with the tag has 1 more than one without, or less amid much noise."""
    with_it, without = (_percentiles(evidence, side)[1] for side in (tagged, ~tagged))
    gap = with_it - without
    return evidence * (gap > 0) / np.maximum(gap, evidence.std(axis=0) + 1e-6)


def _log_ratios(evidence: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """The log likelihood ratio of each class being there."""
    (low, with_it, _), (_, without, high) = (_percentiles(evidence, side) for side in (tagged, ~tagged))
    gap = np.maximum(with_it - without, 0)
    # Pooled, because a few wrong tags would be much of a rare class, and hide in its own spread.
    share = tagged.mean(axis=0)
    pooled = share * (with_it - low) + (1 - share) * (high - without)
    # Clutter is judged by the scenes without the tag, since wrong tags would widen the others' spread.
    clutter = max(0, np.median((high - without) / (gap + 1e-6)) - CLUTTERED)
    spread = np.maximum(pooled, gap * (1 / MOST_SEPARATION + TAIL * clutter) + 1e-6)
    return (evidence - (with_it + without) / 2) * gap / spread**2


def _posterior(log_ratios: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """The rate of mistakes is estimated too, by EM: clean tags then get lower scores than noisy ones."""
    rarity = np.minimum(tagged.sum(axis=0) / (~tagged).sum(axis=0), 1)
    against = np.where(tagged, -log_ratios, log_ratios + np.log(rarity))
    rate = MISTAKES
    for _ in range(6):
        noise = expit(np.log(rate) + against)
        rate = (noise.sum() + MISTAKES * MISTAKES_WEIGHT) / (2 * tagged.sum() + MISTAKES_WEIGHT)
    return noise


def held_out_auc(evidence: np.ndarray, tagged: np.ndarray) -> float | None:
    """The chance that a scene with a tag has more held-out `evidence` for it than one without.

    `None` if either kind has fewer than two scenes, so that none is left when one is held out.
    """
    with_it, without = evidence[tagged], np.sort(evidence[~tagged])
    if min(len(with_it), len(without)) < 2:
        return None
    below = sum(np.searchsorted(without, with_it, side).mean() for side in ("left", "right"))
    return float(below / 2 / len(without))
