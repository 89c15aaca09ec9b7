"""Small built scenes whose objects are known, as depth frames and as clouds."""

import numpy as np
from scipy.spatial.transform import Rotation

from tagmask.demo.raycast import View, cast
from tagmask.demo.solids import Shape, plain
from tagmask.scene import Camera, Scene

CAMERA = Camera(240, 180, 300, 300, 119.5, 89.5)


def _solid(shape, size, x, y, z, yaw=0.0):
    return plain(shape, size, np.zeros((1, 1, 3))).standing(x, y, z, yaw)


def box(size, x=0.0, y=0.0, z=0.0, yaw=0.0):
    return [_solid(Shape.BOX, size, x, y, z, yaw)]


def can(width, height, x=0.0, y=0.0, z=0.0):
    return [_solid(Shape.CAN, (width, width, height), x, y, z)]


def ball(width, x=0.0, y=0.0, z=0.0):
    return [_solid(Shape.BALL, (width,) * 3, x, y, z)]


def cup(width, height, x=0.0, y=0.0):
    turns = np.linspace(0, 2 * np.pi, 36, endpoint=False)
    places = zip(x + width / 2 * np.cos(turns), y + width / 2 * np.sin(turns), turns, strict=True)
    return [_solid(Shape.BOX, (0.004, width / 11, height), u, v, 0, turn) for u, v, turn in places]


TABLE = box((0.9, 0.7, 0.03), z=-0.03)


def _look(things, furniture, eye, noise, camera):
    view = View.towards(camera, np.array(eye), np.array([0, 0, 0.05]))
    numbers = [number for number, parts in enumerate(things) for _ in parts] + [-1] * (len(furniture) + 1)
    depth, hit = cast([part for parts in things for part in parts] + furniture, view)
    depth[hit < 0] = np.nan
    depth += noise * depth**2 * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    return view, depth, np.array(numbers)[hit]


def frame(things, furniture=TABLE, eye=(0, -0.6, 0.5), noise=0.0015, camera=CAMERA):
    """A grey depth frame, and the number of the thing at each pixel, or -1. `noise` is that at 1 m."""
    _, depth, truth = _look(things, furniture, eye, noise, camera)
    return Scene(np.full((*depth.shape, 3), 128, np.uint8), depth, camera), truth


def cloud(things, furniture=TABLE, eyes=((0, -0.6, 0.5),), noise=0.0015, camera=CAMERA, seed=0):
    """A colourless cloud fused from some views, shuffled, turned and moved, and the thing at each point."""
    points, truths = [], []
    for eye in eyes:
        view, depth, truth = _look(things, furniture, eye, noise, camera)
        points.append(camera.backproject(depth)[depth > 0] @ view.axes + view.eye)
        truths.append(truth[depth > 0])
    rng = np.random.default_rng(seed)
    order = rng.permutation(sum(map(len, points)))
    moved = Rotation.from_quat(rng.standard_normal(4)).apply(np.concatenate(points)) + rng.uniform(-9, 9, 3)
    return Scene(xyz=moved[order]), np.concatenate(truths)[order]
