import numpy as np
from scipy.ndimage import gaussian_filter

from tagmask.combine.detail import colour_detail

CRACK = np.tile(np.arange(40) == 20, (40, 1))
BLURRED = gaussian_filter(CRACK.astype(np.float32), 2)
PROBABILITIES = np.dstack([1 - BLURRED, BLURRED])


def test_a_blurred_crack_gains_on_its_own_pixels_and_the_sum_is_kept():
    detail = colour_detail(
        PROBABILITIES, np.where(CRACK, 30, 200).astype(np.uint8)[..., None].repeat(3, 2), 9
    )
    assert (detail[CRACK, 1] > 0.05).all() and (detail[~CRACK, 1] < 1e-3).all()
    assert np.abs(detail.sum(axis=2)).max() < 1e-6


def test_a_photo_of_one_colour_adds_nothing():
    assert np.abs(colour_detail(PROBABILITIES, np.full((40, 40, 3), 90, np.uint8), 9)).max() < 1e-3
