import numpy as np
import pytest

from tagmask import Camera, Object, Scene
from tagmask.prediction import Box3D
from tagmask.report.canvas import Canvas
from tagmask.report.markers import mark_objects


@pytest.mark.parametrize(
    ("shape", "shown"), [((30, 40), (30, 40)), ((600, 900), (67, 100)), ((1, 5000), (1, 100))]
)
def test_an_image_is_shrunk_but_never_enlarged(shape, shown):
    canvas = Canvas.of(Scene(np.zeros(shape, np.uint8)), 100)
    assert canvas.rgb.shape[:2] == canvas.sites.shape == shown
    assert np.unravel_index(canvas.sites[-1, -1], shape) == pytest.approx(np.subtract(shape, 1), rel=0.01)


@pytest.mark.parametrize("from_sensor", [True, False])
def test_a_cloud_shows_its_nearer_points(from_sensor):
    square = np.insert(np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2)), 2, 0, axis=1)
    near = square / 4 + (0, 0, 1 if from_sensor else 0.1)
    far = square + np.array([0, 0, 1.5 if from_sensor else 0])
    xyz = np.vstack([near, far, [[np.nan] * 3]])
    rgb = np.repeat(np.uint8([[255, 0, 0], [0, 0, 255], [0, 255, 0]]), [4000, 4000, 1], axis=0)

    canvas = Canvas.of(Scene(rgb, xyz=xyz), 80)

    x, y = canvas.project(near.mean(axis=0)).astype(int)
    assert canvas.rgb[y, x].tolist() == [255, 0, 0]
    shown = canvas.sites >= 0
    np.testing.assert_array_equal(canvas.rgb[shown], rgb[canvas.sites[shown]])
    assert 4000 <= canvas.sites.max() < 8000


def test_a_marker_sits_on_top_of_its_object_and_its_box_is_projected():
    scene = Scene(np.zeros((200, 200), np.uint8), np.ones((200, 200)), Camera(200, 200, 200, 200, 99.5, 99.5))
    instances = np.zeros((100, 100), int)
    instances[40:60, 40:61] = 7
    flat = Box3D(np.array([0, 0, 1.0]), np.array([0.2, 0.2, 0]), np.eye(3))
    objects = [Object(7, "tile", 1, 420, None, flat.center, flat), Object(8, "unseen", 1, 1, None)]

    (marker,) = mark_objects(Canvas.of(scene, 100), instances, objects, 400)

    assert (marker.x, marker.y) == pytest.approx((50, 40), abs=1)
    assert marker.box.count("M") == 12
    assert "M40.0 40.0L60.0 40.0" in marker.box


def test_the_names_of_neighbours_are_moved_apart():
    instances = np.zeros((100, 100), int)
    instances[50:, 40:45], instances[50:, 45:50], instances[50:, 95:] = 1, 2, 3
    objects = [Object(number, "cup", 1, 250, None) for number in (1, 2, 3)]
    canvas = Canvas.of(Scene(np.zeros((100, 100), np.uint8)), 100)
    first, beside, far = mark_objects(canvas, instances, objects, 180)
    assert (abs(first.y - beside.y), far.y) == (10, first.y)


def test_a_name_that_finds_no_room_is_marked_so():
    instances = np.zeros((100, 100), int)
    instances[50:, 40:47] = np.arange(1, 8)
    objects = [Object(number, "cup", 1, 50, None) for number in range(1, 8)]
    canvas = Canvas.of(Scene(np.zeros((100, 100), np.uint8)), 100)
    assert [marker.room for marker in mark_objects(canvas, instances, objects, 180)] == [True] * 5 + [
        False
    ] * 2


def test_a_crowd_is_named_once():
    instances = np.zeros((100, 100), int)
    instances[10:90:20, 10:90:20] = np.arange(1, 17).reshape(4, 4)
    objects = [Object(number, "cell" if number > 2 else "egg", 1, 1, None) for number in range(1, 17)]
    markers = mark_objects(Canvas.of(Scene(np.zeros((100, 100), np.uint8)), 100), instances, objects, 800)
    assert [marker.name for marker in markers if marker.room] == ["egg", "egg", "cell"]
