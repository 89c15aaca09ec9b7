"""The last step of every recipe: from probabilities on atoms to a prediction."""

from collections.abc import Callable, Sequence

import numpy as np

from tagmask.combine.objects import measure_objects
from tagmask.combine.priors import apply_prior
from tagmask.combine.specks import connected_patches, remove_specks
from tagmask.combine.upsampling import upsample_labels
from tagmask.labels import BACKGROUND, VOID, Labels
from tagmask.prediction import Prediction
from tagmask.regions import Regions, resample
from tagmask.scene import Scene

Labelling = Callable[[Regions, np.ndarray, np.ndarray], np.ndarray]


def outline(
    scene: Scene,
    regions: Regions,
    probabilities: np.ndarray,
    classes: Sequence[str],
    *,
    prior: Labels | None = None,
    parts: np.ndarray | None = None,
    region_scores: np.ndarray | None = None,
    labelling: Labelling | None = None,
) -> Prediction:
    """Apply the prior, choose classes, clean them, bring them to the scene's size, and find the objects.

    Parameters
    ----------
    regions : in an image, their atoms may be at a lower resolution than the scene.
    probabilities : (atoms, classes). Nothing is said of an atom whose row is all 0.
    prior : its tags and boxes limit the classes, and its masks are kept as they are drawn.
    parts : (atoms,). Atoms of one class and part are one object, touching or not. Where this is
        -1 or not given, an object is a connected patch of an image, or a whole class of a cloud.
    region_scores : (regions, classes), for ranking. By default, from the probabilities.
    labelling : chooses each atom's class in place of the likeliest. It is given the regions and
        probabilities after the prior, and the original atom of each of their atoms.
    """
    prior = prior or Labels()
    probabilities = probabilities.astype(np.float32, copy=False)
    regions, probabilities, parents = apply_prior(regions, probabilities, classes, prior, scene.shape)
    chosen = probabilities.argmax(axis=1) if labelling is None else labelling(regions, probabilities, parents)
    chosen = np.where(probabilities.any(axis=1), chosen, VOID)
    background = classes.index(BACKGROUND) if BACKGROUND in classes else None
    parts = np.full(len(chosen), -1) if parts is None else np.where(chosen == background, -1, parts[parents])

    # A label is a part and a class in one number. The last entry serves sites with no atom.
    codes, label_of = np.unique(np.append((parts + 1) * 256 + chosen, VOID), return_inverse=True)
    labels = label_of.astype(np.int32)[regions.atoms]
    if scene.kind != "cloud":
        labels = remove_specks(labels, codes % 256, regions.atoms, probabilities, background)
    confidence = _confidence(regions.atoms, (codes % 256).astype(np.uint8)[labels], probabilities)

    drawn = prior.drawn(classes)
    if drawn is None and scene.kind != "cloud":
        labels, codes = _separate(labels, codes)
    if labels.shape != scene.shape:
        labels, confidence = upsample_labels(labels, scene.rgb), resample(confidence, scene.shape)
    if drawn is not None:
        labels, codes = _overlay(labels, codes, drawn)
        confidence[drawn != VOID] = 1
        if scene.kind != "cloud":
            labels, codes = _separate(labels, codes)

    class_of = (codes % 256).astype(np.uint8)
    instances, objects = measure_objects(scene, labels, class_of, confidence, classes)
    if region_scores is None:
        region_scores = _region_scores(regions, probabilities)
    mask = class_of.take(labels)
    return Prediction(
        tuple(classes), mask, confidence, instances, objects, regions, probabilities, region_scores
    )


def _region_scores(regions: Regions, probabilities: np.ndarray) -> np.ndarray:
    """Each region's mean probability, marked down if it holds little of the class."""
    masses = probabilities * regions.atom_sizes[:, None].astype(np.float32)
    held = regions.pool(masses)
    return (
        held / np.maximum(regions.sizes, 1)[:, None] * (held / np.maximum(masses.sum(axis=0), 1e-9)) ** 0.25
    )


def _confidence(atoms: np.ndarray, mask: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The probability of each site's class, or 0 where it is void."""
    padded = np.pad(probabilities, ((0, 1), (0, 1)))
    return padded[atoms, np.minimum(mask, probabilities.shape[1])].clip(max=1)


def _separate(labels: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each connected patch of a label that has no part a label of its own."""
    patches = connected_patches(labels)
    label_of = np.zeros(patches.atom_count, np.int32)
    label_of[patches.atoms] = labels
    fresh = len(codes) + np.arange(patches.atom_count, dtype=np.int32)
    return np.where(codes[label_of] < 256, fresh, label_of)[patches.atoms], np.append(codes, codes[label_of])


def _overlay(labels: np.ndarray, codes: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay drawn classes over the labels. A site keeps its part, so that it joins the object there."""
    changed = (drawn != VOID) & (drawn != (codes % 256).astype(np.uint8)[labels])
    wanted = codes[labels[changed]] // 256 * 256 + drawn[changed]
    merged = np.union1d(codes, wanted)
    labels = np.searchsorted(merged, codes).astype(np.int32)[labels]
    labels[changed] = np.searchsorted(merged, wanted)
    return labels, merged
