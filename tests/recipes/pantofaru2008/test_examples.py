import numpy as np

from tagmask.labels import Box, Labels, Mask
from tagmask.recipes.pantofaru2008.examples import ExampleSampler, class_shares
from tagmask.recipes.pantofaru2008.features import DescribedPhoto
from tagmask.regions import Regions
from tagmask.supervision import project

CLASSES = ("background", "cat", "dog")
SHAPE = (10, 40)
COLUMNS = np.indices(SHAPE)[1]
STRIPS = Regions.from_partitions([COLUMNS // 10])


def classes_of_strips(**labels):
    shares = class_shares(project(Labels(**labels), STRIPS, CLASSES, SHAPE), 0, masked="mask" in labels)
    return [np.flatnonzero(row).tolist() for row in shares]


def mask(*spans):
    return Mask(np.repeat(spans[::2], spans[1::2])[COLUMNS], CLASSES)


def test_a_mask_gives_each_region_its_commonest_class_and_outranks_tags():
    assert classes_of_strips(mask=mask(0, 13, 1, 17, 255, 10), tags=["cat"]) == [[0], [1], [1], []]


def test_an_object_smaller_than_every_region_still_has_an_example():
    assert classes_of_strips(mask=mask(0, 12, 2, 2, 0, 26)) == [[0], [0, 2], [0], [0]]


def test_every_box_over_a_region_is_correct_there():
    boxes = [Box("cat", (0, 0, 20, 10)), Box("dog", (10, 0, 30, 10))]
    assert classes_of_strips(boxes=boxes) == [[1], [1, 2], [2], [0]]


def test_tags_cover_the_whole_photo():
    assert classes_of_strips(tags=["dog"]) == [[0, 2]] * 4
    assert classes_of_strips(tags=[]) == [[0]] * 4


def test_tags_speak_for_the_classes_that_a_scribble_leaves_out():
    assert classes_of_strips(mask=mask(1, 2, 255, 38), tags=["cat", "dog"]) == [[1], [0, 2], [0, 2], [0, 2]]


def test_a_click_leaves_the_rest_of_its_photo_to_the_tags():
    assert classes_of_strips(corrections=mask(1, 10, 255, 30), tags=["cat"]) == [[1], [0, 1], [0, 1], [0, 1]]


def test_only_masks_teach_homogeneity_and_pairs():
    position = np.arange(8, dtype=np.float32).reshape(4, 2)
    photo = DescribedPhoto(STRIPS, position, np.full((5, 100), 0.01), np.full((5, 300), 1 / 300))
    weak = ExampleSampler(photo, Labels(["cat"], [Box("cat", (0, 0, 20, 10))]), CLASSES, SHAPE, 0)
    assert weak.for_homogeneity(9).features.shape == (0, 404)
    assert weak.for_pairs(9).features.shape == (0, 407)

    drawn = ExampleSampler(photo, Labels(mask=mask(0, 13, 1, 27)), CLASSES, SHAPE, 0)
    for examples, truth in ((drawn.for_homogeneity(9), [1, 0, 1, 1]), (drawn.for_pairs(9), [0, 1, 1])):
        assert examples.targets[examples.features[:, 0].argsort()].tolist() == truth
