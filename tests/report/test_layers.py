import numpy as np

from tagmask.report import layers


def test_every_class_has_its_own_colour():
    colours = layers.class_colours(("background", *map(str, range(254))))
    assert len(set(colours.values())) == 255


def test_the_overlay_dims_background_leaves_void_clear_and_parts_twins():
    mask = np.repeat([[0, 1, 1, 255]], 10, axis=1).repeat(10, axis=0)
    instances = np.repeat([[0, 1, 2, 0]], 10, axis=1).repeat(10, axis=0)
    alpha = layers.overlay(mask, ("background", "can"), instances)[5, :, 3]
    assert 0 < alpha[0] == alpha[9] < 128
    assert not alpha[30:].any()
    assert np.flatnonzero(alpha == 255).tolist() == [10, 19, 20, 29]


def test_depth_is_black_only_where_there_is_none():
    depth = np.float32([[0.5, 1, 2, np.nan]])
    assert layers.depth_colours(depth).any(axis=2).tolist() == [[True, True, True, False]]
    assert not layers.depth_colours(depth * np.nan).any()
