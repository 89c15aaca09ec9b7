import numpy as np
import pytest

from tagmask.scene import Camera
from tagmask.segment.solids.cloud_surfels import cloud_surfels
from tagmask.segment.solids.frame_surfels import frame_surfels
from tagmask.segment.solids.growing import grow_facets
from tagmask.segment.solids.sight import Sight

CAMERA = Camera(120, 90, 200, 200, 59.5, 44.5)
GREY = np.full((90, 120, 3), 128, np.uint8)
NORMAL = np.array([0.36, -0.48, -0.8])
SLOPE = (-0.8 / (CAMERA.backproject(np.ones((90, 120))) @ NORMAL)).astype(np.float32)


def test_normals_of_a_slope_face_the_camera():
    surfels, _ = frame_surfels(SLOPE, GREY, CAMERA)
    assert np.abs(surfels.normals - NORMAL).max() < 0.005


def test_normals_and_facets_stop_at_a_jump():
    depth = np.ones((90, 120), np.float32)
    depth[:, 50:] = 1.2
    surfels, owners = frame_surfels(depth, GREY, CAMERA)
    assert np.abs(surfels.normals - (0, 0, -1)).max() < 1e-3
    facets = grow_facets(surfels)
    assert len(facets) == 2
    assert facets.centres[facets.labels[owners], 2] == pytest.approx(depth.ravel())
    assert facets.area.sum() == pytest.approx(90 * (50 + 70 * 1.2**2) / 200**2, rel=1e-3)


@pytest.mark.parametrize("noise", [0.001, 0.003])
def test_noise_is_measured(noise):
    depth = np.random.default_rng(0).normal(1, noise, (90, 120)).astype(np.float32)
    assert np.median(frame_surfels(depth, GREY, CAMERA)[0].noise) == pytest.approx(noise, rel=0.3)


def test_layers_of_quantised_depth_make_one_plane():
    u, v = np.mgrid[0:1.5:0.006, 0:1.2:0.006].reshape(2, -1)
    layered = np.column_stack([u, v, np.round(u * 0.7 / 0.025) * 0.025]).astype(np.float32)
    facets = grow_facets(cloud_surfels(layered, None)[0])
    largest = facets.counts.argmax()
    assert facets.counts[largest] > 0.9 * facets.counts.sum()
    assert abs(facets.normals[largest] @ (-0.7, 0, 1)) == pytest.approx(np.hypot(0.7, 1), rel=0.01)


def test_sight_tells_hidden_from_open_from_unseen():
    sight = Sight(frame_surfels(np.ones((90, 120), np.float32), GREY, CAMERA)[0], np.zeros(3))
    clearance = sight.clearance(np.array([[0, 0, 1.5], [0, 0, 0.7], [0, 0, -1]]))
    assert clearance == pytest.approx([-0.5, 0.3, np.nan], abs=0.01, nan_ok=True)
