"""EXIF orientation: setting stored pixels, sizes and boxes upright."""

import numpy as np
from PIL import Image

# For each EXIF orientation, the way from stored to upright: swap the axes, then mirror x, then mirror y.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Size = tuple[int, int]
Corners = tuple[float, float, float, float]


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, from 1 (stored upright) to 8."""
    value = image.getexif().get(0x0112)
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def turn_image(image: Image.Image, orientation: int) -> Image.Image:
    """As `turn_pixels`, for a Pillow image."""
    return image if orientation == 1 else image.transpose(_TRANSPOSES[orientation])


def turn_pixels(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """(H, W) or (H, W, bands) stored pixels, set upright."""
    swap, mirror_x, mirror_y = TURNS[orientation]
    swapped = pixels.swapaxes(0, 1) if swap else pixels
    return np.ascontiguousarray(swapped[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1])


def turn_size(size: Size, orientation: int) -> Size:
    """The stored size as the upright one, or the other way round."""
    return (size[1], size[0]) if TURNS[orientation][0] else size


def turn_box(box: Corners, orientation: int, upright: Size) -> Corners:
    """A box on the stored pixels, moved onto the upright image."""
    swap, mirror_x, mirror_y = TURNS[orientation]
    x0, y0, x1, y1 = (box[1], box[0], box[3], box[2]) if swap else box
    if mirror_x:
        x0, x1 = upright[0] - x1, upright[0] - x0
    if mirror_y:
        y0, y1 = upright[1] - y1, upright[1] - y0
    return x0, y0, x1, y1
