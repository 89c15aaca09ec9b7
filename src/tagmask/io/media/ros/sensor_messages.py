"""The ROS messages that carry scenes: Image, CompressedImage, CameraInfo and PointCloud2."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from tagmask.errors import InputError
from tagmask.io.cameras.calibration import Calibration
from tagmask.io.cameras.camera_formats import parse_camera
from tagmask.io.media.clouds.points import Points, check_point_count
from tagmask.io.media.contrast import Contrast
from tagmask.io.media.images import check_size
from tagmask.io.media.in_memory import image_to_rgb

# Each encoding's channels, and the OpenCV conversion to RGB. OpenCV names Bayer patterns by another corner.
_COLOUR_ENCODINGS = {
    "rgb8": (3, None),
    "rgba8": (4, None),
    "bgr8": (3, "BGR2RGB"),
    "8uc3": (3, "BGR2RGB"),
    "bgra8": (4, "BGRA2RGB"),
    "yuv422": (2, "YUV2RGB_UYVY"),
    "uyvy": (2, "YUV2RGB_UYVY"),
    "yuv422_yuy2": (2, "YUV2RGB_YUY2"),
    "yuyv": (2, "YUV2RGB_YUY2"),
    "bayer_rggb8": (1, "BayerBG2RGB"),
    "bayer_bggr8": (1, "BayerRG2RGB"),
    "bayer_gbrg8": (1, "BayerGR2RGB"),
    "bayer_grbg8": (1, "BayerGB2RGB"),
    "mono8": (1, "GRAY2RGB"),
    "8uc1": (1, "GRAY2RGB"),
}
_DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_POINT_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))
_DEPTH_HEADER = struct.Struct("<iff")
_SHORT = "a message holds less than its header says; record it again"


def encoding(message: Any) -> str:
    """The encoding of an image, in lower case. A compressed one's is that of its source, if it says."""
    name = message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0]
    return str(name).strip().lower()


def image_kind(message: Any) -> str | None:
    """One of "colour", "grey" and "depth", or `None` for an encoding that is not read."""
    if (name := encoding(message)) in _DEPTH_ENCODINGS:
        return "depth"
    if name in ("mono8", "8uc1"):
        return "grey"
    return "colour" if name in _COLOUR_ENCODINGS or name in ("jpeg", "jpg", "png") else None


def decode_colour(message: Any) -> np.ndarray:
    """An Image or a CompressedImage as (H, W, 3) uint8."""
    import cv2

    channels, conversion = _COLOUR_ENCODINGS.get(encoding(message), (3, None))
    if hasattr(message, "encoding"):
        pixels = _pixels(message, "u1", channels)
    else:
        pixels = image_to_rgb(_decompressed(message.data), Contrast())
        if not encoding(message).startswith("bayer"):
            return pixels
        pixels = pixels[..., 0]
    return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{conversion}")) if conversion else pixels[..., :3]


def decode_depth(message: Any) -> np.ndarray:
    """An Image or a CompressedImage as (H, W) uint16, or float32 metres."""
    code = _DEPTH_ENCODINGS[encoding(message)]
    if hasattr(message, "encoding"):
        return _pixels(message, code, 1)[..., 0]
    if "compresseddepth" not in message.format.lower():
        return np.asarray(_decompressed(message.data))
    if "rvl" in message.format.lower():
        raise InputError("depth compressed as RVL is not read; record it raw, or with the png format")
    values = np.asarray(_decompressed(message.data[_DEPTH_HEADER.size :]))
    if code == "u2":
        return values
    _, gain, offset = _DEPTH_HEADER.unpack_from(message.data)  # float depth is stored as its inverse
    with np.errstate(divide="ignore"):
        return np.where(values > 0, gain / (values.astype(np.float32) - offset), np.nan)


def decode_camera(message: Any, rectified: bool | None = None) -> Calibration:
    """A CameraInfo, of ROS 1 or 2. One of a camera that was never calibrated says nothing."""
    fields = {name.lower(): value for name, value in vars(message).items()}
    if not fields["k"].any():
        return Calibration()
    sizes = {name: fields[name] or None for name in ("width", "height", "binning_x", "binning_y")}
    matrices = {name: fields[name].tolist() for name in "krp"}
    return parse_camera(sizes | matrices | {"roi": vars(message.roi)}, rectified)


def depth_loss(message: Any) -> int:
    """Ranks the topics of one depth: raw, PNG, RVL (which is not read), JPEG (which keeps 8 bits)."""
    transport = getattr(message, "format", "").lower()
    return 3 if "jp" in transport else 2 if "rvl" in transport else int(bool(transport))


def decode_points(message: Any) -> Points:
    """A PointCloud2."""
    check_point_count(message.height * message.width)
    order = ">" if message.is_bigendian else "<"
    strides = (max(message.row_step, message.width * message.point_step), message.point_step)
    fields = {}
    for field in message.fields:
        if field.datatype in _POINT_TYPES and field.count <= 1:
            if not message.point_step:
                raise InputError(_SHORT)
            values = _view(message, order + _POINT_TYPES[field.datatype], field.offset, strides)
            fields[field.name.lower()] = values.ravel()
    return Points(fields, message.height, message.width)


def _pixels(message: Any, code: str, channels: int) -> np.ndarray:
    check_size(message.width, message.height)
    pixel = np.dtype(((">" if message.is_bigendian else "<") + code, (channels,)))
    strides = (max(message.step, message.width * pixel.itemsize), pixel.itemsize)
    return _view(message, pixel, 0, strides).astype(code, order="C")


def _view(message: Any, item: np.dtype | str, offset: int, strides: tuple[int, int]) -> np.ndarray:
    try:
        return np.ndarray((message.height, message.width), item, message.data, offset, strides)
    except TypeError, ValueError:
        raise InputError(_SHORT) from None


def _decompressed(data: np.ndarray) -> Image.Image:
    try:
        image = Image.open(BytesIO(data.tobytes()), formats=("JPEG", "PNG", "TIFF"))
        check_size(*image.size)
        image.load()
    except OSError, SyntaxError, Image.DecompressionBombError:
        raise InputError("a compressed image is damaged, or is neither JPEG nor PNG") from None
    return image
