import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tagmask import Camera, InputError, Labels, Scene
from tagmask.scene import capped_shape

CAMERA = Camera(4, 2, fx=2, fy=4, cx=1, cy=0.5, depth_scale=500)
RGB = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
METRE = np.ones((2, 4))


def test_points_are_x_right_y_down_z_forward():
    assert_allclose(Scene(RGB, 2 * METRE, CAMERA).points[1, 3], [2, 0.25, 2])


@given(st.integers(1, 30), st.integers(1, 30))
def test_a_resized_camera_sees_the_same_view(height, width):
    camera = CAMERA.resized(height, width)
    pixels = camera.project(camera.backproject(np.full((height, width), 1.5)))
    assert_allclose(pixels, np.moveaxis(np.indices((height, width))[::-1], 0, 2), atol=1e-4)
    corner = np.array([(3.5 - 1) / 2, (1.5 - 0.5) / 4, 1])
    assert_allclose(camera.project(corner), [width - 0.5, height - 0.5])


def test_integer_depth_is_in_camera_units_and_float_depth_in_metres():
    assert_array_equal(Scene(RGB, np.full((2, 4), 1000, ">u2"), CAMERA).depth, 2 * METRE)
    depth = np.array([[0, np.nan, np.inf, -1], [1, 2, 3, 4]], np.float32)
    scene = Scene(RGB, depth, CAMERA)
    assert scene.valid.tolist() == [[False] * 4, [True] * 4]
    assert depth[0, 0] == 0


def test_a_point_with_any_bad_coordinate_is_invalid():
    cloud = Scene(xyz=[[np.inf, 0, 1], [0, 0, 0]])
    assert (cloud.kind, cloud.shape, cloud.valid.tolist()) == ("cloud", (2,), [False, True])
    with pytest.raises(InputError, match="no colour"):
        _ = cloud.rgb


def test_grey_and_transparent_photos_become_rgb():
    assert_array_equal(Scene(RGB[..., 0]).rgb, RGB[..., [0, 0, 0]])
    assert_array_equal(Scene(RGB[..., [0, 1, 2, 0]]).rgb, RGB)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Scene, "needs rgb or xyz"),
        (lambda: Scene(RGB / 255), "uint8"),
        (lambda: Scene(RGB[:0]), "shape"),
        (lambda: Scene(RGB, labels=["cup"]), "must be Labels"),
        (lambda: Scene(RGB, METRE), "needs a camera"),
        (lambda: Scene(RGB, RGB[..., 0], CAMERA), "picture of depth"),
        (lambda: Scene(RGB, METRE[:, :2], CAMERA), "align depth"),
        (lambda: Scene(RGB, METRE, CAMERA.resized(4, 8)), "camera is for 8x4"),
        (lambda: Scene(RGB, METRE, CAMERA, xyz=RGB), "not both"),
        (lambda: Scene(RGB, xyz=np.ones((8, 3))), "but xyz has"),
        (lambda: Scene(xyz=METRE), r"\(N, 3\)"),
        (lambda: Scene(RGB).points, "not a plain photo"),
        (lambda: Scene(RGB, 0 * METRE, CAMERA).check_geometry(), "no valid points"),
        (lambda: Scene(RGB, 900 * METRE, CAMERA).check_geometry(), "900 m away"),
        (lambda: Scene(xyz=900 * np.eye(3)).check_geometry(), "not in metres"),
        (lambda: Scene(xyz=1 + 1e-4 * np.eye(3)).check_geometry(), "not in metres"),
        (lambda: Scene(RGB, RGB, CAMERA), r"has the shape \(2, 4, 3\), so it is a picture"),
        (lambda: Camera(4, 2, 0, 1, 0, 0), "fx must be above 0"),
        (lambda: Camera(4, 2, 1, 1, np.nan, 0), "cx and cy"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_fingerprint_follows_the_content_alone():
    assert Scene(np.asfortranarray(RGB), id="a", labels=Labels(["cup"])).fingerprint == Scene(RGB).fingerprint
    scenes = [
        *(Scene(rgb) for rgb in (RGB, RGB[::-1], RGB.reshape(4, 2, 3))),
        *(Scene(RGB, depth, CAMERA) for depth in (METRE, 2 * METRE)),
        Scene(RGB, METRE, Camera(4, 2, 1, 1, 0, 0)),
    ]
    assert len({scene.fingerprint for scene in scenes}) == len(scenes)


def test_resizing_never_blends_depth_and_leaves_the_original():
    scene = Scene(RGB, METRE * [1, 1, 1, 3], CAMERA)
    assert scene.points.shape == (2, 4, 3)
    larger = scene.resized(5, 11)
    assert set(larger.points[..., 2].ravel()) == {1, 3}
    assert (larger.valid.shape, larger.rgb.shape, scene.shape) == ((5, 11), (5, 11, 3), (2, 4))


def test_capping_keeps_the_aspect_and_never_enlarges():
    assert capped_shape((4000, 6000), 600) == (20, 30)
    assert capped_shape((10, 10), 600) == (10, 10)
    assert capped_shape((1, 60_000), 600)[0] == 1


def test_depth_arrays_are_read_as_depth_files_are():
    rgb, depth = np.zeros((1, 3, 3), np.uint8), np.array([[[0], [500], [65535]]], np.uint16)
    scene = Scene(rgb, depth, Camera(3, 1, 9, 9, 1, 0))
    np.testing.assert_array_equal(scene.depth, [[np.nan, 0.5, np.nan]])
    with pytest.raises(InputError, match=r"must be a tagmask\.Camera.*not ndarray"):
        Scene(rgb, depth, np.eye(3))
