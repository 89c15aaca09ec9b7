"""Image files through Pillow, within the limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from tagmask.errors import InputError
from tagmask.io.media.exif import orientation, turn_image
from tagmask.io.media.jpeg import decode_jpeg
from tagmask.limits import MAX_FILE_BYTES, MAX_PIXELS
from tagmask.util.wording import needs_extra

HEIC_SUFFIXES = frozenset({".heic", ".heif"})
IMAGE_SUFFIXES = HEIC_SUFFIXES | {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".ppm"}

BY_WINDOWS = "; a larger photo can only be outlined, by `predict` or `label`, and must be an upright TIFF"

# Files are recognised by content, and some of Pillow's other decoders start outside programs.
_DECODERS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM", "GIF")

# JPEG spends at least a bit on each 8x8 block, and PNG's deflate packs at most 1,032 bytes into one.
_MOST_PIXELS_A_BYTE = {"JPEG": 8 * 64, "PNG": 8 * 1032, "BMP": 256, "PPM": 8}


# Pillow's own limit is lower, and would warn of photos that are within ours.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_plain_image(path: Path) -> np.ndarray:
    """An 8-bit photo as (H, W, 3) uint8, turned upright as its EXIF orientation says."""
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
            pixels = decode_jpeg(path.read_bytes(), image.height, image.width)
            if pixels is not None:
                turn = orientation(image)
                return pixels if turn == 1 else np.array(turn_image(Image.fromarray(pixels), turn))
        return to_rgb(image)


def read_deep_image(path: Path) -> np.ndarray:
    """A 16-bit PNG or PPM as stored, (H, W, bands). Pillow would keep 8 bits of one in colour."""
    import cv2

    with open_image(path) as image:
        if len(image.getbands()) == 1:
            return np.asarray(image)[..., None]
        image.load()  # so that damage is named, and not printed by OpenCV
        values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise ValueError("its 16-bit values cannot be decoded")
    return values[..., [2, 1, 0, 3][: values.shape[2]]]


def is_deep(image: Image.Image, head: bytes) -> bool:
    """Whether an image, whose file starts with `head`, has more than 8 bits a band."""
    if image.format == "PPM" and image.mode == "RGB":
        decoder, _, _, arguments = image.tile[0]  # type: ignore[attr-defined]
        return decoder != "raw" and arguments[-1] > 255
    return image.mode.startswith(("I", "F")) or (image.format == "PNG" and head[24] == 16)


def to_rgb(image: Image.Image) -> np.ndarray:
    """A Pillow image of any 8-bit mode as upright (H, W, 3) uint8. Transparent parts are white."""
    image.load()
    # Pillow's exif_transpose also rewrites the EXIF data, and fails on that of some cameras.
    image = turn_image(image, orientation(image))
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        return over_white(rgba[..., :3], rgba[..., 3])
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def over_white(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Lay uint8 colours on white. An alpha that is mostly half clear is a measurement, such as infrared."""
    clear, opaque = np.count_nonzero(alpha == 0), np.count_nonzero(alpha == 255)
    if 2 * opaque < alpha.size - clear:
        alpha = np.where((alpha == 0) & (clear > alpha.size / 10), np.uint8(0), np.uint8(255))
    white = Image.new("RGB", alpha.shape[::-1], "white")
    return np.array(Image.composite(Image.fromarray(rgb), white, Image.fromarray(alpha)))


def encode_image(image: Image.Image, format: str, **options: int) -> bytes:
    """The bytes of an image's file. The options are Pillow's for that format."""
    encoded = BytesIO()
    image.save(encoded, format, **options)
    return encoded.getvalue()


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open an image within the limits. A failure to decode it, here or in the block, names the file."""
    decoders = _DECODERS + _heic_decoder(path) if path.suffix.lower() in HEIC_SUFFIXES else _DECODERS
    try:
        length = path.stat().st_size
        if length > MAX_FILE_BYTES:
            raise InputError(f"is over the limit of {MAX_FILE_BYTES >> 30} GiB for a file", path)
        with Image.open(path, formats=decoders) as image:
            check_claimed_size(image.size, image.format or "", length, path)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"the image has more than the limit of {MAX_PIXELS:,} pixels{BY_WINDOWS}", path
        ) from None
    except UnidentifiedImageError:
        raise InputError("cannot be read as an image; replace or remove the file", path) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the image is cut off or damaged ({error})"
        raise InputError(f"cannot be read: {cause}", path) from None


def check_size(width: int, height: int, source: Path | None = None, advice: str = "") -> None:
    """Refuse a size past the limit, before anything of that size is allocated."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}x{height} is more than the limit of {MAX_PIXELS:,} pixels{advice}", source)


def check_claimed_size(size: tuple[int, int], kind: str, length: int, path: Path) -> None:
    """Refuse a header that claims more pixels than the limit, or than `length` bytes can hold."""
    width, height = size
    check_size(width, height, path, BY_WINDOWS)
    if width * height > length * _MOST_PIXELS_A_BYTE.get(kind, MAX_PIXELS):
        raise InputError(f"is cut off or damaged: {length:,} bytes cannot hold {width}x{height} pixels", path)


def _heic_decoder(path: Path) -> tuple[str]:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise InputError(needs_extra("a HEIC photo", "heic"), path) from None
    register_heif_opener()
    return ("HEIF",)
