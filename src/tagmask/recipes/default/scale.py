"""How finely a model looks at pictures, and choosing that from the sizes of the objects."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.errors import InputError
from tagmask.nn.encoder import Grid, ImageEncoder
from tagmask.run.cache import Arrays
from tagmask.util.tiling import WindowSize

WHOLE_TOKENS = 800  # the view that scales are stated against, whatever the quality
MOST_ZOOM = 4.0
LEAST_STRIDE = 4.0  # pixels a token; enlarging further shows nothing new
_LEAST_GAIN = 1.25  # a grid with fewer times the tokens than this is not worth a second pass
_WINDOW_TOKENS = 100  # a side: three tiles of the close view
_WINDOW_MARGIN = 6
_MOST_WINDOW = 4096  # pixels a side


@dataclass(frozen=True)
class ScaleParams:
    object_tokens: float = 2.2  # the side that an object of the smaller classes should have
    smaller_classes: float = 25  # their percentile
    small_below: float = 3.0  # tokens a side; pictures of larger things are seen whole at any size
    steady_spread: float = 0.7  # of log sizes within a class, below which the camera's distance is fixed
    far_objects: float = (
        0.3  # where distances vary, the zoom suits objects this many spreads below the median
    )
    zoom_lead: float = 0.25  # how much steadier sizes must be relative to the picture, to prefer a zoom
    least_objects: int = 3  # that measure a class
    # From tags alone, which give patches of clustered tokens that are never much under 3 wide.
    unresolved_below: float = 4.0
    unexplained_above: float = 0.15
    steady_patch_spread: float = 0.5
    least_tag_stride: float = 14.0  # enlarging a picture does not show tags anything new


@dataclass(frozen=True)
class Scale:
    """The whole picture at once, `zoom` times as finely, or at `stride` pixels a token.

    Zoom suits photos, whose size says nothing of what is in them. Stride suits microscopes, aircraft and
    fixed cameras, where a larger picture shows more things of the same size.
    """

    zoom: float = 1.0
    stride: float = 0.0

    @classmethod
    def parse(cls, text: str) -> Scale | None:
        """From "2x" or "16px". "auto" gives `None`."""
        if text == "auto":
            return None
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(x|px)", text.strip().lower()):
            number = float(match[1])
            if match[2] == "x" and 1 <= number <= 2 * MOST_ZOOM:
                return cls(zoom=number)
            if match[2] == "px" and number >= LEAST_STRIDE / 2:
                return cls(stride=number)
        raise InputError(
            f"scale must be auto, a zoom from 1x to {2 * MOST_ZOOM:g}x, or the pixels of a token, "
            f"from {LEAST_STRIDE / 2:g}px up; not {text!r}"
        )

    @classmethod
    def from_state(cls, state: Arrays) -> Scale:
        return cls(*state["scale"].tolist()) if "scale" in state else cls()

    def to_state(self) -> Arrays:
        return {"scale": np.array([self.zoom, self.stride])}

    def __str__(self) -> str:
        return f"{self.stride:.3g}px" if self.stride else f"{self.zoom:.3g}x"

    def window(self, tokens: int) -> WindowSize | None:
        """Windows that suit a stride. A zoom is relative to the whole picture, so it has none."""
        if not self.stride:
            return None
        stride = self._stride(tokens)
        side = min(round(_WINDOW_TOKENS * stride), _MOST_WINDOW)
        return WindowSize(side, min(round(_WINDOW_MARGIN * stride), side // 8))

    def _stride(self, tokens: int) -> float:
        return self.stride * math.sqrt(WHOLE_TOKENS / tokens)

    def grid(self, shape: tuple[int, ...], tokens: int) -> Grid | None:
        """The close view of a picture whose whole view has `tokens`, or `None` if that is fine enough."""
        if self.stride:
            rows, columns = (max(1, round(side / self._stride(tokens))) for side in shape[:2])
        else:
            rows, columns = ImageEncoder.grid(shape, round(tokens * self.zoom**2))
        return (rows, columns) if rows * columns > _LEAST_GAIN * tokens else None


@dataclass(frozen=True, eq=False)
class ObjectSizes:
    """The (n,) classes and pixel areas of the objects in one picture of `pixels`."""

    classes: np.ndarray
    areas: np.ndarray
    pixels: int


def choose_scale(pictures: Sequence[ObjectSizes], classes: int, params: ScaleParams) -> Scale | None:
    """The coarsest scale at which the smaller of the `classes` are `object_tokens` wide.

    `None` if the pictures measure under half of the classes.
    """
    if not pictures:
        return None
    labels = np.concatenate([picture.classes for picture in pictures])
    sides = np.log(np.concatenate([picture.areas for picture in pictures])) / 2
    strides = np.log([picture.pixels / WHOLE_TOKENS for picture in pictures]) / 2
    strides = np.repeat(strides, [len(picture.areas) for picture in pictures])
    measured = np.bincount(labels)[labels] >= params.least_objects
    if 2 * len(np.unique(labels[measured])) < max(classes, 1):
        return None

    pixels, pixel_spread = size_and_spread(labels[measured], sides[measured], params)
    tokens, token_spread = size_and_spread(labels[measured], (sides - strides)[measured], params)
    if tokens >= params.small_below:
        return Scale()
    if pixel_spread < min(params.steady_spread, token_spread + params.zoom_lead):
        return Scale(stride=rounded(max(pixels / params.object_tokens, LEAST_STRIDE)))
    tokens *= math.exp(-params.far_objects * token_spread)
    most = min(MOST_ZOOM, math.exp(np.median(strides)) / (2 * LEAST_STRIDE))
    return Scale(zoom=rounded(max(1, min(params.object_tokens / tokens, most))))


def size_and_spread(labels: np.ndarray, log_sides: np.ndarray, params: ScaleParams) -> tuple[float, float]:
    """The median side of the smaller classes, and a robust standard deviation of log sides within a class."""
    classes, labels = np.unique(labels, return_inverse=True)
    medians = np.array([np.median(log_sides[labels == label]) for label in range(len(classes))])
    spread = 1.48 * float(np.median(abs(log_sides - medians[labels])))
    return math.exp(np.percentile(medians, params.smaller_classes)), spread


def rounded(factor: float) -> float:
    """To a power of the square root of 2, so that a few more labels leave the cache valid."""
    return float(2 ** (round(2 * math.log2(factor)) / 2))
