import numpy as np
import pytest

from tagmask import InputError
from tagmask.recipes.default.scale import ObjectSizes, Scale, ScaleParams, choose_scale


def chosen(side, spread, widths=(1000,), relative=False, classes=1):
    rng = np.random.default_rng(0)
    pictures = [
        ObjectSizes(
            np.ones(40, int),
            (side * (width / 1000) ** relative * rng.lognormal(0, spread, 40)) ** 2,
            width**2,
        )
        for width in widths * 3
    ]
    return choose_scale(pictures, classes, ScaleParams())


def test_large_things_are_seen_whole():
    assert chosen(200, 0.2) == chosen(200, 0.9) == Scale()


def test_small_things_of_a_steady_size_fix_the_pixels_of_a_token():
    assert chosen(32, 0.2) == chosen(32, 0.2, widths=(500, 1000, 3000)) == Scale(stride=16)
    assert chosen(3, 0.2) == Scale(stride=4)


def test_small_things_at_any_distance_or_in_resized_pictures_fix_a_zoom():
    assert chosen(39, 0.2, widths=(500, 1000, 3000), relative=True) == Scale(zoom=2)
    assert chosen(33, 0.9) == Scale(zoom=2**1.5)  # many are far smaller than the median


def test_one_measured_class_does_not_set_the_scale_of_many():
    assert chosen(32, 0.2, classes=5) is None


def test_a_grid_follows_the_picture_only_at_a_stride():
    assert Scale.parse("16px").grid((1600, 3200), 800) == (100, 200)
    assert Scale.parse("16px").grid((300, 300), 800) is None
    assert Scale.parse("2x").grid((1600, 3200), 800) == Scale.parse("2x").grid((400, 800), 800) == (40, 80)


@pytest.mark.parametrize("text", ["2", "0.5x", "1px", "100x", "fine", ""])
def test_a_bad_scale_is_refused(text):
    with pytest.raises(InputError, match="scale must be auto"):
        Scale.parse(text)
