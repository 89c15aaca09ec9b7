from copy import copy

import numpy as np
import pytest

from tagmask import Dataset, Labels, Mask, Scene
from tagmask.api.sequence_labels import with_carried_labels
from tagmask.run.runner import Runner
from tests.walks import CLASSES, walk


def dataset(frames, labels):
    scenes = [copy(frame) for frame in frames]
    for number, scene in enumerate(scenes):
        scene.id, scene.labels = f"{number:02d}", labels.get(number, Labels())
    return Dataset.from_scenes(scenes)


def click(frame, name):
    rows, columns = np.nonzero(frame.labels.mask.indices([name]) == 0)
    y, x, values = int(rows.mean()), int(columns.mean()), np.full(frame.shape, 255, np.uint8)
    values[y - 1 : y + 2, x - 1 : x + 2] = 0
    return Labels(corrections=Mask(values, [name]))


@pytest.mark.parametrize("kind", ["box", "click"])
def test_one_box_or_click_labels_every_view_of_its_object_and_nothing_else(kind):
    frames = walk().frames
    boxes = [box for box in frames[3].labels.boxes if box.name == "cereal"]
    given = Labels(boxes=boxes) if kind == "box" else click(frames[3], "cereal")
    records = with_carried_labels(dataset(frames, {3: given}), "fast", Runner()).records
    for frame, record in zip(frames, records, strict=True):
        if frame is not frames[3]:
            carried, true = (
                record.labels.mask.indices(["cereal"]) == 0,
                frame.labels.mask.indices(["cereal"]) == 0,
            )
            assert true[carried].mean() > 0.95 and carried[true].mean() > 0.3
            assert record.labels.tags == {"cereal"}


def test_what_gives_no_depth_is_carried_too():
    frames, truths = [], [frame.labels.mask.indices(["cereal"]) == 0 for frame in walk().frames[2:6]]
    for frame, true in zip(walk().frames[2:6], truths, strict=True):
        holes = true & (np.indices(true.shape).sum(axis=0) // 4 % 3 > 0)
        frames.append(Scene(frame.rgb, np.where(holes, 0, frame.depth), frame.camera))
    given = Labels(mask=Mask(truths[1].astype(np.uint8), ["background", "cereal"]))
    records = with_carried_labels(dataset(frames, {1: given}), "fast", Runner()).records
    for true, record in zip(truths, records, strict=True):
        carried = record.labels.mask.indices(["cereal"]) == 0
        assert true[carried].mean() > 0.95 and carried[true].mean() > 0.6


def test_a_class_that_is_boxed_in_another_frame_is_no_longer_absent():
    frames = walk().frames
    given = {
        n: Labels(boxes=[b for b in frames[n].labels.boxes if b.name == name])
        for n, name in ((2, "cereal"), (9, "cola"))
    }
    labels = with_carried_labels(dataset(frames, given), "fast", Runner()).records[2].labels
    assert labels.listed == {"cereal", "cola"} and labels.boxes == given[2].boxes
    carried = labels.mask.indices(CLASSES)
    assert set(np.unique(carried)) == {CLASSES.index("cola"), 255}


def test_nothing_is_carried_before_a_fixed_camera_or_between_unrelated_frames():
    first, other = walk().frames[0], walk(room=1).frames[0]
    for frames in ([first] * 4, [first, other] * 2):
        data = dataset(frames, {0: first.labels.only(["boxes"])})
        assert with_carried_labels(data, "fast", Runner()) is data
