"""Scene: a photo, a photo with depth and a camera, or a bare cloud."""

import hashlib
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tagmask.errors import InputError
from tagmask.labels import Labels
from tagmask.limits import MAX_DISTANCE, MAX_PIXELS, MAX_POINTS, MIN_DISTANCE, MIN_EXTENT

_FAR = 1000  # metres; beyond this, float32 is coarser than a tenth of a millimetre

NO_POINTS = "the scene has no valid points; check the sensor's range, or remove the scene"


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels. `depth_scale` is integer depth units per metre."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float = 1000.0

    def __post_init__(self) -> None:
        for name in ("width", "height", "fx", "fy", "depth_scale"):
            if not 0 < getattr(self, name) < np.inf:
                raise InputError(f"the camera's {name} must be above 0, not {getattr(self, name)}")
        if not np.isfinite([self.cx, self.cy]).all():
            raise InputError(f"the camera's cx and cy must be numbers, not {self.cx} and {self.cy}")

    def resized(self, height: int, width: int) -> Camera:
        """The same view at another resolution."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy)

    def backproject(self, depth: np.ndarray) -> np.ndarray:
        """(H, W) depth to (H, W, 3) points, both in metres: x right, y down, z forward."""
        x = ((np.arange(self.width) - self.cx) / self.fx).astype(np.float32)
        y = ((np.arange(self.height) - self.cy) / self.fy).astype(np.float32)
        return np.stack([depth * x, depth * y[:, None], depth], axis=-1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points in the camera frame to (..., 2) pixel coordinates x, y."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


class Scene:
    """What was seen. Its pixels or points are its *sites*; results keep their shape and order.

    Parameters
    ----------
    rgb : (H, W, 3) or (H, W) uint8 for a photo; for a cloud, the shape of `xyz`, or `None`.
    depth : (H, W), aligned with `rgb`. Integers are in the camera's depth units and floats in
        metres; 0, NaN and a 16-bit 65535 mean no reading. It is kept as float32 metres, with NaN for those.
    camera : needed with `depth`.
    xyz : (N, 3), or (H, W, 3) if organised: the points of a bare cloud, in metres. NaN marks invalid ones.
        They are kept as float32, or as float64 if they lie as far out as map coordinates do.
    id, labels : the scene's name, and what is said about it, for learning from arrays.
    """

    def __init__(
        self,
        rgb: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        camera: Camera | None = None,
        *,
        xyz: ArrayLike | None = None,
        id: str = "",
        labels: Labels | None = None,
    ) -> None:
        if not isinstance(labels, Labels | None):
            raise InputError(
                f"labels must be Labels, such as Labels(tags=['cup']), not {type(labels).__name__}"
            )
        self.id = id
        self.labels = labels or Labels()
        self.camera = camera
        self.xyz = None if xyz is None else _checked_points(xyz)
        self._rgb = None if rgb is None else _checked_colour(rgb, self.xyz)
        if self.xyz is not None and depth is not None:
            raise InputError("a scene has either depth or xyz, not both")
        sites = self._rgb if self.xyz is None else self.xyz
        if sites is None:
            raise InputError("a scene needs rgb or xyz")
        self.shape: tuple[int, ...] = sites.shape[:-1]
        self.depth = None if depth is None else _checked_depth(depth, self.shape, camera)
        # The units in a metre of the depth as it was given.
        self.depth_scale = camera.depth_scale if camera and np.asarray(depth).dtype.kind in "iu" else 1.0

    def __repr__(self) -> str:
        return f"Scene({self.id!r}, {self.kind}, shape={self.shape})"

    @property
    def kind(self) -> str:
        """One of "photo", "rgbd" and "cloud"."""
        return "cloud" if self.xyz is not None else "photo" if self.depth is None else "rgbd"

    @property
    def has_colour(self) -> bool:
        return self._rgb is not None

    @property
    def rgb(self) -> np.ndarray:
        """(*shape, 3) uint8."""
        if self._rgb is None:
            raise InputError("the cloud has no colour; save it with its rgb field", self.id or None)
        return self._rgb

    @cached_property
    def origin(self) -> np.ndarray:
        """(3,) metres: zero, or a place above a cloud whose own coordinates float32 could not hold."""
        if self.xyz is None or self.xyz.dtype == np.float32:
            return np.zeros(3)
        return np.floor(np.nanmedian(self.xyz.reshape(-1, 3), axis=0)) + np.array([0, 0, MAX_DISTANCE])

    @property
    def coordinates(self) -> np.ndarray:
        """(*shape, 3) metres as they were given, for results. `points` is for computing."""
        return self.points if self.xyz is None else self.xyz

    @cached_property
    def points(self) -> np.ndarray:
        """(*shape, 3) float32 metres from `origin`, in the camera frame; NaN where invalid."""
        if self.xyz is not None:
            return self.xyz if self.xyz.dtype == np.float32 else (self.xyz - self.origin).astype(np.float32)
        if self.depth is None or self.camera is None:
            raise InputError("this needs depth and a camera, or a cloud, not a plain photo", self.id or None)
        return self.camera.backproject(self.depth)

    @cached_property
    def valid(self) -> np.ndarray:
        """(*shape,) bool: the sites that have a 3D point."""
        return ~np.isnan(self.points[..., 2] if self.depth is None else self.depth)

    @property
    def fingerprint(self) -> str:
        """A hash of the content, which the name and labels are no part of."""
        digest = hashlib.sha256(repr((self.shape, self.kind, self.camera)).encode())
        for array in (self._rgb, self.depth, self.xyz):
            if array is not None:
                digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def median_depth(self) -> float:
        """In metres, over a sample of the readings. NaN if there are none."""
        found = np.empty(0) if self.depth is None else self.depth[self.valid]
        return float(np.median(found[:: 1 + len(found) // 2000])) if len(found) else np.nan

    def check_geometry(self) -> None:
        """Refuse depth or a cloud that is empty, or whose units cannot be right."""
        if self.kind == "photo":
            return
        if not self.valid.any():
            raise InputError(NO_POINTS)
        if self.kind == "cloud":
            found = self.points[self.valid]
            sample = found[:: 1 + len(found) // 2000]
            extent = np.ptp(np.percentile(sample, [2, 98], axis=0), axis=0).max()
            if extent > MAX_DISTANCE:
                raise InputError(
                    f"the cloud is {extent:.0f} units across, so it is not in metres; "
                    "if it is in millimetres, divide x, y and z by 1000"
                )
            if 0 < extent < MIN_EXTENT:
                raise InputError(
                    f"the cloud is {extent:.2g} units across, so it is not in metres; "
                    "check that x, y and z were not scaled down twice"
                )
        elif not MIN_DISTANCE <= (median := self.median_depth) <= MAX_DISTANCE:
            raise InputError(
                f"the depth puts the scene {median:.3g} m away; set depth_scale to the depth units "
                "in a metre (1000 for millimetres), and give float depth in metres. "
                f"Scenes must lie {MIN_DISTANCE:g} to {MAX_DISTANCE:g} m away"
            )

    def resized(self, height: int, width: int) -> Scene:
        """A photo or depth frame at another resolution. Depth is sampled, never blended across an edge."""
        import cv2

        if (height, width) == self.shape:
            return self
        shrinking = height * width < self.shape[0] * self.shape[1]
        blend = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
        scene = copy(self)
        vars(scene).pop("points", None)
        vars(scene).pop("valid", None)
        scene.shape = (height, width)
        scene._rgb = cv2.resize(self.rgb, (width, height), interpolation=blend)
        if self.depth is not None and self.camera is not None:
            scene.depth = cv2.resize(self.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
            scene.camera = self.camera.resized(height, width)
        return scene

    def capped(self, max_pixels: int) -> Scene:
        """The scene shrunk, if need be, to about `max_pixels`. A cloud is returned as it is."""
        return self if self.kind == "cloud" else self.resized(*capped_shape(self.shape, max_pixels))


def capped_shape(shape: tuple[int, ...], max_pixels: int) -> tuple[int, ...]:
    """An image's shape, shrunk if need be to about `max_pixels`."""
    scale = min(1.0, (max_pixels / (shape[0] * shape[1])) ** 0.5)
    return tuple(max(1, round(side * scale)) for side in shape)


def _checked_points(xyz: ArrayLike) -> np.ndarray:
    shape = np.shape(xyz)
    if len(shape) not in (2, 3) or shape[-1] != 3:
        raise InputError(f"xyz must have the shape (N, 3) or (H, W, 3), not {shape}")
    if np.prod(shape[:-1]) > MAX_POINTS:
        raise InputError(f"the cloud has more than the limit of {MAX_POINTS:,} points")
    given = np.asarray(xyz)
    sample = np.abs(given.reshape(-1, 3)[:: 1 + given.size // 6000]).max(axis=1, initial=0)
    sample = sample[np.isfinite(sample)]
    far = len(sample) and np.median(sample) > _FAR
    with np.errstate(over="ignore"):
        points = np.array(given, np.float64 if far else np.float32, order="C")
    points[~np.isfinite(points).all(axis=-1)] = np.nan
    return points


def _checked_colour(rgb: ArrayLike, xyz: np.ndarray | None) -> np.ndarray:
    colour = np.asarray(rgb)
    if colour.dtype != np.uint8:
        raise InputError(f"rgb must be uint8, from 0 to 255, not {colour.dtype}")
    if xyz is not None:
        if colour.shape != xyz.shape:
            raise InputError(f"rgb has the shape {colour.shape}, but xyz has {xyz.shape}")
        return np.ascontiguousarray(colour)
    if colour.ndim == 2:
        colour = colour[..., None]
    if colour.ndim != 3 or colour.shape[2] not in (1, 3, 4) or not colour.size:
        raise InputError(f"rgb must have the shape (H, W, 3) or (H, W), not {np.shape(rgb)}")
    if colour.shape[0] * colour.shape[1] > MAX_PIXELS:
        raise InputError(
            f"the photo has more than the limit of {MAX_PIXELS:,} pixels in memory; "
            "save it as a tiled TIFF, and give that to tagmask.predict"
        )
    return np.ascontiguousarray(colour.repeat(3, axis=2) if colour.shape[2] == 1 else colour[..., :3])


def _checked_depth(depth: ArrayLike, shape: tuple[int, ...], camera: Camera | None) -> np.ndarray:
    raw = np.asarray(depth)
    if camera is None:
        raise InputError("depth needs a camera: give its width, height, fx, fy, cx and cy")
    if not isinstance(camera, Camera):
        raise InputError(
            "camera must be a tagmask.Camera(width, height, fx, fy, cx, cy, depth_scale), "
            f"not {type(camera).__name__}"
        )
    if raw.shape[2:] == (1,):
        raw = raw[..., 0]
    if raw.ndim != 2 or raw.dtype.itemsize == 1:
        # Pillow reads 16-bit colour as 8-bit, so with several channels the type may not be the file's.
        fault = "is 8-bit" if raw.ndim == 2 else f"has the shape {raw.shape}"
        raise InputError(
            f"the depth {fault}, so it is a picture of depth; "
            "give the sensor's one channel of 16-bit or float values"
        )
    size = f"{raw.shape[1]}x{raw.shape[0]}"
    if raw.shape != shape:
        raise InputError(
            f"the depth is {size} but the colour is {shape[1]}x{shape[0]}; align depth to colour"
        )
    if raw.shape != (camera.height, camera.width):
        raise InputError(
            f"the depth is {size} but the camera is for {camera.width}x{camera.height}; "
            "give the camera of this resolution"
        )
    metres = np.array(raw, np.float32, order="C")
    if raw.dtype.kind != "f":
        metres /= np.float32(camera.depth_scale)
    if raw.dtype.kind == "u" and raw.itemsize == 2:
        metres[raw == 65535] = 0  # the other mark for "no reading"
    metres[~((metres > 0) & (metres < np.inf))] = np.nan
    return metres
