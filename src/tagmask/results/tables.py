"""`objects.csv` and `counts.csv`. Scenes are measured in pixels, and real units are added at the end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tagmask.describe.shape import shape_measures
from tagmask.labels import BACKGROUND
from tagmask.results.folder import COUNTS_TABLE, OBJECTS_TABLE
from tagmask.results.spreadsheet import as_text, encode_csv, key_column
from tagmask.results.units import PixelSize
from tagmask.util.tiling import blocks

if TYPE_CHECKING:
    from tagmask.prediction import Object, Segmentation

_POSITION = ("centroid_x", "centroid_y", "x0", "y0", "x1", "y1", "on_border")
_LENGTHS = ("perimeter", "equivalent_diameter", "feret_diameter", "major_axis", "minor_axis")
_SHAPE = (*_LENGTHS, "orientation", "eccentricity", "circularity", "solidity")
_IN_SPACE = ("x_m", "y_m", "z_m", "length_m", "width_m", "height_m")
# The power of the pixel size by which each column becomes a real one.
_POWERS = {"area": 2} | dict.fromkeys(("centroid_x", "centroid_y", *_LENGTHS), 1)


@dataclass(frozen=True)
class Measures:
    """One scene's part of the tables, as JSON.

    Attributes
    ----------
    columns : a value for each object under each heading that applies to the scene.
    areas : the sites of each class.
    sites : all the scene's pixels or points.
    has_pixels : false for a cloud, to which no pixel size applies.
    pixel_size : the picture's own, as from a GeoTIFF. The run's outranks it.
    distinct : that of `Tracks`, for a frame of a recording.
    """

    columns: dict[str, list[Any]]
    areas: list[int]
    sites: int
    has_pixels: bool
    pixel_size: str | None = None
    distinct: Mapping[str, int] | None = None


class Tracks(NamedTuple):
    """What the other frames of its recording add to one frame.

    Attributes
    ----------
    numbers : by each object's id, its steady `track`, or `None` for a flicker. Not for steady ids.
    distinct : how many objects of each class the recording has shown, up to and with this frame.
    """

    numbers: Mapping[int, int | None] | None
    distinct: Mapping[str, int]

    def added_to(self, scene: Measures) -> Measures:
        column = {} if self.numbers is None else {"track": [self.numbers[id] for id in scene.columns["id"]]}
        return replace(scene, columns=scene.columns | column, distinct=self.distinct)


def measure(result: Segmentation, has_pixels: bool, pixel_size: PixelSize | None = None) -> Measures:
    """The measures of one scene's objects and classes."""
    objects = result.objects
    ids = [found.id for found in objects]
    columns: dict[str, list[Any]] = {
        "id": ids,
        "class": [found.name for found in objects],
        "score": [round(found.score, 4) for found in objects],
        "area": [found.area for found in objects],
    }
    if has_pixels and objects:
        boxes = np.array([found.box for found in objects])
        columns |= dict(zip(("x0", "y0", "x1", "y1"), boxes.T.tolist(), strict=True))
        columns["on_border"] = (boxes == (0, 0, *result.mask.shape[::-1])).any(axis=1).astype(int).tolist()
        shapes = shape_measures(result.instances)
        columns |= {name: values[ids].round(4).tolist() for name, values in shapes.items()}
    if any(found.box3d is not None for found in objects):
        columns |= dict(zip(_IN_SPACE, map(list, zip(*map(_in_space, objects), strict=True)), strict=True))
    mask, areas = result.mask if result.mask.ndim == 2 else result.mask[None], np.zeros(256, int)
    for window in blocks(mask.shape):  # in parts, since bincount widens its input eightfold
        areas += np.bincount(mask[window].ravel(), minlength=256)
    sizes = areas[: len(result.classes)].tolist()
    return Measures(columns, sizes, mask.size, has_pixels, str(pixel_size) if pixel_size else None)


def encode_tables(
    scenes: Mapping[str, Measures], classes: Sequence[str], pixel_size: PixelSize | None
) -> dict[str, bytes]:
    """The content of both tables, by file name. Real columns are in the unit of the first pixel size."""
    sizes = [(pixel_size or PixelSize.parse(s.pixel_size)) if s.has_pixels else None for s in scenes.values()]
    unit = next((size.unit for size in (pixel_size, *sizes) if size), "")
    scales = [size.length_in(unit) if size else None for size in sizes]
    parts = list(zip(key_column(scenes), scenes.values(), scales, strict=True))
    return {
        OBJECTS_TABLE: encode_csv(_object_rows(parts, classes, unit)),
        COUNTS_TABLE: encode_csv(_count_rows(parts, classes, unit)),
    }


_Part = tuple[str, Measures, float | None]


def _object_rows(parts: list[_Part], classes: Sequence[str], unit: str) -> Iterator[Sequence[Any]]:
    plain = ["id", "class", "score", "area"]
    if any(scene.has_pixels for _, scene, _ in parts):
        plain += [*_POSITION, *_SHAPE]
    if any("x_m" in scene.columns for _, scene, _ in parts):
        plain += _IN_SPACE
    if any("track" in scene.columns for _, scene, _ in parts):
        plain += ["track"]
    real = _POWERS if unit else {}
    yield ["scene", *plain, *(_heading(name, unit) for name in real)]
    texts = {name: as_text(name) for name in classes}
    for key, scene, scale in parts:
        blank = [None] * len(scene.columns["id"])
        columns = scene.columns | {"class": [texts[name] for name in scene.columns["class"]]}
        scaled = (_scaled(columns.get(name, blank), scale, power) for name, power in real.items())
        yield from zip(
            [key] * len(blank), *(columns.get(name, blank) for name in plain), *scaled, strict=True
        )


def _count_rows(parts: list[_Part], classes: Sequence[str], unit: str) -> Iterator[Sequence[Any]]:
    tracked = ["distinct"] * any(scene.distinct is not None for _, scene, _ in parts)
    yield ["scene", "class", "count", "area", "share", *([_heading("area", unit)] if unit else []), *tracked]
    texts = {name: as_text(name) for name in classes}
    for key, scene, scale in parts:
        for name, area in zip(classes, scene.areas, strict=True):
            if name != BACKGROUND:
                count, real = scene.columns["class"].count(name), _scaled([area], scale, 2) if unit else []
                distinct = [None if scene.distinct is None else scene.distinct.get(name, 0) for _ in tracked]
                yield [key, texts[name], count, area, f"{area / scene.sites:.6g}", *real, *distinct]


def _heading(name: str, unit: str) -> str:
    return f"{name}_{unit}{'2' if _POWERS[name] == 2 else ''}"


def _scaled(values: Sequence[Any], scale: float | None, power: int) -> list[str | None]:
    if scale is None:
        return [None] * len(values)
    return [f"{value * scale**power:.10g}" for value in values]


def _in_space(found: Object) -> list[float | None]:
    if found.centroid is None or found.box3d is None:
        return [None] * len(_IN_SPACE)
    return [round(float(value), 6) for value in (*found.centroid, *sorted(found.box3d.size, reverse=True))]
