"""Bringing a label image up to a photo's resolution, with edges that follow its colours."""

import cv2
import numpy as np

from tagmask.jit import kernel
from tagmask.regions import resample

COLOUR_SPREAD = 16.0  # grey levels
REACH = 2  # coarse pixels


def upsample_labels(labels: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Joint bilateral upsampling (Kopf et al. 2007) of (h, w) int32 labels to the size of (H, W, 3) `rgb`.

    A pixel near an edge takes the label with the most weight among the coarse pixels around it.
    """
    fine = resample(labels, rgb.shape[:2])
    if fine.size <= labels.size:
        return fine
    coarse_rgb = cv2.resize(rgb, labels.shape[::-1], interpolation=cv2.INTER_AREA)
    window, values = np.ones((3, 3), np.uint8), labels.astype(np.float32)
    _refine(fine, rgb, labels, coarse_rgb, cv2.dilate(values, window) != cv2.erode(values, window))
    return fine


@kernel
def _refine(
    fine: np.ndarray, rgb: np.ndarray, labels: np.ndarray, coarse_rgb: np.ndarray, near_edge: np.ndarray
) -> None:
    height, width = labels.shape
    scale_y, scale_x = height / fine.shape[0], width / fine.shape[1]
    totals = np.zeros(labels.max() + 1)
    for y in range(fine.shape[0]):
        v = (y + 0.5) * scale_y
        rows = range(max(int(v + 0.5) - REACH, 0), min(int(v + 0.5) + REACH, height))
        for x in range(fine.shape[1]):
            u = (x + 0.5) * scale_x
            if not near_edge[int(v), int(u)]:
                continue
            columns = range(max(int(u + 0.5) - REACH, 0), min(int(u + 0.5) + REACH, width))
            best = fine[y, x]
            for row in rows:
                for column in columns:
                    difference = 0.0
                    for channel in range(3):
                        difference += (float(rgb[y, x, channel]) - coarse_rgb[row, column, channel]) ** 2
                    closeness = (REACH - abs(row + 0.5 - v)) * (REACH - abs(column + 0.5 - u))
                    label = labels[row, column]
                    totals[label] += closeness / (1 + difference / COLOUR_SPREAD**2)
                    if totals[label] > totals[best]:
                        best = label
            fine[y, x] = best
            for row in rows:
                for column in columns:
                    totals[labels[row, column]] = 0
