import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from tagmask.combine.placing import place

SIZE, CENTRE = np.array([0.25, 0.16, 0.07]), np.array([0.1, -0.2, 1.0])


def seen_faces(seed, faces):
    rng = np.random.default_rng(seed)
    local = rng.uniform(-0.5, 0.5, (3000, 3))
    local[np.arange(3000), rng.choice(faces, 3000)] = 0.5
    rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return CENTRE + local * SIZE @ rotation.T + rng.normal(0, 0.0005, local.shape), rotation


@given(st.integers(0, 1000), st.sampled_from([[0, 1, 2], [1, 2]]))
def test_a_box_is_recovered_from_the_faces_that_a_sensor_sees(seed, faces):
    points, rotation = seen_faces(seed, faces)
    centroid, box = place(points)
    assert_allclose(centroid, points.mean(axis=0), atol=0.002)
    assert_allclose(box.center, CENTRE, atol=0.005)
    assert_allclose(box.size, SIZE, atol=0.012)
    assert_allclose(np.abs(box.rotation.T @ rotation), np.eye(3), atol=0.06)
    assert np.linalg.det(box.rotation) == pytest.approx(1)


def test_points_caught_far_behind_the_object_are_ignored():
    points, _ = seen_faces(0, [0, 1, 2])
    centroid, box = place(np.vstack([points, points[:150] * 3]))
    assert_allclose(centroid, points.mean(axis=0), atol=0.002)
    assert_allclose(box.size, SIZE, atol=0.012)


@pytest.mark.parametrize("count", [1, 2, 50])
def test_a_point_or_a_line_has_a_flat_box(count):
    points = CENTRE + np.linspace(0, 0.1, count)[:, None] * [0, 0.6, 0.8]
    centroid, box = place(points)
    assert_allclose(centroid, points.mean(axis=0))
    assert_allclose(box.size, [0.1 * (count > 1), 0, 0], atol=0.001)
    assert_allclose(box.rotation.T @ box.rotation, np.eye(3), atol=1e-9)
