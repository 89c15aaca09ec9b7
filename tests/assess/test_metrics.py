import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from tagmask import InputError
from tagmask.assess.metrics import Scores, boundary_overlap, confusion

masks = arrays(np.uint8, (7, 9), elements=st.sampled_from([0, 1, 2, 255]))


@given(masks, masks)
def test_confusion_counts_each_site(truth, predicted):
    expected = np.zeros((3, 4), int)
    for true, found in zip(truth.ravel(), predicted.ravel(), strict=True):
        if true != 255:
            expected[true, min(found, 3)] += 1
    np.testing.assert_array_equal(confusion(truth, predicted, 3), expected)


def test_confusion_holds_255_classes():
    values = np.arange(256, dtype=np.uint8)
    np.testing.assert_array_equal(confusion(values, values, 255), np.eye(255, 256))


def test_known_scores():
    truth = np.array([0, 0, 0, 0, 1, 1, 1, 1, 255], np.uint8)
    predicted = np.array([0, 0, 0, 1, 1, 1, 2, 255, 3], np.uint8)
    scores = Scores("abcd", confusion(truth, predicted, 4))
    np.testing.assert_allclose(scores.ious, [75, 40, 0, np.nan])
    assert (scores.pixel_accuracy, scores.class_accuracy) == (62.5, 62.5)
    assert scores.miou == pytest.approx(115 / 3)
    figures = json.loads(json.dumps(scores.to_json(), allow_nan=False))
    assert figures["classes"]["c"] == {"iou": 0, "accuracy": None, "boundary_iou": None, "sites": 0}


@given(masks, masks, st.integers(1, 3))
def test_boundaries_match_the_erosion_of_each_class(truth, predicted, reach):
    truth, predicted = (mask.repeat(4, axis=0).repeat(4, axis=1) for mask in (truth, predicted))

    def band(sites):
        return sites & ~ndimage.binary_erosion(sites, np.ones((3, 3)), reach)

    bands = [(band(truth == label), band((predicted == label) & (truth != 255))) for label in range(3)]
    expected = [[(a & b).sum() for a, b in bands], [(a | b).sum() for a, b in bands]]
    np.testing.assert_array_equal(boundary_overlap(truth, predicted, 3, reach / np.hypot(28, 36)), expected)


def test_masks_of_different_sizes_are_refused():
    with pytest.raises(InputError, match=r"\(2, 3\).*\(3, 2\)"):
        confusion(np.zeros((2, 3), np.uint8), np.zeros((3, 2), np.uint8), 2)
