"""What is known of an image without decoding it: its size, its orientation, and whether it is whole."""

import os
import re
import struct
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from simplejpeg import decode_jpeg_header

from tagmask.errors import InputError, unreadable
from tagmask.io.media.exif import Size, orientation, turn_size
from tagmask.io.media.images import check_claimed_size, is_deep, open_image
from tagmask.io.media.jpeg import JPEG_END, JPEG_START

if TYPE_CHECKING:
    from tagmask.io.media.tiff.tiff_files import Plane

_HEAD = 4096  # room for the usual colour profile
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_JPEG_METADATA = re.compile(b"\xff\xe1")  # the segment of EXIF and XMP
_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"
_PNG_METADATA = (b"eXIf", b"exif", b"Raw profile", b"XML:")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Header(NamedTuple):
    """`size` is the upright width and height. `whole` is false if only decoding can tell.

    Copies of a file have the same `sample`, and other files seldom do. A `deep` picture has more than
    8 bits or other bands than RGB. `plane` says where in a TIFF it lies.
    """

    size: Size
    orientation: int = 1
    whole: bool = False
    sample: int = 0
    deep: bool = False
    plane: Plane | None = None

    @property
    def stored_size(self) -> Size:
        """The width and height before EXIF turns it."""
        return turn_size(self.size, self.orientation)

    def turn_for(self, size: Size, what: str) -> int:
        """The orientation that sets upright whatever was drawn on an image of this `size`."""
        if size == self.size:
            return 1
        if size == self.stored_size:
            return self.orientation
        cure = "was one of them turned?" if size == self.size[::-1] else "was one of them resized?"
        raise InputError(
            f"{what} is {size[0]}x{size[1]} but the image is {self.size[0]}x{self.size[1]}; {cure}"
        )


def read_header(path: Path) -> Header:
    """The header of a file's first picture."""
    return read_headers(path)[0]


def read_headers(path: Path) -> list[Header]:
    """The header of each picture in a file. Only a TIFF has several."""
    head, tail, length = _ends(path)
    sample, whole = hash((length, head[:1024], tail[-64:])), tail.endswith((JPEG_END, _PNG_END))
    if head.startswith(JPEG_START) and (size := _jpeg_size(head)):
        check_claimed_size(size, "JPEG", length, path)
        return [Header(size, 1, whole, sample)]
    if head.startswith(_PNG_START) and whole and (size := _png_size(head, tail)):
        check_claimed_size(size, "PNG", length, path)
        return [Header(size, 1, whole, sample, deep=head[24] == 16)]
    if head.startswith(_TIFF_STARTS):
        from tagmask.io.media.tiff.tiff_files import list_planes

        if len(planes := list_planes(path)) > 1 or planes[0].native:
            return [_of_plane(plane, sample + number) for number, plane in enumerate(planes)]
    with open_image(path) as image:
        turn = orientation(image)
        size = turn_size(image.size, 1 if image.format == "TIFF" else turn)  # Pillow turns a TIFF itself
        return [Header(size, turn, whole, sample, is_deep(image, head))]


def _of_plane(plane: Plane, sample: int) -> Header:
    size = turn_size((plane.width, plane.height), plane.orientation)
    return Header(size, plane.orientation, True, sample, not plane.plain, plane)


def _ends(path: Path) -> tuple[bytes, bytes, int]:
    """A file's first and last bytes, and its length. A file object would take half as long again."""
    try:
        file = os.open(str(path), _READ_ONLY)
        try:
            head, length = os.read(file, _HEAD), os.lseek(file, 0, os.SEEK_END)
            os.lseek(file, max(0, length - (_HEAD if head.startswith(_PNG_START) else 64)), os.SEEK_SET)
            return head, os.read(file, _HEAD), length
        finally:
            os.close(file)
    except OSError as error:
        raise unreadable(path, error) from None


def _png_size(head: bytes, tail: bytes) -> Size | None:
    """It lies at a fixed place. Pillow would decode the whole picture to look for EXIF after it."""
    before, pixels, _ = head.partition(b"IDAT")
    around = before + tail[-512:]
    if head[12:16] != b"IHDR" or b"eXIf" in tail or any(mark in around for mark in _PNG_METADATA):
        return None
    width, height = struct.unpack_from(">II", head, 16)
    return (width, height) if pixels and width and height else None


def _jpeg_size(head: bytes) -> Size | None:
    """libjpeg reads a header in a twentieth of Pillow's time. `None` if it is long, or has metadata."""
    if _JPEG_METADATA.search(head):
        return None
    try:
        height, width, *_ = decode_jpeg_header(head)
    except ValueError, KeyError:
        return None
    return (width, height) if height > 0 < width else None
