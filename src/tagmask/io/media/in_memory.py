"""Arrays and Pillow images, shown as the same picture in a file would be."""

import numpy as np
from PIL import Image

from tagmask.errors import InputError
from tagmask.io.media.contrast import Contrast, Raster
from tagmask.io.media.exif import orientation, turn_pixels
from tagmask.io.media.images import to_rgb


def array_to_rgb(values: np.ndarray, contrast: Contrast) -> np.ndarray:
    """(H, W) or (H, W, bands) values as uint8 RGB. What cannot be a picture is left for `Scene` to refuse."""
    if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "iuf":
        return values
    count = values.shape[2] if values.ndim == 3 else 1
    known = any(len(each) == count for each in contrast.ranges)
    if not (contrast.bands or known or count in (1, 3, 4)) or not (contrast or values.dtype == np.uint16):
        return values
    if values.ndim == 3 and count > 4 and values.shape[0] < min(values.shape[1], count):
        raise InputError(
            f"an array must be (H, W, bands), not {values.shape}; move the bands to the last axis"
        )
    raster = Raster(np.atleast_3d(values), colour=count == 3 or (count == 4 and not known))
    return contrast.settled(raster).to_rgb(raster)


def image_to_rgb(image: Image.Image, contrast: Contrast) -> np.ndarray:
    """A Pillow image of any mode as upright uint8 RGB."""
    if image.mode.startswith(("I", "F")):
        values = turn_pixels(np.asarray(image), orientation(image))
        raster = Raster(values[..., None])
        return contrast.settled(raster).to_rgb(raster)
    if contrast.bands:
        values = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        return array_to_rgb(turn_pixels(values, orientation(image)), contrast)
    return to_rgb(image)
