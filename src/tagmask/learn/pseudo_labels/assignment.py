"""The default learner: from tags, boxes and masks in any mixture, a class for every proposal.

1. Each proposal is compared with the scenes that have each of its scene's classes, and with those that don't.
2. A small model turns those cues, and others, into first pseudo-labels.
3. In each further round, a model also sees the pseudo-labels of similar and adjacent proposals, and each
   class's prototype. Masks stay as drawn.

The models were fitted once, on other data. No classifier is trained on the user's tags themselves: one
flexible enough to be useful learns that grass means cow.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.learn.pseudo_labels.cue_model import CueModel
from tagmask.learn.pseudo_labels.cues import Cues
from tagmask.learn.pseudo_labels.diverse_density import Comparison, compare_scenes
from tagmask.learn.pseudo_labels.label_noise import label_noise
from tagmask.learn.pseudo_labels.params import PseudoLabelParams
from tagmask.learn.pseudo_labels.proposals import Proposals
from tagmask.learn.pseudo_labels.tag_bags import TagBags
from tagmask.util.arrays import unit


@dataclass(frozen=True, eq=False)
class Assignment:
    """What the learner concluded.

    Attributes
    ----------
    pseudo_labels : for each scene, (n, L) probabilities of its own classes; a row of 0 is not trained on.
    presence : (scenes, classes), each scene's evidence for each class, from the other scenes alone.
    noise : (scenes, classes), the probability that the tag is wrong or missing.
    """

    pseudo_labels: list[np.ndarray]
    presence: np.ndarray
    noise: np.ndarray


def assign(
    scenes: Sequence[Proposals],
    vectors: np.ndarray,
    whitened: np.ndarray,
    classes: int,
    params: PseudoLabelParams,
    *,
    background: bool,
    seed: int = 0,
    map: Callable[[Callable, Iterable], Iterable] = map,
) -> Assignment:
    """Give each proposal a pseudo-label. The labels must say something of every scene.

    Parameters
    ----------
    vectors : (proposals, d) unit vectors of all scenes in turn, whose dot products are similarities.
    whitened : the same with more components, of nearly equal variance. They tell fine classes apart.
    background : whether class 0 is for whatever has no other.
    map : runs the comparisons of scenes, which are most of the work, and may do so in threads.
    """
    bags = TagBags(scenes, classes, background)
    comparison = compare_scenes(scenes, vectors, bags, np.random.default_rng(seed), map)
    cues = Cues(scenes, vectors, whitened, bags, comparison, params)
    first, *others = (CueModel.from_json(model) for model in params.cue_models)
    labels = bags.probabilities(first(cues.fixed))
    for model in others:
        labels = bags.probabilities(model(cues.given(labels)))

    elsewhere = comparison.neighbours @ labels
    scores = [comparison.presence, cues.recognised(labels), np.maximum.reduceat(elsewhere, bags.scene_starts)]
    noise = _noise(scenes, np.array(scores), whitened, bags)
    # Where the tags seem sound, an untagged look-alike is a stranger, and is worth learning as background.
    doubted = (noise.max(axis=1) > params.doubted)[bags.scene_of] | (not background)
    labels[doubted & (_contradiction(bags, labels, elsewhere, comparison) > params.contradicted)] = 0
    each = zip(scenes, np.split(labels, bags.scene_starts[1:]), strict=True)
    return Assignment([rows[:, scene.supervision.labels] for scene, rows in each], comparison.presence, noise)


def _contradiction(
    bags: TagBags, labels: np.ndarray, elsewhere: np.ndarray, comparison: Comparison
) -> np.ndarray:
    """(proposals,): the neighbours' vote for other classes, which suggests that a tag is wrong or missing.

    It counts for whole objects, and where there is no background to take what the tags omit.
    """
    others = elsewhere * np.where(bags.allowed, (1 - labels) * bags.whole[:, None], 1)
    against = others[:, int(bags.background) :].sum(axis=1)
    discount = (labels * comparison.support[bags.scene_of]).sum(axis=1)
    return against * discount * ((bags.whole | (not bags.background)) & ~bags.settled)


def _noise(scenes: Sequence[Proposals], scores: np.ndarray, vectors: np.ndarray, bags: TagBags) -> np.ndarray:
    """Only tags are scored: boxes and masks are made with more care."""
    labels = [scene.supervision for scene in scenes]
    complete = np.array([own.complete for own in labels])
    holds = np.array([own.holds(bags.classes) for own in labels])
    each = zip(scenes, np.split(vectors, bags.scene_starts[1:]), strict=True)
    means = np.stack([scene.emphasis @ rows / scene.emphasis.sum() for scene, rows in each])
    summaries = unit(means - means.mean(axis=0))
    noise = np.zeros(holds.shape, np.float32)
    noise[complete] = label_noise(scores[:, complete], summaries[complete], holds[complete])
    noise[np.array([own.drawn.any() or any(group.boxed for group in own.groups) for own in labels])] = 0
    return noise
