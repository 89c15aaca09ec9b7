"""How data is read. Each field is a keyword of `tagmask.load` and a flag of every command that reads."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmask.errors import InputError, check_choice

if TYPE_CHECKING:  # `--help` imports this module, and must not wait for numpy
    from tagmask.io.cameras.calibration import Calibration
    from tagmask.io.cameras.camera_formats import CameraLike

_FOLDED = ("intrinsics", "depth_scale", "bands", "contrast")  # stored as the camera, and as what was measured


def _flag(kind: type, metavar: str | None, help: str) -> dict[str, Any]:
    """`kind` is the type of the flag's value."""
    return {"kind": kind, "metavar": metavar, "help": help}


@dataclass(frozen=True)
class ReadOptions:
    """What the files cannot say for themselves. A run stores it, to read its data again."""

    camera: CameraLike = field(
        default=None, metadata=_flag(Path, "FILE", "The camera of depth frames, if not beside them.")
    )
    intrinsics: str | None = field(
        default=None, metadata=_flag(str, "FX,FY,CX,CY", "That camera, in pixels.")
    )
    depth_scale: float | None = field(
        default=None, metadata=_flag(float, "N", "Depth units in a metre: 1000 for millimetres.")
    )
    bands: str | Sequence[int] | None = field(
        default=None, metadata=_flag(str, "R,G,B", "Which one to three bands or channels to show, from 1.")
    )
    contrast: str | Sequence[Any] | None = field(
        default=None,
        metadata=_flag(
            str, "LOW,HIGH", "Black and white in 16-bit and float pictures. By default, measured."
        ),
    )
    step: int = field(default=1, metadata=_flag(int, "N", "Take one frame in N from videos and recordings."))
    encoding: str | None = field(
        default=None,
        metadata=_flag(str, "NAME", "The code page of label files that are not Unicode: cp1250."),
    )
    table_format: str | None = field(
        default=None,
        metadata=_flag(str, "names|flags", "Whether a table's cells name classes, or say yes and no."),
    )
    image_column: str | None = field(
        default=None, metadata=_flag(str, "HEADING", "The column of a table that names the scenes.")
    )
    tag_columns: str | None = field(
        default=None,
        metadata=_flag(str, "HEADINGS", "The columns or fields that hold tags, parted by commas."),
    )
    tag_separator: str | None = field(
        default=None, metadata=_flag(str, "comma|space|none", "What parts the tags in a cell, besides `;`.")
    )
    drawn_on: str | None = field(
        default=None,
        metadata=_flag(str, "upright|stored", "How photos that EXIF turns were shown for labelling."),
    )
    yolo_task: str | None = field(
        default=None, metadata=_flag(str, "detect|segment|obb|pose", "What the rows of YOLO labels are.")
    )
    first_id: int | None = field(
        default=None, metadata=_flag(int, "0|1", "The number of the first class, in tables and COCO results.")
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            choices, value = (option.metadata.get("metavar") or "").split("|"), getattr(self, option.name)
            if len(choices) > 1 and value is not None:
                check_choice(option.name, str(value), choices)
        try:
            b"a".decode(self.encoding or "ascii", "ignore")
        except LookupError, TypeError:
            raise InputError(f"there is no encoding {self.encoding!r}; name one such as cp1250") from None
        if not isinstance(self.step, Integral) or self.step < 1:
            raise InputError(f"step must be at least 1, and a whole number, not {self.step!r}")

    @classmethod
    def of(cls, **keywords: Any) -> ReadOptions:
        """From a caller's keywords, which may be misspelt."""
        names = [option.name for option in fields(cls)]
        for name in sorted(keywords.keys() - names):
            raise InputError(f"{name!r} is not a reading option; they are {', '.join(names)}")
        return cls(**keywords)

    @cached_property
    def calibration(self) -> Calibration:
        """What `camera`, `intrinsics` and `depth_scale` say together. The numbers outrank the file."""
        from tagmask.io.cameras.camera_formats import camera_from_flags

        return camera_from_flags(self.camera, self.intrinsics, self.depth_scale)

    def to_json(self) -> dict[str, Any]:
        """Keywords that give the same reading again. They name no file, as the camera's numbers are kept."""
        lens = {name: n for name, n in asdict(self.calibration).items() if type(n) in (int, float)}
        given = {o.name: value for o in fields(self) if (value := getattr(self, o.name)) is not o.default}
        others = {name: value for name, value in given.items() if name not in _FOLDED}
        return others | {"camera": lens or None, "step": int(self.step)}
