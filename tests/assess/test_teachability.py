import numpy as np
import pytest

from tagmask import Box, Dataset, Labels, Mask, Scene
from tagmask.assess.checks import check
from tagmask.util.wording import listing

RGB = np.zeros((4, 4, 3), np.uint8)
NAMES = ("background", "a", "b")
CLICK_ON_A = Mask(np.pad([[1]], (0, 3), constant_values=255), NAMES)


def gaps(*labels, background=True):
    """Each scene is its `Labels`, or a string whose letters are its tags."""
    scenes = [Scene(RGB, labels=Labels(list(each)) if isinstance(each, str) else each) for each in labels]
    return check(Dataset.from_scenes(scenes), background=background, jobs=1).gaps


def kinds(*labels, **options):
    return [(gap.kind, "".join(gap.names)) for gap in gaps(*labels, **options)]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["a"] * 5 + ["b"] * 5, []),
        (["a"] * 4 + ["ab"] * 4 + [""], []),
        (["ab"] * 5 + ["c"] * 5, [("together", "ab")]),
        (["abc"] * 5, [("together", "abc")]),
        (["a"] * 10 + ["ab"] * 10, [("everywhere", "a")]),
        (["a"] * 19 + [""], [("everywhere", "a")]),
        (["a"] * 9 + [""], [("common", "a")]),
        (["a"] * 195 + [""] * 5, [("common", "a")]),
        (["ab"] * 19 + ["a"] + [""] * 9, [("entangled", "ab")]),
        (["a"] * 5 + ["b"] * 3 + ["c"], [("rare", "bc")]),
    ],
)
def test_each_gap_is_found(tags, expected):
    assert kinds(*tags) == expected


def test_a_gap_names_its_classes_and_the_cure():
    (gap,) = gaps(*[Labels(["cup", "plate"])] * 4, "")
    assert str(gap) == (
        "'cup' and 'plate' always come together, so the tags cannot tell which is which. "
        "Add 5 scenes with 'cup' and without 'plate', or draw a box around 'cup' once."
    )


@pytest.mark.parametrize(
    "cure",
    [{"boxes": [Box("a", (0, 0, 1, 1))]}, {"mask": CLICK_ON_A}, {"corrections": CLICK_ON_A}],
    ids=["box", "mask", "click"],
)
def test_pointing_at_one_of_a_pair_identifies_both(cure):
    assert kinds(Labels(["a", "b"], **cure), *["ab"] * 4, *[""] * 4) == []


def test_an_unsure_detection_is_no_cure():
    unsure = Labels(["a", "b"], [Box("a", (0, 0, 1, 1), score=0.2)])
    assert kinds(unsure, "ab", "") == [("together", "ab")]


def test_a_declared_class_that_no_scene_has_is_unseen():
    assert kinds(Labels(mask=CLICK_ON_A)) == [("unseen", "b")]


def test_an_unlabelled_scene_does_not_show_a_class_to_be_absent():
    assert kinds(*["a"] * 5, *[Labels()] * 5) == [("everywhere", "a")]


def test_without_background_one_class_may_be_everywhere():
    assert kinds(*["a"] * 4, *["ab"] * 4, background=False) == [("common", "a")]


def test_a_long_list_ends_in_a_count():
    assert listing("a") == "'a'"
    assert listing("abcdefghijkl", quoted=False) == "a, b, c, d, e, f, g, h and 4 more"
