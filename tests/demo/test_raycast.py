import numpy as np
import pytest

from tagmask.demo.raycast import View, cast
from tagmask.demo.sensor import kinect
from tagmask.demo.solids import Shape, plain

SKIN = np.zeros((1, 1, 3), np.uint8)


def inside(solid, points):
    unit = (points - solid.box.center) @ solid.box.rotation / (solid.box.size / 2)
    if solid.shape == Shape.BALL:
        return np.linalg.norm(unit, axis=-1) <= 1
    if solid.shape == Shape.CAN:
        return (np.linalg.norm(unit[..., :2], axis=-1) <= 1) & (np.abs(unit[..., 2]) <= 1)
    return np.abs(unit).max(axis=-1) <= 1


@pytest.mark.parametrize("shape", Shape)
def test_depth_equals_that_of_marching_along_each_ray(shape):
    size = (0.5, 0.3, 0.4) if shape == Shape.BOX else (0.4, 0.4, 0.4)
    solid = plain(shape, size, SKIN).standing(0.1, 0, 0, yaw=0.6)
    view = View.towards(kinect(24, 18), np.array([0.8, -0.6, 0.8]), np.array([0, 0, 0.2]))
    steps = np.arange(0.5, 1.6, 0.001)
    rays = view.camera.backproject(np.ones((18, 24))) @ view.axes
    met = inside(solid, view.eye + steps[:, None, None, None] * rays)

    depth, hit = cast([solid], view)

    assert met.any(axis=0).sum() > 30
    assert ((hit == 0) != met.any(axis=0)).sum() <= 1
    np.testing.assert_allclose(
        depth[met.any(axis=0)], steps[met.argmax(axis=0)][met.any(axis=0)], atol=0.0011
    )


def test_the_nearer_solid_wins_in_either_order_and_one_behind_the_camera_is_unseen():
    near, far, behind = (plain(Shape.BALL, (1, 1, 1), SKIN).standing(x, 0, -0.5) for x in (2, 4, -2))
    view = View.towards(kinect(9, 9), np.zeros(3), np.array([1.0, 0, 0]))
    for solids in ([near, far, behind], [behind, far, near]):
        depth, hit = cast(solids, view)
        assert solids[hit[4, 4]] is near
        assert depth[4, 4] == pytest.approx(1.5)
        assert hit[0, 0] == -1
