"""Pictures of any size, read a window at a time. TIFFs are never decoded whole; other formats are, once."""

import threading
import weakref
from functools import cached_property
from typing import Any

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import blame
from tagmask.io.media.contrast import Contrast
from tagmask.io.media.photos import Photo, header_of
from tagmask.io.media.tiff.geotiff import Georeference, PixelSize, read_georeference, read_pixel_size
from tagmask.scene import capped_shape
from tagmask.util.tiling import BLOCK


def georeference_of(record: Record) -> Georeference | None:
    """Where a record's picture lies, if it is a GeoTIFF. No pixels are read."""
    return Windows(record).georeference if isinstance(record.reader, Photo) else None


def pixel_size_of(record: Record) -> PixelSize | None:
    """A pixel's width and height in metres, if the file states them. No pixels are read."""
    return Windows(record).pixel_size if isinstance(record.reader, Photo) else None


class Windows:
    """A record's picture, sliced as an upright (H, W, 3) uint8 array is: `windows[top:bottom, left:right]`.

    A window has the very pixels that `record.read()` would give there. Threads can share this object,
    and it pickles as its record does.

    Attributes
    ----------
    shape : (H, W), from the header.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        header = header_of(record)
        self.shape = header.size[1], header.size[0]
        self._tiff: Any = None
        self._decoding = threading.Lock()
        if isinstance(record.reader, Photo) and header.plane and header.orientation == 1:
            from tagmask.io.media.tiff.tiff_windows import TiffWindows

            self._tiff = TiffWindows(record.reader.path, header.plane)
            weakref.finalize(self, self._tiff.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return Windows, (self.record,)

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        if self._tiff is None:
            with self._decoding:
                return self._whole[window]
        rows, columns = (range(size)[part] for size, part in zip(self.shape, window, strict=True))
        if not (rows and columns and rows.step == columns.step == 1):
            raise ValueError(f"{window} is no window of a picture of shape {self.shape}")
        return self._rgb(self._tiff, rows.start, rows.stop, columns.start, columns.stop)

    @cached_property
    def georeference(self) -> Georeference | None:
        """Where a GeoTIFF lies."""
        return self._tiff and read_georeference(self._tiff.pages[0])

    @cached_property
    def pixel_size(self) -> PixelSize | None:
        """A pixel's width and height in metres, if the file states them."""
        return self._tiff and read_pixel_size(self._tiff.file, self._tiff.pages[0])

    def overview(self, max_pixels: int) -> np.ndarray:
        """The whole picture, shrunk if need be to about `max_pixels`.

        It comes from the file's own reduced copy if there is one, and else from one pass over the blocks.
        """
        import cv2

        height, width = capped_shape(self.shape, max_pixels)
        if self._tiff is None:
            return cv2.resize(self._whole, (width, height), interpolation=cv2.INTER_AREA)
        level = self._tiff.reduced(width)
        rows, columns = level.plane.height, level.plane.width
        # Blocks shrink by a whole factor, so that they join without seams.
        factor = max(1, min(rows // height, columns // width, BLOCK))
        side = BLOCK // factor * factor
        rows, columns = rows // factor * factor, columns // factor * factor
        reduced = np.empty((rows // factor, columns // factor, 3), np.uint8)
        for y in range(0, rows, side):
            for x in range(0, columns, side):
                block = self._rgb(level, y, min(y + side, rows), x, min(x + side, columns))
                part = reduced[y // factor : (y + side) // factor, x // factor : (x + side) // factor]
                part[:] = cv2.resize(block, part.shape[1::-1], interpolation=cv2.INTER_AREA)
        return cv2.resize(reduced, (width, height), interpolation=cv2.INTER_AREA)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self.record.read().rgb

    @cached_property
    def _contrast(self) -> Contrast:
        photo = self.record.reader
        assert isinstance(photo, Photo)
        return photo.contrast.settled(photo.sample()) if photo.header().deep else photo.contrast

    def _rgb(self, tiff: Any, *window: int) -> np.ndarray:
        with blame(self.record.source):
            return self._contrast.to_rgb(tiff.read(*window))
