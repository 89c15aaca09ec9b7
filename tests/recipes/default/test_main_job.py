"""Tags in, masks out, with the real backbone."""

import pytest

import tagmask
from tagmask.demo import render_scenes, write_scenes


@pytest.fixture(scope="module")
def rendered():
    return render_scenes(18, 1, objects=4, per_scene=2, distractors=0, width=240)


@pytest.mark.parametrize(("depth", "least"), [(False, 45), (True, 75)], ids=["photos", "frames"])
def test_tags_give_masks_and_a_model_for_new_scenes(rendered, tmp_path, depth, least):
    data = write_scenes(rendered[:14], tmp_path / "data", labels=["tags"], depth=depth)
    unseen = write_scenes(rendered[14:], tmp_path / "unseen", depth=depth)
    out = tagmask.label(data, data / "out", quality="fast")

    assert (
        min(tagmask.evaluate(out, rendered[:14]).miou, tagmask.evaluate(out.model_path, unseen).miou) > least
    )
    objects = [found for scene_id in out.scene_ids for found in out.objects(scene_id)]
    assert len(objects) < 2 * 14 * 2
    assert all((found.centroid is not None) == depth for found in objects if found.area > 100)
    assert out.report.stat().st_size
