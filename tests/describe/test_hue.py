import numpy as np
import pytest

from tagmask.describe.hue import hue_descriptors


def describe(colour):
    return hue_descriptors(np.full((12, 9, 3), colour, np.uint8))


@pytest.mark.parametrize(("colour", "hue"), [((255, 0, 0), 3), ((0, 255, 0), 15), ((0, 0, 255), 27)])
def test_a_primary_fills_the_bin_of_its_opponent_angle(colour, hue):
    found = describe(colour)
    assert found.shape == (4, 3, 44)
    assert np.allclose(found[..., hue], 1, atol=0.01)


def test_shading_and_highlights_leave_a_hue_as_it_is():
    assert np.allclose(describe((100, 40, 20)), describe((200, 80, 40)), atol=0.01)
    assert np.allclose(describe((100, 40, 20)), describe((180, 120, 100)), atol=0.01)


def test_greys_have_no_hue_but_differ():
    black, white = describe(0)[0, 0], describe(255)[0, 0]
    assert not black[:36].any() and not white[:36].any()
    assert black @ white == 0
    assert white @ white == pytest.approx(1)
