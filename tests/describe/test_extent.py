import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from tagmask import Regions
from tagmask.describe.extent import region_extents


def test_extents_follow_size_and_not_pose():
    box = np.random.default_rng(0).uniform(-1, 1, (500, 3)) * [0.1, 0.05, 0.02]
    moved = Rotation.from_rotvec([0.3, 1, -2]).apply(box) + np.array([1, -2, 8])
    regions = Regions.from_partitions([np.arange(4).repeat(500)])
    own, posed, similar, larger = region_extents(np.vstack([box, moved, 1.1 * box, 3 * box]), regions)
    assert_allclose(posed, own, atol=1e-5)
    assert own @ similar > 0.95 and own @ larger < 0.2


def test_a_single_point_has_a_unit_vector_too():
    extents = region_extents(np.ones((1, 3)), Regions.from_partitions([np.zeros(1)]))
    assert_allclose(np.linalg.norm(extents), 1, rtol=1e-6)
