import numpy as np
import pytest

from tagmask.assess.overlap import overlap

TRUTH = np.array([-1, -1, 4, 4, 4, 4, 4, 4, 9, 9])


def test_the_numbers_of_segments_do_not_matter():
    score = overlap(TRUTH, np.array([-1, -1, 1, 1, 1, 1, 1, 1, 0, 0]))
    assert (score.f, score.matched) == (1, 2)


def test_a_merge_counts_for_one_object_only():
    score = overlap(TRUTH, np.where(TRUTH < 0, -1, 0))
    assert (score.precision, score.recall, score.matched) == (0.75, 0.75, 1)
    assert score.ious == pytest.approx([0.75, 0.25])


def test_splits_and_false_segments_cost_precision():
    score = overlap(TRUTH, np.array([7, 7, 0, 0, 0, 0, 1, 1, 2, 2]))
    assert (score.precision, score.recall) == (0.6, 0.75)
    assert score.f == pytest.approx(2 / 3)


def test_nothing_found_and_nothing_to_find():
    nothing = np.full(10, -1)
    assert (overlap(TRUTH, nothing).f, overlap(nothing, TRUTH).f, overlap(nothing, nothing).f) == (0, 0, 1)
