"""Predicting with a decoder: fine outlines, fragments, and the objects that those make."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tagmask.describe.pixel_features import pixel_features
from tagmask.labels import VOID, Labels
from tagmask.learn.heads.decoder import PIXELS, Decoded, DecoderInputs
from tagmask.learn.heads.fragments import Fragments
from tagmask.nn.encoder import resize_smoothly
from tagmask.prediction import Prediction
from tagmask.recipes.default.features import WORKING_PIXELS, FeatureMap
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.params import InferParams
from tagmask.recipes.default.infer.probability_map import resized, segment_colours, voted
from tagmask.regions import Regions, resample
from tagmask.scene import capped_shape
from tagmask.segment.image.watershed import watershed

_CONTRAST_WINDOW = 3 * PIXELS + 1
_SMOOTHING = 1.5  # pixels; it spares the assembler most peaks that are only noise
_PINHOLE = PIXELS**2 // 4
_LEAST_AREA = 4  # pixels of the decoder
_LEAST_PART = PIXELS**2 // 2  # of what is kept for its class, though it is no whole object


@dataclass(frozen=True, eq=False)
class Separated:
    """A photo's atoms, and for each its (classes,) `probabilities`, its class, and its object or -1.

    `scores` is (objects + 1,), and ends with 0 for the atoms that have no object.
    """

    regions: Regions
    probabilities: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    scores: np.ndarray

    def labelling(self, regions: Regions, probabilities: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """For `outline`: all of an object has its class, wherever the prior allows that."""
        labels = self.labels[parents]
        return np.where(
            probabilities[np.arange(len(labels)), labels] > 0, labels, probabilities.argmax(axis=1)
        )

    def scored(self, prediction: Prediction, prior: Labels) -> Prediction:
        """The prediction made from this, with the objects' own scores. What is drawn scores 1."""
        scores = resample(
            self.scores[self.parts].astype(np.float32)[self.regions.atoms], prediction.mask.shape
        )
        if (drawn := prior.drawn(prediction.classes)) is not None:
            scores[drawn != VOID] = 1
        inside = prediction.instances > 0
        totals = np.bincount(prediction.instances[inside], scores[inside])
        objects = [
            replace(each, score=min(1.0, float(totals[each.id] / each.area))) for each in prediction.objects
        ]
        return replace(prediction, objects=objects)


def decoder_inputs(rgb: np.ndarray, encoded: FeatureMap, logits: np.ndarray, heads: Heads) -> DecoderInputs:
    """From a photo, its tokens, and their (tokens, classes) logits."""
    rows, columns = encoded.grid
    pixels = pixel_features(resize_smoothly(rgb, (rows * PIXELS, columns * PIXELS)), _CONTRAST_WINDOW)
    tokens = heads.projected(encoded.tokens)
    return DecoderInputs(tokens.reshape(rows, columns, -1), logits.reshape(rows, columns, -1), pixels)


def basins_of(decoded: Decoded) -> np.ndarray:
    """(H, W): the foreground, cut between classes and along the valleys of its depth; -1 elsewhere."""
    probabilities = decoded.object_probabilities
    zones = (probabilities[..., 1:].argmax(axis=2) + 1) * (probabilities[..., 0] < 0.5)
    return watershed(cv2.GaussianBlur(decoded.depth, (0, 0), _SMOOTHING), zones)


def separate(
    rgb: np.ndarray, encoded: FeatureMap, logits: np.ndarray, heads: Heads, prior: Labels
) -> Separated:
    """Decode the photo, assemble its objects, and drop those that are probably false."""
    decoder, params, segmentations = heads.decoder, heads.params.infer, segment_colours(encoded)
    decoded = decoder(decoder_inputs(rgb, encoded, logits, heads), heads.allowed(prior))
    decoded = _with_vote(decoded, segmentations, params)
    basins = basins_of(decoded)
    objects = heads.assembler.assemble(Fragments.of(basins, decoded))
    if decoder.undrawn:  # nothing has shown where one object of these classes ends
        objects = objects.joined(np.array(decoder.undrawn))
    scores, purities = heads.assembler.score(objects)
    kept = (scores > params.least_score) & (objects.areas > _LEAST_AREA)
    kept |= (purities > params.least_purity) & (objects.areas > _LEAST_PART)
    for label in np.flatnonzero(heads.allowed(prior)):  # a tagged class is known to be here
        if len(own := np.flatnonzero((objects.labels == label) & (purities > params.least_purity / 4))):
            kept[own[scores[own].argmax()]] = True
    kept |= not decoded.background
    numbers = np.append(np.where(kept, np.arange(len(kept)), -1)[objects.owners], -1)[basins]

    shape = capped_shape(rgb.shape[:2], max(WORKING_PIXELS, 4 * numbers.size))
    fine = resized(decoded.probabilities, shape)
    numbers = _at_size(numbers, fine[..., 0] if decoded.background else None, shape)
    regions = Regions.from_partitions([numbers + 1, *(resample(s, shape) for s in segmentations)])
    probabilities = np.zeros((regions.atom_count, len(heads.classes)), np.float32)
    probabilities[:, decoded.contenders] = regions.sum_atoms(fine) / regions.atom_sizes[:, None] + 1e-6
    parts = np.empty(regions.atom_count, np.int32)
    parts[regions.atoms] = numbers
    return Separated(regions, probabilities, np.append(objects.labels, 0)[parts], parts, np.append(scores, 0))


def _with_vote(decoded: Decoded, segmentations: list[np.ndarray], params: InferParams) -> Decoded:
    """Colour segments settle what the decoder is unsure of, which fills holes and straightens edges."""
    own = decoded.probabilities
    if decoded.background:
        taken = own[..., :1] * np.float32(1 - np.exp(-params.decoder_shift))
        own[..., :1] -= taken
        own /= 1 - taken
    return replace(decoded, probabilities=own + params.decoder_vote * (voted(own, segmentations) - own))


def _at_size(numbers: np.ndarray, background: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """The map of objects at `shape`, without pinholes, and with the smooth edges of `background`."""
    _, holes, measures, _ = cv2.connectedComponentsWithStats((numbers < 0).view(np.uint8), connectivity=4)
    pinholes = (measures[:, cv2.CC_STAT_AREA] < _PINHOLE)[np.asarray(holes, int)] & (numbers < 0)
    wider = numbers.astype(np.float32)
    for _ in range(2):
        wider = np.where(wider < 0, cv2.dilate(wider, np.ones((3, 3), np.uint8)), wider)
    wider = resample(wider.astype(np.int32), shape)
    if background is None:
        return wider
    near = cv2.dilate((numbers >= 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return np.where(((background < 0.5) & resample(near, shape)) | resample(pinholes, shape), wider, -1)
