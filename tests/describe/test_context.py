import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmask.describe.context import region_context
from tagmask.errors import InputError
from tagmask.regions import Regions


@given(st.integers(1, 16), st.integers(1, 16), st.integers(0, 99))
def test_counts_match_the_distance_from_every_cell_to_every_region(height, width, seed):
    rng = np.random.default_rng(seed)
    regions = Regions.from_partitions([rng.integers(n, size=(height, width)) for n in (3, 60)])
    words, halving = rng.integers(5, size=(2, height, width)), (1.0, 2.0)
    cells = np.argwhere(np.ones((height, width)))
    expected = np.zeros((len(regions), 5))
    for region, counts in enumerate(expected):
        gaps = np.abs(cells[:, None] - np.argwhere(regions.sites(region)))
        distances = (gaps.max(axis=2) + gaps.min(axis=2) / 3).min(axis=1)
        for grid, half in zip(words, halving, strict=True):
            counts += np.bincount(grid.ravel(), 0.5 ** (distances / half) * (distances <= 3 * half + 1e-9), 5)
    assert np.allclose(region_context(regions, words, 5, halving), expected, atol=1e-3)


def test_a_word_outside_the_vocabulary_is_refused():
    with pytest.raises(InputError, match="from 0 to 4"):
        region_context(Regions.from_partitions([np.zeros((2, 2))]), np.full((1, 2, 2), 5), 5, [1])
