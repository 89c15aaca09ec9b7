"""What the decoder is trained to give, and the gradient of its loss."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit, softmax

from tagmask.labels import VOID
from tagmask.learn.heads.autodiff import space_to_depth
from tagmask.learn.heads.decoder import CELLS, DEPTH_BIAS, PIXELS, SHARPENING, Pass, class_columns
from tagmask.util.tiling import Window, scaled

DICE_WEIGHT = 0.3
DEPTH_WEIGHT = 2.0
# A pixel of an object that is narrower than this many tokens counts for more, up to `MOST_EMPHASIS` times.
SMALL_SIDE = 5.0
MOST_EMPHASIS = 3.5
_DICE_PIXELS = 32  # added to the denominator, so that a few pixels do not count as a whole class
_BOX_CELLS = 20
_HUBER_WIDTH = 0.2


@dataclass(frozen=True, eq=False)
class DecoderTargets:
    """The truth about one picture, or part of one.

    Attributes
    ----------
    mask, instances : (rows * PIXELS, columns * PIXELS) classes or 255, and objects or 0.
    geometry : (rows * CELLS, columns * CELLS, 6): the log distances and the depth as `Decoded` has them, then
        one over the object's side in tokens, which is 0 unless the cell lies wholly in one object.
    """

    mask: np.ndarray
    instances: np.ndarray
    geometry: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, instances: np.ndarray) -> DecoderTargets:
        geometry = np.zeros((*mask.shape, 6), np.float32)
        for number, window in enumerate(ndimage.find_objects(instances), 1):
            if window is not None:
                inside = instances[window] == number
                depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
                places = np.argwhere(inside)[:, ::-1] + 0.5
                distances = np.hstack([places, inside.shape[::-1] - places])
                smallness = np.full(len(places), PIXELS / len(places) ** 0.5)
                geometry[window][inside] = np.column_stack(
                    [np.log((distances + 1) / PIXELS), depth[inside] / depth.max(), smallness]
                )
        geometry = space_to_depth(geometry).reshape(len(mask) // 2, -1, 4, 6).mean(axis=2)
        geometry[..., 5] *= np.ptp(space_to_depth(instances[..., None]), axis=2) == 0
        return cls(mask, instances, geometry.astype(np.float16))

    def __getitem__(self, window: Window) -> DecoderTargets:
        pixels = scaled(window, PIXELS)
        return DecoderTargets(self.mask[pixels], self.instances[pixels], self.geometry[scaled(window, CELLS)])

    def compact(self) -> DecoderTargets:
        """A copy, which does not keep the rest of the picture in memory."""
        return DecoderTargets(*(each.copy() for each in vars(self).values()))


def loss_gradient(
    result: Pass, targets: DecoderTargets, contenders: np.ndarray, background: bool
) -> np.ndarray:
    """For `result.outputs`: cross-entropy and Dice on classes, Huber on distances, cross-entropy on depth."""
    geometry, outputs = targets.geometry.astype(np.float32), result.outputs.values
    depth, smallness = geometry[..., 4], geometry[..., 5]
    gradient = np.zeros_like(outputs)

    known = targets.mask != VOID
    chances, truth = softmax(result.logits, axis=0) * known, targets.mask == contenders[:, None, None]
    emphasis = cv2.resize((SMALL_SIDE * smallness).clip(1, MOST_EMPHASIS), known.shape[::-1]) / known.size
    total = (chances + truth).sum(axis=(1, 2), keepdims=True) + _DICE_PIXELS
    dice = 2 * DICE_WEIGHT * ((chances * truth).sum(axis=(1, 2), keepdims=True) / total - truth) / total
    dice[0] *= not background
    errors = (chances - truth) * emphasis + chances * (dice - (dice * chances).sum(axis=0))
    sharpening = SHARPENING * (result.coarse * errors).sum(axis=0, keepdims=True)
    planes = np.concatenate([sharpening, result.scales * errors])
    gradient[..., class_columns(contenders)] = space_to_depth(np.moveaxis(planes, 0, -1))

    weights = smallness * (0.3 + depth)  # the deep cells of an object decide its box
    slopes = ((outputs[..., :4] - geometry[..., :4]) / _HUBER_WIDTH).clip(-1, 1)
    gradient[..., :4] = slopes * (weights / (4 * (weights.sum() + _BOX_CELLS)))[..., None]
    gradient[..., 4] = (
        (expit(outputs[..., 4] + DEPTH_BIAS) - depth) * known[::2, ::2] * DEPTH_WEIGHT / depth.size
    )
    return gradient
