"""Textons: each pixel's filter responses, quantised within its own photo."""

import cv2
import numpy as np

from tagmask.describe.vocabulary import learn_vocabulary, nearest_words
from tagmask.scene import Scene

_SIGMAS = (0.8, 1.6)
_ORDERS = ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
_JUST_NOTICEABLE = 0.03
_SAMPLES = 3000


def textons(rgb: np.ndarray, count: int = 24) -> np.ndarray:
    """(H, W) int32 textons, from 0 to `count` - 1, of an (H, W, 3) uint8 photo.

    Malik, Belongie, Leung and Shi (2001). The filters are the first and second derivatives of a
    Gaussian at two scales, which span the odd and even filters of every orientation.
    """
    grey = cv2.cvtColor(Scene(rgb).rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    responses = np.empty((len(_SIGMAS), len(_ORDERS), *grey.shape), np.float32)
    for sigma, planes in zip(_SIGMAS, responses, strict=True):
        smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
        for (dx, dy), plane in zip(_ORDERS, planes, strict=True):
            cv2.Sobel(smooth, cv2.CV_32F, dx, dy, dst=plane, scale=sigma ** (dx + dy) / 4)
    pixels = responses.reshape(-1, grey.size)
    # Weber's law: without it, strong edges would take nearly all of the textons.
    contrast = np.sqrt(np.einsum("ij,ij->j", pixels, pixels)) + np.float32(1e-6)
    pixels *= np.log(1 + contrast / _JUST_NOTICEABLE) / contrast
    sample = pixels.T[np.random.default_rng(0).integers(grey.size, size=_SAMPLES)]
    return nearest_words(pixels.T, learn_vocabulary(sample, count, rounds=6)).reshape(grey.shape)
