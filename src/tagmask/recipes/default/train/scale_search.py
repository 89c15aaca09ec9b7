"""Choosing the scale from tags alone: look closer for as long as that explains the tags."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagmask.combine.specks import connected_patches
from tagmask.dataset import Record
from tagmask.labels import BACKGROUND
from tagmask.learn.pseudo_labels.label_noise import held_out_auc
from tagmask.recipes.default.scale import MOST_ZOOM, WHOLE_TOKENS, Scale, rounded, size_and_spread
from tagmask.recipes.default.train.cutting import all_fit
from tagmask.recipes.default.train.drawn_photos import are_scraps
from tagmask.recipes.default.train.examples import Example
from tagmask.recipes.default.train.pipeline import Trainer
from tagmask.recipes.default.train.pseudo_labelling import pseudo_label

TRIED_SCENES = 100
_SCRAP = 1 / 4  # of the largest patch of its class in the scene
_LEAST_STEP = 1.6  # a smaller one costs more time than it gains


@dataclass(frozen=True)
class _Trial:
    """What the learner made of the tags at one scale.

    Attributes
    ----------
    error : 1 less the mean AUC with which held-out evidence predicts the tags.
    size, spread : of the patches that it gave the classes, in tokens of that scale; see `size_and_spread`.
    """

    error: float
    size: float
    spread: float


def scale_from_tags(trainer: Trainer, records: Sequence[Record]) -> Scale:
    """A closer view is tried on some photos if the classes came out small, or the tags stayed unexplained."""
    params, scale = trainer.params.scale, Scale()
    order = np.random.default_rng(0).permutation(len(records))[:TRIED_SCENES]
    sample = [records[number] for number in np.sort(order)]
    scenes = [record.read() for record in sample[:: 1 + len(sample) // 10]]
    if any(scene.kind != "photo" for scene in scenes) or trainer.classes[0] != BACKGROUND:
        return scale
    whole = stride = math.sqrt(np.median([math.prod(scene.shape) for scene in scenes]) / WHOLE_TOKENS)
    trial = None
    while stride >= _LEAST_STEP * (closer := max(stride / 2, whole / MOST_ZOOM, params.least_tag_stride)):
        if (trial := trial or _try(trainer, sample, scale)) is None:
            break
        small = trial.size < params.unresolved_below
        if not small and trial.error < params.unexplained_above:
            break
        steady = bool(scale.stride) or (scale == Scale() and trial.spread < params.steady_patch_spread)
        candidate = Scale(stride=rounded(closer)) if steady else Scale(zoom=rounded(whole / closer))
        if not all_fit(records, replace(trainer.encoder, scale=candidate)):
            break
        found = _try(trainer, sample, candidate)
        # Surroundings explain a small thing's tag too, so it is enough that the closer view is no worse.
        if found is None or found.error > (1.25 * trial.error + 0.01 if small else 0.8 * trial.error):
            break
        scale, trial, stride = candidate, found, closer
    return scale


def _try(trainer: Trainer, sample: Sequence[Record], scale: Scale) -> _Trial | None:
    """`None` if the tags do not vary enough to be predicted."""
    classes = len(trainer.classes)
    examples = replace(trainer, encoder=replace(trainer.encoder, scale=scale)).describe(sample, len(sample))
    found = pseudo_label(examples, trainer.classes, trainer.params, trainer.seed, trainer.runner.jobs)
    tagged = np.array([example.proposals.supervision.holds(classes) for example in examples])
    aucs = [held_out_auc(found.presence[:, label], tagged[:, label]) for label in range(1, classes)]
    known = [auc for auc in aucs if auc is not None]
    patches = np.vstack([_patches(*each) for each in zip(examples, found.pseudo_labels, strict=True)])
    if not known or not len(patches):
        return None
    sides = np.log(patches[:, 1] * WHOLE_TOKENS / trainer.encoder.tokens) / 2
    return _Trial(1 - float(np.mean(known)), *size_and_spread(patches[:, 0], sides, trainer.params.scale))


def _patches(example: Example, pseudo_labels: np.ndarray) -> np.ndarray:
    """(n, 2): the class and the tokens of each patch that is not background or a scrap."""
    if example.proposal_map is None or not pseudo_labels.any():
        return np.zeros((0, 2), int)
    mask = example.class_map(pseudo_labels)
    patches = connected_patches(mask, corners=False)
    labels = patches.atom_values(mask)
    kept = (labels > 0) & ~are_scraps(labels, patches.atom_sizes, _SCRAP)
    return np.column_stack([labels, patches.atom_sizes])[kept]
