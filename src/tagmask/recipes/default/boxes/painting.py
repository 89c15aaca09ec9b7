"""From SAM's overlapping answers to one object for each box."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tagmask.recipes.default.boxes.prompting import Answers, BoxAnswer

OPEN = -1  # in a map of owners: SAM does not know, so the learned model decides


@dataclass(frozen=True)
class PaintParams:
    bias: float = 0.7  # added to logits: the box says that there is an object
    reach: float = 0.05  # of a box's side: how near each side its object comes
    most_lift: float = 2.0  # the most that is added to logits to make it so
    speck: float = 0.05  # of an object's area: smaller islands and holes go
    see_through: float = 6.0  # a larger hole stays if its colour is this near the surroundings', in L*a*b*
    smaller: float = 1.0  # logits for each unit of log area: small things are usually in front
    least_share: float = 0.1  # of its own mask, that a box keeps whatever overlaps it
    stable: float = 0.6  # below this stability, SAM has found no edge
    doubt: float = 1.0  # then, logits nearer 0 than this are left open
    lost: float = 0.6  # below this expected IoU, SAM has only a part of a large object; the rest is left open
    large: float = 0.03  # of the picture, for a box


def paint(
    answers: Answers, rgb: Callable[[], np.ndarray], params: PaintParams
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each pixel to the box whose logit is highest there, if that is above 0.

    Returns
    -------
    owners : (H, W) int32: a box's number from 1, 0 for none, or `OPEN`.
    ious : (boxes,) as SAM expects them.
    stable : (boxes,) bool, whether SAM found the whole outline. If not, the box owns only its sure part.
    """
    owners, best = np.zeros(answers.shape, np.int32), np.full(answers.shape, -np.inf, np.float32)
    open_pixels = np.zeros(answers.shape, bool)
    ious, stable, sizes = np.zeros((3, len(answers.boxes)))
    for n, answer in enumerate(answers):
        logits, inside = _own_mask(answer, params)
        if (holes := _holes(inside)).max() > 1:
            filled = _opaque(holes, rgb()[answer.window], params.see_through)
            logits[filled], inside[filled] = params.doubt + 1, True
        ious[n], sizes[n] = answer.iou, np.count_nonzero(inside)
        stable[n] = np.count_nonzero(logits > 1) >= params.stable * np.count_nonzero(logits > -1)
        if not stable[n]:
            doubtful = np.abs(logits) < params.doubt
            open_pixels[answer.window] |= doubtful
            inside &= ~doubtful
        if answer.iou < params.lost and inside.size > params.large * owners.size:
            open_pixels[answer.window] = True
        strength = np.maximum(logits, 0) - np.float32(params.smaller * np.log(sizes[n]))
        wins = inside & (strength > best[answer.window])
        np.copyto(owners[answer.window], n + 1, where=wins)
        np.copyto(best[answer.window], strength, where=wins)

    areas = np.bincount(owners.ravel(), minlength=len(sizes) + 1)
    wanted = np.ceil(params.least_share * sizes).astype(int) * (stable > 0)
    if (areas[1:] < wanted).any():
        for n, answer in enumerate(answers):
            if areas[n + 1] < wanted[n]:
                _take_back(owners[answer.window], n + 1, wanted[n], answer.logits, areas)
    owners[open_pixels & (owners == 0)] = OPEN
    return owners, ious, stable > 0


def _own_mask(answer: BoxAnswer, params: PaintParams) -> tuple[np.ndarray, np.ndarray]:
    """A box's logits and mask, as if there were no other box. If SAM sees nothing, the box's ellipse."""
    logits = answer.logits + params.bias
    rows, columns = (max(1, round(params.reach * side)) for side in logits.shape)
    strips = logits[:rows], logits[-rows:], logits[:, :columns], logits[:, -columns:]
    logits += np.clip(-min(strip.max() for strip in strips), 0, params.most_lift)
    if not (logits > 0).any():
        radii = np.add.outer(*(((2 * np.arange(side) + 1) / side - 1) ** 2 for side in logits.shape))
        logits = (1 - radii).astype(np.float32)
    return logits, without_specks(logits > 0, params.speck)


def without_specks(inside: np.ndarray, share: float) -> np.ndarray:
    """A bool mask, not empty, without the islands and holes that are smaller than a `share` of its area."""
    least = share * np.count_nonzero(inside)
    _, islands, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    inside = inside & (areas >= min(least, areas[1:].max())).take(np.asarray(islands, np.int32))
    holes = _holes(inside)
    small = np.bincount(holes.ravel(), minlength=2) < least
    small[1] = False
    return inside | small.take(holes)


def _holes(inside: np.ndarray) -> np.ndarray:
    """0 on a bool mask, 1 around it, and a number from 2 for each of its holes."""
    outside = cv2.copyMakeBorder((~inside).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    return np.asarray(cv2.connectedComponents(outside, connectivity=4)[1][1:-1, 1:-1], np.int32)


def _opaque(holes: np.ndarray, rgb: np.ndarray, see_through: float) -> np.ndarray:
    """The holes in which the surroundings do not show: a label or a lawn, but not a washer's bore."""
    lab, opaque = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2Lab), holes > 1
    if (holes == 1).any():
        around = np.median(lab[holes == 1], axis=0)
        for number in range(2, holes.max() + 1):
            hole = holes == number
            opaque[hole] = np.linalg.norm(np.median(lab[hole], axis=0) - around) > see_through
    return opaque


def _take_back(owners: np.ndarray, owner: int, count: int, logits: np.ndarray, areas: np.ndarray) -> None:
    """Give a box that others have covered its `count` surest pixels, but none that is another's last."""
    surest = np.unravel_index(np.argsort(-logits, axis=None, kind="stable")[:count], logits.shape)
    losers = owners[surest]
    spare = (np.bincount(losers, minlength=len(areas)) < areas)[losers]
    np.subtract.at(areas, losers[spare], 1)
    areas[owner] += spare.sum()
    owners[surest] = np.where(spare, owner, losers)
