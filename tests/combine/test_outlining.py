import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tagmask import Box, Camera, Labels, Mask, Regions, Scene
from tagmask.combine.outlining import outline

CLASSES = ("background", "cup", "plate")
LIKELY = np.where(np.eye(3), 0.8, 0.1)


def outlined(atoms, chosen, scale=1, **options):
    regions = Regions.from_table(atoms.astype(np.int32), np.arange(len(chosen))[None])
    rgb = np.random.default_rng(0).integers(0, 256, (*np.multiply(atoms.shape, scale), 3), np.uint8)
    return outline(Scene(rgb), regions, LIKELY[chosen], CLASSES, **options)


def strips(chosen, **options):
    """A photo of strips, each 10 pixels square."""
    return outlined(np.tile(np.arange(len(chosen)).repeat(10), (10, 1)), chosen, **options)


def spans(prediction):
    return sorted((found.name, *found.box[::2]) for found in prediction.objects)


def drawing(*runs):
    """A mask over the strips, from pairs of a value and a width."""
    return Mask(np.tile(np.repeat(runs[::2], runs[1::2]), (10, 1)), CLASSES)


def test_an_object_is_a_connected_patch_of_a_class():
    prediction = strips([1, 1, 0, 1, 2])
    assert spans(prediction) == [("cup", 0, 20), ("cup", 30, 40), ("plate", 40, 50)]
    assert_allclose(prediction.confidence, 0.8)


def test_parts_tell_twins_apart_and_join_what_an_occluder_cuts():
    prediction = strips([1, 1, 2, 1], parts=np.array([0, 1, 2, 1]))
    assert spans(prediction) == [("cup", 0, 10), ("cup", 10, 40), ("plate", 20, 30)]


def test_boxes_tell_twins_apart_and_join_what_an_occluder_cuts():
    boxes = [Box("cup", (0, 0, 10, 10)), Box("cup", (8, 0, 40, 10)), Box("plate", (20, 0, 30, 10))]
    prediction = strips([1, 1, 2, 1], prior=Labels(boxes=boxes))
    assert spans(prediction) == [("cup", 0, 10), ("cup", 10, 40), ("plate", 20, 30)]


def test_a_detectors_repeated_boxes_give_one_object():
    boxes = [Box("cup", (x, 0, x + 26, 10), score) for x, score in [(2, 0.9), (0, 0.6), (4, 0.3)]]
    assert spans(strips([1, 1, 1, 0], prior=Labels(boxes=boxes))) == [("cup", 0, 30)]


def test_a_boxed_object_is_no_speck_however_small():
    atoms = np.zeros((200, 200), int)
    atoms[:100], atoms[150:152, 150:152] = 1, 2
    boxes = [Box("cup", (0, 0, 200, 100)), Box("cup", (149, 149, 153, 153))]
    assert [found.area for found in outlined(atoms, [0, 1, 1]).objects] == [20_000]
    assert [found.area for found in outlined(atoms, [0, 1, 1], prior=Labels(boxes=boxes)).objects] == [
        20_000,
        4,
    ]


def test_a_class_stays_in_its_box_at_full_size():
    atoms = np.zeros((20, 20), int)
    prediction = outlined(atoms, [1], scale=7, prior=Labels(boxes=[Box("cup", (31, 31, 102, 102))]))
    assert [found.box for found in prediction.objects] == [(31, 31, 102, 102)]


def test_a_mask_is_kept_as_drawn_and_the_model_fills_its_void():
    prediction = strips([1, 1], prior=Labels(mask=drawing(2, 1, 0, 9, 255, 10)))
    assert spans(prediction) == [("cup", 10, 20), ("plate", 0, 1)]
    assert_allclose(prediction.confidence[0], [1] * 10 + [0.8] * 10)


def test_a_mask_that_differs_a_little_from_the_parts_makes_no_slivers():
    prior = Labels(mask=drawing(0, 9, 1, 12, 2, 10, 0, 9))
    prediction = strips([0, 1, 2, 0], parts=np.array([-1, 0, 1, -1]), prior=prior)
    assert spans(prediction) == [("cup", 9, 21), ("plate", 21, 31)]


def test_twins_stay_apart_when_a_mask_renames_them():
    prediction = strips([1, 1], parts=np.array([0, 1]), prior=Labels(mask=drawing(2, 20)))
    assert spans(prediction) == [("plate", 0, 10), ("plate", 10, 20)]


def test_a_cloud_keeps_its_order_and_a_mask_makes_no_slivers_in_it():
    xyz = np.arange(31)[:, None] * [0.01, 0, 0]
    xyz[30] = np.nan
    regions = Regions.from_partitions([np.append(np.arange(3).repeat(10), -1)])
    arguments = Scene(xyz=xyz), regions, LIKELY[[1, 0, 1]], CLASSES
    assert outline(*arguments, parts=np.arange(3)).mask.tolist() == [1] * 10 + [0] * 10 + [1] * 10 + [255]
    prior = Labels(mask=Mask(np.repeat([1, 0, 1, 255], [12, 7, 11, 1]), CLASSES))
    prediction = outline(*arguments, parts=np.arange(3), prior=prior)
    assert prediction.instances.tolist() == [1] * 12 + [0] * 7 + [2] * 11 + [0]
    assert_allclose([found.centroid[0] for found in prediction.objects], [0.055, 0.24], atol=1e-6)


def test_with_depth_a_detached_scrap_joins_the_object_that_it_is_near():
    atoms = np.tile(np.repeat(np.arange(5), [20, 2, 2, 14, 2]), (10, 1))
    frame = Scene(np.zeros((10, 40), np.uint8), np.ones((10, 40)), Camera(40, 10, 100, 100, 20, 5))
    arguments = frame, Regions.from_partitions([atoms]), LIKELY[[1, 0, 1, 0, 1]], CLASSES
    assert spans(outline(*arguments, parts=np.array([0, -1, -1, -1, -1]))) == [
        ("cup", 0, 24),
        ("cup", 38, 40),
    ]


def test_a_labelling_replaces_the_likeliest_class():
    prediction = strips([1, 0], labelling=lambda regions, probabilities, parents: 2 * parents)
    assert spans(prediction) == [("plate", 10, 20)]
    assert_allclose(prediction.confidence, 0.1)


@given(
    st.integers(0, 1000), st.sets(st.sampled_from(["tags", "boxes", "masks"])), st.booleans(), st.booleans()
)
def test_the_mask_the_objects_and_the_prior_always_agree(seed, kinds, with_parts, larger):
    rng, scale = np.random.default_rng(seed), 1 + 2 * larger
    atoms = rng.integers(-1, 9, (4, 5)).repeat(4, axis=0).repeat(4, axis=1)
    drawn = rng.choice([0, 1, 2, 255, 255], (2, 2)).repeat(8 * scale, axis=0).repeat(10 * scale, axis=1)
    prior = Labels(["cup"], [Box("cup", (2, 3, 13, 14))], Mask(drawn, CLASSES)).only(kinds)
    parts = rng.integers(-1, 3, 9) if with_parts else None
    prediction = outlined(atoms, rng.integers(0, 3, 9), scale, prior=prior, parts=parts)

    mask = prediction.mask
    named = np.array([0] + [CLASSES.index(found.name) for found in prediction.objects])
    assert (named[prediction.instances] == np.where(mask == 255, 0, mask)).all()
    assert ((prediction.confidence >= 0) & (prediction.confidence <= 1)).all()
    free = drawn == 255 if "masks" in kinds else np.ones(mask.shape, bool)
    assert (mask == drawn)[~free].all()
    if prior.listed:
        assert 2 not in mask[free]
    if "boxes" in kinds:
        free[3:14, 2:13] = False
        assert 1 not in mask[free]
