"""Fine detail for coarse probabilities, from the photo's own colours."""

import cv2
import numpy as np

# Shading changes lightness more than it changes hue.
_CHANNEL_WEIGHTS = np.array([0.6, 1, 1], np.float32)
_NOISE_VARIANCE = 5.0


def colour_detail(probabilities: np.ndarray, rgb: np.ndarray, window: int) -> np.ndarray:
    """What to add to (H, W, classes) probabilities so that they follow the edges of (H, W, 3) uint8 `rgb`.

    This is the part of a guided filter (He, Sun and Tang 2010) that depends on the guide: within each
    `window`, every class is regressed on colour. It brings out cracks and spokes thinner than a token.
    """

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (window, window))

    guides = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) * _CHANNEL_WEIGHTS)
    centres = [mean(guide) for guide in guides]
    variance = sum(mean(g * g) - c * c for g, c in zip(guides, centres, strict=True)) + _NOISE_VARIANCE
    detail = np.zeros(probabilities.shape, np.float32)
    for label in range(1, probabilities.shape[2]):
        plane = np.ascontiguousarray(probabilities[..., label])
        centre = mean(plane)
        slopes = [(mean(g * plane) - c * centre) / variance for g, c in zip(guides, centres, strict=True)]
        change = sum(mean(slope) * guide for slope, guide in zip(slopes, guides, strict=True))
        change -= mean(np.sum([slope * c for slope, c in zip(slopes, centres, strict=True)], axis=0))
        detail[..., label] = change
        detail[..., 0] -= change  # the filter is linear, and probabilities sum to 1
    return detail
