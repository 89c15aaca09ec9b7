import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmask.errors import InputError
from tagmask.voxels import DIRECTIONS, voxelize


@given(st.integers(0, 1000), st.integers(1, 150))
def test_cells_means_and_neighbours_match_brute_force(seed, count):
    points = np.random.default_rng(seed).uniform(-0.03, 0.03, (count, 3)).astype(np.float32)
    voxels = voxelize(points)
    cells, owners = np.unique(np.floor(points.astype(float) / 0.01), axis=0, return_inverse=True)
    assert np.array_equal(voxels.of_points, owners)
    means = [points[owners == voxel].mean(axis=0) for voxel in range(len(cells))]
    assert np.allclose(voxels.mean(points), means, atol=1e-7)

    first, second, direction = voxels.touching()
    apart = np.abs(cells[:, None] - cells).max(axis=2)
    assert np.array_equal(cells[second] - cells[first], DIRECTIONS[direction])
    assert 2 * len(first) == (apart == 1).sum()
    for runs, row in zip(voxels.around(2), apart, strict=True):
        assert [other for run in runs for other in range(*run)] == np.flatnonzero(row <= 2).tolist()


def test_invalid_points_are_in_no_voxel():
    voxels = voxelize([[np.nan, 0, 0], [0.5, 0, 0], [0, np.inf, 0], [0, 0, 0]])
    assert voxels.spread(np.array([7, 8])).tolist() == [-1, 8, -1, 7]


def test_the_origin_moves_the_grid():
    points = [[0.004, 0, 0], [0.006, 0, 0]]
    assert (len(voxelize(points)), len(voxelize(points, origin=(0.005, 0, 0)))) == (1, 2)


@pytest.mark.parametrize(
    ("xyz", "size", "message"), [(np.ones((4, 2)), 1, "shape"), ([[0, 0, 0]], 0, "above 0")]
)
def test_bad_input(xyz, size, message):
    with pytest.raises(InputError, match=message):
        voxelize(xyz, size)
