import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmask import InputError, Scene
from tagmask.fusion.conventions import checked_pose, find_convention
from tagmask.fusion.depth_views import DepthView
from tagmask.fusion.odometry import Odometry
from tagmask.fusion.pose_graph import Link, solve_poses
from tagmask.fusion.pose_lag import find_lag
from tagmask.fusion.rigid import from_vector, inverse, to_vector
from tagmask.fusion.trajectory import estimate_trajectory, given_trajectory, sample_steps
from tests.walks import walk

BODY = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
MILLIMETRES = np.array([[1, 1, 1, 1000]] * 3 + [[1, 1, 1, 1]])


@pytest.fixture(scope="module")
def views():
    return [DepthView(frame) for frame in walk().frames]


@pytest.fixture(scope="module")
def elsewhere():
    return [DepthView(frame) for frame in walk(room=1).frames[:5]]


def worst_error(poses, truth):
    return np.linalg.norm((inverse(truth[0]) @ truth - inverse(poses[0]) @ poses)[:, :3, 3], axis=1).max()


@given(st.lists(st.floats(-1.5, 1.5), min_size=6, max_size=6))
def test_motions_and_their_vectors_agree(vector):
    motion = from_vector(np.array(vector))
    assert np.allclose(inverse(motion), np.linalg.inv(motion))
    assert np.allclose(to_vector(motion), vector, atol=1e-4)


@pytest.mark.parametrize("order", [np.arange(16), np.random.default_rng(0).permutation(16)])
def test_the_true_path_is_found_in_any_order(views, order):
    found = estimate_trajectory(views[n] for n in order)
    assert (found.maps == 1).all() and np.allclose(found.poses[0], np.eye(4))
    assert worst_error(found.poses, walk().poses[order]) < 0.03


def test_another_room_is_another_map_and_the_first_is_found_again(views, elsewhere):
    found = estimate_trajectory([*views[:8], *elsewhere, None, *views[8:]])
    assert found.maps.tolist() == [1] * 8 + [2] * 5 + [0] + [1] * 8
    assert worst_error(found.poses[found.maps == 1], walk().poses) < 0.015


def test_a_bare_wall_is_not_placed_by_guess():
    camera, rng = walk().frames[0].camera, np.random.default_rng(0)
    shape = camera.height, camera.width
    walls = [Scene(rng.integers(120, 124, shape, np.uint8), np.ones(shape), camera) for _ in range(3)]
    assert not estimate_trajectory(map(DepthView, walls)).maps.any()


def test_keyframes_are_bounded(views):
    odometry = Odometry(max_keyframes=2)
    fixes = [odometry.track(view) for view in views]
    assert len(odometry.keyframes) == 2 and {fix.map for fix in fixes} == {1}


def test_closing_a_loop_spreads_its_drift():
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    truth = np.array([from_vector(np.array([0, t, 0, -np.sin(t), 0, 1 - np.cos(t)])) for t in turns])
    bias = from_vector(np.array([0.002, 0.003, 0, 0, 0.002, 0]))
    links = [Link(n, n - 1, bias @ inverse(truth[n - 1]) @ truth[n], 1) for n in range(1, 20)]
    open_ended, closed = (solve_poses(21, each) for each in (links, [*links, Link(19, 0, truth[19], 1)]))
    assert closed[1].tolist() == [0] * 20 + [20]
    assert worst_error(closed[0][:20], truth) < worst_error(open_ended[0][:20], truth) / 2


def test_missing_poses_come_from_their_neighbours(views):
    truth = walk().poses
    found = given_trajectory(
        lambda: views, [p if n % 4 == 2 else None for n, p in enumerate(truth)], [0] * 16
    )
    assert found.given.sum() == 4 and (found.maps == 1).all()
    assert np.abs(found.poses - truth).max() < 0.01


def test_given_poses_of_two_recordings_are_not_one_world(views, elsewhere):
    poses = [*walk().poses[:5], *walk(room=1).poses[:5], *walk().poses[5:8]]
    found = given_trajectory(lambda: [*views[:5], *elsewhere, *views[5:8]], poses, [0] * 13)
    assert found.maps.tolist() == [1] * 5 + [2] * 5 + [1] * 3


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda pose: pose, ""),
        (lambda pose: pose * MILLIMETRES, "in millimetres"),
        (inverse, "world-to-camera"),
        (lambda pose: inverse(pose) * MILLIMETRES, "in millimetres and world-to-camera"),
        (lambda pose: pose @ np.diag([1, -1, -1, 1]), "for a camera with y up and z backward"),
        (lambda pose: pose @ BODY, "for a body with x forward and z up"),
    ],
)
def test_the_frames_tell_the_convention(views, spoil, words):
    truth = walk().poses
    found = find_convention(sample_steps(views.__getitem__, range(16)), dict(enumerate(map(spoil, truth))))
    assert found.words == words and np.allclose(found.convert(spoil(truth[3])), truth[3])


@pytest.mark.parametrize("lag", [0, 1, 5, -3])
def test_the_frames_tell_how_late_the_poses_are(views, lag):
    truth = walk().poses
    late = {n: truth[n - lag] for n in range(16) if 0 <= n - lag < 16}
    assert find_lag(sample_steps(views.__getitem__, list(late)), late) == lag


def test_poses_of_other_frames_fit_no_convention(views):
    shuffled = np.random.default_rng(0).permutation(walk().poses)
    assert find_convention(sample_steps(views.__getitem__, range(16)), dict(enumerate(shuffled))) is None


def test_rounded_poses_are_made_rigid_and_others_refused():
    pose = walk().poses[0]
    rotation = checked_pose(pose.round(3)[:3])[:3, :3]
    assert np.allclose(rotation @ rotation.T, np.eye(3)) and np.allclose(rotation, pose[:3, :3], atol=2e-3)
    faults = {
        "transposed": pose.T,
        "scales": pose @ np.diag([2, 2, 2, 1]),
        "mirrors": pose @ np.diag([1, -1, 1, 1]),
        "finite": pose * np.nan,
        "4x4": "pose",
    }
    for cause, matrix in faults.items():
        with pytest.raises(InputError, match=cause):
            checked_pose(matrix)
