"""Time and peak memory of `train`, `label` and `predict` as the number of photos grows. POSIX only.

python -m benchmarks.scale [--scenes 1000 10000] [--width 480] [OPTIONS OF train AND label]

The photos are rendered scenes, each with noise of its own so that no two share a cache entry.
`train` starts from an empty cache, and `label` and `predict` from the one that it left.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.common import print_table


def write_photos(folder: Path, count: int, width: int) -> None:
    from tagmask.demo import render_scenes

    scenes = render_scenes(40, 3, width=width)
    noise = np.random.default_rng(0)
    folder.mkdir()
    rows = ["image,tags"]
    for number in range(count):
        scene = scenes[number % len(scenes)]
        rgb = scene.rgb ^ noise.integers(0, 8, scene.rgb.shape, np.uint8)
        Image.fromarray(rgb).save(folder / f"{number:06d}.jpg", quality=90)
        rows.append(f"{number:06d}.jpg,{';'.join(sorted(scene.labels.tags or ()))}")
    (folder / "tags.csv").write_text("\n".join(rows))


def measure(arguments: list[str], cache: Path) -> tuple[float, float, float]:
    """Elapsed seconds, CPU seconds and peak megabytes of one command."""
    start = time.perf_counter()
    process = os.posix_spawn(
        sys.executable,
        [sys.executable, "-m", "tagmask", *arguments],
        os.environ | {"TAGMASK_CACHE": str(cache)},
        file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)],
    )
    _, status, usage = os.wait4(process, 0)
    if status:
        sys.exit(f"tagmask {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6


def rows(counts: list[int], width: int, learning: list[str]) -> Iterator[tuple[object, ...]]:
    for count in counts:
        with TemporaryDirectory() as scratch:
            photos, model, cache = f"{scratch}/photos", f"{scratch}/model.tagmask", Path(scratch, "cache")
            with ProcessPoolExecutor(1) as pool:  # a command's peak would include this process's
                pool.submit(write_photos, Path(photos), count, width).result()
            for arguments in (
                ["train", photos, "-o", model, *learning],
                ["label", photos, "-o", f"{scratch}/labelled", *learning],
                ["predict", model, photos, "-o", f"{scratch}/predicted"],
            ):
                elapsed, cpu, peak = measure(arguments, cache)
                yield arguments[0], count, elapsed, 1000 * cpu / count, round(peak)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--scenes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--width", type=int, default=480)
    options, learning = parser.parse_known_args()
    header = ("command", "photos", "seconds", "CPU ms a photo", "peak MB")
    print_table(header, rows(options.scenes, options.width, learning))


if __name__ == "__main__":
    main()
