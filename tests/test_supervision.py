import numpy as np
import pytest

from tagmask import Box, InputError, Labels, Mask, Regions
from tagmask.supervision import box_slices, project

CLASSES = ("background", "cup", "plate")
# Four strips of a scene that is ten times as large as their map.
STRIPS, SHAPE = Regions.from_partitions([np.arange(4).repeat(2)[None]]), (10, 80)


def projected(labels):
    supervision = project(labels, STRIPS, CLASSES, SHAPE)
    allowed = ["".join(name[0] for name in np.array(CLASSES)[row]) for row in supervision.allowed]
    return allowed, [(CLASSES[group.label], group.members.tolist()) for group in supervision.groups]


def click(name, x):
    values = np.full(SHAPE, 255, np.uint8)
    values[5, x] = CLASSES.index(name)
    return Mask(values, CLASSES)


def test_no_labels_allow_all_and_an_empty_row_only_background():
    assert projected(Labels()) == (["bcp"] * 4, [])
    assert projected(Labels([])) == (["b"] * 4, [])


def test_a_tag_may_be_anywhere_and_must_be_somewhere():
    assert projected(Labels(["cup", "unknown"])) == (["bc"] * 4, [("cup", [0, 1, 2, 3])])


def test_a_box_confines_its_class_even_if_it_is_tagged():
    labels = Labels(["cup", "plate"], [Box("cup", (20, 0, 60, 10))])
    assert projected(labels) == (["bp", "bcp", "bcp", "bp"], [("cup", [1, 2]), ("plate", [0, 1, 2, 3])])


def test_a_box_smaller_than_any_region_still_has_one():
    assert projected(Labels(boxes=[Box("cup", (61, 4, 62, 5))]))[1] == [("cup", [3])]


def test_nothing_is_learned_from_a_doubtful_detection():
    boxes = [
        Box("cup", (0, 0, 20, 10), 0.9),
        Box("cup", (60, 0, 80, 10), 0.1),
        Box("plate", (0, 0, 9, 9), 0.1),
    ]
    assert projected(Labels(boxes=boxes)) == (["bc", "b", "b", "b"], [("cup", [0])])


def test_a_click_settles_its_region_and_outranks_the_tags():
    assert projected(Labels(mask=click("cup", 25)))[0] == ["bcp", "c", "bcp", "bcp"]
    assert projected(Labels([], corrections=click("cup", 25)))[0] == ["bc", "c", "bc", "bc"]


def test_a_mask_gives_each_class_its_share():
    values = np.zeros(SHAPE, np.uint8)
    values[:, :5], values[:, 5:10] = 1, 255
    supervision = project(Labels(mask=Mask(values, CLASSES)), STRIPS, CLASSES, SHAPE)
    assert supervision.drawn[:2].tolist() == [[0.5, 0.25, 0], [1, 0, 0]]
    assert not supervision.complete


def test_a_box_needs_pixels():
    with pytest.raises(InputError, match="unordered cloud"):
        box_slices(Box("cup", (0, 0, 1, 1)), (9,), (9,))
