import cv2
import numpy as np
import pytest

import tagmask
from tagmask import Labels, Mask, Model, Scene
from tagmask.api.training import Training
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.scale import Scale
from tagmask.run.cache import no_cache
from tagmask.run.runner import Runner


def cells(seed, shape=(192, 192), pairs=8):
    """Shaded discs that touch in pairs."""
    rng = np.random.default_rng(seed)
    rgb, instances = rng.integers(20, 40, (*shape, 3), np.uint8), np.zeros(shape, np.int32)
    slots = rng.permutation(np.argwhere(np.ones(np.array(shape) // 48)))[:pairs]
    for number, centre in enumerate(slots[:, ::-1] * 48 + rng.integers(20, 28, (len(slots), 2))):
        offset = 8 * np.array([np.cos(angle := rng.uniform(0, np.pi)), np.sin(angle)])
        for own, place in enumerate((centre + offset, centre - offset), 2 * number + 1):
            point = tuple(place.round().astype(int).tolist())
            cv2.circle(instances, point, 9, own, -1)
            for radius in range(9, 0, -1):
                cv2.circle(rgb, point, radius, (250 - 12 * radius, 60, 200 - 8 * radius), -1)
    mask = Mask((instances > 0).astype(np.uint8), ("background", "cell"), instances)
    return Scene(rgb, labels=Labels(mask=mask), id=str(seed))


@pytest.fixture(scope="module")
def model(tiny_backbone):
    return tagmask.train([cells(0), cells(1)], backbone=tiny_backbone, quality="fast", jobs=1)


def test_touching_things_are_counted_apart(model):
    scores = tagmask.evaluate(model, [cells(7), cells(8)]).objects
    assert scores.f1 > 95 and scores.ap > 75 and scores.count_error < 5


def test_a_larger_picture_is_seen_at_the_same_scale_without_seams(model):
    scores = tagmask.evaluate(model, [cells(9, (432, 1008), 150)]).objects
    assert scores.f1 > 95 and scores.count_error < 5


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (192, 192)])
def test_an_empty_picture_has_no_objects(model, shape):
    assert model.predict(np.full((*shape, 3), 30, np.uint8)).objects == []


def test_the_decoder_and_the_scale_are_stored(model, tmp_path):
    model.save(tmp_path / "model.tagmask")
    scene = cells(7, (192, 480))
    assert np.array_equal(
        Model.load(tmp_path / "model.tagmask").predict(scene).instances, model.predict(scene).instances
    )


def test_a_model_of_light_things_on_dark_reads_the_opposite_as_a_negative(tiny_backbone):
    def grey(seed, change=lambda levels: levels):
        scene = cells(seed)
        return Scene(np.dstack([change(scene.rgb[..., 0])] * 3), labels=scene.labels, id=str(seed))

    model = tagmask.train([grey(0), grey(1)], backbone=tiny_backbone, quality="fast", jobs=1)
    for scene in (grey(7), grey(7, np.invert), grey(7)):  # the two readings share no cache entry
        assert tagmask.evaluate(model, [scene]).objects.f1 > 90


def test_a_model_of_colour_photos_never_does(model):
    assert "polarity.ground" not in model.recipe.state


def test_an_earlier_decoder_is_kept_until_much_more_is_drawn(model):
    def again(pairs):
        data = tagmask.Dataset.from_scenes([cells(0), cells(1, pairs=pairs)])
        training = Training("default", model.recipe.settings, True, 0)
        state = training.run(data, Runner.create(1), earlier=model).recipe.state
        return [
            np.array_equal(state[name], model.recipe.state[name]) for name in ("decoder.stem", "photo.first")
        ]

    assert again(10) == [True, False]
    assert again(16) == [False, False]


def with_leaf(seed):
    """A tagged photo of cells and of one green square, which is far larger than they are."""
    rgb = cells(seed, pairs=2).rgb.copy()
    x, y = np.random.default_rng(seed).integers(0, 150, 2)
    rgb[y : y + 36, x : x + 36] = (30, 220, 60)
    return Scene(rgb, labels=Labels(tags=["cell", "leaf"]), id=str(seed))


def test_a_class_that_is_only_tagged_is_not_cut_as_the_drawn_ones_are(tiny_backbone):
    scenes = [cells(0), cells(1), *map(with_leaf, range(10, 16))]
    model = tagmask.train(scenes, backbone=tiny_backbone, quality="fast", jobs=1)
    assert model.recipe.heads.has_decoder
    for seed in (30, 31, 32):
        leaves = [found.area for found in model.predict(with_leaf(seed)).objects if found.name == "leaf"]
        assert leaves == [pytest.approx(36**2, rel=0.15)]


def test_objects_that_the_decoder_could_not_see_give_a_model_without_one(tiny_backbone):
    instances = np.zeros((640, 640), np.int32)
    instances[::128, ::128] = np.arange(1, 26).reshape(5, 5)
    mask = Mask((instances > 0).astype(np.uint8), ("background", "dot"), instances)
    scene = Scene(np.dstack([255 * mask.values] * 3), labels=Labels(mask=mask))
    model = tagmask.train([scene], backbone=tiny_backbone, quality="fast", scale="1x", jobs=1)
    assert not model.recipe.heads.has_decoder


def test_tiles_that_the_overview_shows_to_be_empty_keep_its_tokens(tiny_backbone):
    encoder, scene = Encoder(str(tiny_backbone), "fast", scale=Scale(stride=8)), cells(0, (384, 1440), 99)

    def left_edge(overview):
        return np.indices(overview.grid)[1] == 0

    everything, some = (encoder(lambda: scene, no_cache, worth) for worth in (None, left_edge))
    same = (everything.features == some.features).all(axis=1).reshape(some.grid)
    assert same[:, :20].all() and not same[:, 50:].all(axis=0).any()
