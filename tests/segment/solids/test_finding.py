import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tagmask.assess.overlap import overlap
from tagmask.errors import InputError
from tagmask.scene import Camera, Scene
from tagmask.segment.solids import find_solids
from tests.segment.solids.tabletops import CAMERA, TABLE, ball, box, can, cloud, cup, frame

APART = [box((0.1, 0.06, 0.14), -0.16, yaw=0.5), can(0.07, 0.12), ball(0.1, 0.15)]
STACKED = [box((0.2, 0.14, 0.06), yaw=0.6), can(0.06, 0.1, z=0.06)]
LAYOUTS = {
    "apart": APART,
    "stacked": STACKED,
    "touching": [box((0.1, 0.1, 0.14), -0.05), ball(0.1, 0.05)],
    "twin cans": [can(0.08, 0.11, -0.04), can(0.08, 0.11, 0.04)],
    "cut in two": [box((0.3, 0.05, 0.08), y=0.08), can(0.06, 0.25, y=-0.05)],
    "apart behind an occluder": [
        box((0.1, 0.05, 0.08), -0.07, 0.08),
        box((0.1, 0.05, 0.12), 0.07, 0.11),
        can(0.06, 0.25, y=-0.05),
    ],
    "in line with a gap": [box((0.1, 0.05, 0.08), -0.07), box((0.1, 0.05, 0.08), 0.07)],
    "cup": [cup(0.1, 0.1, -0.08), can(0.07, 0.12, 0.1)],
    "thin book": [box((0.2, 0.15, 0.008), yaw=0.4)],
    "big box": [box((0.42, 0.3, 0.2), y=0.1)],
}


def assert_found(solids, truth, least_iou=0.85):
    score = overlap(truth, solids.things)
    assert score.ious.min() > least_iou
    assert score.precision > least_iou


def assert_well_formed(solids, scene):
    levels = (solids.surfaces, solids.objects, solids.clusters)
    for level in levels:
        assert level.dtype == np.int32
        assert np.array_equal(level >= 0, scene.valid)
        assert np.bincount(level[scene.valid]).all()
    assert len(solids.support) == solids.objects.max() + 1
    assert len(np.unique(np.reshape(levels, (3, -1)), axis=1).T) == len(np.unique(solids.surfaces))
    assert len(np.unique(np.reshape(levels[1:], (2, -1)), axis=1).T) == len(np.unique(solids.objects))


@pytest.mark.parametrize("build", [frame, cloud])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_object_is_one_segment(layout, build):
    scene, truth = build(LAYOUTS[layout])
    assert_found(find_solids(scene), truth)


def test_twin_boxes_that_are_not_flush_in_a_frame():
    scene, truth = frame([box((0.12, 0.06, 0.14), -0.06), box((0.12, 0.06, 0.14), 0.06, 0.02)])
    assert_found(find_solids(scene), truth)


def test_the_levels_of_a_stack():
    scene, truth = frame(STACKED)
    solids = find_solids(scene)
    assert_well_formed(solids, scene)
    commonest = [np.bincount(solids.clusters[truth == thing]).argmax() for thing in (0, 1)]
    assert commonest[0] == commonest[1]
    faces = np.bincount(solids.surfaces[truth == 0]) > 0.02 * (truth == 0).sum()
    assert faces.sum() == 3


def test_things_of_two_centimetres_survive_on_a_table_and_on_a_box():
    things = [box((0.02,) * 3, -0.12, yaw=0.6), box((0.15, 0.15, 0.04), 0.05), box((0.02,) * 3, 0.05, z=0.04)]
    scene, truth = frame(things)
    assert_found(find_solids(scene), truth, 0.6)


def test_edges_are_exact_though_the_work_is_done_on_larger_cells():
    scene, truth = frame([ball(0.1)], camera=CAMERA.resized(480, 640))
    assert_found(find_solids(scene), truth, 0.99)


@pytest.mark.parametrize("noise", [0, 0.006])
def test_tolerances_follow_the_noise(noise):
    scene, truth = frame(APART, noise=noise)
    assert_found(find_solids(scene), truth)


def test_floor_and_wall_are_supports():
    room = TABLE + box((9, 9, 0.1), z=-0.8) + box((9, 0.1, 4), y=2, z=-1)
    scene, truth = frame(APART, room, eye=(0, -0.9, 0.3))
    solids = find_solids(scene)
    assert_found(solids, truth)
    areas = np.bincount(solids.objects.ravel())
    assert (areas[solids.support] > 1000).sum() == 3


def test_a_frame_with_scattered_readings():
    scene, truth = frame(APART)
    kept = np.random.default_rng(0).random(scene.shape) < 0.3
    solids = find_solids(Scene(scene.rgb, np.where(kept, scene.depth, 0), CAMERA))
    assert_found(solids, np.where(kept, truth, -1))


@pytest.mark.parametrize("layout", ["apart", "stacked", "touching", "twin cans"])
def test_a_cloud_fused_from_all_around(layout):
    eyes = [(0.6 * np.sin(turn), -0.6 * np.cos(turn), 0.45) for turn in (0, 2.1, 4.2)]
    scene, truth = cloud(LAYOUTS[layout], eyes=eyes)
    assert_found(find_solids(scene), truth)


def test_a_cloud_too_large_to_take_whole_keeps_the_detail_of_its_objects(monkeypatch):
    monkeypatch.setattr("tagmask.segment.solids.cloud_surfels._MAX_VOXELS", 60_000)
    x, y = np.mgrid[-1.2:1.2:0.006, -1.2:1.2:0.006].reshape(2, -1)
    floor = np.column_stack([x, y, 0 * x])[np.maximum(np.abs(x), np.abs(y)) > 0.012]
    cube = np.mgrid[-0.012:0.0121:0.002, -0.012:0.0121:0.002, 0:0.0241:0.002].reshape(3, -1).T
    cube = cube[(np.abs(cube - (0, 0, 0.012)).max(axis=1) > 0.011) & (cube[:, 2] > 0.001)]
    solids = find_solids(Scene(xyz=np.vstack([floor, cube])))
    assert_found(solids, np.repeat([-1, 0], [len(floor), len(cube)]), 0.8)


def test_a_sparse_cloud():
    scene, truth = cloud(APART)
    assert_found(find_solids(Scene(xyz=scene.xyz[:5000])), truth[:5000], 0.8)


def test_a_lone_object_has_no_support():
    scene, truth = cloud([box((0.1, 0.15, 0.2), yaw=0.6)], furniture=[])
    assert_found(find_solids(scene), truth, 0.98)


def test_the_order_of_points_and_invalid_ones_make_no_difference():
    scene, _ = cloud(STACKED)
    gaps = np.arange(0, len(scene.xyz), 7)
    other = Scene(xyz=np.insert(scene.xyz[::-1], gaps, np.nan, axis=0))
    assert np.array_equal(find_solids(other).objects[other.valid][::-1], find_solids(scene).objects)


def test_stray_points_far_away_do_no_harm():
    scene, truth = cloud(STACKED)
    strays = np.random.default_rng(0).normal(0, 300, (30, 3))
    solids = find_solids(Scene(xyz=np.vstack([scene.xyz, strays])))
    assert_found(solids, np.append(truth, [-1] * len(strays)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(arrays(np.uint16, st.tuples(st.integers(1, 30), st.integers(1, 30)), elements=st.integers(0, 3000)))
def test_any_frame_gives_nested_partitions(depth):
    scene = Scene(np.zeros(depth.shape, np.uint8), depth, Camera(*depth.shape[::-1], 200, 200, 9, 9))
    assert_well_formed(find_solids(scene), scene)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(arrays(np.int8, st.tuples(st.integers(0, 60), st.just(3))), st.sampled_from([1e-4, 1e-3, 0.1]))
def test_any_cloud_gives_nested_partitions(points, scale):
    scene = Scene(xyz=np.vstack([points * scale, [np.nan] * 3]))
    assert_well_formed(find_solids(scene), scene)


def test_a_photo_is_refused():
    with pytest.raises(InputError, match="needs depth"):
        find_solids(Scene(np.zeros((4, 4, 3), np.uint8)))
