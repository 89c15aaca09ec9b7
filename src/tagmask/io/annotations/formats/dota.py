"""DOTA's turned boxes, which Roboflow exports as `labelTxt`: a text file for each image, in pixels."""

from collections.abc import Iterator

from tagmask.errors import InputError
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import class_name
from tagmask.io.annotations.shapes import box


def recognises(file: LabelFile, survey: Survey) -> bool:
    return file.suffix == ".txt" and file.path.parent.name.lower().startswith("labeltxt")


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    shapes = []
    for number, line in enumerate(file.text.splitlines(), 1):
        if (words := line.split()) and not line.startswith(("imagesource:", "gsd:")):
            name = words[8:-1] if len(words) > 9 and words[-1] in ("0", "1", "2") else words[8:]  # difficulty
            try:
                shapes.append(box(class_name(" ".join([name[0], *name[1:]])), list(map(float, words[:8]))))
            except ValueError, IndexError:
                raise InputError("expected four corners (x y) and a class", file.path, number) from None
    yield Entry([file.namesake], None, shapes, layered=False, required=False)
