"""Priors at prediction: tags and boxes say where each class may be."""

from collections.abc import Sequence

import numpy as np

from tagmask.labels import BACKGROUND, Box, Labels
from tagmask.regions import Regions
from tagmask.supervision import box_slices


def apply_prior(
    regions: Regions, probabilities: np.ndarray, classes: Sequence[str], prior: Labels, shape: tuple[int, ...]
) -> tuple[Regions, np.ndarray, np.ndarray]:
    """Section 5.4 of Pantofaru, Schmid and Hebert (2008): T(k) = W_k P(k), normalised.

    W_k is 1 for background, and for a class that is tagged but not boxed. For a boxed class it is
    the best score of its boxes at that place, and it is 0 for every other class.

    Parameters
    ----------
    probabilities : (atoms, classes)
    shape : that of the scene, in whose pixels the boxes are.

    Returns
    -------
    The regions with their atoms cut along the boxes, the probabilities of those atoms (all 0 where
    no class is allowed), and the original atom of each.
    """
    parents = np.arange(regions.atom_count)
    if (listed := prior.listed) is None:
        return regions, probabilities, parents
    boxes = [box for box in prior.boxes or () if box.name in classes]
    anywhere = (listed - {box.name for box in boxes}) | {BACKGROUND}
    areas = [box_slices(box, shape, regions.atoms.shape) for box in boxes]
    if boxes:
        regions, parents = regions.split(_cells(areas, regions.atoms.shape))
    weights = np.tile(np.array([name in anywhere for name in classes], np.float32), (len(parents), 1))
    for box, area in zip(boxes, areas, strict=True):
        inside = regions.atoms[area]
        column = weights[:, classes.index(box.name)]
        column[inside[inside >= 0]] = np.maximum(column[inside[inside >= 0]], box.score)

    spoken_for = probabilities.any(axis=1, keepdims=True)
    # The floor lets an allowed class win where the model gave everything to a forbidden one.
    weights *= (probabilities + np.float32(1e-20) * spoken_for)[parents]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return regions, weights, parents


def outside_boxes(mask: np.ndarray, boxes: Sequence[Box], classes: Sequence[str]) -> np.ndarray:
    """(H, W) bool: where a full-size `mask` has a class that has boxes, but lies in none of them."""
    boxes = [box for box in boxes if box.name in classes and box.name != BACKGROUND]
    outside = np.isin(np.arange(256), [classes.index(box.name) for box in boxes])[mask]
    for box in boxes:
        area = box_slices(box, mask.shape, mask.shape)
        outside[area] &= mask[area] != classes.index(box.name)
    return outside


def _cells(areas: list[tuple[slice, slice]], shape: tuple[int, ...]) -> np.ndarray:
    """A label map in which two pixels are alike only if the same boxes cover them."""
    cells = np.zeros(shape, np.int32)
    count = 1
    for area in areas:
        present = np.bincount(cells[area].ravel()) > 0
        cells[area] = (count - 1 + np.cumsum(present))[cells[area]]
        count += int(present.sum())
    return cells
