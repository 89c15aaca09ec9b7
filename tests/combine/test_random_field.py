from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from tagmask.combine.min_cut import CutGraph
from tagmask.combine.random_field import alpha_expansion, potts_energy
from tagmask.errors import InputError


def field(seed, nodes, classes):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(nodes, size=(2 * nodes, 2))
    return rng.uniform(0, 3, (nodes, classes)), pairs, rng.uniform(0, 1.2, len(pairs))


def least_energy(choices, unary, pairs, weights):
    labels = np.array(list(product(*choices)))
    parted = labels[:, pairs[:, 0]] != labels[:, pairs[:, 1]]
    return (unary[np.arange(len(unary)), labels].sum(axis=1) + parted @ weights).min()


@given(st.integers(0, 9999), st.integers(1, 10))
def test_two_classes_reach_the_minimum(seed, nodes):
    problem = field(seed, nodes, 2)
    found = potts_energy(alpha_expansion(*problem), *problem)
    assert found == pytest.approx(least_energy([(0, 1)] * nodes, *problem))


@given(st.integers(0, 9999), st.integers(3, 4))
def test_no_expansion_helps_and_the_minimum_is_near(seed, classes):
    problem = field(seed, 6, classes)
    labels = alpha_expansion(*problem)
    found = potts_energy(labels, *problem)
    for alpha in range(classes):
        assert found == pytest.approx(least_energy([(label, alpha) for label in labels], *problem))
    assert found <= 2 * least_energy([range(classes)] * 6, *problem)


@given(st.integers(0, 9999))
def test_a_large_cut_has_the_value_of_the_maximum_flow(seed):
    rng, nodes = np.random.default_rng(seed), 400
    pairs = (np.arange(3 * nodes)[:, None] // 3 + rng.integers(20, size=(3 * nodes, 2))) % nodes
    gains, costs = rng.integers(-9, 10, nodes), rng.integers(0, 5, len(pairs))
    chosen = CutGraph(nodes, pairs).cut(gains, costs)
    capacity = np.zeros((nodes + 2, nodes + 2), np.int32)
    np.add.at(capacity, tuple(pairs.T), costs)
    capacity += capacity.T
    capacity[nodes, :nodes], capacity[:nodes, nodes + 1] = gains.clip(0), (-gains).clip(0)
    flow = maximum_flow(sparse.csr_array(capacity), nodes, nodes + 1).flow_value
    assert (
        gains[chosen].sum() - costs[chosen[pairs[:, 0]] != chosen[pairs[:, 1]]].sum()
        == gains.clip(0).sum() - flow
    )


def test_a_forbidden_class_is_never_chosen():
    unary = [[0, np.inf], [0, 5], [np.inf, 0]]
    assert alpha_expansion(unary, [[0, 1], [1, 2]], [1, 1e12]).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("unary", "pairs", "weights", "fault"),
    [
        ([[0, np.nan], [0, 0]], [[0, 1]], [1], "finite least cost"),
        ([[0, 1], [0, 0]], [[0, 2]], [1], "from 0 to 1"),
        ([[0, 1], [0, 0]], [[0, 1]], [-1], "0 or more"),
        ([[0, 1], [0, 0]], [[0, 1]], [1, 1], "pairs and weights"),
    ],
)
def test_a_bad_field_is_refused(unary, pairs, weights, fault):
    with pytest.raises(InputError, match=fault):
        alpha_expansion(unary, pairs, weights)
