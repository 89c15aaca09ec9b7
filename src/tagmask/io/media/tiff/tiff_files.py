"""TIFF and BigTIFF through tifffile: the pictures in a file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from tagmask.errors import InputError, unreadable
from tagmask.io.media.recordings import check_frame_count
from tagmask.limits import MAX_BANDS, MAX_WINDOWED_PIXELS

_OWN_COLOURS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_SLIDE_EXTRAS = ("thumbnail", "label", "macro", "overview")

# tifffile logs each oddity of metadata; faults that matter are raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Plane:
    """One picture of a TIFF, as stored. Its bands are those of its `pages`, one page after another.

    Attributes
    ----------
    plain : whether it is 8-bit grey or colour, which needs no contrast.
    native : whether it is decoded here. CMYK, Lab and the like are left to Pillow.
    by_rows : whether each page is a row, as tifffile writes an (H, W, bands) array that is not RGB.
    """

    pages: tuple[int, ...]
    height: int
    width: int
    bands: int
    orientation: int
    plain: bool
    native: bool
    by_rows: bool = False


def list_planes(path: Path) -> list[Plane]:
    """Channels are bands of one picture. Slices, times and other pages are pictures; previews are not."""
    with tiff_errors(path), tifffile.TiffFile(path, _multifile=False) as file:
        main = [s for s in file.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)]
        main = [s for s in main if s.name.lower() not in _SLIDE_EXTRAS] or file.series[:1]
        largest = max((s.keyframe for s in main), key=lambda page: page.size, default=None)
        main = [s for s in main if not _is_preview(s.keyframe, largest)]
        planes = [plane for series in main for plane in _planes_of(series, file.filehandle.size)]
        if not planes:
            raise ValueError("it holds no picture")
        if len(planes) > 1 and not all(plane.native for plane in planes):
            raise InputError("a stack must be grey or RGB; convert it, or save each page as a file")
        check_frame_count(len(planes))
    return sorted(planes, key=lambda plane: plane.pages)


def _is_preview(page: Any, largest: Any) -> bool:
    """Some writers do not mark a thumbnail, which has the picture's proportions at half its size or less."""
    share = page.imagewidth / largest.imagewidth
    return share <= 0.51 and abs(page.imagelength - share * largest.imagelength) <= 2


def _planes_of(series: Any, length: int) -> Iterator[Plane]:
    key = series.keyframe
    if series.is_truncated:
        raise InputError("only the first page of this stack is listed in it; save it as OME-TIFF")
    if key.dtype is None or key.dtype.kind not in "biuf" or key.imagedepth > 1 or not key.size:
        raise InputError("this kind of TIFF is not read; save it as pages of integers or floats")
    pages = list(series.pages)
    for page in filter(None, pages):
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > length:
            raise ValueError("it ends before its pixels do")
    numbers = np.array([-1 if page is None else page.index for page in pages])
    height, width, samples = key.imagelength, key.imagewidth, key.samplesperpixel
    by_rows = series.axes in ("QYX", "YXS", "YXC") and samples == 1 and width <= 16 < min(height, len(pages))
    if by_rows:
        groups, height, width, samples = numbers[None], len(pages), height, width
    else:
        # The axes that run over pages come first.
        outer = next(n for n in range(series.ndim + 1) if prod(series.shape[:n]) >= len(pages))
        groups = numbers.reshape(series.shape[:outer] or 1)
        channel = series.axes[:outer].find("C")
        groups = np.moveaxis(groups, channel, -1) if channel >= 0 else groups[..., None]
    native = key.photometric in _OWN_COLOURS or (key.photometric == PHOTOMETRIC.YCBCR and _is_jpeg(key))
    turn = key.tags.valueof(274, 1)
    for group in groups.reshape(-1, groups.shape[-1]):
        if own := tuple(group[group >= 0].tolist()):  # the others are in other files of an OME set
            bands = samples * (1 if by_rows else len(own))
            if height * width > MAX_WINDOWED_PIXELS or bands > MAX_BANDS:
                raise InputError(
                    f"{width}x{height}x{bands} is more than the limit of {MAX_WINDOWED_PIXELS:,} pixels "
                    f"and {MAX_BANDS:,} bands"
                )
            plain = key.dtype in (np.uint8, bool) and (bands <= 3 or key.photometric == PHOTOMETRIC.RGB)
            upright = int(turn) if turn in range(1, 9) else 1
            yield Plane(own, height, width, bands, upright, plain or not native, native, by_rows)


def _is_jpeg(page: Any) -> bool:
    return page.compression == COMPRESSION.JPEG and page.planarconfig == 1


@contextmanager
def tiff_errors(path: Path) -> Iterator[None]:
    """Make any failure to decode the file an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(error.problems[0].message, path) from None
    except MemoryError:
        raise
    except Exception as error:  # damage surfaces from any of the parsers and codecs below tifffile
        if isinstance(error, OSError) and error.strerror:
            raise unreadable(path, error) from None
        raise InputError(f"cannot be read: the image is cut off or damaged ({error})", path) from None
