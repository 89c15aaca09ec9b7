"""Mask images: a class for each pixel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from tagmask.dataset import Record
from tagmask.errors import InputError, blame
from tagmask.io.annotations.legends import Legend
from tagmask.io.annotations.masks.mask_stacks import page_for
from tagmask.io.annotations.turning import is_in_doubt, unsettled
from tagmask.io.media.exif import orientation, turn_pixels
from tagmask.io.media.images import encode_image, open_image
from tagmask.io.media.photos import header_of
from tagmask.util.atomic import write_bytes


def _voc_palette() -> np.ndarray:
    """PASCAL VOC's colours: a value's bits are dealt in turn to red, green and blue, top bit first."""
    values = np.arange(256)[:, None]
    colours = sum((values >> (3 * turn + np.arange(3)) & 1) << (7 - turn) for turn in range(3))
    return np.asarray(colours, np.uint8)


PALETTE = _voc_palette()


def encode_mask(values: np.ndarray) -> bytes:
    """(H, W) values from 0 to 255 as the bytes of a palette PNG."""
    image = Image.fromarray(np.ascontiguousarray(values, np.uint8))
    image.putpalette(PALETTE.tobytes())
    return encode_image(image, "PNG", compress_level=1)


def write_mask(path: Path, values: np.ndarray) -> None:
    """Write (H, W) values from 0 to 255 as a palette PNG."""
    write_bytes(path, encode_mask(values))


@dataclass(frozen=True)
class MaskImage:
    """Reads a mask file as indices into its legend's names, laid over the upright `scene`.

    `way` is "upright" or "stored", for a turned photo that the mask fits both ways. The soft edges of a
    `binary` mask are cut at half its brightness.
    """

    path: Path
    legend: Legend
    scene: Record
    way: str | None = None
    binary: bool = False

    def __call__(self) -> np.ndarray:
        with blame(self.path):
            stored = read_stored_mask(self.path, page_for(self.path, self.scene))
            if self.binary and (values := stored.values) is not None:
                stored = StoredMask(_two_levels(values * 255 if values.max() == 1 else values), None)
            return self.upright(_indices(stored, self.legend), "the mask")

    def upright(self, pixels: np.ndarray, what: str) -> np.ndarray:
        """Pixels that were drawn as this mask was, laid over the upright scene."""
        header, size = header_of(self.scene), (pixels.shape[1], len(pixels))
        if not is_in_doubt(header, size):
            return turn_pixels(pixels, header.turn_for(size, what))
        if self.way is None and (pixels != turn_pixels(pixels, header.orientation)).any():
            raise unsettled(self.scene.source, self.path)
        return turn_pixels(pixels, header.orientation if self.way == "stored" else 1)


@dataclass(frozen=True)
class StoredMask:
    """A mask as its file has it. A palette image has both `values` and `colours` (0xRRGGBB)."""

    values: np.ndarray | None
    colours: np.ndarray | None


def read_stored_mask(path: Path, page: int = 0) -> StoredMask:
    """The values or colours of a mask. In a file with two levels, or in a JPEG, they are 0 and 255."""
    with open_image(path) as image:
        image.seek(page)
        image.load()
        turn = orientation(image)
        if image.mode == "1" or image.format == "JPEG":
            grey = np.asarray(image.convert("L"))
            if np.mean((grey > 63) & (grey < 192)) > 0.1 or 0 < grey.max() < 192:
                raise InputError("JPEG blurs the values of a mask that is not black and white; use PNG", path)
            return StoredMask(turn_pixels(_two_levels(grey), turn), None)
        if len(image.getbands()) == 1 and image.mode != "P":
            return StoredMask(turn_pixels(np.asarray(image), turn), None)
        if image.mode == "P":
            values = turn_pixels(np.asarray(image), turn)
            palette = np.zeros((256, 3), np.uint8)
            listed = np.reshape(image.getpalette() or [], (-1, 3))
            palette[: len(listed)] = listed
            return StoredMask(
                palette[:, 0][values] if _holds_values(listed) else values, _packed(palette)[values]
            )
        rgba = np.asarray(image.convert("RGBA"))
    if rgba[..., 3].min() == 0 and not rgba[..., :3][rgba[..., 3] > 0].any():  # black on a clear ground
        return StoredMask(turn_pixels(_two_levels(rgba[..., 3]), turn), None)
    colours = turn_pixels(np.where(rgba[..., 3] == 0, 0, _packed(rgba)), turn)
    channels = [(colours >> shift & 0xFF).astype(np.uint8) for shift in (16, 8, 0)]
    if np.array_equal(colours, channels[0] * np.int32(0x010101)):
        return StoredMask(channels[0], colours)
    # Simulators keep ids in one channel. VOC's palette, and pure red, green and blue, are colours.
    used = [channel for channel in channels if channel.any()]
    holds_ids = len(used) == 1 and (used[0][used[0] != 255] % 64).any()
    return StoredMask(used[0] if holds_ids else None, colours)


def _holds_values(palette: np.ndarray) -> bool:
    """Whether this is a grey mask that was packed into a palette, as PNG optimisers and GIF do.

    A palette that is meant to be looked at has neither nearly black greys nor white for its background.
    """
    levels = palette[:, 0]
    is_grey = bool((palette == levels[:, None]).all())
    is_dim = ((levels > 0) & (levels < 32)).any() and len(levels) < 256
    return is_grey and (is_dim or (levels[:2].tolist() == [255, 0] and not levels[2:].any()))


def _two_levels(grey: np.ndarray) -> np.ndarray:
    return np.where(grey > 127, 255, 0).astype(np.uint8)


def _indices(mask: StoredMask, legend: Legend) -> np.ndarray:
    if mask.values is None:
        assert mask.colours is not None
        return (legend if legend.coloured else _in_voc_colours(legend)).colour_indices(mask.colours)
    if mask.colours is not None and legend.coloured:
        try:
            return legend.colour_indices(mask.colours)
        except InputError:
            if mask.values.max() >= len(legend.names):
                raise
    return legend.indices(mask.values)


def _in_voc_colours(legend: Legend) -> Legend:
    """A palette mask that an editor saved as RGB still has the palette's colours."""
    colours = _packed(PALETTE)[np.minimum(legend.codes, 255)]
    return Legend(legend.names, tuple(colours.tolist()), True, legend.source)


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
