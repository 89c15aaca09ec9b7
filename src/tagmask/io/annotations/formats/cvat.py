"""CVAT for images 1.1: one XML file of images with their shapes and tags."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from tagmask.errors import InputError
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import class_name
from tagmask.io.annotations.run_lengths import RunLengths
from tagmask.io.annotations.shapes import (
    Shape,
    box,
    ellipse,
    grouped,
    patch,
    polygon,
    scribble,
    turned_box,
)


def recognises(file: LabelFile, survey: Survey) -> bool:
    return file.xml.tag == "annotations"


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    root = file.xml
    if root.find("track") is not None:
        raise InputError('holds video tracks; export the task as "CVAT for images"')
    survey.declare(class_name(name.text or "") for name in root.iterfind("meta/*/labels/label/name"))
    has_shapes = any(element.tag != "tag" for element in root.iterfind("image/*"))
    for image in root.iterfind("image"):
        name = image.attrib["name"].strip()
        labelled = [element for element in image if element.get("label", "").strip()]
        if len(labelled) < len(image):
            survey.note(f"{name} has shapes with no label, which are left out", file.path)
        tags = [class_name(element.attrib["label"]) for element in labelled if element.tag == "tag"]
        drawn = sorted(
            (e for e in labelled if e.tag != "tag" and _is_shown(e)), key=lambda e: int(e.get("z_order", 0))
        )
        try:
            shapes = grouped(
                [_shape(element) for element in drawn], [element.get("group_id") for element in drawn]
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        width, height = (round(float(image.get(side, 0))) for side in ("width", "height"))
        names = [f"{subset}/{name}", name] if (subset := image.get("subset")) else [name]
        size = (width, height) if width and height else None
        yield Entry(names, tags, shapes if has_shapes else None, size, upright=True)


def _is_shown(element: Element) -> bool:
    return element.get("outside") != "1" and (element.tag != "skeleton" or bool(_joints(element)))


def _joints(skeleton: Element) -> list[float]:
    return [value for joint in skeleton.iter("points") if _is_shown(joint) for value in _points(joint)]


def _shape(element: Element) -> Shape:
    name = class_name(element.attrib["label"])
    degrees = float(element.get("rotation", 0))

    def numbers(*keys: str) -> list[float]:
        return [float(element.attrib[key]) for key in keys]

    match element.tag:
        case "box":
            x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
            return turned_box(name, (x0, y0, x1, y1), degrees)
        case "cuboid":
            corners = [corner + face for face in "12" for corner in ("tl", "bl", "tr", "br")]
            return box(name, numbers(*(axis + corner for corner in corners for axis in "xy")))
        case "polygon":
            return polygon(name, _points(element))
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            return ellipse(name, x, y, radius_x, radius_y, degrees)
        case "polyline" | "points":
            return scribble(name, _points(element), joined=element.tag == "polyline")
        case "skeleton":
            return scribble(name, _joints(element), joined=False)
        case "mask":
            counts = np.array(element.attrib["rle"].split(","), np.int64)
            width, height, left, top = map(int, numbers("width", "height", "left", "top"))
            return patch(name, RunLengths(counts, width, height, left, top))
        case other:
            raise InputError(f"the shape <{other}> is not known; draw the {name!r} as a polygon")


def _points(element: Element) -> list[float]:
    pairs = (pair.split(",") for pair in element.attrib["points"].split(";") if pair.strip())
    return [float(value) for x, y in pairs for value in (x, y)]
