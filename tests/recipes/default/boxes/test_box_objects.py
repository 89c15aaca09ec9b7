import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tagmask
from tagmask import Box, Labels, Mask, Scene
from tagmask.nn import hub, weights
from tagmask.nn.sam2 import Sam2
from tagmask.nn.sam2_prompts import Masks
from tagmask.recipes.default.boxes.box_objects import boxes_to_objects, undrawn_boxes
from tagmask.recipes.default.boxes.painting import OPEN, PaintParams, paint
from tagmask.recipes.default.boxes.prompting import Answers
from tagmask.run.cache import no_cache
from tests.recipes.default.scenes import labelled

CLASSES = ("background", "fruit", "leaf")
DISCS = [(40, 45, 26), (78, 55, 24), (58, 85, 22), (130, 30, 12)]


def fruit():
    """Three touching discs of one colour, each hiding a part of the one before, and one more."""
    y, x = np.indices((120, 160)) + 0.5
    rgb, truth = np.full((120, 160, 3), (40.0, 90, 50)), np.zeros((120, 160), int)
    for number, (cx, cy, radius) in enumerate(DISCS, 1):
        distance = np.hypot(x - cx, y - cy) / radius
        rgb[distance < 1] = np.outer(1 - 0.5 * distance[distance < 1] ** 2, (235, 60, 40))
        truth[distance < 1] = number
    rgb += np.random.default_rng(0).normal(0, 3, rgb.shape)
    boxes = [Box("fruit", (cx - r, cy - r, cx + r, cy + r)) for cx, cy, r in DISCS]
    return Scene(rgb.clip(0, 255).astype(np.uint8), labels=Labels(boxes=boxes)), truth


def objects_of(scene, labels, cached=no_cache):
    return boxes_to_objects(lambda: scene, labels, "fast", PaintParams(), cached)


def best_ious(truth, found):
    masks = [found == number for number in np.unique(found[found > 0])]
    trues = (truth == number for number in np.unique(truth[truth > 0]))
    return [max((true & mask).sum() / (true | mask).sum() for mask in masks) for true in trues]


def test_overlapping_boxes_part_along_the_real_edges(sam):
    scene, truth = fruit()
    labels = pickle.loads(pickle.dumps(objects_of(scene, scene.labels).labels))
    assert min(best_ious(truth, labels.drawn_instances())) > 0.88
    assert_array_equal(labels.drawn(CLASSES), labels.drawn_instances() > 0)


def test_odd_boxes_each_give_one_object_in_a_prediction(sam, photo_model):
    scene, (first, second) = fruit()[0], photo_model.classes[1:3]
    places = [(5, 5, 6, 6), (10, 110, 12, 111), (120, 80, 155, 115), (150, 100, 190, 140), (14, 19, 66, 71)]
    boxes = [Box(first, xyxy) for xyxy in places] + [Box(second, places[-1])]
    prediction = photo_model.predict(scene, Labels(boxes=[*boxes, boxes[-1]]))
    assert sorted(found.name for found in prediction.objects) == sorted(box.name for box in boxes)
    assert all(0 < found.score < 1 for found in prediction.objects)


def test_what_the_boxes_do_not_settle_is_left_void(sam):
    scene, _ = fruit()
    boxes = [scene.labels.boxes[3], Box("fruit", (14, 19, 66, 71), score=0.3)]
    drawn = objects_of(scene, Labels(boxes=boxes)).labels.drawn(CLASSES)
    assert (drawn[30, 130], drawn[45, 40], drawn[110, 10]) == (1, 255, 0)
    assert objects_of(scene, Labels(["leaf"], boxes)).labels.drawn(CLASSES)[110, 10] == 255


def test_an_outline_stays_as_drawn_beside_the_boxes_that_have_none(sam):
    scene, truth = fruit()
    square = np.zeros(truth.shape, int)
    square[20:70, 15:55] = 9
    labels = Labels(boxes=scene.labels.boxes, mask=Mask(np.where(square, 1, 255), CLASSES, square))
    assert undrawn_boxes(labels) == list(labels.boxes[1:])
    instances = objects_of(scene, labels).labels.drawn_instances()
    assert_array_equal(instances == instances[30, 30], square > 0)
    assert len(np.unique(instances)) == 5


def test_label_gives_frames_one_placed_object_a_box_and_runs_sam_once_a_scene(
    sam, frames, tiny_backbone, tmp_path, monkeypatch
):
    encoded, encode = [], Sam2.encode
    monkeypatch.setattr(Sam2, "encode", lambda *arguments: encoded.append(1) or encode(*arguments))
    scenes = [labelled(frame, frame.labels.only(["boxes"])) for frame in frames[:4]]
    folder = tagmask.label(scenes, tmp_path, backbone=tiny_backbone, quality="fast", jobs=1)
    assert len(encoded) == len(scenes)
    for frame in frames[:4]:
        result = folder.read(frame.id)
        assert sorted(found.name for found in result.objects) == sorted(b.name for b in frame.labels.boxes)
        assert all(found.box3d for found in result.objects)
        assert np.mean(best_ious(frame.labels.mask.read(), result.mask)) > 0.8


@pytest.fixture
def offline(monkeypatch):
    def download(*arguments):
        raise ConnectionError

    monkeypatch.delenv("TAGMASK_SAM")
    monkeypatch.setattr(hub, "downloaded", lambda *arguments: {})
    monkeypatch.setattr(hub, "download", download)
    monkeypatch.setattr(weights, "_failures", {})
    for name in ("_find", "_missing"):  # as in a new process
        monkeypatch.setattr(weights, name, cache(getattr(weights, name).__wrapped__))


def test_without_sams_weights_label_goes_on_and_says_so_once(
    offline, frames, tiny_backbone, tmp_path, caplog
):
    scenes = [Scene(frame.rgb, labels=frame.labels.only(["boxes"])) for frame in frames[:4]]
    folder = tagmask.label(scenes, tmp_path, backbone=tiny_backbone, quality="fast", jobs=1)
    assert caplog.text.count("SAM is not used") == 1
    assert "could not be downloaded" in folder.run["unavailable_networks"]["sam2"]
    assert len(folder.read("000000").objects) == len(scenes[0].labels.boxes)


def side_by_side(logits, closer=()):
    """Answers for boxes of 20x20 pixels in a row."""
    shape, extents = (20, 20 * len(logits)), [(20 * n, 0, 20 * n + 20, 20) for n in range(len(logits))]
    first, second = (
        [
            Masks(np.float32(each)[None], np.ones(1), xyxy, shape)
            for each, xyxy in zip(some, extents, strict=False)
        ]
        for some in (logits, closer)
    )
    return Answers([Box("leaf", xyxy) for xyxy in extents], shape, first, dict(enumerate(second)))


def test_a_hole_stays_only_if_the_surroundings_show_through_it():
    radii = np.hypot(*(np.indices((20, 20)) - 9.5))
    ring, hole = (radii > 5) & (radii < 10), radii <= 5
    washer = np.where(ring[..., None], (200, 200, 200), (30, 30, 90)).astype(np.uint8)
    track = np.where(hole[..., None], (20, 140, 20), washer).astype(np.uint8)
    answers = side_by_side([np.where(ring, 9, -9)] * 2)
    owners = paint(answers, lambda: np.hstack([washer, track]), PaintParams())[0]
    assert np.array_equal(owners, np.hstack([ring, 2 * (ring | hole)]))


def test_the_model_decides_the_rest_of_a_large_box_that_sam_doubts():
    answers = side_by_side([np.where(np.indices((20, 20))[0] < 8, 9, -9)] * 2)
    answers.masks[0].ious[:] = 0.4
    owners = paint(answers, lambda: np.zeros((20, 40, 3), np.uint8), PaintParams())[0]
    assert owners[[0, -1]][:, [0, -1]].tolist() == [[1, 2], [OPEN, 0]]


def test_a_closer_look_outweighs_the_first():
    first, other = side_by_side(np.full((2, 20, 20), 1), closer=np.full((1, 20, 20), -1))
    assert (first.logits < 0).all() and (other.logits == 1).all()


def test_where_sam_finds_no_edge_only_its_sure_pixels_count():
    logits = np.zeros((2, 20, 20)) - 0.7
    logits[0, 8:12], logits[1] = 9, np.where(np.eye(20), -9, 9)
    owners, _, stable = paint(side_by_side(logits), lambda: np.zeros((20, 40, 3), np.uint8), PaintParams())
    assert stable.tolist() == [False, True]
    assert owners[:, 5].tolist() == [OPEN] * 8 + [1] * 4 + [OPEN] * 8
    assert OPEN not in owners[:, 20:]
