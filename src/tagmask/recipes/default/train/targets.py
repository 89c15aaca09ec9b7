"""Each sample's target, from the pseudo-labels of the proposals that it lies in."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagmask.labels import BACKGROUND
from tagmask.learn.pseudo_labels.proposals import Proposals
from tagmask.recipes.default.params import TargetParams
from tagmask.recipes.default.train.examples import Samples

_FLOOR = 0.003  # added to the votes, so that a token with none still has odds
KNOWN_SHARE = 0.5  # of a sample, that must lie in proposals with a pseudo-label


def sample_targets(
    samples: Samples,
    proposals: Proposals,
    pseudo_labels: np.ndarray,
    classes: Sequence[str],
    params: TargetParams,
) -> sparse.csr_array:
    """(samples, classes): as drawn, or else their proposals' pseudo-labels, within what the labels allow.

    Tokens beside an object resemble it, and are clustered with it. But their colour segments lie mostly
    elsewhere, so they get a weaker vote. A small object gets a weak vote too, so each is taken against its
    class's peak in the scene, as class activation maps are.
    """
    own, labels = samples.supervision, proposals.supervision.labels
    shares = samples.overlap @ pseudo_labels
    known = shares.sum(axis=1, keepdims=True) > KNOWN_SHARE
    if samples.peaks is not None:
        if classes[labels[0]] == BACKGROUND:
            shares[:, 1:] /= (samples.peaks @ pseudo_labels[:, 1:]).max(axis=0, initial=params.least_peak)
            shares[:, 0] = (1 - shares[:, 1:].sum(axis=1)).clip(0)
            shares[:, 1:] *= np.exp((params.bias - params.fineness * samples.fineness) / params.sharpness)
        shares = (shares + _FLOOR) ** params.sharpness
    inherited = proposals.supervision.widened(shares, len(classes))[:, own.labels]
    floor = 1e-6  # for a sample that alone allows only background
    shares = np.where(own.settled[:, None], own.drawn, (inherited + floor) * own.allowed * known)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    return own.sparse(shares, len(classes))
