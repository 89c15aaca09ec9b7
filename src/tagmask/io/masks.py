"""Mask images: a class for each pixel."""

from pathlib import Path

import numpy as np
from PIL import Image

from tagmask.atomic import atomic_write


def _voc_palette() -> np.ndarray:
    """PASCAL VOC's colours: a value's bits are dealt in turn to red, green and blue, from the top bit down."""
    values = np.arange(256)[:, None]
    colours = sum((values >> (3 * turn + np.arange(3)) & 1) << (7 - turn) for turn in range(3))
    return np.asarray(colours, np.uint8)


PALETTE = _voc_palette()


def write_mask(path: Path, values: np.ndarray) -> None:
    """Write (H, W) values from 0 to 255 as a palette PNG."""
    image = Image.fromarray(np.ascontiguousarray(values, np.uint8))
    image.putpalette(PALETTE.tobytes())
    with atomic_write(path) as file:
        image.save(file, "PNG", compress_level=3)
