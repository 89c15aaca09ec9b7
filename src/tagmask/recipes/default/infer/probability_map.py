"""Predicting from appearance: tokens, the vote of several segmentations, and colour detail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import softmax

from tagmask.combine.detail import colour_detail
from tagmask.combine.enlarged import Enlarged
from tagmask.combine.voting import vote
from tagmask.describe.local_contrast import local_contrast
from tagmask.recipes.default.features import FINE, FeatureMap
from tagmask.recipes.default.infer.params import InferParams
from tagmask.regions import Regions, intersect, resample
from tagmask.segment.image.felzenszwalb import felzenszwalb

SCALES = (30, 100, 300)
LEAST_SIZES = (6, 15, 40)
DETAIL_WINDOW = 2 * FINE + 5
LEAST_GAIN = 0.1
# Only classes that reach this probability somewhere are carried on to the pixels.
CONTENDER = 0.05
MOST_CONTENDERS = 128  # the channels that OpenCV takes


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """Probabilities on the fine grid, (H, W, contenders), for the classes in `contenders` alone."""

    probabilities: np.ndarray
    contenders: np.ndarray
    segmentations: list[np.ndarray]

    def on_atoms(
        self, shape: tuple[int, ...], classes: int, partitions: Sequence[np.ndarray] = ()
    ) -> tuple[Regions, np.ndarray]:
        """Regions of `shape`, with any further `partitions`, and their (atoms, classes) probabilities.

        Atoms are also cut where the likeliest class changes, so averaging over them blunts no edge.
        """
        enlarged = Enlarged(self.probabilities, shape)
        # The segmentations are intersected while they are small.
        small = Regions.from_partitions(self.segmentations)
        cells = resample(small.atoms, shape)
        atoms, values = intersect([cells, *partitions, enlarged.argmax()])
        segments = [small.atom_values(segmentation)[values[0]] for segmentation in self.segmentations]
        regions = Regions.from_table(atoms, np.vstack([*segments, *values[1:-1]]))
        probabilities = np.zeros((regions.atom_count, classes), np.float32)
        sums = enlarged.sum_atoms(regions)
        probabilities[:, self.contenders] = sums / sums.sum(axis=1, keepdims=True)
        return regions, probabilities


def spread_tokens(
    encoded: FeatureMap, logits: np.ndarray, gains: np.ndarray | None, wanted: np.ndarray, params: InferParams
) -> ProbabilityMap:
    """From (tokens, classes) logits to the fine grid.

    Only models of format 1 have `gains`: each class's (4, classes) weights of the local contrast.
    Classes marked `wanted` are always contenders.
    """
    peaks = softmax(logits, axis=1).max(axis=0) + wanted
    count = np.clip((peaks > CONTENDER).sum(), 1, MOST_CONTENDERS)
    contenders = np.sort(np.argsort(-peaks, kind="stable")[:count])
    # Cubic interpolation of logits keeps the peak of a thing smaller than a token.
    fine = resized(logits[:, contenders].reshape(*encoded.grid, -1), encoded.fine.shape[:2], cv2.INTER_CUBIC)
    # NumPy is slow along a short last axis.
    own = np.ascontiguousarray(softmax(fine.transpose(2, 0, 1).copy(), axis=0).transpose(1, 2, 0))

    segmentations = segment_colours(encoded)
    mixed = params.vote * (voted(own, segmentations) - own)
    if params.colour_detail:
        mixed = mixed + colour_detail(own, encoded.fine, DETAIL_WINDOW)
    if gains is not None and np.abs(gains[:, contenders]).max() > LEAST_GAIN:
        own = softmax(fine + local_contrast(encoded.fine) @ gains[:, contenders], axis=2)
    mixed += own
    return ProbabilityMap(mixed.clip(1e-4, 1), contenders, segmentations)


def segment_colours(encoded: FeatureMap) -> list[np.ndarray]:
    """The segmentations that vote, on the fine grid."""
    return felzenszwalb(encoded.fine, SCALES, sigma=0.3, min_size=LEAST_SIZES)


def voted(probabilities: np.ndarray, segmentations: Sequence[np.ndarray]) -> np.ndarray:
    """(H, W, K) probabilities as their means over each pixel's segments, which may have another size."""
    regions = Regions.from_partitions(segmentations)
    if regions.atoms.shape != probabilities.shape[:2]:
        regions = replace(regions, atoms=resample(regions.atoms, probabilities.shape[:2]))
    means = regions.pool(regions.sum_atoms(probabilities)) / regions.sizes[:, None]
    return vote(regions, means).take(regions.atoms, axis=0)


def resized(values: np.ndarray, shape: tuple[int, ...], blend: int = cv2.INTER_LINEAR) -> np.ndarray:
    """(h, w, channels) values at another size, still with a channel axis."""
    return cv2.resize(values, shape[::-1], interpolation=blend).reshape(*shape, -1)
