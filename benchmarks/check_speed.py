"""`tagmask check` on images with a COCO file, beside supervision loading the same folder.

python -m benchmarks.check_speed [--polygons] [--images N ...]

The images are generated. Each has seven objects, which is the mean in COCO.
"""

import argparse
import json
import resource
import subprocess
import sys
import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.common import cpu_seconds, print_table

OBJECTS, CLASSES, VERTICES = 7, 80, 24

LOAD_WITH_SUPERVISION = """
import sys, warnings, supervision
warnings.simplefilter("ignore")
supervision.DetectionDataset.from_coco(sys.argv[1] + "/images", sys.argv[1] + "/annotations.json")
"""


def write_folder(folder: Path, count: int, size: tuple[int, int], polygons: bool) -> None:
    rng = np.random.default_rng(0)
    (folder / "images").mkdir()
    encoded = BytesIO()
    Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize(size).save(encoded, "JPEG")
    jpeg = encoded.getvalue()
    images, annotations = [], []
    ring = np.exp(2j * np.pi * np.arange(VERTICES) / VERTICES)
    for n in range(count):
        # A comment makes each file differ, at no cost in encoding.
        (folder / f"images/{n:06d}.jpg").write_bytes(jpeg[:2] + b"\xff\xfe\x00\x08" + b"%06d" % n + jpeg[2:])
        images.append({"id": n, "file_name": f"{n:06d}.jpg", "width": size[0], "height": size[1]})
        for x, y, width, height in (rng.uniform(0.05, 0.5, (OBJECTS, 4)) * (size * 2)).round(2).tolist():
            outline = np.column_stack([x + width * (1 + ring.real) / 2, y + height * (1 + ring.imag) / 2])
            annotations.append(
                {
                    "id": len(annotations),
                    "image_id": n,
                    "category_id": int(rng.integers(CLASSES)),
                    "bbox": [x, y, width, height],
                    "area": round(width * height),
                    "iscrowd": 0,
                    "segmentation": [outline.round(2).ravel().tolist()] if polygons else [],
                }
            )
    categories = [{"id": n, "name": f"class {n}"} for n in range(CLASSES)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(document))


def command_seconds(*arguments: str) -> float:
    """The CPU time of a Python process, with its start and imports."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(count: int, polygons: bool, repeats: int) -> Iterator[list[object]]:
    import supervision

    import tagmask

    warnings.filterwarnings("ignore", "Loading COCO polygon")
    # supervision keeps a full-size mask for each polygon: at 640x480, 21 GB for 10,000 images.
    size = (128, 96) if polygons else (640, 480)
    with TemporaryDirectory() as name:
        write_folder(Path(name), count, size, polygons)
        calls = (
            cpu_seconds(lambda: tagmask.check(name), repeats),
            cpu_seconds(
                lambda: supervision.DetectionDataset.from_coco(f"{name}/images", f"{name}/annotations.json"),
                repeats,
            ),
        )
        commands = (
            min(command_seconds("-m", "tagmask", "check", name) for _ in range(repeats)),
            min(command_seconds("-c", LOAD_WITH_SUPERVISION, name) for _ in range(repeats)),
        )
    for what, (ours, theirs) in (("call", calls), ("command", commands)):
        yield [f"{count:,}", what, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polygons", action="store_true", help="outline each object, on 128x96 images")
    parser.add_argument("--images", type=int, nargs="+", default=[2_500, 10_000])
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    rows = (row for count in options.images for row in measure(count, options.polygons, options.repeats))
    print_table(["images", "timed", "tagmask, CPU s", "supervision, CPU s", "ratio"], rows)


if __name__ == "__main__":
    main()
