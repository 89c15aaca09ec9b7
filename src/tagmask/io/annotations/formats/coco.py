"""COCO object detection and segmentation: one JSON file of images, categories and annotations."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from tagmask.errors import InputError
from tagmask.io.annotations.export.pictures import Cutout, Picture
from tagmask.io.annotations.export.tracing import polygons_around
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import class_name
from tagmask.io.annotations.run_lengths import RunLengths, decode_coco_counts
from tagmask.io.annotations.shapes import Polygons, Shape, box, turned_box
from tagmask.io.media.exif import Size
from tagmask.util.atomic import atomic_write

OWN_INFO = {"description": "Model-labelled by tagmask"}

_OTHER_TASK = re.compile("^(person_keypoints|stuff)_")
_NO_OBJECTS = ("image_info_", "captions_", "panoptic_")


def recognises(file: LabelFile, survey: Survey) -> bool:
    """A split may have a file for each task. Its instances are read, and Datumaro's `labels_` for tags."""
    instances = file.path.with_name(_OTHER_TASK.sub("instances_", file.path.name))
    if file.path.name.startswith(_NO_OBJECTS) or (
        instances != file.path and not file.alone and instances.is_file()
    ):
        return False
    return isinstance(file.json, dict) and {"images", "annotations", "categories"} <= file.json.keys()


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    names, annotations = categories(file.json), file.json["annotations"]
    survey.declare(names.values(), {id: name for id, name in names.items() if isinstance(id, int)})
    no_shapes = all({"bbox", "segmentation"}.isdisjoint(annotation) for annotation in annotations)
    only_tags = no_shapes and (bool(annotations) or file.path.name.startswith("labels_"))
    entries, shapes = {}, dict[Any, list[Shape]]()
    for image in file.json["images"]:
        if (id := key(image["id"])) in entries:
            raise InputError(f"two images have the id {id}")
        shapes[id] = []
        entries[id] = Entry([image["file_name"].strip()], None, shapes[id], size(image), layered=False)
    for annotation in annotations:
        id, category = annotation["image_id"], annotation["category_id"]
        try:
            if id not in shapes and (id := key(id)) not in shapes:
                raise InputError(f"no image has the id {id}")
            if category not in names and (category := key(category)) not in names:
                raise InputError(f"no category has the id {category}")
            name = names[category]
            shapes[id].append(Shape(name, None) if only_tags else shape(annotation, name, entries[id].size))
        except InputError as error:
            raise InputError(f"annotation {annotation.get('id')}: {error}") from None
        except TypeError, ValueError:
            raise InputError(f"annotation {annotation.get('id')}: its coordinates are not valid") from None
    _check_box_form(annotations, entries)
    for id, entry in entries.items() if only_tags else ():
        entry.tags, entry.shapes = [found.name for found in shapes[id]], None
    if file.json.get("info") == OWN_INFO:  # every object of an export is in its masks, whatever its score
        for listed in shapes.values():
            listed[:] = [found._replace(score=1.0) for found in listed]
    yield from entries.values()


def _check_box_form(annotations: list[dict[str, Any]], entries: Mapping[Any, Entry]) -> None:
    """Home-made files often hold fractions, or two corners, where x, y, width and height in pixels belong."""
    if len(boxed := [annotation for annotation in annotations if annotation.get("bbox")]) < 3:
        return
    if all(max(map(float, annotation["bbox"])) <= 1 for annotation in boxed):
        raise InputError("its boxes are fractions of the image; COCO needs x, y, width and height in pixels")
    far_out = 0
    for annotation in boxed:
        x0, y0, x1, y1 = map(float, annotation["bbox"])
        width, height = entries[key(annotation["image_id"])].size or (0, 0)
        if not (x0 < x1 <= width + 1 and y0 < y1 <= height + 1):
            return
        far_out += x0 + x1 > 1.1 * width or y0 + y1 > 1.1 * height
    if far_out > max(1, len(boxed) / 5):
        raise InputError("its boxes look like two corners; COCO needs x, y, width and height")


def key(id: Any) -> Any:
    """Some tools write an id as a number in one place and as text in another."""
    return int(whole) if isinstance(id, str) and (whole := id.strip().removesuffix(".0")).isdecimal() else id


def categories(document: Mapping[str, Any]) -> dict[Any, str]:
    """The names by id, in the order of the ids. Roboflow's root, the project itself, is left out."""
    names: dict[Any, str] = {}
    parents = [category.get("supercategory") for category in document["categories"]]
    for category in document["categories"]:
        id, name = key(category["id"]), class_name(category["name"])
        is_root = id == 0 and category.get("supercategory") == "none" and category["name"] in parents
        if is_root and all(key(found["category_id"]) != 0 for found in document.get("annotations", ())):
            continue
        if names.setdefault(id, name) != name:
            raise InputError(f"the category id {id} is both {names[id]!r} and {name!r}")
    return dict(sorted(names.items())) if all(isinstance(id, int) for id in names) else names


def size(image: Mapping[str, Any]) -> Size | None:
    width, height = round(float(image.get("width") or 0)), round(float(image.get("height") or 0))
    return (width, height) if width and height else None


def shape(annotation: Mapping[str, Any], name: str, image_size: Size | None) -> Shape:
    """One annotation or detection."""
    # CVAT and Datumaro, which write `attributes`, set `iscrowd` on every mask that is coded as runs.
    attributes = annotation.get("attributes")
    crowd = annotation.get("iscrowd") in (1, "1") and attributes is None
    segmentation = annotation.get("segmentation")
    outline = _outline(segmentation, image_size) if segmentation else None
    score = float(annotation.get("score", 1.0))
    if bbox := annotation.get("bbox"):
        x, y, width, height = map(float, bbox)
        if attributes and outline is None and "rotation" in attributes:
            return turned_box(name, (x, y, x + width, y + height), float(attributes["rotation"] or 0), score)
        if width > 0 and height > 0 and isfinite(x + y + width + height):
            return Shape(name, (x, y, x + width, y + height), outline, score, None, crowd)
        if outline is None:
            return box(name, (x, y, x + width, y + height), score)
    if outline is None:
        raise InputError("it has neither a bbox nor a segmentation")
    if isinstance(outline, RunLengths):
        return Shape(name, outline.bounds(), outline, score, crowd=crowd)
    corners = box(name, [value for part in outline.parts for value in part]).box
    return Shape(name, corners, outline, score, crowd=crowd)


def _outline(segmentation: Any, image_size: Size | None) -> Polygons | RunLengths | None:
    if isinstance(segmentation, dict):
        counts, (height, width) = segmentation["counts"], map(int, segmentation["size"])
        if image_size not in (None, (width, height)):
            raise InputError(f"its mask is {width}x{height}, which is not the size of its image")
        counts = decode_coco_counts(counts, width, height) if isinstance(counts, str) else counts
        return RunLengths(np.array(counts, np.int64), width, height, by_column=True)
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    parts = [part for part in parts if len(part) > 4]
    try:
        total = sum(map(sum, parts))
    except TypeError:  # numbers written as text
        parts = [list(map(float, part)) for part in parts]
        total = sum(map(sum, parts))
    if not isfinite(total) or any(len(part) % 2 for part in parts):
        raise InputError("a polygon must be pairs of finite numbers")
    return Polygons(parts) if parts else None


@contextmanager
def writer(folder: Path, categories: Mapping[str, int]) -> Iterator[Callable[[Picture], None]]:
    """Instances, laid out as CVAT imports them. Annotations go straight to the file, as they come."""
    images: list[dict[str, Any]] = []
    numbers = count(1)
    with_id_zero: set[str] = set()

    def write(picture: Picture) -> None:
        picture.save_image(folder / "images" / "default" / picture.name)
        width, height = picture.size
        images.append(
            {"id": len(images) + 1, "file_name": str(picture.name), "width": width, "height": height}
        )
        for cutout in picture.cutouts():
            number = next(numbers)
            if categories[cutout.object.name] == 0:
                with_id_zero.add(cutout.object.name)
            fields = {"id": number, "image_id": len(images), "category_id": categories[cutout.object.name]}
            file.write((b",\n" if number > 1 else b"\n") + _encoded(fields | _annotation(cutout)))

    head = {
        "info": OWN_INFO,
        "licenses": [],
        "categories": [{"id": id, "name": name, "supercategory": ""} for name, id in categories.items()],
    }
    with atomic_write(folder / "annotations" / "instances_default.json") as file:
        file.write(_encoded(head)[:-1] + b',\n"annotations":[')
        yield write
        file.write(b'],\n"images":' + _encoded(images) + b"}\n")
    for name in with_id_zero:
        logging.getLogger("tagmask").warning(
            "%r keeps its category id 0 in the COCO export; renumber it for CVAT, which reads 0 as no label",
            name,
        )


def _annotation(cutout: Cutout) -> dict[str, Any]:
    return {
        "bbox": [*cutout.corner, *cutout.mask.shape[::-1]],
        "area": int(cutout.mask.sum()),
        "iscrowd": 0,
        "score": round(cutout.object.score, 4),
        "segmentation": [
            (polygon + cutout.corner).ravel().tolist()
            for polygon in polygons_around(cutout.mask, cutout.simplify)
        ],
    }


def _encoded(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
