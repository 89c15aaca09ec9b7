from dataclasses import replace

import numpy as np
import pytest

import tagmask
from tagmask import Box, InputError, Labels, Mask, Model, Scene
from tagmask.recipes.pantofaru2008 import PantofaruRecipe, segmentations
from tagmask.recipes.pantofaru2008.recipe import _thinned

CLASSES = ("background", "plum", "lime")
ROWS, COLUMNS = np.indices((30, 40))


def photo(seed, label):
    rng = np.random.default_rng(seed)
    y, x = rng.integers(10, 20), rng.integers(10, 30)
    values = label * (np.hypot(ROWS - y, COLUMNS - x) < 9)
    colours = np.array([(120, 120, 130), (170, 30, 120), (90, 210, 40)])
    rgb = (colours[values] + rng.integers(-12, 13, (30, 40, 3))).astype(np.uint8)
    box = Box(CLASSES[label], (x - 8, y - 8, x + 9, y + 9))
    return Scene(rgb, labels=Labels([box.name], [box], Mask(values, CLASSES)))


TRAIN = [photo(seed, 1 + seed % 2) for seed in range(6)]
PLUM = photo(10, 1)


def train(scenes=TRAIN, **options):
    return tagmask.train(scenes, "pantofaru2008", examples=1000, landmarks=100, **options)


def accuracy(model):
    return np.mean(
        np.array(model.classes)[model.predict(PLUM).mask] == np.array(CLASSES)[PLUM.labels.mask.read()]
    )


@pytest.fixture(scope="module")
def model():
    return train(random_field=True, beta=0.1, jobs=1)


def test_masks_teach_outlines_with_confidence(model):
    result = model.predict(PLUM)
    assert accuracy(model) > 0.96
    assert [found.name for found in result.objects] == ["plum"]
    assert result.confidence.mean() > 0.8


def test_the_papers_numbers_of_segmentations_features_and_trees(model):
    described = model.recipe.describe(PLUM)
    counts = dict(zip(model.recipe.layer_names, np.bincount(described.regions.layers), strict=True))
    assert len(counts) == 18
    assert [count for name, count in counts.items() if "ncuts" in name] == [9, 21, 33] * 3
    assert described.class_features().shape[1] == 802
    assert described.homogeneity_features().shape[1] == 404
    assert model.recipe.state["homogeneity.values_"].shape == (20, 2 * 16 - 1)


def test_homogeneity_is_lower_for_mixed_regions(model):
    described = model.recipe.describe(PLUM)
    regions, weights = described.regions, model.recipe.homogeneity(described)
    purity = regions.pool(regions.count_atoms(PLUM.labels.mask.read(), 3)).max(axis=1) / regions.sizes
    assert weights[purity < 0.8].mean() < weights[purity == 1].mean() - 0.1


def test_a_strong_random_field_smooths_everything_but_what_a_prior_forbids(model):
    recipe = PantofaruRecipe(replace(model.recipe.settings, beta=100), model.classes)
    recipe.state = {name: array for name, array in model.recipe.state.items() if "pairs" not in name}
    assert len(np.unique(recipe.predict(PLUM).mask)) == 1
    plum = model.classes.index("plum")
    boxed = model.predict(PLUM, Labels(boxes=[Box("plum", (0, 0, 40, 15))])).mask
    assert (boxed[:15] == plum).any() and not (boxed[15:] == plum).any()


@pytest.mark.parametrize(
    ("prior", "odds"), [(Labels(["plum"]), 2), (Labels(boxes=[Box("plum", (0, 0, 40, 30))]), 10)]
)
def test_a_prior_raises_the_odds_of_its_classes_against_background(model, prior, odds):
    plum = model.classes.index("plum")
    plain, given = (model.predict(PLUM, known).probabilities for known in (None, prior))
    assert np.allclose(given[:, plum] / given[:, 0], odds * plain[:, plum] / plain[:, 0], rtol=1e-3)
    assert np.allclose(given[:, [0, plum]].sum(axis=1), 1)


def test_jobs_the_cache_and_saving_change_nothing(model, tmp_path):
    train(random_field=True, beta=0.1, jobs=2, cache=False).save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert loaded.fingerprint == model.fingerprint
    assert np.array_equal(loaded.predict(PLUM).probabilities, model.predict(PLUM).probabilities)


def test_boxes_alone_teach_no_homogeneity(caplog):
    model = train(use="boxes")
    assert accuracy(model) > 0.9
    assert model.recipe.homogeneity(model.recipe.describe(PLUM)) is None
    assert "default recipe" not in caplog.text


def test_tags_alone_train_and_point_to_the_default_recipe(caplog):
    model = train(use="tags", random_field=True)
    scores = model.predict(PLUM).probabilities.mean(axis=0)
    assert scores[model.classes.index("plum")] > 2 * scores[model.classes.index("lime")]
    assert "the default recipe suits tags alone" in caplog.text


def test_a_class_that_no_mask_shows_is_named(caplog):
    model = train(TRAIN[::2], use="masks")
    assert not model.predict(PLUM).probabilities[:, model.classes.index("lime")].any()
    assert "lime" in caplog.text


@pytest.mark.parametrize("shape", [(8, 8, 3), (1, 1, 3), (1, 50, 3), (33, 2, 3), (20, 31)])
@pytest.mark.parametrize("levels", [1, 256])
def test_tiny_grey_and_one_colour_photos_work(model, shape, levels):
    result = model.predict(np.random.default_rng(0).integers(levels, size=shape, dtype=np.uint8))
    assert result.mask.shape == shape[:2]
    assert np.allclose(result.probabilities.sum(axis=1), 1)


def test_a_large_photo_is_segmented_small_and_outlined_in_full(model, monkeypatch):
    monkeypatch.setattr(segmentations, "WORKING_PIXELS", 1200)
    result = model.predict(PLUM.rgb.repeat(10, axis=0).repeat(10, axis=1))
    assert (result.regions.atoms.shape, result.mask.shape) == ((30, 40), (300, 400))
    assert np.mean(result.mask[5::10, 5::10] == model.predict(PLUM).mask) > 0.98


def test_clouds_and_bad_settings_are_refused(model):
    with pytest.raises(InputError, match="needs photos"):
        model.predict(Scene(np.zeros((3, 3), np.uint8), xyz=np.eye(3)))
    with pytest.raises(InputError, match="beta must be from 0 to 100"):
        train(beta=-1)


def test_the_commonest_class_loses_examples_first():
    targets = np.repeat([0, 1, 2], [50, 3, 20])
    assert np.bincount(targets[_thinned(targets, 23, np.random.default_rng(0))]).tolist() == [10, 3, 10]
