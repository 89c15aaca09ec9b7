import numpy as np
import pytest

import tagmask
from tagmask.review.crops.priorities import Pool
from tagmask.review.crops.questions import Candidate
from tests.review.driving import APPLE_SITES, Client, painted, shown, written


@pytest.mark.parametrize(
    ("name", "expected"), [("apple", [("apple", 36)]), ("sky", [("sky", 36)]), (None, [])]
)
def test_an_answer_is_a_correction_and_is_not_asked_for_again(client, name, expected):
    grid = client.grid("apple")
    assert sorted(crop["scene"] for crop in grid["found"]) == ["01", "03", "05", "07"]
    (crop,) = (crop["crop"] for crop in grid["found"] if crop["scene"] == "01")
    assert client.http.get(f"/crop?crop={crop}&version={grid['edition']}").mimetype == "image/jpeg"

    for answer in ("leaf", name):  # the first is a slip
        client.send("answer", **{"edition": grid["edition"], "class": "apple", "crop": crop, "name": answer})
    scene = client.get("scene", id="01")
    assert (shown(scene), scene["state"], "leaf" in scene["tags"]) == (expected, "edited", False)
    assert sorted(crop["scene"] for crop in client.grid("apple")["found"]) == ["03", "05", "07"]


@pytest.mark.parametrize("name", [None, "apple"])
def test_an_answer_takes_nothing_from_what_was_drawn_after_its_crop_was_shown(client, name):
    grid = client.grid("apple")
    (crop,) = (crop["crop"] for crop in grid["found"] if crop["scene"] == "01")
    client.http.get(f"/crop?crop={crop}&version={grid['edition']}")
    question = {"edition": grid["edition"], "class": "apple", "crop": crop}

    def draw(right):
        client.send(
            "polygon", id="01", mode="add", name="sky", points=[[0, 3], [right, 3], [right, 9], [0, 9]]
        )

    draw(2)
    client.send("answer", **question, name=name)
    assert shown(client.get("scene", id="01")) == [("apple", 30)] * bool(name) + [("sky", 12)]
    draw(8)
    assert "already outlined this as 'sky'" in client.refusal("answer", **question, name="apple")
    assert not client.send("answer", **question, name=None)["edited"]
    assert shown(client.get("scene", id="01")) == [("sky", 48)]


def test_where_no_class_can_be_identified_a_user_points_at_one(tmp_path, unidentified, stand_in):
    data, out = tmp_path / "data", unidentified
    client = Client(out)
    assert client.get("overview")["untrained"] and not client.get("scene", id="0")["objects"]
    grid = client.grid("apple")
    for crop in grid["missed"]:
        client.send(
            "answer", **{"edition": grid["edition"], "class": "apple", "crop": crop["crop"], "name": "apple"}
        )
        if np.array_equal(painted(data, out, "apple", int(crop["scene"])), APPLE_SITES):
            break
        client.send("undo")
    client.send("prompt", id=crop["scene"], point=[12, 6], name="leaf")
    assert "error" not in client.retrain()
    assert {("apple", 36), ("leaf", 36)} <= set(written(out, crop["scene"]))
    assert len(tagmask.OutputFolder(out).scene_ids) == 4


def test_the_first_crops_are_one_of_each_look_and_an_answer_covers_its_look_alikes():
    rng = np.random.default_rng(0)
    looks = np.repeat(np.arange(4), [20, 10, 5, 40])
    pool = Pool(
        [
            Candidate(
                str(n), "cup" if look < 3 else "background", int(look < 3), np.ones((1, 1), bool), feature, 1
            )
            for n, (look, feature) in enumerate(
                zip(looks, np.eye(8)[looks] + rng.normal(0, 0.02, (75, 8)), strict=True)
            )
        ]
    )
    tags = dict.fromkeys(map(str, range(75)))
    found, missed = pool.choose("cup", tags, {}, 3)
    assert [(looks[choice.index], choice.alike) for choice in found] == [(0, 19), (1, 9), (2, 4)]
    assert {looks[choice.index] for choice in missed} == {3}
    assert looks[pool.choose("cup", tags, {0: "cup"}, 1)[0][0].index] == 1
