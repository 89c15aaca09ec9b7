import pytest
from PIL import Image

import tagmask
from tagmask.review.tagging import Tagging

expect = pytest.importorskip("playwright.sync_api").expect


def photos(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 6)).save(folder / name)
    return folder


def tags_in(folder):
    data = tagmask.load(folder)
    assert not any(problem.fatal for problem in data.problems)
    return {record.id: record.labels.tags for record in data.records if record.labels}


@pytest.fixture
def folder(tmp_path):
    return photos(tmp_path, *(f"{name}.png" for name in "abcd"))


def test_a_quick_typist_gets_past_a_bad_file(visit, toy_data):
    (toy_data / "tags.csv").write_text("image,tags\n00.png,\n")
    (toy_data / "images" / "05.png").write_text("no picture")
    user = visit(Tagging(toy_data)).wait()
    for key in ["1", "Enter", "2", "3", "3", "Enter", "s", "/", *"pear", "Enter", "Enter", "Enter"]:
        user.page.keyboard.press(key)
    expect(user("#progress")).to_have_text("5 of 8 scenes tagged")
    expect(user("#problem")).to_contain_text("05.png")
    user.press("Enter")
    expect(user("#scene-id")).to_have_text("06")
    rows = (toy_data / "tags.csv").read_text().split()
    assert rows == ["image,tags", "00.png,", "01.png,apple", "02.png,leaf", "03.png,leaf;pear", "04.png,"]


@pytest.mark.parametrize(
    ("answer", "expected"), [("no", {}), ("yes", {"Monday/a": {"Monday"}, "day 2/b": {"day 2"}})]
)
def test_folders_become_tags_only_if_the_user_says_so(visit, tmp_path, answer, expected):
    user = visit(Tagging(photos(tmp_path, "Monday/a.png", "day 2/b.png")))
    expect(user("#folder-names")).to_have_text("Monday, day 2")
    user.push(f"#folders-{answer}")
    expect(user("#progress")).to_have_text(f"{len(expected)} of 2 scenes tagged")
    assert tags_in(tmp_path) == expected and not Tagging(tmp_path).overview()["folders"]


def test_an_edit_of_the_open_photos_row_elsewhere_stays(visit, folder):
    user = visit(Tagging(folder)).wait()
    user.type("/cup\n")
    (folder / "tags.csv").write_text("image,tags\na.png,owl\n")
    user.press("Enter")
    (folder / "tags.csv").write_text("image,tags\na.png,owl\nb.png,fork\n")
    user.press("1", "Enter")
    assert tags_in(folder) == {"a": {"owl"}, "b": {"cup", "fork"}}


def test_names_are_taken_as_they_are_typed_read_back_and_keep_their_keys(visit, folder):
    user = visit(Tagging(folder)).wait()
    user.type("/bottle cap\n\n/cap\n\n/bottle\n/DOg\nz/dog\n\n/DOG")
    user.push("#classes :text('Respell')")
    user.press("4")
    assert tags_in(folder) == {"a": {"bottle cap"}, "b": {"cap"}, "c": {"bottle", "DOG"}}
    assert Tagging(folder).classes.names == ("bottle cap", "cap", "bottle", "DOG")


def test_a_name_that_begins_another_is_a_class_of_its_own(visit, folder):
    visit(Tagging(folder)).wait().type("/carrot\n\n/car\n")
    assert tags_in(folder) == {"a": {"carrot"}, "b": {"car"}}


def test_a_tag_that_is_pressed_twice_records_nothing_and_undo_goes_back_a_photo(visit, folder):
    user = visit(Tagging(folder)).wait()
    user.type("/cup\n\n11")
    assert tags_in(folder) == {"a": {"cup"}}
    user.press("Enter")
    assert tags_in(folder) == {"a": {"cup"}, "b": set()}
    user.press("z")
    expect(user("#scene-id")).to_have_text("b")
    assert tags_in(folder) == {"a": {"cup"}}


def test_the_gallery_finds_files_shows_whole_names_and_keeps_its_filter(visit, tmp_path):
    long = "cafe\u0301 " + "a_very_long_name_" * 4 + "0042"
    user = visit(Tagging(photos(tmp_path, "IMG 7.jpg", f"{long}.png")), "#subset=open", phone=True).wait()
    user.type("/typo\n")
    expect(user("#classes")).to_have_text("No class has this name.")
    for sought, found in [("IMG 7.jpg", "IMG 7"), ("café", long)]:
        user("#search").fill(sought)
        expect(user(".card b")).to_have_text([found])
    user.page.reload()
    expect(user(".card b")).to_have_text([long])
    expect(user("#search")).to_have_value("café")
    assert user(".card b").evaluate("name => name.scrollWidth <= name.clientWidth") and not user.overflows()
    assert not Tagging(tmp_path).classes.names


def test_a_table_that_is_read_only_or_locked_is_left_alone_and_the_page_says_why(visit, folder):
    table = folder / "tags.csv"
    table.write_text("image,tags\na.png,cup\n")
    table.chmod(0o444)
    user = visit(Tagging(folder)).wait()
    expect(user("#problem")).to_contain_text("is read-only")
    table.chmod(0o644)
    (folder / ".~lock.tags.csv#").touch()
    user.press("1")
    expect(user("#problem")).to_contain_text("is open in a spreadsheet program")
    assert table.read_text() == "image,tags\na.png,cup\n"
