"""labelme: a JSON file for each image, with shapes, flags or both."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tagmask.errors import InputError
from tagmask.io.annotations.export.pictures import Picture
from tagmask.io.annotations.export.tracing import polygons_through
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import IGNORE, class_name
from tagmask.io.annotations.run_lengths import RunLengths, decode_bitmap
from tagmask.io.annotations.shapes import Shape, box, ellipse, grouped, inked_polygon, patch, scribble
from tagmask.labels import BACKGROUND
from tagmask.util.atomic import write_text


def recognises(file: LabelFile, survey: Survey) -> bool:
    return isinstance(file.json, dict) and "shapes" in file.json


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    document = file.json
    flags = {class_name(name): checked for name, checked in (document.get("flags") or {}).items()}
    if flags.pop(IGNORE, False):
        return
    survey.declare(flags)
    drawn = document["shapes"]
    shapes = grouped([_shape(shape) for shape in drawn], [shape.get("group_id") for shape in drawn])
    width, height = document.get("imageWidth"), document.get("imageHeight")
    yield Entry(
        [file.namesake, *filter(None, [document.get("imagePath")])],
        tags=[name for name, checked in flags.items() if checked] if flags else None,
        shapes=shapes if shapes or not flags else None,
        size=(int(width), int(height)) if width and height else None,
        required=False,
        upright=True,
    )


def _shape(shape: Mapping[str, Any]) -> Shape:
    name = class_name(shape["label"])
    points = [float(value) for x, y in shape["points"] for value in (x, y)]
    match shape.get("shape_type") or "polygon":
        case "polygon" if len(points) > 4:
            return inked_polygon(name, points)
        case "rectangle" | "oriented_rectangle" | "rotation":
            return box(name, points)
        case "circle":
            radius = math.dist(points[:2], points[2:])
            return ellipse(name, points[0], points[1], radius, radius)
        case "line" | "linestrip" | "polygon":
            return scribble(name, points, joined=True)
        case "point" | "points":
            return scribble(name, points, joined=False)
        case "mask":
            return patch(name, RunLengths.of(decode_bitmap(shape["mask"]), int(points[0]), int(points[1])))
        case other:
            raise InputError(f"the shape type {other!r} is not known; draw the {name!r} as a polygon")


@contextmanager
def writer(folder: Path, categories: Mapping[str, int]) -> Iterator[Callable[[Picture], None]]:
    """A JSON file beside each image. The parts of one object share a `group_id`."""

    def write(picture: Picture) -> None:
        picture.save_image(folder / picture.name)
        shapes = [
            {
                "label": cutout.object.name,
                "points": (polygon + cutout.corner).round(1).tolist(),
                "group_id": cutout.object.id,
                "shape_type": "polygon",
                "flags": {},
            }
            for cutout in picture.cutouts()
            for polygon in polygons_through(cutout.mask, cutout.simplify)
        ]
        document: dict[str, object] = {
            "version": "5.0.1",
            "flags": {},
            "shapes": shapes,
            "imagePath": picture.name.name,
            "imageData": None,
            "imageHeight": picture.size[1],
            "imageWidth": picture.size[0],
        }
        write_text(folder / picture.name.with_suffix(".json"), json.dumps(document) + "\n")

    yield write
    names = ["__ignore__", "_background_", *(name for name in categories if name != BACKGROUND)]
    write_text(folder / "labels.txt", "".join(f"{name}\n" for name in names))
