"""Pictures in files, as records, with one contrast for a data set."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError, blame
from tagmask.io.media.contrast import Contrast, Raster
from tagmask.io.media.exif import turn_pixels
from tagmask.io.media.image_header import Header, read_header, read_headers
from tagmask.io.media.images import BY_WINDOWS, check_size, open_image, read_deep_image, read_plain_image
from tagmask.io.media.recordings import frame_id
from tagmask.scene import Scene

_NONE = Contrast()
TIFF_SUFFIXES = (".tif", ".tiff")
_DEEP_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".ppm")
_MEASURED_PICTURES = 32
_MEASURED_PIXELS = 2**24  # a larger picture is measured on a grid of patches
_PATCH, _PATCHES_A_SIDE = 256, 8


class ImageFile:
    """A picture in a file. It keeps the header, which both labels and checks ask for."""

    __slots__ = ("_header", "contrast", "path")

    def __init__(self, path: Path, header: Header | None = None) -> None:
        self.path = path
        self.contrast = _NONE
        self._header = header

    def __call__(self) -> Scene:
        return Scene(self.rgb())

    def header(self) -> Header:
        if self._header is None:
            self._header = read_header(self.path)
        return self._header

    def checked_header(self) -> Header:
        """The header, of a picture that has the chosen bands."""
        header = self.header()
        if self.contrast.bands and header.plane and header.deep:
            with blame(self.path):
                self.contrast.check_bands(header.plane.bands)
        elif max(self.contrast.bands, default=0) > 3:
            self.rgb()
        return header

    def rgb(self) -> np.ndarray:
        """Upright (H, W, 3) uint8."""
        header = self.header()
        if not (self.contrast.bands or header.deep or header.plane):
            return read_plain_image(self.path)
        raster = self.raster()
        with blame(self.path):
            return self.contrast.settled(self.sample() if self._is_large() else raster).to_rgb(raster)

    def raster(self) -> Raster:
        """The upright picture, with its own bands and values."""
        header = self.header()
        check_size(*header.size, self.path, BY_WINDOWS)
        if header.plane:
            from tagmask.io.media.tiff.tiff_windows import TiffWindows

            with closing(TiffWindows(self.path, header.plane)) as tiff:
                raster = tiff.read(0, header.plane.height, 0, header.plane.width)
        else:
            if header.deep:
                values = read_deep_image(self.path)
            else:
                with open_image(self.path) as image:
                    values = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
            raster = Raster(values, colour=values.shape[2] >= 3, alpha=values.shape[2] == 4)
        return raster._replace(values=turn_pixels(raster.values, header.orientation))

    def sample(self) -> Raster:
        """Enough of the picture to measure its values on."""
        if not (self._is_large() and (plane := self.header().plane)):
            return self.raster()
        from tagmask.io.media.tiff.tiff_windows import TiffWindows

        high, wide = min(_PATCH, plane.height), min(_PATCH, plane.width)
        tops = np.linspace(0, plane.height - high, _PATCHES_A_SIDE, dtype=int).tolist()
        lefts = np.linspace(0, plane.width - wide, _PATCHES_A_SIDE, dtype=int).tolist()
        with closing(TiffWindows(self.path, plane)) as tiff:
            patches = [tiff.read(y, y + high, x, x + wide) for y in tops for x in lefts]
        return patches[0]._replace(values=np.concatenate([patch.values for patch in patches]))

    def _is_large(self) -> bool:
        header = self.header()
        return header.deep and header.plane is not None and header.size[0] * header.size[1] > _MEASURED_PIXELS


class Photo(ImageFile):
    """The reader of a plain photo."""

    __slots__ = ()


def read_image(path: Path | str) -> np.ndarray:
    """A photo as upright (H, W, 3) uint8. One of more than 8 bits is scaled by its own values."""
    return Photo(Path(path)).rgb()


def photo_record(path: Path, id: str, header: Header | None = None) -> Record:
    """An unlabelled record that reads the photo on demand."""
    return Record(id, Photo(path, header), files=(path,), content="photo")


def picture_records(path: Path, id: str, suffix: str, step: int = 1) -> list[Record]:
    """The record of a photo, or one for every `step`th picture of a TIFF stack, named as frames are."""
    if suffix in TIFF_SUFFIXES:
        with suppress(InputError):  # it is raised again when the record is read
            headers = read_headers(path)
            if len(headers) == 1:
                return [photo_record(path, id, headers[0])]
            numbered = list(enumerate(headers))[::step]
            return [Record(frame_id(id, n), Photo(path, header), files=(path,)) for n, header in numbered]
    return [photo_record(path, id)]


def header_of(record: Record) -> Header:
    """The size and orientation of a scene's picture, found without decoding it where that can be done."""
    if isinstance(record.reader, ImageFile):
        return record.reader.header()
    height, width = (1, *record.read().shape)[-2:]
    return Header((width, height))


def contrast_of(records: Sequence[Record]) -> Contrast:
    """The mapping that these records are read with. It is empty if all are plain 8-bit pictures."""
    readers = (record.reader for record in records)
    return next((r.contrast for r in readers if isinstance(r, ImageFile) and r.contrast), _NONE)


def with_contrast(records: Sequence[Record], contrast: Contrast) -> list[Record]:
    """The records, read with `contrast`. If it has no ranges, they are measured on some of them."""
    deep = {record: reader for record in records if (reader := _deep_reader(record))}
    if not (deep or contrast.bands):
        return list(records)
    if deep and not contrast.ranges:
        contrast = contrast.fit(_samples(list(deep.values()), contrast))

    def mapped(record: Record) -> Record:
        if not isinstance(record.reader, ImageFile):
            return record
        reader = copy(record.reader)
        reader.contrast = contrast
        content = record.content and f"{record.content.partition(' as ')[0]} as {contrast!r}"
        return replace(record, reader=reader, content=content)

    return [mapped(r) if r in deep or contrast.bands else r for r in records]


def _deep_reader(record: Record) -> ImageFile | None:
    reader = record.reader
    if isinstance(reader, ImageFile) and str(reader.path).lower().endswith(_DEEP_SUFFIXES):
        with suppress(InputError):
            return reader if reader.header().deep else None
    return None


def _samples(readers: list[ImageFile], contrast: Contrast) -> Iterator[Raster]:
    # Drawn at random, as even steps could fall on one channel of files that take turns.
    for n in sorted(np.random.default_rng(0).permutation(len(readers))[:_MEASURED_PICTURES]):
        with suppress(InputError):
            if (sample := readers[n].sample()).values.shape[2] >= max(contrast.bands, default=0):
                yield sample
