"""How many times as fast as its peer each job is. Both sides of a ratio are timed in one run.

python -m benchmarks.ratios DATA [commands] [boxes] [names] [--photos N] [--peer-photos N]

commands  `benchmarks.speed commands`: `train`, `predict`, and training again
boxes     `benchmarks.boxes speed`: `label` from boxes
names     `train --classes` and then `predict`, from an empty cache, beside `benchmarks.peer_names`

Run it on a quiet machine.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import tagmask
from benchmarks import boxes, speed
from benchmarks.common import print_table
from tagmask.assess.metrics import Scores, confusion

Row = tuple[str, str, float]


def of_commands(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    for work, ours, peer, theirs in speed.commands(options.data, scratch):
        yield work, peer, theirs / ours


def of_boxes(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    _, *peers = boxes.speed(argparse.Namespace(data=options.data, every=1, peer_photos=options.peer_photos))
    for peer, *_, ratio in peers:
        yield "`label` from boxes", peer, ratio


def of_names(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    """In CPU seconds. The photos are those of `voc2007`, its test split first, and then those of `coco`."""
    import torch

    from benchmarks import peer_names

    test, photos, model = (
        tagmask.load(options.data / "voc2007/test"),
        scratch / "photos",
        scratch / "m.tagmask",
    )
    classes, parts = ("background", *test.names), ("test", "train", "val")
    files = [
        f for s in ("voc2007", "coco") for p in parts for f in sorted(options.data.glob(f"{s}/{p}/images/*"))
    ]
    photos.mkdir()
    for file in (files := files[: options.photos]):
        shutil.copyfile(file, photos / file.name)

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for arguments in (
        ["train", photos, "--classes", ",".join(test.names), "-o", model],
        ["predict", model, photos, "-o", scratch / "out"],
    ):
        environment = os.environ | {"TAGMASK_CACHE": str(scratch / "cache")}
        subprocess.run(
            [sys.executable, "-m", "tagmask", *arguments], env=environment, check=True, stdout=sys.stderr
        )
    ours = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / len(files)

    torch.set_num_threads(1)
    peer_names.network(False), peer_names.text_embeddings(test.names)
    seen = min(len(test), len(files))
    sample = test.subset(range(0, seen, max(1, seen // options.peer_photos))[: options.peer_photos])
    start = time.process_time()
    masks = [peer_names.named_mask(scene.rgb, test.names) for scene in sample]
    theirs = (time.process_time() - start) / len(sample)
    pairs = zip(sample.records, masks, strict=True)
    counts = sum(confusion(record.labels.mask.indices(classes), mask, len(classes)) for record, mask in pairs)
    miou = tagmask.evaluate(model, sample).miou
    yield (
        f"from names, {len(files):,} photos: {ours:.2f} s each, mIoU {miou:.1f}",
        f"SAM and SigLIP, {len(sample)} photos: {theirs:.0f} s each, mIoU {Scores(classes, counts).miou:.1f}",
        theirs / ours,
    )


def main() -> None:
    parts = {"commands": of_commands, "boxes": of_boxes, "names": of_names}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--peer-photos", type=int, default=10)
    options = parser.parse_args()

    def rows() -> Iterator[Row]:
        for name in options.parts:
            with TemporaryDirectory() as scratch:
                yield from parts[name](options, Path(scratch))

    print_table(("work", "peer", "times as fast"), rows())


if __name__ == "__main__":
    main()
