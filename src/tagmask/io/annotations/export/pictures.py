"""Picture: a scene's image file and its objects, as every export needs them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.annotations.export.stripping import without_metadata
from tagmask.io.media.clouds.cloud_files import CLOUD_SUFFIXES
from tagmask.io.media.exif import orientation
from tagmask.io.media.images import encode_image, open_image
from tagmask.io.media.jpeg import JPEG_START
from tagmask.io.media.photos import contrast_of
from tagmask.util.atomic import write_bytes

if TYPE_CHECKING:  # it imports numba, which reading labels must not wait for
    from tagmask.prediction import Object, Segmentation

_JPEG_SUFFIXES = (".jpg", ".jpeg")
_COPIED_SUFFIXES = (*_JPEG_SUFFIXES, ".jfif", ".png")
_LOSSLESS_SUFFIXES = (*_COPIED_SUFFIXES, ".tif", ".tiff", ".bmp", ".ppm")


@dataclass(frozen=True, eq=False)
class Cutout:
    """An object, as a bool mask of its box, whose top left pixel is `corner` (x, y).

    `simplify` is false in a scene that a user has corrected, whose outlines must come back as they were left.
    """

    object: Object
    mask: np.ndarray
    corner: tuple[int, int]
    simplify: bool


@dataclass(frozen=True, eq=False)
class Picture:
    """A scene with its results. Its image is read only if a writer asks for it."""

    record: Record
    outline: Segmentation

    @property
    def name(self) -> PurePosixPath:
        """The scene's ID, with the extension of `image`."""
        own = self.record.files[0].suffix if self.record.files else ""
        suffixes = _JPEG_SUFFIXES if self.image.startswith(JPEG_START) else (".png",)
        return PurePosixPath(self.record.id + (own if own.lower() in suffixes else suffixes[0]))

    @cached_property
    def image(self) -> bytes:
        """A JPEG or PNG file of the upright 8-bit pixels, with no metadata.

        A JPEG that must be turned becomes a PNG: many tools ignore EXIF, and a new JPEG would lose detail.
        """
        suffix = self.record.files[0].suffix.lower() if self.record.files else ".png"
        if self.record.files and suffix in _COPIED_SUFFIXES and not contrast_of([self.record]):
            with open_image(path := self.record.files[0]) as stored:
                plain = stored.mode in ("RGB", "L") and not stored.has_transparency_data
                if plain and orientation(stored) == 1 and (copy := without_metadata(path.read_bytes())):
                    return copy
        kind = "PNG" if suffix in _LOSSLESS_SUFFIXES else "JPEG"
        return encode_image(Image.fromarray(self.record.read().rgb), kind, quality=95, compress_level=1)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.outline.mask.shape[1], self.outline.mask.shape[0]

    def cutouts(self) -> Iterator[Cutout]:
        """The objects, the largest first, so that a tool which paints in order leaves small ones whole."""
        from scipy.ndimage import find_objects

        windows = dict(enumerate(find_objects(self.outline.instances), 1))
        simplify = self.record.labels.corrections is None
        for found in sorted(self.outline.objects, key=lambda found: -found.area):
            if window := windows.get(found.id):
                mask = self.outline.instances[window] == found.id
                yield Cutout(found, mask, (window[1].start, window[0].start), simplify)

    def save_image(self, path: Path) -> None:
        """Write a copy. A link would let tools that repair images in place change the input."""
        write_bytes(path, self.image)


# Given a folder and each class's id, a writer is a context manager that yields a function to add a picture.
Writer = Callable[[Path, Mapping[str, int]], AbstractContextManager[Callable[[Picture], None]]]


def picture_of(record: Record, outline: Segmentation) -> Picture | None:
    """`None` for a cloud that is unordered or has no colour."""
    if not record.id or PurePosixPath(record.id).is_absolute() or ".." in PurePosixPath(record.id).parts:
        raise InputError(f"the scene ID {record.id!r} cannot name a file; use a relative name")
    may_be_cloud = not record.files or record.files[0].suffix.lower() in CLOUD_SUFFIXES
    if outline.mask.ndim != 2 or (may_be_cloud and not record.read().has_colour):
        return None
    return Picture(record, outline)
