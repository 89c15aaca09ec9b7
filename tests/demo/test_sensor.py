import numpy as np

from tagmask.demo.sensor import kinect, measure

CAMERA = kinect(160, 120)


def measured(depth):
    depth = np.broadcast_to(np.float32(depth), (120, 160))
    return measure(depth, np.ones_like(depth), CAMERA, np.random.default_rng(0))


def test_noise_grows_with_the_square_of_the_distance():
    near, far = (values[values > 0] - 1000.0 * z for z in (1, 3) for values in [measured(z)])
    assert abs(near.mean()) < 1
    assert 1 < near.std() < 2.5
    assert 7 < far.std() / near.std() < 11


def test_a_near_edge_shadows_the_wall_on_one_side_only():
    depth = np.full(160, 2.0)
    depth[60:100] = 0.5
    holes = (measured(depth) == 0).mean(axis=0)
    assert holes[102:112].min() > 0.95
    assert holes[:99].max() < 0.1
