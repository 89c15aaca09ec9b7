"""The faults of a structured-light camera such as the Kinect."""

import cv2
import numpy as np

from tagmask.scene import Camera

_BASELINE = 0.075  # metres from the projector to the camera
_DISPARITY = 8 * 580 * _BASELINE  # steps of disparity at one metre
_RANGE = 4.5


def kinect(width: int, height: int) -> Camera:
    """A camera with the Kinect's field of view."""
    focal = 525 * width / 640
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def photograph(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Float colour as uint8, through a soft lens, with uncertain exposure and noise."""
    exposure = (rng.uniform(0.93, 1.05) * rng.uniform(0.985, 1.015, 3)).astype(np.float32)
    soft = cv2.GaussianBlur(colour, (3, 3), 0.55) * exposure
    soft += 8 * rng.random(soft.shape, np.float32) - 3.5
    return soft.clip(0, 255).astype(np.uint8)


def measure(depth: np.ndarray, facing: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """True (H, W) depth in metres as uint16 millimetres, with 0 for no reading.

    Disparity is noisy and comes in steps, so the error grows with the square of the distance: about 1.5 mm
    at 1 m (Khoshelham and Elberink, 2012). Edges are ragged. There are holes in the projector's shadow,
    where `facing`, the cosine of the viewing angle, is low, and here and there.
    """

    def blotches(pixels: int) -> np.ndarray:
        coarse = rng.standard_normal((camera.height // pixels + 2, camera.width // pixels + 2), np.float32)
        return cv2.resize(coarse, (camera.width, camera.height))

    rows, columns = np.indices(depth.shape, np.float32)
    from_projector = columns + np.float32(camera.fx * _BASELINE) / depth
    shadowed = from_projector < np.maximum.accumulate(from_projector, axis=1) - 1
    speckled = blotches(6) > 2.9 - 0.25 * depth
    lost = shadowed | speckled | (facing < 0.13 + 0.03 * blotches(3)) | (depth > _RANGE)
    wobble = np.float32(0.8 * camera.width / 640)
    ragged = cv2.remap(
        np.where(lost, np.float32(np.nan), depth),
        columns + wobble * blotches(3),
        rows + wobble * blotches(3),
        cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    disparity = np.rint(_DISPARITY / ragged + 0.6 * blotches(3))
    return np.rint(np.nan_to_num(1000 * _DISPARITY / disparity)).astype(np.uint16)
