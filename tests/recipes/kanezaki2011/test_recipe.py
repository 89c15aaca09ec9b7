import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import tagmask
from tagmask.demo import render_scenes
from tagmask.errors import InputError
from tagmask.labels import VOID, Labels
from tagmask.recipes.settings import make_settings
from tagmask.scene import Scene


def render(arrangements, views, room):
    return render_scenes(arrangements, views, objects=3, per_scene=2, distractors=0, room=room, width=160)


@pytest.fixture(scope="module")
def scenes():
    return render(6, 2, room=0)


@pytest.fixture(scope="module")
def unseen():
    return render(3, 1, room=1)


@pytest.fixture(scope="module")
def model(scenes):
    return train(scenes)


def train(scenes, use="tags", **settings):
    return tagmask.train(scenes, "kanezaki2011", use=[use], **settings)


def relabelled(scene, labels):
    return Scene(scene.rgb, scene.depth, scene.camera, id=scene.id, labels=labels)


def test_tags_teach_it_to_rank_outline_and_place_objects_in_another_room(model, unseen):
    scores = tagmask.evaluate(model, unseen)
    assert scores.ranking.rate(1) == 100 and scores.ranking.chance(1) < 30 and scores.miou > 75
    result = model.predict(unseen[0])
    assert np.array_equal(result.mask == VOID, ~unseen[0].valid)
    assert np.allclose(result.probabilities.sum(axis=1), 1)
    for true in unseen[0].objects:
        found = next(item for item in result.objects if item.name == true.name)
        assert np.linalg.norm(found.centroid - true.centroid) < 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"use": "boxes"},
        {"use": "masks"},
        {"paper": "d"},
        {"refine": False, "form": "oriented", "components": 20, "learner": "misvm", "kernel": "rbf"},
        {"learner": "misvm", "level": "bag"},
    ],
    ids=str,
)
def test_other_labels_and_settings_learn_and_survive_saving(scenes, unseen, options, tmp_path):
    model = train(scenes, **options)
    model.save(tmp_path / "model")
    loaded = tagmask.Model.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(unseen[0]).region_scores, model.predict(unseen[0]).region_scores)
    assert tagmask.evaluate(loaded, unseen).ranking.rate(4) > 80


@pytest.mark.parametrize(("variant", "length"), [("a", 981), ("b", 117), ("c", 981), ("d", 117)])
def test_the_paper_s_variants_have_none_of_the_additions(scenes, variant, length):
    recipe = train(scenes, paper=variant, restarts=1).recipe
    settings, (width, kept) = recipe.settings, recipe.state["axes"].shape
    assert width == length and (kept <= 100 if length == 981 else kept == 117)
    assert settings.scaling == ("voxels" if variant in "cd" else "none")
    assert settings.alpha == settings.noise == settings.damping == 0
    assert (recipe.state["thresholds"] != 127).any()
    assert not any(name.startswith("refiner") for name in recipe.state)


def test_a_setting_outranks_the_paper_s_variant_in_either_order():
    for given in ({"form": "invariant", "paper": "d"}, {"paper": "d", "form": "invariant"}):
        settings = make_settings("kanezaki2011", given)
        assert (settings.form, settings.scaling) == ("invariant", "voxels")


def test_jobs_and_the_cache_change_nothing(scenes, model):
    assert (
        train(scenes, jobs=1, cache=False).to_bytes() == train(scenes, jobs=3).to_bytes() == model.to_bytes()
    )


def test_a_shuffled_cloud_in_another_frame_gets_the_same_classes(model, unseen):
    scene = unseen[0]
    order = np.random.default_rng(0).permutation(scene.valid.size)
    xyz = scene.points.reshape(-1, 3)[order] @ Rotation.from_rotvec([2, 1, 0]).as_matrix() + (0, 1, -1)
    found = model.predict(Scene(scene.rgb.reshape(-1, 3)[order], xyz=xyz)).mask
    expected = model.predict(scene).mask.ravel()[order]
    on_objects = (expected > 0) & (expected != VOID)
    assert np.mean(found == expected) > 0.97 and np.mean(found[on_objects] == expected[on_objects]) > 0.8


def test_a_prior_removes_other_classes(model, unseen):
    name = unseen[0].objects[0].name
    assert {item.name for item in model.predict(unseen[0], [name]).objects} == {name}


def test_a_scene_with_no_candidates_is_background(model, caplog):
    result = model.predict(Scene(np.zeros((2, 3), np.uint8), xyz=[[0, 0, 1], [np.nan, 0, 0]]))
    assert result.mask.tolist() == [0, VOID] and not result.objects
    assert "check that it is in metres" in caplog.text


def test_a_tag_on_every_scene_is_left_out_by_name(scenes, caplog):
    model = train([relabelled(scene, Labels(scene.labels.tags | {"table"})) for scene in scenes])
    assert "the model leaves out 'table'" in caplog.text
    assert "table" not in {item.name for item in model.predict(scenes[0]).objects}
    with pytest.raises(InputError, match="scenes without it"):
        train([relabelled(scene, Labels(["table"])) for scene in scenes[:2]])


def test_photos_and_colourless_clouds_are_refused_by_name(model, scenes):
    with pytest.raises(InputError, match=r"snap: .* plain photo"):
        train([*scenes, Scene(scenes[0].rgb, id="snap", labels=Labels([]))])
    with pytest.raises(InputError, match="scan: the cloud has no colour"):
        model.predict(Scene(xyz=scenes[0].points, id="scan"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("voxel_size", 10),
        ("shrink", 1),
        ("form", "x"),
        ("distance", 0.005),
        ("paper", "e"),
        ("kernel", "rbf"),
    ],
)
def test_bad_settings_are_named(scenes, name, value):
    with pytest.raises(InputError, match=f"the setting {name} must be"):
        train(scenes, **{name: value})
