import time

import numpy as np
from PIL import Image

from tests.review.driving import APPLE, LEAF, SKY, Client, shown, written


def test_a_click_or_a_box_makes_an_object_of_the_likeliest_class_in_place_of_the_models(client):
    client.send("prompt", id="07", point=APPLE)
    scene = client.send("prompt", id="07", box=[8, 2, 16, 10], name="sky")
    assert sorted((o["name"], o["area"], o["drawn"]) for o in scene["objects"]) == [
        ("apple", 36, True),
        ("sky", 36, False),
        ("sky", 36, True),
    ]


def test_further_clicks_add_and_take_away_and_what_is_let_go_of_returns(client):
    number = client.send("prompt", id="07", point=APPLE)["selected"]
    click = {"id": "07", "point": LEAF, "selected": number}
    assert client.send("preview", **click, tool="smart")["box"] == [1, 3, 15, 9]
    assert shown(client.send("prompt", **click)) == [("apple", 72), ("sky", 36)]
    assert shown(client.send("prompt", **click)) == [("apple", 36), ("leaf", 36), ("sky", 36)]
    far = client.send("prompt", **click | {"point": SKY})
    assert far["selected"] != number and len(far["objects"]) == 3


def test_the_models_object_can_be_refined(client):
    (number,) = client.ids("07")["apple"]
    assert shown(client.send("prompt", id="07", point=LEAF, selected=number)) == [("apple", 72), ("sky", 36)]


def test_a_lone_click_has_smaller_and_larger_readings_which_spare_what_was_drawn(client):
    client.send("prompt", id="03", point=LEAF)
    client.send("prompt", id="03", point=APPLE)
    for step, area in [(-1, 18), (1, 36), (1, 12 * 24 - 36)]:
        scene = client.send("resize", id="03", step=step)
        assert shown(scene) == [("apple", area), ("leaf", 36)]
    assert (scene["can_shrink"], scene["can_grow"]) == (True, False)


def test_the_coming_scenes_are_embedded_before_they_are_clicked(client, stand_in):
    while not (client.send("look", id="07", coming=["06"])["ready"] and len(stand_in.encoded) == 2):
        time.sleep(0.01)
    for scene_id in ("07", "06"):
        client.send("prompt", id=scene_id, point=LEAF, view=[0, 0, 24, 12])
    assert len(stand_in.encoded) == 2


def test_without_sam_the_page_says_so_and_regions_work(out, nested_regions):
    client = Client(out)
    assert (
        "TAGMASK_SAM"
        in client.get("scene", id="01")["no_sam"]
        == client.refusal("prompt", id="01", point=APPLE)
    )
    assert shown(client.send("region", id="01", point=APPLE, name="sky")) == [("sky", 36)]
    assert shown(client.send("resize", id="01", step=1)) == [("sky", 12 * 24)]


def test_objects_are_split_merged_renamed_and_deleted_and_written_as_they_are_shown(client, out):
    scene = client.send("split", id="07", points=[[3.5, 0], [3.5, 12]])
    assert [area for name, area in shown(scene) if name == "apple"] in ([12, 24], [18, 18])
    ids = client.ids("07")
    number = client.send("merge", id="07", objects=[*ids["leaf"], *ids["sky"]])["selected"]
    number = client.send("rename", id="07", objects=[number], name="sky")["selected"]
    scene = client.send("rename", id="07", objects=ids["apple"][:1], name="background")
    client.retrain()
    assert written(out, "07") == shown(scene) and shown(scene)[1] == ("sky", 72)
    assert shown(client.send("split", id="07", selected=number))[1:] == [("sky", 36)] * 2


def test_the_brush_adds_to_the_selection_and_the_eraser_takes_only_from_it(client):
    row = {"id": "03", "points": [[0, 3.5], [24, 3.5]], "radius": 0.5}
    scene = client.send("stroke", **row, mode="erase", selected=client.ids("03")["apple"][0])
    assert shown(scene) == [("apple", 30), ("leaf", 36)]
    scene = client.send("stroke", **row, mode="add", selected=scene["selected"])
    assert shown(scene) == [("apple", 54), ("leaf", 30)]
    scene = client.send("stroke", **row | {"radius": 30}, mode="restore")
    assert (shown(scene), scene["state"]) == ([("apple", 36), ("leaf", 36)], "open")


def test_the_real_network_outlines_a_small_thing_in_a_large_picture_once_it_is_zoomed_in_on(
    sam, toy_data, out
):
    rgb = np.full((1500, 2000, 3), (90, 100, 80), np.uint8)
    disc = np.hypot(*(np.indices(rgb.shape[:2]) - np.reshape((1000, 1300), (2, 1, 1)))) < 12
    rgb[disc] = (230, 40, 30)
    Image.fromarray(rgb).save(toy_data / "images/01.png", compress_level=1)
    client = Client(out)
    client.send("rename", id="01", objects=client.ids("01")["apple"], name="background")
    scene = client.send("prompt", id="01", point=[1300, 1000], name="leaf", view=[1250, 950, 1350, 1050])
    inside = client.workspace.sheet("01").shown.ids == scene["selected"]
    assert (inside & disc).sum() / (inside | disc).sum() > 0.85


def test_a_scattered_region_makes_no_specks_of_objects_and_erasing_it_leaves_none(toy_data, out):
    rgb = np.zeros((60, 120, 3), np.uint8)
    rgb[10:30, 10:30, 0] = rgb[50, 100, 0] = rgb[40:42, 60:62, 0] = 250
    Image.fromarray(rgb).save(toy_data / "images/00.png")
    client = Client(out)
    assert shown(client.send("region", id="00", point=[20, 20], name="sky")) == [("sky", 400)]
    corners = [[10, 10], [30, 10], [30, 29], [29, 29], [29, 30], [10, 30]]
    scene = client.send("polygon", id="00", mode="add", name="leaf", points=corners)
    assert shown(scene) == [("leaf", 399)]
