import csv
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
import pytest

import tagmask
from tagmask import InputError, Scene
from tagmask.api import observing, tracking
from tagmask.fusion import object_map
from tagmask.fusion.object_map import ObjectMap
from tagmask.recipes.default.geometry import find_geometry
from tagmask.run.cache import no_cache
from tests.walks import Oracle, assert_true_inventory, oracle, walk, without_depth


def ids_of_things(frames, results):
    ids = defaultdict(set)
    for frame, result in zip(frames, results, strict=True):
        for thing in frame.objects:
            if thing.area > 100:
                ids[thing.id].add(int(np.bincount(result.instances[frame.instances == thing.id]).argmax()))
    return ids


def assert_steady(frames, results):
    ids = ids_of_things(frames, results)
    assert all(len(own) == 1 for own in ids.values())
    assert len(set().union(*ids.values()) - {0}) == len(ids) == 5


@pytest.mark.parametrize("given", [range(16), (), range(5, 12)])
def test_ids_are_steady_with_poses_without_or_with_some(given):
    rendered, tracker = walk(), tagmask.Tracker(oracle())
    results = [
        tracker.update(f, rendered.poses[n] if n in given else None) for n, f in enumerate(rendered.frames)
    ]
    assert_steady(rendered.frames, results)
    assert not any(result.lost for result in results)
    assert_true_inventory(tracker.items(), rendered, None if given else rendered.poses[0])


def test_a_loss_is_said_once_and_the_old_ids_return(caplog):
    frames, tracker = walk().frames, tagmask.Tracker(oracle())
    before = [tracker.update(frame) for frame in frames[:8]]
    gap = [tracker.update(frame) for frame in (without_depth(frames[8]), *walk(room=1).frames[:3])]
    after = [tracker.update(frame) for frame in frames[8:]]
    assert [(each.lost, each.map) for each in gap] == [(True, None), (True, 2), (False, 2), (False, 2)]
    assert caplog.text.count("tracking is lost") == 1
    assert {o.id for each in gap for o in each.objects}.isdisjoint(
        o.id for each in after for o in each.objects
    )
    assert_steady(frames, before + after)


def test_a_failed_prediction_leaves_the_same_tracker_on_any_number_of_cores(monkeypatch):
    rendered, predict = walk(), Oracle.predict

    def fail_at_the_first_pose(self, scene, prior=None, cached=no_cache):
        find_geometry(lambda: scene, cached)  # with a spare core, this starts the search for the pose
        if scene is rendered.frames[5]:
            raise MemoryError
        return predict(self, scene, prior, cached)

    monkeypatch.setattr(Oracle, "predict", fail_at_the_first_pose)
    runs = []
    for cores in (1, 2):
        for module in (tracking, observing):
            monkeypatch.setattr(module, "threads_per_call", partial(int, cores))
        tracker = tagmask.Tracker(oracle())
        results = [tracker.update(frame) for frame in rendered.frames[:5]]
        with pytest.raises(MemoryError):
            tracker.update(rendered.frames[5], rendered.poses[5])
        results += [tracker.update(frame) for frame in rendered.frames[6:]]
        assert_true_inventory(tracker.items(), rendered)
        assert_steady(rendered.frames[:5] + rendered.frames[6:], results)
        runs.append([(each.pose.tobytes(), each.instances.tobytes()) for each in results])
    assert runs[0] == runs[1]


def test_poses_in_another_convention_are_refused():
    rendered, tracker = walk(), tagmask.Tracker(oracle())
    with pytest.raises(InputError, match="world-to-camera"):
        for frame, pose in zip(rendered.frames, rendered.poses, strict=True):
            tracker.update(frame, np.linalg.inv(pose))


@pytest.mark.parametrize("lag", [0, 1])
def test_late_poses_get_one_warning(lag, caplog):
    rendered, tracker = walk(), tagmask.Tracker(oracle())
    for frame, pose in zip(rendered.frames[lag:], rendered.poses, strict=False):
        tracker.update(frame, pose)
    assert ["come late" in record.message for record in caplog.records] == [True] * lag


def test_the_inventory_holds_when_the_points_are_capped(monkeypatch):
    monkeypatch.setattr(tracking, "ObjectMap", partial(ObjectMap, max_points=20_000))
    rendered, tracker = walk(), tagmask.Tracker(oracle())
    for frame, pose in zip(rendered.frames, rendered.poses, strict=True):
        tracker.update(frame, pose)
    assert len(tracker._objects.clouds({})[0].xyz) <= 20_000
    assert_true_inventory(tracker.items(), rendered)


def test_parts_are_bounded_and_things_with_a_class_outlast_the_rest(monkeypatch):
    monkeypatch.setattr(object_map, "MAX_PARTS", 10)
    rendered, tracker, counts = walk(), tagmask.Tracker(oracle()), []
    for frame, pose in zip(rendered.frames, rendered.poses, strict=True):
        tracker.update(frame, pose)
        counts.append(len(tracker._objects.parts))
    assert max(counts) <= 10, counts
    assert sorted(item.name for item in tracker.items() if item.name != "unknown") == sorted(
        thing.name for thing in rendered.things if thing.name
    )


def test_the_least_seen_map_is_forgotten(monkeypatch):
    monkeypatch.setattr(tracking, "MAX_MAPS", 2)
    tracker = tagmask.Tracker(oracle())
    for frame in (*walk().frames[:5], *walk(room=1).frames[:3], *walk(3, room=2, turns=0.07).frames):
        tracker.update(frame)
    assert {item.map for item in tracker.items()} == {1, 3}


def test_plain_frames_get_steady_ids():
    frames, tracker = walk().frames, tagmask.Tracker(oracle())
    assert_steady(frames, [tracker.update(Scene(frame.rgb)) for frame in frames])


def test_a_video_counts_the_identical_things_that_pass(toy_model, tmp_path):
    ground = cv2.resize(np.random.default_rng(0).integers(0, 90, (12, 20, 3), np.uint8), (160, 96))
    video = cv2.VideoWriter(str(tmp_path / "belt.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 96))
    for number in range(48):
        frame = ground.copy()
        if number != 20:  # the second apple is missed once
            cv2.circle(frame, (12 * (number % 16) - 10, 48), 14, (0, 0, 250), -1)
        video.write(frame)
    video.release()
    out = tagmask.predict(toy_model, tmp_path / "belt.avi", tmp_path / "out")

    tracks = [[each.track for each in out.objects(scene_id)] for scene_id in out.scene_ids]
    assert [tracks[n] for n in (2, 13, 18, 20, 21, 29, 34, 45)] == [[1], [1], [2], [], [2], [2], [3], [3]]
    last = {row["class"]: row for row in csv.DictReader((out.path / "counts.csv").read_text().splitlines())}
    assert (last["apple"]["distinct"], last["leaf"]["distinct"]) == ("3", "0")
    assert (out.path / "objects.csv").read_text().splitlines()[0].endswith(",track")
