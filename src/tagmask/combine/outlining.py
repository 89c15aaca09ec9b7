"""The last step of every recipe: from probabilities on atoms to a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tagmask.combine.drawn import group_by_prior
from tagmask.combine.grouping import Pieces, settle_patches, settle_points
from tagmask.combine.objects import measure_objects
from tagmask.combine.priors import apply_prior, outside_boxes
from tagmask.combine.specks import remove_specks
from tagmask.combine.upsampling import upsample_labels
from tagmask.labels import BACKGROUND, MIN_SCORE, VOID, Box, Labels, background_index
from tagmask.prediction import Prediction
from tagmask.regions import Regions, resample
from tagmask.scene import Scene
from tagmask.supervision import box_slices
from tagmask.util.jit import kernel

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
    clean: bool = True,
) -> Prediction:
    """Apply the prior, choose classes, clean them, bring them to the scene's size, and find the objects.

    Parameters
    ----------
    regions : in an image, their atoms may be at a lower resolution than the scene.
    probabilities : (atoms, classes). Nothing is said of an atom whose row is all 0.
    prior : its tags and boxes limit the classes. Each box gives one object, and masks and their
        objects are kept as they are drawn. Both outrank `parts`.
    parts : (atoms,). Atoms of one class and part are one object, touching or not. Where there is
        none (-1), an object is a connected patch of an image, or a whole class of a cloud.
    region_scores : (regions, classes), for ranking. By default, from the probabilities.
    labelling : chooses each atom's class in place of the likeliest. It is given the regions and
        probabilities after the prior, and the original atom of each of their atoms.
    clean : whether to remove specks and pinholes from an image.
    """
    prior = prior or Labels()
    probabilities = probabilities.astype(np.float32, copy=False)
    regions, probabilities, parents = apply_prior(regions, probabilities, classes, prior, scene.shape)
    chosen = probabilities.argmax(axis=1) if labelling is None else labelling(regions, probabilities, parents)
    chosen = np.where(probabilities.any(axis=1), chosen, VOID)
    background = background_index(classes)
    parts = np.full(len(chosen), -1) if parts is None else np.where(chosen == background, -1, parts[parents])

    pieces = Pieces.of(regions.atoms, chosen, parts)
    if clean and scene.kind != "cloud":
        cleaned = remove_specks(pieces.labels, pieces.classes, regions.atoms, probabilities, background)
        pieces = _keep_boxed(pieces, cleaned, prior.boxes or (), classes, scene.shape)
    confidence = resample(_confidence(regions.atoms, pieces.mask, probabilities), scene.shape)

    if (drawn := prior.drawn(classes)) is None and not prior.boxes:
        pieces = _at_full_size(
            pieces if scene.kind == "cloud" else settle_patches(pieces), scene, prior, classes
        )
        if scene.kind != "photo":
            pieces = settle_points(pieces, scene.points)
    else:
        drawn = np.full(scene.shape, VOID, np.uint8) if drawn is None else drawn
        chosen_pieces = _at_full_size(pieces, scene, prior, classes)
        pieces = group_by_prior(chosen_pieces, scene, prior, drawn, classes)
        confidence = np.where(pieces.mask == chosen_pieces.mask, confidence, 1 - confidence)
        confidence[drawn != VOID] = 1

    instances, objects = measure_objects(scene, pieces.labels, pieces.classes, confidence, classes)
    if region_scores is None:
        region_scores = _region_scores(regions, probabilities)
    return Prediction(
        tuple(classes), pieces.mask, confidence, instances, objects, regions, probabilities, region_scores
    )


def _keep_boxed(
    pieces: Pieces, cleaned: np.ndarray, boxes: Sequence[Box], classes: Sequence[str], shape: tuple[int, ...]
) -> Pieces:
    """The pieces with the `cleaned` labels, except that all there is of a sure box's object is no speck."""
    for box in boxes:
        if box.name in classes and box.score >= MIN_SCORE:
            area, wanted = box_slices(box, shape, cleaned.shape), pieces.classes == classes.index(box.name)
            if not wanted[cleaned[area]].any():
                cleaned[area] = np.where(wanted[pieces.labels[area]], pieces.labels[area], cleaned[area])
    return replace(pieces, labels=cleaned)


def _at_full_size(pieces: Pieces, scene: Scene, prior: Labels, classes: Sequence[str]) -> Pieces:
    if pieces.labels.shape == scene.shape:
        return pieces
    pieces = replace(pieces, labels=upsample_labels(pieces.labels, scene.rgb))
    if not prior.boxes:
        return pieces
    # Refining moves edges, which may take them out of their boxes.
    rest = classes.index(BACKGROUND) if BACKGROUND in classes else VOID
    return pieces.painted(outside_boxes(pieces.mask, prior.boxes, classes), rest)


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
    return _look_up(padded.clip(max=1), atoms.ravel(), mask.ravel()).reshape(atoms.shape)


@kernel
def _look_up(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    found = np.empty(len(rows), table.dtype)
    for site in range(len(rows)):
        found[site] = table[rows[site], min(columns[site], table.shape[1] - 1)]
    return found
