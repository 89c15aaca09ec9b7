"""The fit step: from pseudo-labelled examples to the heads."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagmask.errors import InputError
from tagmask.labels import BACKGROUND
from tagmask.learn.heads.mlp import BATCH, WEIGHT_DECAY, balanced, fit_head, steps_for
from tagmask.learn.heads.novelty import fit_exemplars
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.heads import to_state
from tagmask.recipes.default.params import Params
from tagmask.recipes.default.train.examples import Example
from tagmask.recipes.default.train.targets import sample_targets
from tagmask.recipes.default.train.weighting import head_scale
from tagmask.run.cache import Arrays
from tagmask.run.threads import map_in_threads


def fit_heads(
    examples: Sequence[Example],
    pseudo_labels: Sequence[np.ndarray],
    classes: Sequence[str],
    params: Params,
    seed: int = 0,
    jobs: int = 1,
) -> Arrays:
    """The entries of a model's state for each head that the examples have samples for."""
    data = [(e, labels) for e, labels in zip(examples, pseudo_labels, strict=True) if labels.any()]
    if not data:
        raise InputError("the labels say nothing of any pixel or point; every mask is void")
    kinds = sorted({kind for example, _ in data for kind in example.samples})
    states = map_in_threads(lambda kind: _fit(kind, data, classes, params, seed), kinds, jobs)
    return {name: array for state in states for name, array in state.items()}


def _fit(
    kind: str, data: Sequence[tuple[Example, np.ndarray]], classes: Sequence[str], params: Params, seed: int
) -> Arrays:
    scenes = [(e.samples[kind], e.proposals, labels) for e, labels in data if kind in e.samples]
    targets = sparse.vstack([sample_targets(*scene, classes, params.targets) for scene in scenes], "csr")
    features = Features.stacked(samples.features for samples, *_ in scenes)
    weights = np.hstack([samples.weights * samples.supervision.authority for samples, *_ in scenes])
    if not (weights @ targets).any():
        return {}
    weights = balanced(weights, targets)
    # Drawn labels are worth fitting more closely than pseudo-labels, whose errors a head should not learn.
    drawn = np.hstack([samples.supervision.settled for samples, *_ in scenes]).mean() * (kind == "photo")
    patience = 1 + (params.drawn_patience - 1) * drawn
    most_steps = steps_for(len(classes), round(params.head_steps * patience))
    steps = int(np.clip(100 * len(features) // BATCH, params.head_steps // 3, most_steps))
    scale = head_scale(features, params.features(kind))
    decay = WEIGHT_DECAY / patience
    head = fit_head(features.values, targets, weights, scale, steps=steps, decay=decay, seed=seed)
    if kind == "photo" or classes[0] != BACKGROUND:
        return to_state(kind, features, head)
    # Scenes with the same classes may be near-duplicates.
    _, groups = np.unique([str(scene.supervision.labels) for _, scene, _ in scenes], return_inverse=True)
    groups = np.repeat(groups, [len(samples.features) for samples, *_ in scenes])
    known, labels = weights > 0, targets.argmax(axis=1).ravel()
    exemplars = fit_exemplars(features.values[known], labels[known], groups[known], weights[known], scale)
    return to_state(kind, features, head, exemplars)
