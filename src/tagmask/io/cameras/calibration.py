"""Calibration: what a file, a recording or the flags say about a camera, which may be only a part."""

from dataclasses import asdict, dataclass, replace
from math import isfinite

from tagmask.errors import InputError
from tagmask.scene import Camera

NO_CAMERA = (
    "depth needs a camera, and none was found; put a camera.json (width, height, fx, fy, cx, cy, "
    "depth_scale) in the data folder, or pass --camera FILE or --intrinsics FX,FY,CX,CY"
)
NO_DEPTH_SCALE = (
    "nothing states the unit of the depth; pass --depth-scale N, or add depth_scale to the camera file, with "
    "the units in a metre: 1000 for millimetres, 5000 for TUM, 4000 for a RealSense L515, 10000 for a D405"
)
ROS_DEPTH_SCALE = 1000  # integer depth is in millimetres by REP 118

# How far from the image's middle the optical centre may lie, as a share of the image's size.
_MAX_OFF_CENTRE = 0.18


@dataclass(frozen=True)
class Calibration:
    """The fields of a `Camera`, each `None` where unknown.

    `of_one_frame` says that it was written for the very image at hand, which may be a crop.
    """

    width: float | None = None
    height: float | None = None
    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    depth_scale: float | None = None
    of_one_frame: bool = False

    def __post_init__(self) -> None:
        for name, value in self._known().items():
            if not isfinite(value):
                raise InputError(f"the camera's {name} must be a finite number, not {value}")
            if value <= 0 and name not in ("cx", "cy"):
                raise InputError(f"the camera's {name} must be above 0, not {value:g}")

    @property
    def has_intrinsics(self) -> bool:
        return None not in (self.fx, self.fy, self.cx, self.cy)

    def over(self, other: Calibration) -> Calibration:
        """This calibration, with its gaps filled from `other`. Whole intrinsics keep their own image size."""
        if self.has_intrinsics:
            return replace(self, depth_scale=self.depth_scale or other.depth_scale)
        return Calibration(**other._known() | self._known(), of_one_frame=other.of_one_frame)

    def camera(self, height: int, width: int) -> Camera:
        """The camera of an image of this size. Float depth needs no scale, and gets the usual one."""
        if self.fx is None or self.fy is None or self.cx is None or self.cy is None:
            raise InputError(NO_CAMERA)
        off_centre = max(abs(self.cx / width - 0.5), abs(self.cy / height - 0.5))
        if self.width is None and not self.of_one_frame and off_centre > _MAX_OFF_CENTRE:
            raise InputError(
                f"the depth is {width}x{height} but the camera's centre is at {self.cx:g}, {self.cy:g}; give "
                "the camera of this resolution or, for a crop, a camera.json with its width and height"
            )
        width, height = round(self.width or width), round(self.height or height)
        return Camera(width, height, self.fx, self.fy, self.cx, self.cy, self.depth_scale or 1000.0)

    def _known(self) -> dict[str, float]:
        return {
            name: value
            for name, value in asdict(self).items()
            if value is not None and name != "of_one_frame"
        }
