import numpy as np
import pytest

from tagmask.describe.sift import dense_sift

RAMP = (4 * np.indices((60, 60))[1]).astype(np.uint8)


@pytest.mark.parametrize(("grey", "direction"), [(RAMP, 0), (RAMP.T, 2), (RAMP[:, ::-1], 4)])
def test_a_ramp_fills_one_direction_of_every_bin(grey, direction):
    expected = np.zeros((16, 8))
    expected[:, direction] = (4 / (16 * 4 + 16)) ** 0.5
    assert np.allclose(dense_sift(grey)[10, 10].reshape(16, 8), expected, atol=0.01)


@pytest.mark.parametrize("spread", [1, 2, 3])
def test_a_half_turn_of_the_photo_turns_each_descriptor(spread):
    grey = np.random.default_rng(0).integers(256, size=(60, 60), dtype=np.uint8)
    upright, turned = (dense_sift(g, spread=spread).reshape(20, 20, 16, 8) for g in (grey, grey[::-1, ::-1]))
    assert np.allclose(
        np.roll(turned[::-1, ::-1, ::-1], 4, axis=3)[6:-6, 6:-6], upright[6:-6, 6:-6], atol=0.01
    )


def test_a_flat_or_tiny_photo_gives_zeros():
    assert not dense_sift(np.full((20, 20), 7, np.uint8)).any()
    assert np.array_equal(dense_sift(np.zeros((1, 1), np.uint8), spread=3), np.zeros((1, 1, 128)))
