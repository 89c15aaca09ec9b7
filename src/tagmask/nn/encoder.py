"""What the image encoders share: a picture is stretched to a grid of square patches, a token each."""

from abc import abstractmethod
from typing import ClassVar

import cv2
import numpy as np
from PIL import Image

from tagmask.nn.runtime import Network

Grid = tuple[int, int]


class ImageEncoder[Encoded](Network):
    """A network that takes pictures of any size. Callers choose a grid of tokens, and never a patch size."""

    PATCH: ClassVar[int]

    @abstractmethod
    def encode(self, rgb: np.ndarray, grid: Grid, threads: int = 1) -> Encoded:
        """What it sees in (H, W, 3) uint8 `rgb`, stretched to `grid`. `threads` only changes speed."""

    @classmethod
    def grid(cls, shape: tuple[int, ...], tokens: int) -> Grid:
        """The rows and columns of about `tokens` patches, as square as can be, over an image of `shape`."""
        short = max(1, round((tokens * min(shape[:2]) / max(shape[:2])) ** 0.5))
        long = round(tokens / short)
        return (short, long) if shape[0] <= shape[1] else (long, short)

    @classmethod
    def resize(cls, rgb: np.ndarray, grid: Grid) -> np.ndarray:
        """`rgb` at the size at which `encode` sees it."""
        return resize_smoothly(rgb, (grid[0] * cls.PATCH, grid[1] * cls.PATCH))

    @classmethod
    def patches(cls, rgb: np.ndarray, grid: Grid) -> np.ndarray:
        """(tokens, PATCH * PATCH * 3) float32 values from 0 to 255, in the order row, column, channel."""
        rows, columns = grid
        image = cls.resize(rgb, grid).reshape(rows, cls.PATCH, columns, -1)
        return image.swapaxes(1, 2).reshape(rows * columns, -1).astype(np.float32)


def resize_smoothly(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An image at the height and width of `shape`."""
    blend = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image, shape[::-1], interpolation=blend)


def resize_positions(table: np.ndarray, grid: Grid) -> np.ndarray:
    """A (side, side, width) table of position embeddings as (tokens, width): bicubic, with antialiasing."""
    side, _, width = table.shape
    identity = Image.fromarray(np.eye(side, dtype=np.float32))
    down, across = (np.asarray(identity.resize((side, n), Image.Resampling.BICUBIC)) for n in grid)
    return (across @ (down @ table.reshape(side, -1)).reshape(grid[0], side, width)).reshape(-1, width)
