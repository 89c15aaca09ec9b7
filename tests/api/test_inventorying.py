import csv
import logging
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import tagmask
from tagmask import InputError, Scene
from tagmask.demo import write_poses, write_scenes
from tagmask.io.media.clouds.cloud_files import read_cloud_field
from tests.toy import contents
from tests.walks import CLASSES, assert_true_inventory, on_table, oracle, walk, without_depth


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.fixture
def folder(tmp_path):
    return write_scenes(walk().frames, tmp_path / "data", labels=())


def test_each_thing_is_listed_once_and_keeps_its_id_in_every_file(folder, tmp_path, caplog):
    rendered = walk()
    write_poses(rendered.frames, rendered.poses, folder)
    found = tagmask.inventory(oracle(), folder, tmp_path / "out", jobs=1)
    assert_true_inventory(found.items, rendered)
    assert not warnings(caplog)

    rows, out = table(tmp_path / "out/inventory.csv"), found.folder
    assert [(int(r["id"]), r["class"]) for r in rows] == [(item.id, item.name) for item in found.items]
    cereal = next(row for row in rows if row["class"] == "cereal")
    assert np.allclose(
        [float(cereal[f"{s}_m"]) for s in ("length", "width", "height")], (0.24, 0.17, 0.06), atol=0.02
    )
    upright = Rotation.from_quat([float(cereal[f"q{axis}"]) for axis in "xyzw"]).as_matrix()[2, 0]
    assert abs(upright) > 0.99

    pairs = set()
    for frame in rendered.frames:
        result = out.read(frame.id)
        for number in np.flatnonzero(np.bincount(frame.instances.ravel())[1:] > 100) + 1:
            pairs.add((number, np.bincount(result.instances[frame.instances == number]).argmax()))
        assert {(each.id, each.name) for each in result.objects} <= {(i.id, i.name) for i in found.items}
    assert len(pairs) == len({id for _, id in pairs}) == len(rendered.things)

    path = table(tmp_path / "out/trajectory.csv")
    assert np.allclose(
        [[float(r[f"{x}_m"]) for x in "xyz"] for r in path], rendered.poses[:, :3, 3], atol=1e-5
    )
    assert set(read_cloud_field(tmp_path / "out/fused/map1.ply", "instance")) == {
        0,
        *(i.id for i in found.items),
    }
    totals = {row["class"]: int(row["distinct"]) for row in table(tmp_path / "out/counts.csv")}
    assert totals == {name: sum(item.name == name for item in found.items) for name in totals}
    page = out.report.read_text("utf-8")
    assert all(f'id="item-{item.id}"' in page for item in found.items) and str(tmp_path) not in page

    tagmask.inventory(oracle(), folder, tmp_path / "again", jobs=3, cache=False)
    assert contents(tmp_path / "again") == contents(tmp_path / "out")


def test_views_outvote_wrong_names_and_join_parts():
    def fault(scene, mask, instances):
        number = int(scene.id)
        if number % 4 == 0:
            mask[mask == CLASSES.index("tea")] = CLASSES.index("book")
            mask[(instances > 0) & (mask == 0)] = CLASSES.index("cola")
        if number % 3:
            rows = np.flatnonzero((cereal := mask == CLASSES.index("cereal")).any(axis=1))
            instances[: rows[len(rows) // 3]][cereal[: rows[len(rows) // 3]]] = 99

    rendered = walk()
    assert_true_inventory(
        tagmask.inventory(oracle(fault), rendered.frames).items, rendered, rendered.poses[0]
    )


def test_a_moved_thing_is_listed_once_where_it_ends():
    rendered = walk(moved=1)
    items = tagmask.inventory(oracle(), rendered.frames, poses=rendered.poses).items
    assert_true_inventory(items, rendered)
    assert sorted(item.status for item, _ in on_table(items)) == ["moved"] + ["still"] * 5


def test_poses_far_from_the_origin_lose_no_detail():
    rendered, shift = walk(), np.eye(4)
    shift[:2, 3] = 500_000, 4_000_000
    items = tagmask.inventory(oracle(), rendered.frames, poses=shift @ rendered.poses).items
    assert_true_inventory(items, rendered, np.linalg.inv(shift))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda n, pose: None if n % 3 == 1 else pose, "estimated for 5 frames with none"),
        (lambda n, pose: pose * ([[1, 1, 1, 1000]] * 3 + [[1] * 4]), "in millimetres"),
        (lambda n, pose: np.linalg.inv(pose), "world-to-camera"),
        (lambda n, pose: pose @ np.diag([2, 2, 2, 1]) if n else pose, "not rigid.*15 frames"),
        (lambda n, pose: walk().poses[max(n - 1, 0)], "1 frame late"),
        (lambda n, pose: walk().poses[min(n + 2, 15)], "2 frames early"),
        (lambda n, pose: np.eye(4) if n == 5 else pose, "do not fit.*3 frames, such as 000004"),
        (lambda n, pose: walk().poses[8] if n == 9 else pose, "do not fit.*3 frames, such as 000008"),
        (lambda n, pose: walk().poses[n - (n % 4 == 3)], "do not fit.*15 frames"),
    ],
)
def test_faulty_poses_give_the_right_result_and_one_message(folder, caplog, spoil, cause):
    rendered = walk()
    poses = {frame: spoil(n, rendered.poses[n]) for n, frame in enumerate(rendered.frames)}
    poses = {frame: pose for frame, pose in poses.items() if pose is not None}
    write_poses(list(poses), list(poses.values()), folder)
    found = tagmask.inventory(oracle(), folder)
    assert_true_inventory(found.items, rendered)
    (message,) = warnings(caplog)
    assert re.search(cause, message) and "poses" in message


def test_files_are_taken_in_the_order_of_their_numbers_and_blank_depth_is_one_message(folder, caplog):
    for path in [*folder.glob("*/*.png")]:
        path = path.rename(path.with_stem(f"f{int(path.stem)}"))
        if path.parent.name == "depth" and path.stem in ("f2", "f3", "f10"):
            Image.fromarray(np.zeros(walk().frames[0].shape, np.uint16)).save(path)
    found = tagmask.inventory(oracle(), folder)
    assert found.scene_ids == [f"f{n}" for n in range(16)]
    assert np.flatnonzero(found.trajectory.maps == 0).tolist() == [2, 3, 10]
    assert_true_inventory(found.items, walk(), walk().poses[0])
    (message,) = warnings(caplog)
    assert "no depth in 3 frames" in message


def test_a_list_of_poses_follows_the_numbers_of_a_folders_files(tmp_path):
    frames = [Scene(f.rgb, f.depth, f.camera, id=f"frame{n}") for n, f in enumerate(walk().frames)]
    found = tagmask.inventory(
        oracle(), write_scenes(frames, tmp_path / "data", labels=()), poses=walk().poses
    )
    assert found.scene_ids == [frame.id for frame in frames]
    assert found.trajectory.given.all()
    assert not found.notes
    assert_true_inventory(found.items, walk())


@pytest.mark.parametrize("poses", [None, {"000000": np.eye(4)}, Path("poses")])
def test_poses_that_are_no_list_are_refused(poses):
    with pytest.raises(InputError, match="a list with one for each frame"):
        tagmask.inventory(oracle(), walk().frames[:1], poses=poses)


@pytest.mark.parametrize("frames", [1, 6])
def test_a_still_camera_lists_what_it_sees(frames, caplog):
    first = walk().frames[0]
    found = tagmask.inventory(oracle(), [Scene(first.rgb, first.depth, first.camera) for _ in range(frames)])
    assert np.allclose(found.trajectory.poses, np.eye(4), atol=1e-3) and not warnings(caplog)
    assert sorted(i.name for i in found.items if i.name != "unknown") == sorted(o.name for o in first.objects)


def test_two_recordings_are_listed_apart(tmp_path, caplog):
    walks = {1: walk(), 2: walk(room=1)}
    for number, rendered in walks.items():
        write_scenes(rendered.frames, tmp_path / f"data/take{number}", labels=())
    found = tagmask.inventory(oracle(), tmp_path / "data", tmp_path / "out")
    for number, rendered in walks.items():
        assert_true_inventory([i for i in found.items if i.map == number], rendered, rendered.poses[0])
    (message,) = warnings(caplog)
    assert "another recording begins, at take2/000000" in message
    assert "Map 2 of 2" in found.folder.report.read_text("utf-8")


def test_what_is_no_sequence_is_refused_in_one_line(tmp_path):
    frames = walk().frames
    cases = {
        "no frame has any depth": [Scene(frames[0].rgb), without_depth(frames[1])],
        "no two frames could be matched": [frames[1], walk(room=1).frames[0]],
    }
    for cause, scenes in cases.items():
        with pytest.raises(InputError, match=f"^{cause}[^\n]*$"):
            tagmask.inventory(oracle(), scenes, tmp_path / "out")
    with pytest.raises(InputError, match="2 poses for 16 frames"):
        tagmask.inventory(oracle(), frames, poses=walk().poses[:2])
    assert not (tmp_path / "out").exists()


def test_a_damaged_frame_is_named_after_the_rest_is_written(folder, tmp_path):
    (folder / "images/000004.png").write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"000004\.png"):
        tagmask.inventory(oracle(), folder, tmp_path / "out")
    assert [row["source"] for row in table(tmp_path / "out/trajectory.csv")].count("lost") == 1
