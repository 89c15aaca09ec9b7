import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tagmask.fusion.point_map import PointMap


def test_a_part_that_was_seen_once_counts_only_if_little_else_of_its_object_is_known():
    points, xyz = PointMap(), np.arange(30, dtype=np.float32).reshape(10, 3)
    points.add(xyz, np.zeros((10, 3), np.uint8), np.repeat([1, 2], [7, 3]), np.repeat([3, 1], [7, 3]))
    rows = points.rows_by_owner()
    assert_array_equal(points.confirmed(np.hstack([rows[1], rows[2]])), xyz[:7])
    assert_array_equal(points.confirmed(rows[2]), xyz[7:])


def test_a_top_is_the_same_from_the_side_from_above_and_with_strays():
    side = np.linspace(0, 0.2, 400)
    heights = [side, np.append(side, [0.2] * 400), np.append(side, [0.5, 0.6, -0.4]), np.full(9, 0.2)]
    points = PointMap()
    for owner, own in enumerate(heights, 1):
        xyz = np.outer(own, (0, 0, 1)).astype(np.float32)
        points.add(xyz, np.zeros(xyz.shape, np.uint8), np.full(len(own), owner), 1)
    assert_allclose(points.moments([1, 2, 3, 4], np.array([0, 0, 1.0])).tops, 0.2, atol=0.005)


def test_a_few_far_flecks_do_not_change_a_parts_size():
    body = np.random.default_rng(0).uniform(0, 0.1, (800, 3)).astype(np.float32)
    points = PointMap()
    for owner, xyz in enumerate([body, np.vstack([body, np.full((3, 3), 1.5, np.float32)])], 1):
        points.add(xyz, np.zeros(xyz.shape, np.uint8), np.full(len(xyz), owner), 1)
    found = points.moments([1, 2], np.array([0, 0, 1.0]))
    assert found.counts.tolist() == [800, 803]
    assert_allclose(*found.centres, atol=1e-6)
    assert_allclose(*found.scatters, atol=1e-6)
