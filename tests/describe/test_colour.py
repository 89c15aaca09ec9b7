import numpy as np
from numpy.testing import assert_allclose

from tagmask.describe.colour import colour_counts, root_shares


def test_each_site_counts_once_for_its_own_label():
    rng = np.random.default_rng(0)
    rgb, labels = rng.choice([0, 1, 128, 255], (500, 3)).astype(np.uint8), rng.integers(-1, 3, 500)
    counts = colour_counts(rgb, labels, 4)
    assert counts.min() >= 0
    assert_allclose(counts.sum(axis=1), np.bincount(labels + 1, minlength=5)[1:], rtol=1e-5)
    assert_allclose(counts[1], colour_counts(rgb[labels == 1], labels[labels == 1], 2)[1])
    assert_allclose(np.linalg.norm(root_shares(counts), axis=1), [1, 1, 1, 0], rtol=1e-5)


def test_a_small_change_of_light_matters_little_and_another_hue_much():
    colours = np.array([[180, 40, 40], [190, 44, 44], [40, 180, 40]], np.uint8)
    red, brighter, green = root_shares(colour_counts(colours, np.arange(3), 3))
    assert red @ brighter > 0.95 and red @ green < 0.05
