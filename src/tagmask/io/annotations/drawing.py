"""From the shapes drawn on one image to its boxes and its mask."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.errors import Problem
from tagmask.io.annotations.legends import IGNORE
from tagmask.io.annotations.shapes import Polygons, Scribble, Shape, rectangle
from tagmask.io.media.exif import Corners, Size, turn_box, turn_pixels, turn_size
from tagmask.labels import BACKGROUND, MIN_SCORE, VOID, Box, Mask

_NO_OBJECT = (BACKGROUND, IGNORE)


@dataclass(frozen=True, eq=False, slots=True)
class Drawing:
    """The shapes on a canvas of `size`, which `turn` (an EXIF orientation) sets upright.

    `layered` shapes are painted in their order. Otherwise small ones go over large ones.
    """

    shapes: Sequence[Shape]
    size: Size
    turn: int = 1
    layered: bool = True

    def classes(self) -> list[str]:
        """The classes that are surely here, in order of name."""
        return sorted(
            {shape.name for shape in self.shapes if shape.score >= MIN_SCORE}.difference(_NO_OBJECT)
        )

    def boxes(self, spelling: Mapping[str, str]) -> tuple[list[Box], list[Problem]]:
        """The boxes, clipped to the image and upright, and why any were left out."""
        width, height = self.size
        boxes, problems = [], []
        for name, corners, _, score, _, _ in self.shapes:
            if corners is None or name in _NO_OBJECT:
                continue
            x0, y0, x1, y1 = corners
            if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
                if self._is_outside(corners):
                    problems.append(Problem(f"a {name!r} at {corners} is outside the {width}x{height} image"))
                    continue
                corners = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
                if corners[0] >= corners[2] or corners[1] >= corners[3]:
                    problems.append(Problem(f"a box of {name!r} has no area, and is left out", fatal=False))
                    continue
            if self.turn != 1:
                corners = turn_box(corners, self.turn, turn_size(self.size, self.turn))
            boxes.append(Box(spelling[name], corners, score))
        return boxes, problems

    def _is_outside(self, box: Corners) -> bool:
        """A box that sticks far out of the stored pixels was drawn upright, whatever size its file gives."""
        width, height = self.size
        x0, y0, x1, y1 = box
        sticks_out = self.turn != 1 and (x1 > 1.05 * width or y1 > 1.05 * height)
        return sticks_out or x0 > width or y0 > height or x1 < 0 or y1 < 0

    def mask(self, spelling: Mapping[str, str]) -> Mask:
        """The mask, which is painted only when it is read."""
        return Mask(self, [BACKGROUND, *(spelling[name] for name in self.classes())], self.instances)

    def __call__(self) -> np.ndarray:
        values = {name: value for value, name in enumerate([BACKGROUND, *self.classes()])} | {IGNORE: VOID}
        shapes = [shape for _, shape in self._bottom_first()]
        scribbles = [shape for shape in shapes if _is_scribble(shape)]
        # Scribbles do not bound a class, so where one has nothing else, unmarked pixels are void.
        unbounded = {shape.name for shape in scribbles} - {shape.name for shape in shapes if shape.box}
        canvas = np.full(self.size[::-1], VOID if unbounded else 0, np.uint8)
        for shape in shapes:
            if shape.outline is None and shape.box:
                Polygons([rectangle(*shape.box)]).paint(canvas, 0 if shape.name == BACKGROUND else VOID)
        for shape in shapes:
            if shape.outline is not None:
                shape.outline.paint(canvas, values[shape.name])
        return turn_pixels(canvas, self.turn)

    def instances(self) -> np.ndarray:
        """The int32 instance map. Objects are numbered in the order of the file."""
        numbers: dict[Hashable, int] = {}
        number_at = [
            0
            if shape.outline is None or shape.crowd or shape.name in _NO_OBJECT or _is_scribble(shape)
            else numbers.setdefault(
                at if shape.group is None else (shape.name, shape.group), len(numbers) + 1
            )
            for at, shape in enumerate(self.shapes)
        ]
        canvas = np.zeros(self.size[::-1], np.int32)
        outlined = {shape.name for shape, number in zip(self.shapes, number_at, strict=True) if number}
        for at, shape in self._bottom_first():
            # A key point on an object of its own class takes none of its pixels.
            if shape.outline is not None and not (_is_scribble(shape) and shape.name in outlined):
                shape.outline.paint(canvas, number_at[at])
        return turn_pixels(canvas, self.turn)

    def _bottom_first(self) -> list[tuple[int, Shape]]:
        """The shapes that are painted, with their places in `shapes`."""
        sure = [(at, shape) for at, shape in enumerate(self.shapes) if shape.score >= MIN_SCORE]
        return (
            sure if self.layered else sorted(sure, key=lambda pair: (not pair[1].crowd, -_box_area(pair[1])))
        )


def _is_scribble(shape: Shape) -> bool:
    return isinstance(shape.outline, Scribble)


def _box_area(shape: Shape) -> float:
    x0, y0, x1, y1 = shape.box or (0, 0, 0, 0)
    return (x1 - x0) * (y1 - y0)
