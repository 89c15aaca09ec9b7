"""Fitting the decoder and the assembler to the drawn photos, on top of the token head."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
from scipy import ndimage, sparse

from tagmask.dataset import Record
from tagmask.labels import BACKGROUND, VOID, Labels
from tagmask.learn.heads.assembler import Truth, fit_assembler
from tagmask.learn.heads.decoder import Decoder
from tagmask.learn.heads.decoder_fitting import BATCH, Picture, fit_decoder
from tagmask.learn.heads.decoder_loss import DecoderTargets
from tagmask.learn.heads.fragments import Fragments
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.features import Encoder, FeatureMap
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.separating import basins_of, decoder_inputs
from tagmask.recipes.default.train.drawn_photos import Drawn, count_objects, drawn_objects
from tagmask.recipes.default.train.examples import Example
from tagmask.recipes.default.train.weighting import head_scale
from tagmask.recipes.state import as_part
from tagmask.regions import resample
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.progress import with_progress
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads, serial_libraries
from tagmask.util.arrays import as_float32
from tagmask.util.tiling import tiles

TOKEN_BUDGET = 400_000  # over all photos, at about 1.2 kB each
ASSEMBLER_TOKENS = 200_000
COMPONENTS = 128
_PART = 64  # tokens a side; of a larger photo, the parts with the most objects are kept
_PROJECTED_ROWS = 6000
_LEAST_SCREENED = 30  # objects, to tell how faint one can be in the overview
_MOST_EMPTY = 0.1


def fit_decoding(
    photos: Sequence[Drawn],
    examples: Sequence[Example],
    heads: Heads,
    encoder: Encoder,
    seed: int,
    runner: Runner,
) -> Arrays:
    """The entries of a model's state for the decoder, the assembler and the skipping of empty tiles.

    There are none if every object is too small to show at the decoder's resolution.
    """
    params, background = heads.params.decoder, heads.classes[0] == BACKGROUND
    with serial_libraries:
        state = {"photo.projection": _fit_projection(examples, heads, seed)}
    reader = _Reader(Heads(heads.state | state, heads.classes), encoder, TOKEN_BUDGET // len(photos))
    parts, peaks = zip(*runner.map(reader, [photo.record for photo in photos], "Reading masks"), strict=True)
    pictures = [picture for some in parts for picture in some]
    drawn = np.unique(np.hstack([np.unique(targets.mask[targets.instances > 0]) for _, targets in pictures]))
    if not len(drawn):
        return {}
    if len(undrawn := np.setdiff1d(np.arange(int(background), len(heads.classes)), drawn)):
        state["photo.undrawn"] = undrawn
    if not any(photo.told_apart for photo in photos):  # only the class matters, so a poor object is no fault
        state |= heads.params.changed({"infer.least_score": 0}).to_state()

    steps = min(getattr(params.steps, encoder.quality), params.steps_an_object * count_objects(photos))
    with serial_libraries, ThreadPoolExecutor(min(runner.jobs, BATCH)) as pool:
        progress = (
            partial(with_progress, total=steps, description="Learning outlines") if runner.progress else iter
        )
        decoder = fit_decoder(
            pictures, background=background, steps=steps, seed=seed, map=pool.map, progress=progress
        )

    stride = max(1, round(sum(inputs.tokens[..., 0].size for inputs, _ in pictures) / ASSEMBLER_TOKENS))
    pictures.sort(key=lambda picture: not picture[1].instances.any())
    sample = pictures[::stride]
    pairs = list(map_in_threads(lambda picture: _fragments(decoder, picture), sample, runner.jobs))
    with serial_libraries:
        assembler = fit_assembler(pairs, len(heads.classes))
    if background and len(faintness := np.hstack(peaks)) >= _LEAST_SCREENED:
        state["photo.empty_below"] = np.array(min(np.percentile(faintness, 1) / 2, _MOST_EMPTY))
    return state | as_part("decoder", dict(decoder.weights)) | as_part("assembler", vars(assembler))


@dataclass(frozen=True)
class _Reader:
    """Gives a record's pictures for the decoder, and each object's peak probability in the overview."""

    heads: Heads
    encoder: Encoder
    quota: int

    def __call__(self, record: Record, cached: SceneCache) -> tuple[list[Picture], np.ndarray]:
        scene = cache(record.read)
        encoded = self.encoder(scene, cached)
        logits = self.heads.logits("photo", encoded.tokens, Labels())
        inputs = decoder_inputs(scene().rgb, encoded, logits, self.heads)
        mask, instances = drawn_objects(record.labels.loaded(), self.heads.classes)
        targets = DecoderTargets.of(*(resample(each, inputs.pixels.shape[:2]) for each in (mask, instances)))

        windows = [tile.core for tile in tiles(encoded.grid, _PART, 0)]
        windows.sort(key=lambda window: -len(np.unique(targets[window].instances)))
        kept = max(1, len(windows) * self.quota // len(encoded.features))
        pictures = [(inputs[window].compact(), targets[window].compact()) for window in windows[:kept]]
        return pictures, self._peaks(encoded.overview, instances)

    def _peaks(self, overview: FeatureMap | None, instances: np.ndarray) -> np.ndarray:
        if overview is None or not instances.any():
            return np.zeros(0)
        chances = cv2.dilate(self.heads.foreground(overview), np.ones((3, 3), np.uint8))
        boxes = [window for window in ndimage.find_objects(instances) if window]
        centres = np.array([[(span.start + span.stop) // 2 for span in window] for window in boxes])
        return chances[*(centres * overview.grid // instances.shape).T]


def _fit_projection(examples: Sequence[Example], heads: Heads, seed: int) -> np.ndarray:
    """(D + 1, COMPONENTS): the tokens' principal components, half whitened. The last row is the bias."""
    samples = [example.samples["photo"].features for example in examples if "photo" in example.samples]
    step = 1 + sum(map(len, samples)) // _PROJECTED_ROWS
    features = Features.stacked(
        each.rows(slice((n + seed) % step, None, step)) for n, each in enumerate(samples)
    )
    rows, scale = as_float32(features.values), head_scale(features, heads.params.photo)
    centred = (rows - rows.mean(axis=0)) * scale
    variances, axes = (
        each[..., : -COMPONENTS - 1 : -1] for each in np.linalg.eigh(centred.T @ centred / len(rows))
    )
    spreads = np.sqrt(variances.clip(0) + 1e-4 * variances[0] + 1e-9)
    projection = scale[:, None] * axes / np.sqrt(spreads * spreads.mean())
    return np.vstack([projection, -rows.mean(axis=0) @ projection], dtype=np.float32)


def _fragments(decoder: Decoder, picture: Picture) -> tuple[Fragments, Truth]:
    inputs, targets = picture
    decoded = decoder(inputs, np.zeros(inputs.logits.shape[2], bool))
    basins = basins_of(decoded)
    fragments = Fragments.of(basins, decoded)
    numbers, objects = np.unique(np.append(0, targets.instances), return_inverse=True)
    objects = objects[1:].reshape(basins.shape)
    labels = np.zeros(len(numbers), int)
    labels[objects], labels[0] = targets.mask, -1
    known = (basins >= 0) & (targets.mask != VOID)
    overlaps = (np.ones(known.sum()), (basins[known], objects[known]))
    shape = (len(fragments), len(numbers))
    return fragments, Truth(sparse.csr_array(overlaps, shape), np.bincount(objects.ravel()), labels)
