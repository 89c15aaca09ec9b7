"""Masks of any size as tiled, compressed TIFF, written and read a window at a time."""

import threading
import weakref
import zlib
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import DTypeLike

from tagmask.io.media.tiff.geotiff import Georeference
from tagmask.io.media.tiff.tiff_files import list_planes
from tagmask.io.media.tiff.tiff_windows import TiffWindows
from tagmask.util.atomic import write_bytes
from tagmask.util.lazy_image import LazyImage

TILE = 512


def open_mask(path: Path) -> LazyImage:
    """The values of a TIFF with one band. Its file stays open for as long as the image is in use."""
    tiff = TiffWindows(path, plane := list_planes(path)[0], kept_bytes=0)
    image = LazyImage((plane.height, plane.width), tiff.pages[0].dtype, tiff.values)
    weakref.finalize(image, tiff.close)
    return image


class TiledTiff:
    """An (H, W) array that is filled by windows, `tiff[top:bottom, left:right] = values`, then saved.

    Windows may come in any order, from any thread, and later ones cover earlier ones. What none covers
    is 0. Tiles are kept compressed, so a mask takes about as much memory as its file.
    """

    def __init__(self, shape: tuple[int, int], dtype: DTypeLike = np.uint8) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._empty = zlib.compress(bytes(TILE * TILE * self.dtype.itemsize))
        self._tiles: dict[tuple[int, ...], bytes] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, values: np.ndarray) -> TiledTiff:
        tiff = cls((len(values), values.shape[1]), values.dtype)
        tiff[:, :] = values
        return tiff

    def __setitem__(self, window: tuple[slice, slice], values: np.ndarray) -> None:
        with self._lock:
            size, parts = self._parts(window)
            values = np.broadcast_to(values, size)
            for place, in_tile, in_window in parts:
                tile = self._tile(place).copy()
                tile[in_tile] = values[in_window]
                self._tiles[place] = zlib.compress(tile.data, 1)

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        size, parts = self._parts(window)
        values = np.empty(size, self.dtype)
        for place, in_tile, in_window in parts:
            values[in_window] = self._tile(place)[in_tile]
        return values

    def lazy(self) -> LazyImage:
        return LazyImage(self.shape, self.dtype, self.__getitem__)

    def encode(self, georeference: Georeference | None = None, palette: np.ndarray | None = None) -> bytes:
        """The file's bytes. `palette` is (256, 3) uint8, for viewers of a uint8 mask."""
        places = product(*(range(0, size, TILE) for size in self.shape))
        tiles = [self._tiles.get(place, self._empty) for place in places]
        encoded = BytesIO()
        tifffile.imwrite(
            encoded,
            iter(tiles),
            shape=self.shape,
            dtype=self.dtype,
            tile=(TILE, TILE),
            compression="zlib",
            bigtiff=sum(map(len, tiles)) > 2**31,
            colormap=None if palette is None else palette.T.astype(np.uint16) * 257,
            extratags=georeference.tags if georeference else None,
            metadata=None,
        )
        return encoded.getvalue()

    def save(
        self, path: Path, georeference: Georeference | None = None, palette: np.ndarray | None = None
    ) -> None:
        """Write what `encode` gives, atomically."""
        write_bytes(path, self.encode(georeference, palette))

    def _tile(self, place: tuple[int, int]) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self._tiles.get(place, self._empty)), self.dtype).reshape(
            TILE, TILE
        )

    def _parts(self, window: tuple[slice, slice]) -> tuple[tuple[int, ...], list[tuple]]:
        """The window's shape, and for each tile under it: its corner, and their overlap in each."""
        spans = [range(size)[part] for size, part in zip(self.shape, window, strict=True)]
        axes = []
        for span in spans:
            corners = range(span.start // TILE * TILE, span.stop, TILE)
            overlaps = [(at, max(at, span.start), min(at + TILE, span.stop)) for at in corners]
            axes.append(
                [(at, slice(a - at, b - at), slice(a - span.start, b - span.start)) for at, a, b in overlaps]
            )
        return tuple(map(len, spans)), [tuple(zip(*pair, strict=True)) for pair in product(*axes)]
