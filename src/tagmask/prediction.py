"""Prediction: a class and a confidence for each site, the objects, and ranked candidates."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tagmask.errors import InputError
from tagmask.regions import Regions, resample


@dataclass(frozen=True, eq=False)
class Box3D:
    """An oriented box in metres, in the camera frame: x right, y down, z forward.

    The columns of the (3, 3) `rotation` are the box's axes, and `size` is its extent along each.
    """

    center: np.ndarray
    size: np.ndarray
    rotation: np.ndarray

    @property
    def corners(self) -> np.ndarray:
        """(8, 3). Bits 2, 1 and 0 of the row number give the side on the first, second and third axis."""
        signs = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
        return self.center + (signs * self.size) @ self.rotation.T


@dataclass(frozen=True, eq=False)
class Object:
    """One found object. Its sites are those where `Prediction.instances` equals its `id`.

    `area` counts sites. `box` is x0, y0, x1, y1 in half-open pixels, or `None` in a cloud.
    `centroid` and `box3d` describe the seen surface, and are `None` where it has no depth.
    `track` is the same in all the frames of a video, and is known only in an output folder.
    """

    id: int
    name: str
    score: float
    area: int
    box: tuple[int, int, int, int] | None
    centroid: np.ndarray | None = None
    box3d: Box3D | None = None
    track: int | None = None

    def to_json(self) -> dict[str, Any]:
        """The fields of a line of `objects.jsonl`, less the scene."""
        fields = {"id": self.id, "class": self.name, "score": round(self.score, 4), "area": self.area}
        if self.box is not None:
            fields["box"] = list(self.box)
        if self.centroid is not None and self.box3d is not None:
            fields["centroid"] = _rounded(self.centroid)
            fields["box3d"] = {name: _rounded(value) for name, value in vars(self.box3d).items()}
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Object:
        """The inverse of `to_json`."""
        box = tuple(fields["box"]) if "box" in fields else None
        centroid = np.array(fields["centroid"]) if "centroid" in fields else None
        box3d = Box3D(**{k: np.array(v) for k, v in fields["box3d"].items()}) if "box3d" in fields else None
        return cls(
            fields["id"],
            fields["class"],
            fields["score"],
            fields["area"],
            box,
            centroid,
            box3d,
            fields.get("track"),
        )


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The part of a prediction that is written to an output folder. Each array has the scene's shape.

    Attributes
    ----------
    mask : uint8 indices into `classes`; 255 where nothing can be said.
    confidence : float32 from 0 to 1, the probability of the class in `mask`.
    instances : uint16 (uint32 past 65,535 objects), the `id` of the object at each site, or 0.
    """

    classes: tuple[str, ...]
    mask: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    instances: np.ndarray = field(repr=False)
    objects: list[Object]


@dataclass(frozen=True, eq=False)
class Prediction(Segmentation):
    """An outline, with the evidence behind it.

    Attributes
    ----------
    probabilities : (atoms, classes) float32, for the atoms of `regions`.
    region_scores : (regions, classes), how well each region stands for an object of each class.
    """

    regions: Regions = field(repr=False)
    probabilities: np.ndarray = field(repr=False)
    region_scores: np.ndarray = field(repr=False)

    def candidates(self, name: str) -> np.ndarray:
        """Region numbers, the likeliest to be the class `name` first."""
        if name not in self.classes:
            raise InputError(f"there is no class {name!r}; the classes are {', '.join(self.classes)}")
        return np.argsort(-self.region_scores[:, self.classes.index(name)], kind="stable")

    def region_mask(self, region: int) -> np.ndarray:
        """Bool map of one region, in the scene's shape."""
        return resample(self.regions.sites(region), self.mask.shape)


def confidence_levels(confidence: np.ndarray) -> np.ndarray:
    """As files hold it: uint8, with 255 for 1."""
    levels = confidence * np.float32(255)
    return np.rint(levels, out=levels).astype(np.uint8)


def confidence_of(levels: np.ndarray) -> np.ndarray:
    """The inverse of `confidence_levels`."""
    return np.divide(levels, np.float32(255), dtype=np.float32)


def _rounded(values: np.ndarray) -> Any:
    return np.asarray(values, float).round(6).tolist()
