"""Which tags the other scenes contradict."""

import numpy as np
from scipy.special import expit

# Before any evidence, this share of tags is taken to be wrong, and as many to be missing.
MISTAKES = 0.03
LEAST_SCENES = 4


def doubt_tags(presence: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """The probability that each entry of `tagged` is a mistake.

    For each class, the evidence in the scenes with it and in those without is modelled as two
    Gaussians, fitted robustly. Where they overlap much, nothing is doubted.

    Parameters
    ----------
    presence : (scenes, classes), held-out evidence that the scene holds the class.
    tagged : (scenes, classes) bool
    """
    doubts = np.zeros(presence.shape, np.float32)
    for label, (evidence, has) in enumerate(zip(presence.T, tagged.T, strict=True)):
        if min(has.sum(), (~has).sum()) < LEAST_SCENES:
            continue
        (low, with_it, _), (_, without, high) = (
            np.percentile(evidence[side], [16, 50, 84]) for side in (has, ~has)
        )
        spread = max(with_it - low, high - without, (with_it - without) / 5, 1e-6)
        log_ratio = (evidence - (with_it + without) / 2) * max(with_it - without, 0) / spread**2
        wrong = np.log(MISTAKES) - log_ratio
        missing = np.log(MISTAKES * min(has.sum() / (~has).sum(), 1)) + log_ratio
        doubts[:, label] = expit(np.where(has, wrong, missing))
    return doubts
