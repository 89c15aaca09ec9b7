"""Cameras as tagmask, Open3D, RealSense, BOP, ROS and OpenCV write them, or as flags give them."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tagmask.errors import InputError, blame
from tagmask.io.cameras.calibration import Calibration
from tagmask.io.media.recordings import file_version
from tagmask.io.text import parse_yaml, read_json, read_text
from tagmask.scene import Camera

CameraLike = Camera | Calibration | str | Path | Mapping[str, Any] | None

MAX_CAMERA_BYTES = 2**20
MAX_FRAME_CAMERAS_BYTES = 64 * 2**20

# Keys are compared as `_plain` leaves them.
_KEYS = {
    "width": ("width", "imagewidth", "imgwidth", "resolutionx", "w"),
    "height": ("height", "imageheight", "imgheight", "resolutiony", "h"),
    "fx": ("fx",),
    "fy": ("fy",),
    "cx": ("cx", "ppx", "xoffset"),
    "cy": ("cy", "ppy", "yoffset"),
    "depth_scale": ("depthscale", "depthunits", "depthfactor"),
}
_MATRIX_KEYS = ("intrinsicmatrix", "camk", "cameramatrix", "k", "intrinsics")
_SECTION_KEYS = (
    "intrinsic",
    "intrinsics",
    "camera",
    "color",
    "colour",
    "rgb",
    "colorintrinsics",
    "rgbintrinsics",
)
_BOP_KEYS = ["cx", "cy", "depthscale", "fx", "fy", "height", "width"]


def as_calibration(camera: CameraLike) -> Calibration:
    """What a `camera=` argument says. A mapping has any of the fields of a `Camera`."""
    if camera is None or isinstance(camera, Calibration):
        return camera or Calibration()
    if isinstance(camera, str | Path):
        return read_camera(Path(camera))
    fields = asdict(camera) if isinstance(camera, Camera) else camera
    if not isinstance(fields, Mapping) or not fields.keys() <= _KEYS.keys():
        raise InputError(f"camera must be a Camera, a file, or a mapping with any of {', '.join(_KEYS)}")
    numbers: dict[str, Any] = {name: _number(value, name) for name, value in fields.items()}
    return Calibration(**numbers)


def camera_from_flags(camera: CameraLike, intrinsics: str | None, depth_scale: float | None) -> Calibration:
    """What `--camera`, `--intrinsics FX,FY,CX,CY` and `--depth-scale` say. Numbers outrank the file."""
    words = re.findall(r"[^\s,;]+", intrinsics or "")
    if intrinsics is not None and len(words) != 4:
        raise InputError(f"--intrinsics must be four numbers in pixels, FX,FY,CX,CY, not {intrinsics!r}")
    given = dict(zip(("fx", "fy", "cx", "cy"), words, strict=False), depth_scale=depth_scale)
    return as_calibration(given).over(as_calibration(camera))


def read_camera(path: Path | str) -> Calibration:
    """One camera, from JSON, YAML, the RealSense Viewer's metadata, or a bare matrix in a text file."""
    with blame(path):
        calibration = parse_camera(_load(Path(path), MAX_CAMERA_BYTES))
        if not calibration.has_intrinsics:
            missing = [name for name in ("fx", "fy", "cx", "cy") if getattr(calibration, name) is None]
            raise InputError(f"the camera lacks {', '.join(missing)}; give these in pixels, or a 3x3 matrix")
    return calibration


def read_frame_cameras(path: Path) -> dict[int, Calibration]:
    """BOP's `scene_camera.json`: a camera for each image number."""
    with blame(path):
        frames = _load(path, MAX_FRAME_CAMERAS_BYTES)
        if not isinstance(frames, dict) or not all(re.fullmatch("[0-9]{1,18}", key) for key in frames):
            raise InputError("this must hold a cam_K and a depth_scale under each image's number")
        return {int(key): replace(parse_camera(fields), of_one_frame=True) for key, fields in frames.items()}


def _load(path: Path, max_bytes: int) -> Any:
    if file_version(path)[0] > max_bytes:
        raise InputError(f"this is too large for a camera file: the limit is {max_bytes >> 20} MiB")
    if path.suffix.lower() == ".json":
        return read_json(path)
    text = read_text(path)
    if "oST version" in text[:80]:  # ROS's calibrator: each name on a line, with its numbers below
        text = "\n".join(" ".join(line.split()) for line in text.splitlines())
        blocks = {
            name: numbers.split()
            for name, numbers in re.findall(r"(?m)^([a-z ]+)\n([-+.\de\s]+)$", text)[::-1]
        }
        names = {"rectification": "R", "projection": "P"}
        return {
            names.get(name, name): words[0] if len(words) == 1 else words for name, words in blocks.items()
        }
    if path.suffix.lower() in (".txt", ".csv") and not re.search(r"(?m)^[ \t]*[Kk]:", text):
        text = re.sub("#.*", "", text)
        named = dict(
            re.findall(r"""(?m)^[ \t"]*([A-Za-z][\w ]*)"?[,;:=\t][ "]*([^\r\n"]*?)[,;\t" ]*\r?$""", text)
        )
        return named or {"K": re.findall(r"[^\s,;\[\]]+", text)}
    return parse_yaml(text.removeprefix("%YAML:1.0"), path)  # OpenCV's own form of the directive


def parse_camera(document: Any, rectified: bool | None = None) -> Calibration:
    """What a parsed file or a message says, under any of the known keys.

    `rectified` is whether the images are, if that is known.
    """
    if not isinstance(document, dict):
        raise InputError("this is not a camera: it must name fx, fy, cx and cy, or hold a 3x3 matrix")
    fields = _plain(document)
    for key in _SECTION_KEYS:
        if isinstance(fields.get(key), dict):
            fields |= _plain(fields.pop(key))
    found: dict[str, Any] = {name: _number(_first(fields, keys), name) for name, keys in _KEYS.items()}
    if (matrix := _matrix(fields, rectified)) is not None:
        found |= _intrinsics(matrix)
        found |= _binned_and_cropped(found, fields)
    if scale := found["depth_scale"]:
        # BOP's camera.json has our keys, and a factor to millimetres. As our scale, one below 1 would be
        # absurd; from 1 up, only the sorted keys tell the two apart.
        is_bop = sorted(fields) == _BOP_KEYS and (
            0.01 < scale < 1 or (1 <= scale <= 10 and list(fields) == _BOP_KEYS)
        )
        if "camk" in fields or is_bop:
            found["depth_scale"] = 1000 / scale
        elif 0 < scale < 0.01 or (scale < 1 and ("ppx" in fields or "depthunits" in fields)):
            # RealSense gives metres per unit, and people copy its 0.001 into files with our keys.
            found["depth_scale"] = 1 / scale
    return Calibration(**found)


def _matrix(fields: dict[str, Any], rectified: bool | None) -> np.ndarray | None:
    """The intrinsic matrix. That of rectified images, which a stereo camera's usually are, is in P."""
    rectification = _first(fields, ("rectificationmatrix", "r"))
    projection = _first(fields, ("projectionmatrix", "p"))
    if rectified is None and rectification is not None and projection is not None:
        rotation = _numbers(rectification)
        rectified = bool(rotation.any()) and not np.array_equal(rotation, np.eye(3).ravel())
    if rectified and projection is not None and _numbers(projection).any():
        return _numbers(projection)
    matrix = _first(fields, _MATRIX_KEYS)
    return None if matrix is None else _numbers(matrix)


def _binned_and_cropped(found: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """ROS calibrates the whole sensor; its images are a region of interest, binned (REP 104)."""
    region = _plain(fields["roi"]) if isinstance(fields.get("roi"), dict) else {}
    changed = {}
    for axis, side in (("x", "width"), ("y", "height")):
        binning = _number(fields.get(f"binning{axis}"), "binning") or 1
        offset = _number(region.get(f"{axis}offset"), "roi") or 0
        size = _number(region.get(side), "roi") or found[side]
        changed[side] = size and size // binning
        changed[f"f{axis}"] = found[f"f{axis}"] / binning
        changed[f"c{axis}"] = (found[f"c{axis}"] - offset) / binning
    return changed


def _intrinsics(values: np.ndarray) -> dict[str, float]:
    if len(values) != 4:
        if len(values) not in (9, 12, 16):
            raise InputError(f"the camera's matrix has {len(values)} numbers; give 3x3, or fx, fy, cx, cy")
        matrix = values.reshape(4 if len(values) == 16 else 3, -1)[:3, :3]
        if matrix[2, :2].any():  # Open3D lists it column by column
            matrix = matrix.T
        if matrix[1, 0] or matrix[2].tolist() != [0, 0, 1]:
            raise InputError("the camera's matrix is not fx 0 cx, 0 fy cy, 0 0 1; calibrate the camera")
        values = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
    return dict(zip(("fx", "fy", "cx", "cy"), values.tolist(), strict=True))


def _numbers(matrix: Any) -> np.ndarray:
    rows = matrix.get("data") if isinstance(matrix, dict) else matrix
    if not isinstance(rows, list) or any(isinstance(part, list) and len(part) > 16 for part in (rows, *rows)):
        raise InputError("the camera's matrix must be a list of 9 numbers, or 3 rows of 3")
    cells = [cell for row in rows for cell in (row if isinstance(row, list) else [row])]
    return np.array([_number(cell, "matrix") for cell in cells], float)


def _number(value: Any, name: str) -> float | None:
    if isinstance(value, list | dict | bool):
        raise InputError(f"the camera's {name} must be a number, not a {type(value).__name__}")
    try:
        return None if value is None else float(value)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"the camera's {name} must be a number such as 525.5, not {value!r:.40}") from None


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("[^a-z0-9]", "", key.lower()): value for key, value in fields.items()}


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)
