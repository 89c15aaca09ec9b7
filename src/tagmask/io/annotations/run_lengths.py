"""Run-length codes of masks."""

from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from PIL import Image

from tagmask.errors import InputError
from tagmask.io.media.exif import Corners
from tagmask.io.media.images import check_size


@dataclass(frozen=True, eq=False)
class RunLengths:
    """A patch of pixels as runs that are off and on by turns, along rows or, as in COCO, down columns."""

    counts: np.ndarray
    width: int
    height: int
    left: int = 0
    top: int = 0
    by_column: bool = False

    def __post_init__(self) -> None:
        check_size(self.width, self.height)
        area = self.width * self.height
        in_range = self.counts.min(initial=0) >= 0 and self.counts.max(initial=0) <= area
        if (
            self.counts.ndim != 1
            or min(self.width, self.height) < 1
            or not in_range
            or self.counts.sum() != area
        ):
            raise InputError(
                f"the run lengths of a mask do not add up to its {self.width}x{self.height} pixels"
            )

    @classmethod
    def of(cls, patch: np.ndarray, left: int = 0, top: int = 0) -> RunLengths:
        """From an (H, W) bool patch whose first pixel lies at `left`, `top`."""
        changes = np.flatnonzero(np.diff(patch.ravel(), prepend=False))
        return cls(np.diff(changes, prepend=0, append=patch.size), patch.shape[1], len(patch), left, top)

    def patch(self) -> np.ndarray:
        """(height, width) bool."""
        flat = np.repeat(np.arange(len(self.counts)) % 2 == 1, self.counts)
        return flat.reshape((self.height, self.width), order="F" if self.by_column else "C")

    def bounds(self) -> Corners:
        patch = self.patch()
        columns, rows = np.flatnonzero(patch.any(axis=0)), np.flatnonzero(patch.any(axis=1))
        if not len(rows):
            return 0, 0, 0, 0
        x, y = (columns + self.left).tolist(), (rows + self.top).tolist()
        return x[0], y[0], x[-1] + 1, y[-1] + 1

    def paint(self, canvas: np.ndarray, value: int) -> None:
        patch = self.patch()[max(0, -self.top) :, max(0, -self.left) :]
        window = canvas[max(0, self.top) :, max(0, self.left) :][: len(patch), : patch.shape[1]]
        window[patch[: len(window), : window.shape[1]]] = value


def decode_coco_counts(text: str, width: int, height: int) -> np.ndarray:
    """The run lengths in COCO's compressed form."""
    from faster_coco_eval.mask_api_new_cpp import toUncompressedRLE

    check_size(width, height)
    try:
        return np.array(toUncompressedRLE([{"size": [height, width], "counts": text}])[0]["counts"], np.int64)
    except ValueError, RuntimeError, OverflowError:
        raise InputError("the compressed run lengths of a mask are damaged") from None


def decode_bitmap(encoded: str) -> np.ndarray:
    """A base64 PNG as an (H, W) bool mask: what is opaque, or with no alpha what is not black."""
    try:
        with Image.open(BytesIO(b64decode(encoded)), formats=["PNG"]) as image:
            check_size(*image.size)
            if image.has_transparency_data:
                return np.asarray(image.convert("RGBA"))[..., 3] > 127
            return np.asarray(image.convert("L")) > 0
    except OSError, SyntaxError, Image.DecompressionBombError:
        raise InputError("the picture of a mask is damaged") from None


def decode_brush(data: Sequence[int], width: int, height: int) -> np.ndarray:
    """Label Studio's brush code, a bit stream of RGBA bytes, as an (H, W) bool mask."""
    check_size(width, height)
    bits = "".join(f"{byte:08b}" for byte in bytes(data))
    position = 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise InputError("the run lengths of a brush stroke are cut off")
        return int(bits[position - count : position], 2)

    total, word_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != 4 * width * height:
        raise InputError(f"a brush stroke is not of its image's size, {width}x{height}")
    painted: list[bool] = []
    ends = [0]
    while ends[-1] < total:
        repeated = take(1)
        length = take(length_bits[take(2)]) + 1
        for step in [length] if repeated else [1] * length:
            painted.append(take(word_bits) > 127)
            ends.append(min(ends[-1] + step, total))
    # Alpha is every fourth byte, so a run up to byte N has covered N // 4 pixels.
    return np.repeat(painted, np.diff(np.array(ends) // 4)).reshape(height, width)
