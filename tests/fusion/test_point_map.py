import numpy as np
from numpy.testing import assert_array_equal

from tagmask.fusion.point_map import PointMap


def test_a_part_that_was_seen_once_counts_only_if_little_else_of_its_object_is_known():
    points, xyz = PointMap(), np.arange(30, dtype=np.float32).reshape(10, 3)
    points.add(xyz, np.zeros((10, 3), np.uint8), np.repeat([1, 2], [7, 3]), np.repeat([3, 1], [7, 3]))
    rows = points.rows_by_owner()
    assert_array_equal(points.confirmed(np.hstack([rows[1], rows[2]])), xyz[:7])
    assert_array_equal(points.confirmed(rows[2]), xyz[7:])
