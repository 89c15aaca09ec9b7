"""The default recipe's speed: whole commands beside the peer script, and single scenes through the API.

python -m benchmarks.speed DATA commands    elapsed time, each command in a new process on the same cores
python -m benchmarks.speed DATA scenes      `Model.predict` on arrays, from a thumbnail to 5 million points

Run it on a quiet machine. Downloads and compilation happen before anything is timed.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tagmask
from benchmarks.common import print_table, wall_seconds
from tagmask import Scene


def seconds(module: str, *arguments: object, cache: Path | None = None, repeats: int = 1) -> float:
    line = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {"TAGMASK_CACHE": str(cache)}
    return wall_seconds(
        partial(subprocess.run, line, env=environment, check=True, capture_output=True), repeats
    )


def commands(data: Path, scratch: Path) -> Iterator[tuple[str, float, str, float]]:
    ours, peer = partial(seconds, "tagmask"), partial(seconds, "benchmarks.peer")
    train = Path(shutil.copytree(data / "voc2007/train", scratch / "train", copy_function=shutil.copyfile))
    photos = sorted((data / "voc2007/test/images").iterdir())
    model, weights = scratch / "model.tagmask", scratch / "weights.npy"
    ours("label", *sorted(train.glob("images/*"))[:8], "-o", scratch / "first", cache=scratch / "first-cache")

    cold = ours("train", train, "--use", "masks", "-o", model, cache=scratch / "masks")
    yield "`train` on 209 masks, cold cache", cold, "float32", peer("train", weights, train)

    cold = ours("predict", model, photos[0].parent, "-o", scratch / "ours", cache=scratch / "predict")
    for kind, flags in (("float32", []), ("bfloat16", ["--bfloat16"])):
        yield (
            "`predict` 210 photos, cold cache",
            cold,
            kind,
            peer("predict", weights, scratch / "peer", *photos, *flags),
        )

    alone = min(
        ours("predict", model, p, "-o", scratch / p.stem, cache=scratch / "masks") for p in photos[:3]
    )
    peer_alone = peer("predict", weights, scratch / "peer", photos[0], repeats=3)
    yield "a new process, one photo", alone, "float32", peer_alone

    from_tags = ("train", train, data / "voc2007/val", "--use", "tags", "-o", model)
    cold = ours(*from_tags, cache=scratch / "tags")
    tags = train / "tags.csv"
    tags.write_text(tags.read_text().replace("aeroplane;person", "aeroplane", 1))
    yield (
        "`train` on 422 photos again, after editing tags",
        ours(*from_tags, cache=scratch / "tags"),
        "the cold run",
        cold,
    )


def scenes(data: Path) -> Iterator[tuple[object, ...]]:
    frames = tagmask.load(data / "osd/train", use="tags").subset(range(0, 74, 3))
    frame = tagmask.load(data / "osd/test", use=())[0]
    photo, points, colours = Scene(frame.rgb), frame.points[frame.valid], frame.rgb[frame.valid]
    rng = np.random.default_rng(0)

    def cloud(count: int) -> Scene:
        rows = rng.integers(len(points), size=count)
        return Scene(colours[rows], xyz=points[rows] + rng.normal(0, 3e-4, (count, 3)))

    inputs = {
        "64x48 photo": photo.resized(48, 64),
        "640x480 photo": photo,
        "640x480 depth frame": frame,
        "24-megapixel photo": photo.resized(4242, 5656),
        "5,000 points": cloud(5000),
        "5 million points": cloud(5_000_000),
    }
    models = [tagmask.train(frames, quality=quality) for quality in ("fast", "balanced", "best")]
    for name, scene in inputs.items():
        repeats = 2 if np.prod(scene.shape) > 1e6 else 5
        yield name, *(round(1000 * wall_seconds(partial(model.predict, scene), repeats)) for model in models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["commands", "scenes"])
    options = parser.parse_args()
    if options.what == "scenes":
        print_table(("input", "fast, ms", "balanced, ms", "best, ms"), scenes(options.data))
        return
    with TemporaryDirectory() as scratch:
        rows = ((*row, row[3] / row[1]) for row in commands(options.data, Path(scratch)))
        print_table(("work", "tagmask, s", "peer", "peer, s", "ratio"), rows)


if __name__ == "__main__":
    main()
