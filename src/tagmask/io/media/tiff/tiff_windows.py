"""Reading any window of a picture in a TIFF."""

import threading
from collections import OrderedDict
from copy import copy
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from tagmask.errors import InputError
from tagmask.io.media.contrast import Raster
from tagmask.io.media.tiff.tiff_files import Plane, tiff_errors
from tagmask.limits import MAX_FILE_BYTES

_NO_DATA = 42113
_KEPT_BYTES = 2**28


class TiffWindows:
    """An open picture, which threads can share. Only the tiles or strips under a window are decoded."""

    def __init__(self, path: Path, plane: Plane, kept_bytes: int | None = None) -> None:
        self.path, self.plane = path, plane
        self._kept_bytes = _KEPT_BYTES if kept_bytes is None else kept_bytes
        self._lock = threading.Lock()
        self._kept: OrderedDict[tuple[int, int], np.ndarray] = OrderedDict()
        with tiff_errors(path):
            self.file: Any = tifffile.TiffFile(path, _multifile=False)
            self.pages: list[Any] = [self.file.pages[number] for number in plane.pages]

    def close(self) -> None:
        self.file.close()

    def reduced(self, width: int) -> TiffWindows:
        """The smallest of the file's copies of the picture that is at least this wide."""
        with self._lock, tiff_errors(self.path):
            whole = [s for s in self.file.series if s.keyframe.offset == self.pages[0].offset]
            levels = [
                level
                for s in whole
                if len(s) == len(self.pages) and not self.plane.by_rows
                for level in s.levels[1:]
            ]
            if not (levels := [level for level in levels if level.keyframe.imagewidth >= width]):
                return self
            smaller = copy(self)
            smaller.pages = [page.aspage() for page in levels[-1].pages]
        smaller.plane = replace(
            self.plane, height=smaller.pages[0].imagelength, width=smaller.pages[0].imagewidth
        )
        return smaller

    def read(self, top: int, bottom: int, left: int, right: int) -> Raster:
        """The stored values of these rows and columns, which must lie within the picture."""
        key = self.pages[0]
        if (bottom - top) * (right - left) * self.plane.bands * key.dtype.itemsize > MAX_FILE_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB", self.path)
        with tiff_errors(self.path):
            if self.plane.by_rows:
                rows = [
                    self._window(page, left, right, 0, self.plane.bands) for page in self.pages[top:bottom]
                ]
                return Raster(np.stack(rows)[..., 0])
            parts = [self._window(page, top, bottom, left, right) for page in self.pages]
            return _interpreted(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2), key)

    def values(self, window: tuple[slice, slice]) -> np.ndarray:
        """(h, w) of the first band as it is stored, which for a palette picture are its indices."""
        rows, columns = window
        with tiff_errors(self.path):
            return self._window(self.pages[0], rows.start, rows.stop, columns.start, columns.stop)[..., 0]

    def _window(self, page: Any, top: int, bottom: int, left: int, right: int) -> np.ndarray:
        planes, _, height, width, samples = page.shaped
        out = np.zeros((planes, bottom - top, right - left, samples), page.dtype)
        if page.is_final:  # uncompressed and in one piece, often as a single strip
            stored = page.dtype.newbyteorder(self.file.byteorder)
            whole = np.memmap(self.path, stored, "r", page.dataoffsets[0], (planes, height, width, samples))
            out[:] = whole[:, top:bottom, left:right]
        else:
            high, wide = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
            if high * wide * samples * page.dtype.itemsize > MAX_FILE_BYTES:
                raise InputError("its strips or tiles are too large; save it with small tiles")
            down, across = -(-height // high), -(-width // wide)
            rows, columns = range(top // high, -(-bottom // high)), range(left // wide, -(-right // wide))
            for plane, row, column in product(range(planes), rows, columns):
                segment = self._segment(page, (plane * down + row) * across + column)
                y, x = row * high, column * wide
                if segment is not None:
                    part = segment[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
                    y, x = max(y - top, 0), max(x - left, 0)
                    out[plane, y : y + part.shape[0], x : x + part.shape[1]] = part
        return out[0] if planes == 1 else np.moveaxis(out[..., 0], 0, -1)

    def _segment(self, page: Any, number: int) -> np.ndarray | None:
        """A tile or a strip. Recent ones are kept, as the windows of a row all lie on the same strips."""
        name = (page.offset, number)
        with self._lock:
            if name in self._kept:
                self._kept.move_to_end(name)
                return self._kept[name]
            if not page.databytecounts[number]:  # a sparse file leaves out what is empty
                return None
            self.file.filehandle.seek(page.dataoffsets[number])
            data = self.file.filehandle.read(page.databytecounts[number])
            decode = page.decode
        segment = decode(data, number, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0][0]
        with self._lock:
            self._kept[name] = segment
            while len(self._kept) > 1 + self._kept_bytes // segment.nbytes:
                self._kept.popitem(last=False)
        return segment


def _interpreted(values: np.ndarray, page: Any) -> Raster:
    if page.photometric == PHOTOMETRIC.PALETTE and values.shape[2] == 1:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Raster(colours.astype(np.uint8)[values[..., 0].astype(np.intp)], colour=True)
    if page.bitspersample in range(1, 8):
        values = values.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = -values if values.dtype.kind == "f" else ~values
    if values.dtype != np.uint8 and _NO_DATA in page.tags:
        values = np.where(values == page.nodata, np.float32(np.nan), values)
    colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and values.shape[2] >= 3
    alpha = page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    return Raster(values, colour, alpha and values.shape[2] == (4 if colour else 2))
