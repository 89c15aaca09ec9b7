import shutil
import threading
from queue import Queue

import numpy as np
import pytest
from PIL import Image

from tagmask.review.correcting import Correcting
from tagmask.review.server import _opened_in_browser, listen
from tests.review.driving import APPLE, LEAF, SKY, exported, written

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
FOUND = [("apple", 36), ("leaf", 36)]


def test_the_private_file_leads_to_the_page_and_the_bare_address_does_not(tabs, out, monkeypatch):
    server, address = listen(Correcting(out))
    threading.Thread(target=server.run, daemon=True).start()
    monkeypatch.setattr("webbrowser.open", (given := Queue()).put)
    with _opened_in_browser(address):
        assert tabs(False).goto(address.partition("?")[0]).status == 403
        tabs(False).goto(given.get(timeout=60))
        expect(tabs(False).locator("#progress")).to_have_text("0 of 8 scenes done")
    server.trigger.pull_trigger(server.close)


def test_each_tool_with_a_mouse_and_then_done_is_what_is_exported(review, out):
    user = review("07")
    user.press("s")
    user.click(APPLE)
    user.page.mouse.move(*user.on_screen(LEAF))
    expect(user("#preview[d^=M]")).to_be_visible()
    user.click(LEAF)
    assert user.objects() == [("apple", 72), ("sky", 36)]
    user.click(LEAF, button="right")
    user.drag([16, 2], [23.5, 10])
    user.press("2")
    assert user.objects() == [("apple", 36), ("leaf", 36), ("leaf", 36)]

    user.press("v")
    user.page.keyboard.down("Shift")
    user.click(LEAF)
    user.page.keyboard.up("Shift")
    user.press("j", "n", "x")
    user.drag([4, 1], [4, 11])
    assert user.objects() == [("apple", 18), ("apple", 18), ("leaf", 72)]
    user.press("v")
    user.click([2, 6])
    user.press("Delete", "g", "/")
    user.page.keyboard.insert_text(MARKUP)
    user.press("Enter")
    user.click([0, 10], [4, 10], [4, 11.9], [0.1, 11.9], [0, 10])
    user.press("b")
    user("#nib-size").fill("1")
    user.drag([4.5, 10.5], [7.5, 10.5])
    assert user.objects() == [(MARKUP, 12), ("apple", 18), ("leaf", 72)]
    user.press("z", "z", "Shift+Z")
    on_screen = user.objects()
    assert on_screen == [(MARKUP, 8), ("apple", 18), ("leaf", 72)]

    user.press("Enter", "ArrowLeft")
    expect(user("#scene-state")).to_have_text("done")
    user.export("coco")
    assert exported(out, "07") == user.objects() == on_screen
    assert user("img[src=x]").count() == 0
    user.push("#reopen")
    expect(user("#progress")).to_have_text("0 of 8 scenes done")


def test_a_tag_goes_with_its_paint_and_paint_with_its_tag(review, out):
    user = review("03")
    for mend in (
        lambda: user.press("1"),
        lambda: user.press("Delete"),
        lambda: user.push("#tags :text('sky')"),
    ):
        user.press("n", "3")
        user.click(APPLE)
        assert "sky" in user.tags()
        mend()
        assert not any("sky" in tag for tag in user.tags())
    user.push("#tags :text('leaf')")
    user.export("coco")
    assert exported(out, "03") == user.objects() == [("apple", 36)]


def test_paint_leaves_no_slivers_in_an_export_and_can_be_taken_away_after_retraining(review, out):
    user = review("03")
    user.press("3", "g")
    user.click([1.9, 2], [8, 2], [8, 10], [1.9, 10])
    user.press("Enter")
    user.export("coco")
    assert exported(out, "03") == user.objects() == [("leaf", 36), ("sky", 48)]
    user.press("e")
    user("#nib-size").fill("80")
    user.drag([3, 2], [3, 10], [6.5, 10], [6.5, 2])
    assert user.objects() == [("leaf", 36)]
    user.push("#reset")
    assert user.objects() == FOUND
    user.retrain()
    assert written(out, "03") == FOUND


def test_nothing_is_done_or_painted_by_accident(review, out):
    user = review("03")
    user.click(APPLE, SKY)
    user.page.mouse.wheel(0, -500)
    before = user.on_screen(APPLE)
    user.drag(SKY, [21, 6])
    user.press("r")
    user.drag(SKY, [21, 6])
    user.press("s")
    user.page.keyboard.down("Space")
    user.drag(SKY, [21, 7])
    user.page.keyboard.up("Space")
    assert user.on_screen(APPLE) != before and not (out / "corrections").exists()

    user.press("f")
    user.click(APPLE)
    expect(user("#progress")).to_have_text("0 of 8 scenes done")
    for _ in range(4):
        user.page.keyboard.down("Enter")
        user.wait()
    user.page.keyboard.up("Enter")
    expect(user("#progress")).to_have_text("1 of 8 scenes done")


def test_enter_after_retraining_goes_on_to_the_scenes_still_to_do(review, out):
    Correcting(out).finish("02")
    user = review("00")
    user("#retrain").focus()
    user.press("Enter")
    user.wait_for_files()
    expect(user("#scene-place")).to_have_text("2 of 8")
    run = (out / "run.json").stat().st_mtime_ns
    user.press("Enter")
    expect(user("#scene-place")).to_have_text("3 of 8")
    assert (out / "run.json").stat().st_mtime_ns == run
    user.press("z")
    expect(user("#scene-id")).to_have_text("00")
    expect(user("#progress")).to_have_text("1 of 8 scenes done")


def test_the_scene_comes_back_before_the_files_and_a_polygon_outlasts_their_writing(
    review, toy_data, out, writing_may_go_on
):
    user = review("03")
    shutil.copy(toy_data / "images/01.png", toy_data / "images/new.png")
    user.push("#retrain")
    expect(user("#writing")).to_be_visible()
    user.press("3", "g")
    user.click([17, 2], [22, 2])
    writing_may_go_on.set()
    user.wait_for_files()
    user.click([22, 6], [17, 6], [17, 2])
    assert user.objects() == [*FOUND, ("sky", 20)]
    user.push("#outcome")
    expect(user("#training-note")).to_contain_text("1 new scene came in")


def test_one_key_selects_what_is_left_of_the_models_objects(review):
    user = review("07")
    user.press("s")
    user.click(APPLE)
    user.press("i", "Delete")
    assert user.objects() == [("apple", 36)]
    expect(user("#select-found")).to_be_hidden()


def test_clicks_on_a_scattered_region_export_no_specks(review, toy_data, out):
    rgb = np.zeros((60, 120, 3), np.uint8)
    rgb[10:30, 10:30, 0] = rgb[50, 100, 0] = rgb[10:30, 50:60, 1] = rgb[50, 10, 1] = 250
    Image.fromarray(rgb).save(toy_data / "images/00.png")
    user = review("00")
    user.press("r", "3")
    user.click([20, 20], [55, 20])
    user.export("coco")
    assert [area for name, area in exported(out, "00") if name == "sky"] == [200, 400]


def test_where_no_class_is_identified_the_page_opens_on_crops_and_an_outline_is_enough(
    visit, unidentified, stand_in
):
    user = visit(Correcting(unidentified)).wait()
    expect(user("#grid-heading")).to_have_text("Is it “apple”?")
    user.press("o")
    expect(user("#object-count")).to_have_text("0 objects")
    for key, point in [("1", APPLE), ("2", LEAF)]:
        user.press("n", key)
        user.click(point)
    user.retrain()
    assert user.objects() == written(unidentified, user("#scene-id").inner_text()) == FOUND


def test_a_class_is_merged_and_another_deleted(review, out):
    user = review("07")
    for name, act in [
        ("apple", lambda: user.type("leaf\n")),
        ("sky", lambda: [user.push("#class-delete") for _ in range(2)]),
    ]:
        user("#classes li", has_text=name).hover()
        user.push(f"[aria-label='Edit {name}']")
        act()
    user.export("coco")
    assert {name for name, _ in user.objects()} == {"leaf"} and exported(out, "07") == user.objects()


def test_with_many_classes_a_scenes_own_borrow_keys(visit, out):
    workspace = Correcting(out)
    for letter in "abcdefghij":
        workspace.add_class(letter)
    workspace.tag("01", "j", True)
    user = visit(workspace, "#scene=01").wait()
    for key, name in [("9", "j"), ("1", "apple")]:
        user.press(key)
        expect(user("#classes [aria-pressed=true] .clipped")).to_have_text(name)
    expect(user("#toolbar [aria-pressed=true]")).to_have_attribute("value", "region")


def test_a_failed_edit_is_not_hidden_by_keys_that_were_already_waiting(visit, out):
    user = visit(Correcting(out), "#scene=01").wait()
    user.page.evaluate("""() => {
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "j", bubbles: true}));
        document.querySelector("#views [value=doubt]").click();
    }""")
    expect(user("#scale")).to_be_visible()
    expect(user("#problem")).to_be_visible()


def test_editing_by_touch_on_a_phone(review):
    user = review("07", phone=True)
    user.tap("#toolbar [value=smart]")
    user.touch([APPLE])
    user.touch([LEAF])
    user.touch([[16, 2], [20, 6], [23.5, 10]])
    assert (user.objects(), user.overflows()) == ([("apple", 72), ("sky", 36)], [])
    assert user("#stage").bounding_box()["height"] > 350

    width = user("#photo").bounding_box()["width"]
    user.touch([[10, 6], [8, 6], [6, 6]], [[14, 6], [16, 6], [18, 6]])
    assert user("#photo").bounding_box()["width"] == pytest.approx(3 * width, rel=0.05)
    user.tap("#delete")
    assert user.objects() == [("apple", 72)]


def test_a_class_is_checked_by_keys_and_renamed(visit, out, stand_in):
    user = visit(Correcting(out), "#grid=apple").wait()
    scenes = user("#found .title a").all_inner_texts()
    user.press("y", "n", "3", "n", "z")
    expect(user("#found .stamp:visible")).to_have_text(["apple", "not apple", "sky"])
    user("#classes li", has_text="apple").hover()
    user.push("[aria-label='Edit apple']")
    user.type("pear\n")
    expect(user("#grid-heading")).to_have_text("Is it “pear”?")
    expect(user("#found .title a")).to_have_text(scenes[3:])
    user.retrain()
    assert [("pear", 36) in written(out, scene_id) for scene_id in scenes] == [True, False, False, True]

    phone = visit(Correcting(out), "#grid=leaf", phone=True).wait()
    phone("#found .no").first.tap()
    expect(phone("#found .stamp:visible")).to_have_text("not leaf")
    assert phone.overflows() == []
