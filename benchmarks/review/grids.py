"""How much of the gap in mIoU between tags and masks a simulated user closes in the class grids.

python -m benchmarks.review.grids DATA_FOLDER [--sets coco vhr10] [--answers 200] [--runs 3] [--validation]

The user gives each class an equal share of the answers, on its first found crops and near misses in turn,
and then retrains once. A crop is the class that has most of it, if one has 60%, and is rejected if less than
30% of it is the class that was asked about. Any other is passed over, and still counts as an answer.

The model from tags, the answers on its grids, and the model from masks are made once a set, with seed 0.
The runs learn from those answers with seeds 0, 1 and so on, as Retrain does; the first is the page's own.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import tagmask
from benchmarks.common import print_table
from benchmarks.review.session import Session
from tagmask.api.training import Training
from tagmask.labels import VOID, Mask
from tagmask.run.runner import Runner

MOSTLY, HARDLY = 0.6, 0.3


def answer(session: Session, truths: dict[str, Mask], answers: int) -> Counter[str]:
    names, given = session.page.classes.names, Counter[str]()
    session.wait_for(lambda: "edition" in session.get("grid", name=names[0]))
    for done, name in enumerate(names):
        grid = session.get("grid", name=name)
        crops = filter(None, chain.from_iterable(zip_longest(grid["found"], grid["missed"])))
        for crop in islice(crops, (answers - given.total()) // (len(names) - done)):
            given[_answer_one(session, grid["edition"], name, crop, truths[crop["scene"]])] += 1
    return given


def _answer_one(session: Session, edition: str, asked: str, crop: dict, truth: Mask) -> str:
    """The user sees a crop's outline by accepting it, and takes that back if it is wrong."""
    page, question = session.page, {"edition": edition, "class": asked, "crop": crop["crop"]}
    before = page.sheet(crop["scene"]).paint.ids
    if not (session.send("answer", **question, name=asked) or {}).get("edited"):
        return "passed"
    after = page.sheet(crop["scene"]).paint.ids
    values = truth.indices(page.legend)[(after != before) & (after > 0)]
    shares = np.bincount(values, minlength=VOID + 1) / max(len(values), 1)
    if shares[page.legend.index(asked)] >= MOSTLY:
        return "accepted"
    session.send("undo")
    if shares[1:VOID].max() >= MOSTLY:
        session.send("answer", **question, name=page.legend[1 + shares[1:VOID].argmax()])
        return "renamed"
    if shares[page.legend.index(asked)] < HARDLY and shares[VOID] < HARDLY:
        session.send("answer", **question, name=None)
        return "rejected"
    return "passed"


def retrain(session: Session) -> tuple[float, float]:
    """The CPU seconds until the open scene is back, and until the files are written."""
    started = process_time()
    session.send("retrain")
    session.wait_for(lambda: (status := session.get("retrain"))["writing"] or not status["running"])
    back = process_time() - started
    session.wait_for(lambda: not session.get("retrain")["running"])
    assert "error" not in (outcome := session.get("retrain")), outcome
    return back, process_time() - started


def measure(folder: Path, options: argparse.Namespace, out: Path) -> tuple[object, ...]:
    def score(model: tagmask.Model | Path) -> float:
        return tagmask.evaluate(model, folder / options.split).miou

    masks = tagmask.load(folder / "train", use="masks")
    first = tagmask.Model.load(tagmask.label(folder / "train", out, use="tags").model_path)
    floor = score(first)
    session = Session(out)
    given = answer(session, {record.id: record.labels.mask for record in masks.records}, options.answers)
    seconds = retrain(session)
    answered = tagmask.load(folder / "train", labels=out / "corrections", use="tags")
    scores = [score(out / "model.tagmask")]
    for seed in range(1, options.runs):
        scores.append(
            score(Training.of("default", {}, True, seed).run(answered, Runner.create(), earlier=first))
        )
    ceiling = options.masks.get(folder.name) or score(tagmask.train(masks))
    return (
        folder.name,
        ", ".join(f"{count} {kind}" for kind, count in sorted(given.items())),
        floor,
        f"{fmean(scores):.1f} ({', '.join(f'{each:.1f}' for each in scores)})",
        ceiling,
        f"{(fmean(scores) - floor) / (ceiling - floor):.0%}",
        *seconds,
    )


def rows(options: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            yield measure(options.data / name, options, Path(scratch, "out"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["coco", "vhr10"])
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--validation", dest="split", action="store_const", const="val", default="test")
    parser.add_argument(
        "--masks", nargs="+", default=[], metavar="SET=MIOU", help="what masks reach, if that is known"
    )
    options = parser.parse_args()
    options.masks = {name: float(miou) for name, miou in (each.split("=") for each in options.masks)}
    header = ("set", "answers", "tags", "tags and answers", "masks", "gap closed")
    print_table((*header, "scene back, CPU s", "files written, CPU s"), rows(options))


if __name__ == "__main__":
    main()
