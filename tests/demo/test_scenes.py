from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import tagmask
from tagmask.demo import render_scenes, write_scenes


@pytest.fixture(scope="module")
def scenes():
    return render_scenes(3, 2, width=160)


def test_tags_boxes_masks_and_objects_agree(scenes):
    for scene in scenes:
        mask, names = scene.labels.mask.read(), scene.labels.mask.names
        assert {names[value] for value in np.unique(mask)} == scene.labels.tags | {"background"}
        for found, box in zip(scene.objects, scene.labels.boxes, strict=True):
            rows, columns = np.nonzero(scene.instances == found.id)
            assert set(mask[rows, columns]) == {names.index(found.name)}
            assert box.xyxy == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert any(((scene.instances > 0) & (scene.labels.mask.read() == 0)).any() for scene in scenes)


def test_measured_points_lie_in_the_true_boxes(scenes):
    for scene in scenes:
        for found in scene.objects:
            points = scene.points[(scene.instances == found.id) & scene.valid]
            local = np.abs((points - found.box3d.center) @ found.box3d.rotation)
            assert np.mean((local < found.box3d.size / 2 + 0.008).all(axis=1)) > 0.9
            assert np.linalg.norm(points.mean(axis=0) - found.centroid) < 0.015


def test_the_seed_decides_everything(scenes):
    assert [s.fingerprint for s in render_scenes(1, 2, width=160)] == [s.fingerprint for s in scenes[:2]]
    for change in ({"seed": 1}, {"room": 1}):
        assert render_scenes(1, 1, width=160, **change)[0].fingerprint != scenes[0].fingerprint


def test_twelve_arrangements_of_five_show_each_object_five_times_and_no_pair_always_together():
    tags = [scene.labels.tags for scene in render_scenes(12, 1, per_scene=5, width=96)]
    assert list(Counter(name for names in tags for name in names).values()) == [5] * 12
    assert max(Counter(pair for names in tags for pair in combinations(sorted(names), 2)).values()) < 5


@pytest.mark.parametrize(
    ("layout", "objects", "distance"),
    [
        ("twins", ["cola"], 0.068),
        ("touching", ["cola", "lemonade"], 0.068),
        ("stacked", ["cola", "book"], 0.0715),
    ],
)
def test_layouts_put_objects_in_contact(layout, objects, distance):
    first, second = render_scenes(1, 1, objects=objects, layout=layout, width=96)[0].objects
    assert np.linalg.norm(first.box3d.center - second.box3d.center) == pytest.approx(distance)


def test_black_plastic_gives_no_depth():
    (scene,) = render_scenes(1, 1, objects=["speaker"], width=96)
    speaker = scene.labels.mask.read() == 1
    assert scene.valid[speaker].mean() < 0.05 < 0.85 < scene.valid[~speaker].mean()


@pytest.mark.parametrize("wrong", [{"objects": ["unicorn"]}, {"objects": 99}, {"layout": "heaped"}])
def test_unknown_choices_are_refused(wrong):
    with pytest.raises(tagmask.InputError, match="must be"):
        render_scenes(1, 1, **wrong)


def test_a_written_folder_reads_back_the_same(scenes, tmp_path):
    data = tagmask.load(write_scenes(scenes, tmp_path))
    assert not data.problems
    for written, read in zip(scenes, data, strict=True):
        assert (read.id, read.fingerprint) == (written.id, written.fingerprint)
        assert (read.labels.tags, read.labels.boxes) == (written.labels.tags, written.labels.boxes)
        np.testing.assert_array_equal(read.labels.mask.read(), written.labels.mask.read())
