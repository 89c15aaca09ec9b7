"""Outlining one object with SAM, a prompt at a time. Places are in pixels of the embedded frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tagmask.nn.sam2 import Embedding, Sam2
from tagmask.nn.sam2_prompts import Corners, Masks, Point, Prompt
from tagmask.review.editing.vector_shapes import box_of, deepest

_SURE = 8.0  # the logit that stands for an outline that SAM did not make
_CRUMB = 0.02  # of an object: smaller pieces and holes are dropped, unless they are clicked on


@dataclass(frozen=True, eq=False)
class Draft:
    """An object so far.

    Attributes
    ----------
    prompt : all that was said of it, with the logits of the last answer.
    inside : bool map of the frame.
    readings : after a lone click, the drafts that it could mean, the smallest first.
    """

    prompt: Prompt
    inside: np.ndarray
    readings: tuple[Draft, ...] = ()


def from_box(sam: Sam2, embedding: Embedding, box: Corners) -> Draft:
    masks = sam.decode(embedding, prompt := Prompt(box=box))
    draft = _draft(masks, masks.logits.mean(axis=0), prompt)
    x0, y0, x1, y1 = (max(0, round(side)) for side in box)
    within = np.zeros_like(draft.inside)
    within[max(0, y0 - 1) : y1 + 1, max(0, x0 - 1) : x1 + 1] = True
    return replace(draft, inside=draft.inside & within)


def from_click(sam: Sam2, embedding: Embedding, point: Point) -> Draft:
    masks = sam.decode(embedding, prompt := Prompt(points=[point]))
    drafts = [_draft(masks, logits, prompt) for logits in masks.logits[1:]]
    readings = tuple(sorted(drafts, key=lambda draft: draft.inside.sum()))
    return replace(drafts[int(masks.ious[1:].argmax())], readings=readings)


def from_outline(embedding: Embedding, inside: np.ndarray) -> Draft:
    """An object that is already there, as if SAM had drawn it."""
    rows, columns = embedding.tokens.shape[:2]
    share = cv2.resize(inside.astype(np.float32), (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
    points = [deepest(inside)] if inside.any() else []
    return Draft(Prompt(points=points, previous=_SURE * (2 * share - 1)), inside)


def refined(sam: Sam2, embedding: Embedding, draft: Draft, point: Point, positive: bool) -> Draft:
    """Only the change that is connected to the click is taken, so that the rest stays as the user saw it."""
    prompt = draft.prompt
    if positive:
        prompt = replace(
            prompt, points=[*prompt.points, point], box=prompt.box and _holding(prompt.box, point)
        )
    else:
        prompt = replace(prompt, negatives=[*prompt.negatives, point])
    masks = sam.decode(embedding, prompt)
    logits = masks.render(masks.logits[0])
    pixel = _pixel(point, logits.shape)
    # Where SAM is not moved by the click, its threshold is, just far enough.
    sign = 1 if positive else -1
    wanted = sign * logits > min(0, sign * logits[pixel] - 0.5)
    change = wanted & (draft.inside != positive)
    if change[pixel]:
        _, pieces = cv2.connectedComponents(change.view(np.uint8))
        change = pieces == pieces[pixel]
    return Draft(replace(prompt, previous=masks.logits[0]), draft.inside ^ change)


def is_apart(draft: Draft, point: Point) -> bool:
    """Whether a click is too far from the object to be meant for it."""
    x0, y0, x1, y1 = box_of(draft.inside)
    return max(x0 - point[0], point[0] - x1, y0 - point[1], point[1] - y1) > max(x1 - x0, y1 - y0)


def _draft(masks: Masks, logits: np.ndarray, prompt: Prompt) -> Draft:
    inside = without_crumbs(masks.render(logits) > 0, prompt)
    return Draft(replace(prompt, previous=logits), inside)


def without_crumbs(inside: np.ndarray, prompt: Prompt) -> np.ndarray:
    """The bool map without its smallest pieces and holes."""
    least = _CRUMB * inside.sum()
    for side, clicks in ((True, prompt.points), (False, prompt.negatives)):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((inside == side).view(np.uint8))
        small = stats[:, cv2.CC_STAT_AREA] < (least if side else least / 4)
        small[[0, *(pieces[_pixel(click, inside.shape)] for click in clicks)]] = False
        inside = inside ^ small[pieces] if small.any() else inside
    return inside


def _holding(box: Corners, point: Point) -> Corners:
    return min(box[0], point[0]), min(box[1], point[1]), max(box[2], point[0]), max(box[3], point[1])


def _pixel(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(max(int(point[1]), 0), shape[0] - 1), min(max(int(point[0]), 0), shape[1] - 1)
