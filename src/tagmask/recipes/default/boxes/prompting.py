"""Asking SAM for the object in each box."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256

import numpy as np

from tagmask.boxes import corners
from tagmask.labels import Box
from tagmask.nn.sam2 import SAM_WEIGHTS, Sam2
from tagmask.nn.sam2_prompts import Masks, Prompt
from tagmask.recipes.default.boxes.views import Effort, plan_views
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.threads import threads_per_call
from tagmask.scene import Scene
from tagmask.supervision import box_slices

EFFORTS = {
    "fast": Effort(worth=400, least=400, most=1500, finest=8),
    "balanced": Effort(worth=900, least=800, most=2500, finest=6),
    "best": Effort(worth=4000, least=1600, most=3000, finest=4),
}
# At the best quality, boxes whose masks are less stable than this get a second, closer look.
UNSURE = 0.9
CLOSER = Effort(worth=12_000, least=550, most=3000, finest=3)
CLOSER_SHARE = 0.7  # of it in the logits
TEMPERATURE = 0.2  # of the softmax over predicted IoUs, by which SAM's four masks are averaged
# The decoder answers for a box and this much around it: tokens, and a share of its side.
MARGIN_TOKENS, MARGIN_SHARE = 2, 0.1


@dataclass(frozen=True, eq=False)
class BoxAnswer:
    """SAM's `logits` on the pixels of a box's `window`, and the IoU that it expects of them."""

    window: tuple[slice, slice]
    logits: np.ndarray
    iou: float


@dataclass(frozen=True, eq=False)
class Answers:
    """SAM's answers for the boxes of a picture. Each is brought to the picture's pixels when it is read."""

    boxes: Sequence[Box]
    shape: tuple[int, ...]
    masks: Sequence[Masks]
    closer: Mapping[int, Masks] = field(default_factory=dict)

    def __iter__(self) -> Iterator[BoxAnswer]:
        for number, (box, masks) in enumerate(zip(self.boxes, self.masks, strict=True)):
            window = box_slices(box, self.shape, self.shape)
            logits, iou = masks.render(masks.logits[0], window), float(masks.ious[0])
            if closer := self.closer.get(number):
                logits += CLOSER_SHARE * (closer.render(closer.logits[0], window) - logits)
                iou += CLOSER_SHARE * (float(closer.ious[0]) - iou)
            yield BoxAnswer(window, logits, iou)


def ask_sam(scene: Callable[[], Scene], boxes: Sequence[Box], quality: str, cached: SceneCache) -> Answers:
    """The answers for at least one box. They depend on the boxes' corners alone."""

    def look(some: Sequence[Box], effort: Effort) -> list[Masks]:
        key = f"boxes {SAM_WEIGHTS.find().sha256} {effort} {sha256(corners(some).tobytes()).hexdigest()}"
        return _unpacked(cached(key, lambda: _ask(Sam2.open(SAM_WEIGHTS, cached), scene(), some, effort)))

    masks = look(boxes, EFFORTS["fast" if quality == "fast" else "balanced"])
    unsure = [n for n, each in enumerate(masks) if quality == "best" and each.stabilities[0] < UNSURE]
    closer = look([boxes[n] for n in unsure], CLOSER) if unsure else []
    return Answers(boxes, masks[0].shape, masks, dict(zip(unsure, closer, strict=True)))


def _unpacked(arrays: Arrays) -> list[Masks]:
    sizes, shape = arrays["sizes"], tuple(arrays["shape"].tolist())
    coarse = np.split(arrays["logits"].astype(np.float32), np.cumsum(sizes.prod(axis=1))[:-1])
    rows = zip(coarse, sizes, arrays["ious"], arrays["extents"], strict=True)
    return [Masks(logits.reshape(1, *size), ious, extent, shape) for logits, size, ious, extent in rows]


def _ask(sam: Sam2, scene: Scene, boxes: Sequence[Box], effort: Effort) -> Arrays:
    windows = [box_slices(box, scene.shape, scene.shape) for box in boxes]
    pixels = np.array([(x.start, y.start, x.stop, y.stop) for y, x in windows], float)
    xyxy = corners(boxes).clip(pixels - 0.5, pixels + 0.5)  # inside the picture, even if the box is not
    found = {}
    for view in plan_views(pixels, scene.shape, effort):
        crop = scene.rgb[view.window]
        grid = sam.grid(crop.shape, view.tokens)
        embedding = sam.encode(crop, grid, threads_per_call())
        origin, token = np.array([axis.start for axis in view.window[::-1]] * 2), len(crop) / grid[0]
        for n in view.boxes:
            box = xyxy[n] - origin
            margin = MARGIN_TOKENS * token + MARGIN_SHARE * (box[2:] - box[:2])
            masks = sam.decode(embedding, Prompt(tuple(box)), tuple(box + np.append(-margin, margin)))
            found[n] = averaged(replace(masks, extent=tuple(masks.extent + origin)))
    answers = [found[n] for n in range(len(boxes))]
    return {
        "logits": np.concatenate([each.logits.ravel() for each in answers], dtype=np.float16),
        "sizes": np.array([each.logits.shape[1:] for each in answers]),
        "extents": np.array([each.extent for each in answers]),
        "ious": np.array([each.ious for each in answers]),
        "shape": np.array(scene.shape),
    }


def averaged(masks: Masks) -> Masks:
    """One mask. The mean of the four is closer to the truth than the one that SAM likes best."""
    weights = np.exp(masks.ious / TEMPERATURE)[None]
    weights /= weights.sum()
    return replace(masks, logits=np.tensordot(weights, masks.logits, 1), ious=weights @ masks.ious)
