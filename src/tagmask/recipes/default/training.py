"""From the examples of all scenes to the heads."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tagmask.describe.extent import EXTENT_BINS
from tagmask.errors import InputError
from tagmask.learn.assignment import Assignment, assign
from tagmask.learn.embedding import fit_embedding
from tagmask.learn.head import BATCH, Head, fit_head
from tagmask.learn.instances import Instances
from tagmask.recipes.default.examples import Example, Samples
from tagmask.recipes.default.layout import head_scale, likeness_blocks
from tagmask.run.threads import map_in_threads

DRAWN_WEIGHT = 3.0  # a drawn sample, against one whose class was inferred
BALANCE = 0.5  # classes are weighted by their area to this power
STEPS = 600


def label_instances(
    examples: Sequence[Example], classes: int, background: bool, seed: int, jobs: int
) -> Assignment:
    """Run the learner on scenes whose features can be compared: all images, or all clouds."""
    scenes = [example.instances for example in examples]
    heads = {head for example in examples for head in example.samples}
    kind = "cloud" if "photo" not in heads else "solid" if "solid" in heads else "photo"
    features = [scene.features[:, : -EXTENT_BINS if kind == "photo" else None] for scene in scenes]
    emphasis = [np.sqrt(scene.weights) * (1 + 9 * scene.whole) for scene in scenes]
    embedding = fit_embedding(features, emphasis, *likeness_blocks(kind, features[0].shape[1]))
    vectors = [embedding(values) for values in features]
    threads = partial(map_in_threads, jobs=jobs)
    return assign(scenes, vectors, classes, background=background, seed=seed, map=threads)


def teach(
    kind: str, examples: Sequence[Example], beliefs: Sequence[np.ndarray], classes: int, seed: int
) -> Head:
    """Fit the head `kind` to what is believed of each example's instances."""
    taught = [
        (e.samples[kind], e.instances, b) for e, b in zip(examples, beliefs, strict=True) if kind in e.samples
    ]
    targets = sparse.vstack([_targets(*parts, classes) for parts in taught], format="csr")
    features = np.vstack([samples.features for samples, *_ in taught])
    weights = np.hstack([s.weights * np.where(s.supervision.settled, DRAWN_WEIGHT, 1) for s, *_ in taught])
    areas = weights @ targets
    if not areas.any():
        raise InputError("the labels say nothing of any pixel or point; every mask is void")
    weights *= targets @ (areas + 1e-4 * areas.mean()) ** (BALANCE - 1)
    steps = int(np.clip(100 * len(features) // BATCH, STEPS // 3, STEPS * max(1, classes / 25) ** 0.5))
    return fit_head(features, targets, weights, head_scale(kind, features), steps=steps, seed=seed)


def _targets(samples: Samples, instances: Instances, beliefs: np.ndarray, classes: int) -> sparse.csr_array:
    """(samples, classes): as drawn, or else the beliefs of their instances within what they allow."""
    own = samples.supervision
    inherited = np.zeros((len(samples.features), classes), np.float32)
    inherited[:, instances.supervision.labels] = samples.overlap @ beliefs
    floor = 1e-6 * inherited.any(axis=1, keepdims=True)  # for a token that alone allows only background
    shares = np.where(own.settled[:, None], own.drawn, (inherited[:, own.labels] + floor) * own.allowed)
    inherited[:] = 0
    inherited[:, own.labels] = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    return sparse.csr_array(inherited)
