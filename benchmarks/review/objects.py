"""The actions that a simulated user needs to outline objects in the editor.

python -m benchmarks.review.objects DATA_FOLDER [--scenes 56] [--out LABELLED]

The scenes are an even sample of `coco` val, labelled from its tags. Each true object is outlined on its own,
from nothing: by a tight box or by a click in its middle, and then by clicks in the middle of the largest
mistake. A click that makes it worse is undone, which is an action too, and is not tried there again.

For the whole set, the user stops at whichever IoU brings the mean to its goal, after 10 actions on an object
at most. With the page, they start from the model's object if it is that good and else from a box, press a key
where the class is wrong, select and delete what is left of the model's other objects, and press Done. With
SAM alone, they press a key for the class of each object. Nobody zooms.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time

import cv2
import numpy as np

import tagmask
from benchmarks.common import print_table
from benchmarks.review.session import Session
from tagmask.labels import VOID
from tagmask.review.editing.vector_shapes import box_of, deepest

GOAL, ENOUGH = 0.85, 0.92
MEANS = (0.8, 0.84, GOAL)
MOST_ACTIONS = 10
LARGE = 32  # pixels, on both sides of the box


@dataclass
class Trial:
    """`boxed` and `clicked` are the best IoU so far after each action. `found` is the model's."""

    side: int
    found: float
    misnamed: bool
    boxed: list[float]
    clicked: list[float]


SceneTrials = tuple[list[Trial], int]


class User:
    def __init__(self, session: Session) -> None:
        self.session, self.seconds = session, list[float]()

    def trials(self, record: tagmask.dataset.Record) -> SceneTrials:
        """One for each true object, and the number of the model's objects that would have to be deleted."""
        session, mask = self.session, record.labels.mask.loaded()
        session.wait_for(lambda: session.send("look", id=record.id, coming=[])["ready"])
        values, instances = mask.indices(session.page.legend), mask.read_instances()
        sheet, trials = session.page.sheet(record.id), []
        shown = sheet.shown
        for number in np.unique(instances[instances > 0]):
            truth = instances == number
            rivals = np.unique(shown.ids[truth & (shown.values == values)])
            found = max((_iou(shown.ids == rival, truth) for rival in rivals), default=0)
            x0, y0, x1, y1 = box = box_of(truth)
            boxed, value = self._outline(record.id, truth, {"box": box})
            clicked, _ = self._outline(record.id, truth, {"point": deepest(truth)})
            trials.append(Trial(min(x1 - x0, y1 - y0), found, value != values[truth][0], boxed, clicked))
            sheet, _ = sheet.with_object(truth, values[truth][0])
        return trials, np.count_nonzero(np.unique(sheet.shown.ids[sheet.paint.values == VOID]))

    def _outline(self, scene_id: str, truth: np.ndarray, gesture: dict) -> tuple[list[float], int]:
        ious, inside, tried, selected, value = [0.0], np.zeros_like(truth), np.zeros_like(truth), 0, 0
        while len(ious) <= MOST_ACTIONS and ious[-1] < ENOUGH:
            started = thread_time()
            answer = self.session.send("prompt", id=scene_id, selected=selected, **gesture)
            self.seconds.append(thread_time() - started)
            sheet = self.session.page.sheet(scene_id)
            now = sheet.shown.ids == answer["selected"] if answer else inside
            if answer and (not selected or _iou(now, truth) >= ious[-1] - 0.02):
                inside, selected, value = now, answer["selected"], sheet.class_of[answer["selected"]]
            elif answer and _iou(now, truth) < ious[-1]:
                self.session.send("undo")
                ious.append(ious[-1])
            ious.append(max(ious[-1], _iou(inside, truth)))
            if "point" in gesture:
                cv2.circle(tried.view(np.uint8), tuple(map(int, gesture["point"])), 3, 1, -1)
            point = deepest(max((truth & ~inside & ~tried, inside & ~truth & ~tried), key=_depth))
            gesture = {"point": point, "positive": bool(truth[int(point[1]), int(point[0])])}
        self.session.send("reset", id=scene_id)
        return ious[1 : MOST_ACTIONS + 1], value


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    return float((one & other).sum() / (one | other).sum())


def _depth(inside: np.ndarray) -> float:
    return cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3).max()


def _until(ious: list[float], goal: float) -> tuple[int, float]:
    """The actions that are spent on the way to `goal`, and the IoU that they reach."""
    return next(((n, iou) for n, iou in enumerate(ious, 1) if iou >= goal), (len(ious), ious[-1]))


def one_object(name: str, runs: list[list[float]]) -> tuple[object, ...]:
    needed = np.array([_until(ious, GOAL)[0] if ious[-1] >= GOAL else np.inf for ious in runs])
    shares = (f"{np.mean(needed <= most):.0%}" for most in (1, 2, 4, MOST_ACTIONS))
    return name, len(runs), float(np.median(needed)), *shares


def _finish(scene: SceneTrials, goal: float, start: str, with_page: bool) -> tuple[int, list[float]]:
    """The actions that are spent on one scene, and its objects' IoUs."""
    trials, leftovers = scene
    kept = [trial.found for trial in trials if with_page and trial.found >= goal]
    drawn = [trial for trial in trials if not with_page or trial.found < goal]
    reached = [_until(getattr(trial, start), goal) for trial in drawn]
    keys = sum(trial.misnamed or not with_page for trial in drawn)
    # The leftovers are selected one by one, or by selecting all the model's and letting go of the good ones.
    deleting = 1 + min(leftovers, 1 + len(kept)) if with_page and leftovers else 0
    return sum(actions for actions, _ in reached) + keys + deleting + 1, kept + [iou for _, iou in reached]


def whole_set(scenes: list[SceneTrials], wanted: float, start: str, with_page: bool) -> str:
    """The actions that bring the mean IoU to `wanted`, or as near as it gets, and that mean."""
    for goal in np.arange(0.6, ENOUGH + 0.001, 0.002):
        actions, ious = zip(*(_finish(scene, goal, start, with_page) for scene in scenes), strict=True)
        if (mean := np.concatenate(ious).mean()) >= wanted:
            break
    return f"{sum(actions):,} ({mean:.3f})"


def measure(data: Path, out: Path, scenes: int) -> None:
    records = tagmask.load(data, use="masks").records
    chosen = [records[n * len(records) // scenes] for n in range(min(scenes, len(records)))]
    user = User(Session(out))
    tried = [user.trials(record) for record in chosen]
    trials = [trial for own, _ in tried for trial in own]
    large = [trial for trial in trials if trial.side >= LARGE]
    print_table(
        (
            "first action",
            "objects",
            f"median actions to {GOAL}",
            "in 1",
            "in 2",
            "in 4",
            f"in {MOST_ACTIONS}",
        ),
        [one_object("box", [t.boxed for t in large]), one_object("click", [t.clicked for t in large])],
    )
    print_table(
        (f"{len(trials)} objects in {len(chosen)} scenes", *(f"actions to {mean}" for mean in MEANS)),
        [
            (name, *(whole_set(tried, mean, *way) for mean in MEANS))
            for name, *way in [
                ("the page", "boxed", True),
                ("SAM boxes, then clicks", "boxed", False),
                ("SAM clicks alone", "clicked", False),
            ]
        ],
    )
    print(
        "\nCPU ms an action: median {:.0f}, 95% {:.0f}".format(*1000 * np.percentile(user.seconds, [50, 95]))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", type=int, default=56)
    parser.add_argument(
        "--out", type=Path, help="what `label` wrote for coco val, to use in place of a new run"
    )
    options = parser.parse_args()
    data = options.data / "coco" / "val"
    with TemporaryDirectory() as scratch:
        measure(
            data, options.out or tagmask.label(data, Path(scratch, "out"), use="tags").path, options.scenes
        )


if __name__ == "__main__":
    main()
