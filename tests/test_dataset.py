import pickle

import numpy as np
import pytest

from tagmask import InputError, Labels, Mask, Scene
from tagmask.dataset import Dataset, Record

RGB = np.zeros((1, 2, 3), np.uint8)


def test_scenes_in_memory_keep_their_declared_classes_first():
    mask = Mask(np.zeros((1, 2), int), ["background", "plate", "cup"])
    scenes = [Scene(RGB, labels=Labels(["fork", "apple"])), Scene(RGB, id="b", labels=Labels(mask=mask))]
    data = pickle.loads(pickle.dumps(Dataset.from_scenes(scenes)))
    assert data.names == ("plate", "cup", "apple", "fork")
    assert [scene.id for scene in data] == ["000000", "b"]
    assert data.subset([1])[0].labels.kinds == ("masks",)


def test_choosing_kinds_leaves_the_users_scene_alone():
    scene = Scene(RGB, labels=Labels(["cup"]))
    assert not Dataset.from_scenes([scene]).only(["masks"])[0].labels
    assert (scene.id, scene.labels.tags) == ("", {"cup"})


def test_a_file_is_fingerprinted_without_being_decoded(tmp_path):
    def fingerprint(name, data, content):
        (tmp_path / name).write_bytes(data)
        return Record(name, None, files=(tmp_path / name,), content=content).fingerprint

    first = fingerprint("a", b"1", "photo")
    assert first == fingerprint("b", b"1", "photo")
    assert first not in (fingerprint("a", b"2", "photo"), fingerprint("a", b"1", "other camera"))
    with pytest.raises(InputError, match="gone: cannot be read"):
        _ = Record("gone", None, files=(tmp_path / "gone",), content="photo").fingerprint


def test_a_bad_scene_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.ply: the scene has no valid points"):
        Record("a", lambda: Scene(xyz=np.empty((0, 3))), files=(tmp_path / "a.ply",)).read()
