"""Whether the learned scale follows the size of things, on pictures that are made from the data sets.

python -m benchmarks.sizes DATA [resized] [pasted] [--jobs N]

resized  20 of the smaller `nuclei` pictures, from their masks, at half, full and twice their size
pasted   objects of `voc2007`, about 45 pixels wide, pasted into 960x720 pictures; learned, and seen whole
"""

import argparse
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import tagmask
from benchmarks.common import print_table
from tagmask import Labels, Mask, Scene
from tagmask.nn.encoder import resize_smoothly
from tagmask.regions import resample

PASTED = ("background", "aeroplane", "car", "cat", "person")
CANVAS = (720, 960)
CELL = 80  # pixels; each object lies in a cell of its own

Row = tuple[object, ...]


def figures(learn: Sequence[Scene], score: Sequence[Scene], jobs: int | None, **settings: str) -> Row:
    model = tagmask.train(learn, names=False, jobs=jobs, **settings)
    scores = tagmask.evaluate(model, score, jobs=jobs)
    found = scores.objects
    return str(model.recipe.encoder.scale), scores.miou, found.f1, found.ap, found.count_error


def resized(root: Path, jobs: int | None) -> Iterator[Row]:
    def scaled(scene: Scene, factor: float) -> Scene:
        shape, mask = tuple(round(factor * side) for side in scene.shape), scene.labels.mask
        values, instances = (resample(each, shape) for each in (mask.read(), mask.read_instances()))
        labels = Labels(mask=Mask(values, mask.names, instances))
        return Scene(resize_smoothly(scene.rgb, shape), labels=labels)

    parts = [
        [scene for scene in tagmask.load(root / "nuclei" / part, use="masks") if max(scene.shape) <= 400][:20]
        for part in ("train", "test")
    ]
    for factor in (0.5, 1, 2):
        yield f"`nuclei` times {factor}", *figures(*([scaled(s, factor) for s in p] for p in parts), jobs)


def pasted_scenes(root: Path, part: str, count: int) -> list[Scene]:
    """The grounds are photos with none of the classes, so that nothing in them lacks a label."""
    rng, things, grounds = np.random.default_rng(0), [], []
    for scene in tagmask.load(root / "voc2007" / part, use=["tags", "masks"]):
        if not scene.labels.tags & set(PASTED):
            grounds.append(scene.rgb)
        for name in sorted(scene.labels.tags & set(PASTED)):
            own = (scene.labels.mask.indices([name]) == 0).view(np.uint8)
            _, patches, stats, _ = cv2.connectedComponentsWithStats(own)
            largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
            x, y, width, height, area = stats[largest]
            if area > 5000:
                window = np.s_[y : y + height, x : x + width]
                things.append((PASTED.index(name), scene.rgb[window], patches[window] == largest))

    def made() -> Scene:
        rgb = resize_smoothly(grounds[rng.integers(len(grounds))], CANVAS)
        values, instances = np.zeros(CANVAS, np.uint8), np.zeros(CANVAS, np.int32)
        corners = rng.permutation(np.argwhere(np.ones(np.array(CANVAS) // CELL)))[:12] * CELL
        for number, corner in enumerate(corners, 1):
            label, colours, inside = things[rng.integers(len(things))]
            shape = np.maximum(np.multiply(inside.shape, rng.uniform(36, 56) / max(inside.shape)), 4).astype(
                int
            )
            top, left = corner + rng.integers(CELL - shape)
            window, inside = (
                np.s_[top : top + shape[0], left : left + shape[1]],
                resample(inside, tuple(shape)),
            )
            rgb[window][inside] = resize_smoothly(colours, tuple(shape.tolist()))[inside]
            values[window][inside], instances[window][inside] = label, number
        return Scene(rgb, labels=Labels(mask=Mask(values, PASTED, instances)))

    return [made() for _ in range(count)]


def pasted(root: Path, jobs: int | None) -> Iterator[Row]:
    learn, score = pasted_scenes(root, "train", 16), pasted_scenes(root, "test", 10)
    yield "pasted small", *figures(learn, score, jobs)
    yield "pasted small, `--set scale=1x`", *figures(learn, score, jobs, scale="1x")


def main() -> None:
    parts = {part.__name__: part for part in (resized, pasted)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    logging.getLogger("tagmask").setLevel(logging.ERROR)
    rows = (row for name in options.parts for row in parts[name](options.data, options.jobs))
    print_table(("pictures", "scale", "mIoU", "object F1", "mask AP", "count error"), rows)


if __name__ == "__main__":
    main()
