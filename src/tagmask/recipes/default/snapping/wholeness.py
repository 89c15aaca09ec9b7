"""What tells a whole object from a part of one, and from a group.

Whole objects of a class look alike, and the parts of one object do not. So a mask that is made of alike
masks is a group, and a mask that lies within a good mask of another look is a part.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

from tagmask.prediction import Prediction
from tagmask.recipes.default.features import FeatureMap
from tagmask.recipes.default.snapping.granularity import Granularity
from tagmask.recipes.default.snapping.object_candidates import Candidates, chances_on, on_cells
from tagmask.util.arrays import as_float32, unit

_RING = np.ones((5, 5), np.uint8)
_APART = 0.2  # of the smaller mask: the most that two separate masks share
_WITHIN, _SMALLER = 0.8, 0.7  # a piece lies this much within its whole, and has at most this share of it
_LEAST_PIECE = 0.4  # of merit
_UNLIKE = 0.3  # one less the cosine, at which two looks have nothing in common


@dataclass(frozen=True, eq=False)
class Measured:
    """Of n candidates: their (n,) `cues` by name, `areas` in pixels, and the (n, n) share of each in each."""

    cues: dict[str, np.ndarray]
    areas: np.ndarray
    inside: np.ndarray


def measure(
    candidates: Candidates, prediction: Prediction, encoded: FeatureMap, granularity: Granularity
) -> Measured:
    masks, patch = candidates.masks, candidates.patch
    label, count = prediction.classes.index(patch.name), len(masks.ious)
    chance = chances_on(candidates, prediction).ravel()
    of_class = (on_cells(prediction.mask, masks) == label).ravel().astype(np.float32)
    core = (on_cells(prediction.instances, masks) == patch.id).ravel() * (2 * chance - 1).clip(0.02) ** 2

    binary = (masks.logits > 0).view(np.uint8)
    rows = binary.reshape(count, -1).astype(np.float32)
    rings = np.array([cv2.dilate(each, _RING) for each in binary]).reshape(count, -1) - rows
    areas, shared = rows.sum(axis=1) + 1e-3, rows @ rows.T
    purity, coverage = rows @ of_class / areas, rows @ core / (core.sum() + 1e-6)
    quality = masks.ious * masks.stabilities
    merit = quality * purity

    looks = _looks(rows, candidates, encoded)
    cosines, smaller = (looks @ looks.T).clip(0), np.minimum.outer(areas, areas)
    evenness, apart = smaller / np.maximum.outer(areas, areas), shared < _APART * smaller
    inside = shared / areas[:, None]
    is_piece = (inside > _WITHIN) & (areas[:, None] < _SMALLER * areas)
    twin = (apart * merit * evenness**0.5 * cosines**4).max(axis=1)

    divisible, group, member = np.zeros((3, count))
    ious, order = shared / (areas[:, None] + areas - shared), np.argsort(-merit, kind="stable")
    for whole in range(count):
        pieces = _separate(order[is_piece[order, whole] & (merit[order] > _LEAST_PIECE)], apart)
        if len(pieces) > 1:
            sizes, pairs = areas[pieces], np.ix_(pieces, pieces)
            weights = np.outer(sizes, sizes) * (1 - np.eye(len(pieces)))
            alike, even = (np.average(each[pairs], weights=weights) for each in (cosines, evenness))
            sharp = np.average(quality[pieces], weights=sizes)
            divisible[whole] = min(1, inside[whole, pieces].sum()) * sharp
            group[whole] = divisible[whole] * sharp * alike**4 * even**0.5
            member = np.maximum(member, ious[pieces].max(axis=0) ** 2 * group[whole])

    x0, y0, x1, y1 = masks.extent
    pixels = areas * (x1 - x0) * (y1 - y0) / rows.shape[1]
    cues = {
        "bias": np.ones(count),
        "from box": np.arange(count) == 0,
        "expected IoU": masks.ious,
        "stability": masks.stabilities,
        "probability": rows @ chance / areas,
        "purity": purity,
        "class around": rings @ of_class / (rings.sum(axis=1) + 1e-3),
        "agreement": coverage * purity,
        "part": (is_piece * merit * ((1 - cosines) / _UNLIKE).clip(0, 1)).max(axis=1),
        "twin": twin,
        "twin, and covers": twin * coverage,
        "divisible": divisible,
        "group": group,
        "group, and covers": group * coverage,
        "member": member,
        "odd size": granularity.oddness(label, pixels),
    }
    return Measured(cues, pixels, inside)


def _looks(rows: np.ndarray, candidates: Candidates, encoded: FeatureMap) -> np.ndarray:
    """(n, D) unit vectors: the mean of the backbone's tokens under each mask."""
    numbers = np.arange(len(encoded.features)).reshape(encoded.grid)
    used, token_of = np.unique(on_cells(numbers, candidates.masks).ravel(), return_inverse=True)
    cells = sparse.csr_array((np.ones(len(token_of), np.float32), (token_of, np.arange(len(token_of)))))
    tokens = unit(as_float32(encoded.tokens["last"][used]))
    return unit((cells @ rows.T).T ** 2 @ tokens)


def _separate(ranked: np.ndarray, apart: np.ndarray) -> list[int]:
    """Each of `ranked` that is apart from all that were taken before it."""
    taken = []
    while len(ranked):
        taken.append(int(ranked[0]))
        ranked = ranked[1:][apart[ranked[0], ranked[1:]]]
    return taken
