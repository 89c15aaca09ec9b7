import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagmask.segment.solids.agglomeration import agglomerate


def test_a_weak_link_does_not_outweigh_a_strong_border():
    groups = agglomerate(3, np.array([0, 1, 0]), np.array([1, 2, 2]), np.array([5.0, 1.0, -3.0]))
    assert groups[0] == groups[1] != groups[2]


@given(st.integers(0, 1000))
def test_agrees_with_merging_the_best_pair_again_and_again(seed):
    rng = np.random.default_rng(seed)
    (first, second), weights = rng.integers(0, 12, (2, 30)), rng.normal(0.2, 1, 30)
    expected = np.arange(12)
    while True:
        totals = np.zeros((12, 12))
        np.add.at(totals, (expected[first], expected[second]), weights)
        totals = np.triu(totals + totals.T, 1)
        if totals.max() <= 0:
            break
        one, other = np.unravel_index(totals.argmax(), totals.shape)
        expected[expected == other] = one
    groups = agglomerate(12, first, second, weights)
    assert np.array_equal(groups[:, None] == groups, expected[:, None] == expected)
