from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from tagmask.nn.attention import HEAD_WIDTH, attend


def plain_attention(query, key, value):
    heads = (np.hsplit(each.astype(float), each.shape[1] // HEAD_WIDTH) for each in (query, key, value))
    return np.hstack([softmax(q @ k.T / HEAD_WIDTH**0.5, axis=1) @ v for q, k, v in zip(*heads, strict=True)])


@settings(deadline=None, max_examples=25)
@given(st.integers(1, 300), st.integers(1, 3), st.sampled_from([0.01, 1, 3]), st.integers(0, 99))
def test_it_agrees_with_plain_attention(tokens, heads, spread, seed):
    inputs = np.random.default_rng(seed).normal(0, spread, (3, tokens, heads * HEAD_WIDTH)).astype(np.float32)
    assert_allclose(attend(*inputs), plain_attention(*inputs), atol=0.02 * spread)
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(attend(*inputs, map=pool.map), attend(*inputs))


@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_the_largest_sums_do_not_overflow(signs):
    same = np.full((3000, HEAD_WIDTH), 9, np.float32)
    key = same * np.resize(np.float32(signs), (3000, 1))
    assert_allclose(attend(same, key, key), 9, rtol=1e-4)


def test_zeros_give_zeros():
    assert not attend(*np.zeros((3, 5, HEAD_WIDTH), np.float32)).any()
