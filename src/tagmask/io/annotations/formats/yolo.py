"""YOLO boxes, turned boxes, polygons and poses: a text file for each image, in fractions of its size."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagmask.errors import InputError, Problem
from tagmask.io.annotations.export.pictures import Cutout, Picture
from tagmask.io.annotations.export.tracing import join_rings, polygons_through
from tagmask.io.annotations.export.validation_split import choose_validation, signature
from tagmask.io.annotations.formats.yolo_rows import MOST_OUTSIDE, RowForm, row_form
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legend_files import CLASSES_FILE, LEGEND_FILES, find_legends, read_names
from tagmask.io.annotations.legends import class_name
from tagmask.io.annotations.shapes import Shape, box, inked_polygon
from tagmask.io.media.exif import Size
from tagmask.io.text import parse_yaml, read_text
from tagmask.labels import BACKGROUND
from tagmask.util.atomic import write_text

_NAME_LISTS = (CLASSES_FILE, "_darknet.labels", "labels.txt")
_FIRST_LINE = re.compile(r"\s*($|\d+(\.0*)?([ \t,]+-?[\d.]\S*){2,})")
_SAMPLE_FILES = 200


@dataclass(frozen=True)
class Classes:
    """A list of class names. A data.yaml may also state the task, and how many numbers key points take."""

    names: dict[int, str]
    source: Path
    task: str | None = None
    keypoints: int | None = None


def recognises(file: LabelFile, survey: Survey) -> bool:
    if file.suffix != ".txt" or file.path.name.lower() in (*LEGEND_FILES, *_NAME_LISTS):
        return False
    has_image = survey.index.knows(file.namesake)
    if "labels" in file.path.parts[-3:-1]:
        return has_image or bool(_FIRST_LINE.match(file.text))
    return has_image and bool(_FIRST_LINE.match(file.text))


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    classes, form = _folder(file.path.parent, survey)
    size = survey.size_of([file.namesake], file)
    shapes = []
    for number, words in _rows(file.text):
        try:
            shapes.append(_shape(words, classes, form, size))
        except InputError as error:
            raise InputError(str(error), file.path, number) from None
    # In a data set with a data.yaml, an image that has no text file is one with no objects.
    closes = classes.source.suffix.lower() in (".yaml", ".yml")
    yield Entry([file.namesake], None, shapes, layered=False, required=False, closes_folder=closes)


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    lines = enumerate(map(str.split, text.splitlines()), 1)
    return ((number, words) for number, words in lines if words and not words[0].startswith("#"))


def _shape(words: list[str], classes: Classes, form: RowForm, size: Size) -> Shape:
    try:
        id, (values, score) = float(words[0]), form.split(words[1:])
    except ValueError:
        raise InputError(
            "expected a class number and coordinates, with spaces between and decimal points"
        ) from None
    if id not in classes.names:
        raise InputError(f"the class number {id:g} has no name in {classes.source}")
    if len(values) < 4:
        raise InputError("expected a box (class, x, y, width, height) or a polygon (class, x, y, x, y, ...)")
    if not all(-MOST_OUTSIDE <= value <= 1 + MOST_OUTSIDE for value in (*values, score)):
        raise InputError("coordinates must be fractions of the image's size, from 0 to 1")
    name, is_box = classes.names[int(id)], len(values) == 4
    if name == BACKGROUND and score < 1:
        raise InputError(
            f"the class number {id:g} is background in {classes.source}; "
            "put the detector's data.yaml beside its labels"
        )
    if is_box:
        x, y, width, height = values
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    # Fractions are written to six places or so, which leaves whole pixels a hair off.
    pixels = [round(value * size[axis % 2], 2) for axis, value in enumerate(values)]
    return box(name, pixels, score) if is_box or form.task == "obb" else inked_polygon(name, pixels, score)


def _folder(folder: Path, survey: Survey) -> tuple[Classes, RowForm]:
    """What holds for all the files of a folder. A fault is raised for each, and reported once."""
    if (key := (__name__, folder)) not in survey.memory:
        try:
            if (classes := find_classes(folder, survey)) is None:
                raise InputError("these YOLO labels need class names; add a data.yaml or a classes.txt")
            task = survey.options.yolo_task or classes.task
            survey.memory[key] = classes, row_form(_sample(folder, survey), task, classes.keypoints)
            # COCO counts its categories from 1, and CVAT drops a 0. A YOLO export counts from 0 again.
            survey.declare(classes.names.values(), {n + 1: name for n, name in classes.names.items()})
        except InputError as error:
            survey.memory[key] = [replace(p, source=p.source or folder) for p in error.problems]
    found: tuple[Classes, RowForm] | list[Problem] = survey.memory[key]
    if isinstance(found, list):
        raise InputError(found)
    return found


def _sample(folder: Path, survey: Survey) -> list[list[str]]:
    """Rows of numbers from files all through the folder, less their classes."""
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(".txt"))  # noqa: PTH208
    rows = []
    for path in (folder / name for name in names[:: 1 + len(names) // _SAMPLE_FILES]):
        with suppress(ValueError):  # reading the file itself reports it
            if survey.index.knows(path.stem):
                rows += [w[1:] for _, w in _rows(read_text(path)) if math.isfinite(sum(map(float, w)))]
    return rows


def find_classes(folder: Path, survey: Survey) -> Classes | None:
    """The nearest list of class names to the labels in `folder`."""
    places = survey.folders_around(folder)
    return next((found for place in places for found in _classes_in(place, survey.options.encoding)), None)


def _classes_in(folder: Path, code_page: str | None) -> Iterator[Classes]:
    paths = [path for path in sorted(folder.glob("[!.]*.[yY]*")) if path.suffix.lower() in (".yaml", ".yml")]
    configs = [config for path in paths if (config := _config(path, read_text(path, code_page)))]
    configs = [config for config in configs if config.source.stem == "data"] or configs
    if rival := next((config for config in configs if config.names != configs[0].names), None):
        raise InputError(
            f"names other classes than {configs[0].source}; call the right one data.yaml", rival.source
        )
    yield from configs
    for path in find_legends(folder, _NAME_LISTS) or sorted(folder.glob("[!.]*.names")):
        yield Classes(read_names(path, code_page), path)


def _config(path: Path, text: str) -> Classes | None:
    config = parse_yaml(text, path) if "names" in text else None
    if not isinstance(config, dict) or not isinstance(listed := config.get("names"), dict | list):
        return None
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
    return Classes(
        dict(sorted((int(id), class_name(name)) for id, name in pairs)),
        path,
        config["task"] if config.get("task") in ("segment", "obb") else None,
        math.prod(map(int, config["kpt_shape"])) if "kpt_shape" in config else None,
    )


@contextmanager
def writer(folder: Path, categories: Mapping[str, int]) -> Iterator[Callable[[Picture], None]]:
    """Outlines, laid out as Ultralytics trains on them. Classes count from 0 in order of id, with no gaps."""
    import yaml

    numbers = {name: number for number, name in enumerate(categories)}
    names: list[str] = []
    signatures: list[np.ndarray] = []
    shown: list[set[str]] = []

    def write(picture: Picture) -> None:
        # Ultralytics finds a label by replacing the last "images" in the image's path.
        name = Path(*("images_" if part == "images" else part for part in picture.name.parts))
        picture.save_image(folder / "images" / name)
        lines = [f"{numbers[c.object.name]} {_fractions(c, picture.size)}\n" for c in picture.cutouts()]
        write_text(folder / "labels" / name.with_suffix(".txt"), "".join(lines))
        names.append(f"./images/{name.as_posix()}\n")
        signatures.append(signature(picture.image))
        shown.append({found.name for found in picture.outline.objects})

    yield write
    held_out, apart = choose_validation(signatures, shown)
    train, val = ([names[n] for n in np.flatnonzero(side)] for side in (~held_out, held_out))
    write_text(folder / "train.txt", "".join(train))
    write_text(folder / "val.txt", "".join(val or train))
    remark = "" if apart else " The images are few or all alike, so val is not independent of train."
    settings = {
        "task": "segment",
        "train": "train.txt",
        "val": "val.txt",
        "names": dict(enumerate(categories)),
    }
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    write_text(folder / "data.yaml", f"# Model-labelled by tagmask.{remark}\n{text}")


def _fractions(cutout: Cutout, size: Size) -> str:
    """A line holds one polygon, so the parts of an object are joined."""
    ring = (join_rings(polygons_through(cutout.mask, cutout.simplify)) + cutout.corner) / size
    return " ".join(f"{value:.6f}" for value in ring.ravel().tolist())
