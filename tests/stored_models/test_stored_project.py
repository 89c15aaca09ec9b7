"""`project-0.1.0.zip` is what that release left on disk: rendered scenes in `data`, and `out`.

They were labelled with the toy recipe and `--format coco,labelme`, and then reviewed: three scenes were
painted, two had their tags edited, and `b` was marked as done.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tagmask
from tagmask.results.corrections import Corrections
from tagmask.review.correcting import Correcting
from tests.toy import contents
from tests.toy_fixtures import toy_recipe  # noqa: F401

PAINTED = {
    "a": ("cat", np.s_[10:20, 30:50]),
    "day 2/é": ("bird", np.s_[40:50, 5:15]),
    "cloud": ("dog", np.s_[700:800]),
}
TAGS = {"a": {"cat"}, "b": {"dog"}, "day 2/é": {"bird", "cat"}, "cloud": {"dog"}}
# That release's Done promised no label, so it does not become a truth.
PROGRESS = dict.fromkeys(TAGS, "edited") | {"b": "checked"}


@pytest.fixture
def project(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("project-0.1.0.zip"), tmp_path)
    return tmp_path


def assert_corrected(data):
    assert {record.id: record.labels.tags for record in data.records} == TAGS
    for record in data.records:
        name, sites = PAINTED.get(record.id, (None, None))
        if name is None:
            assert record.labels.corrections is None
        else:
            expected = np.full(record.read().shape, 255)
            expected[sites] = 0
            np.testing.assert_array_equal(record.labels.drawn([name]), expected)


def test_its_corrections_are_read_whole_and_reading_changes_nothing(project):
    before = contents(project)
    assert_corrected(tagmask.load(project / "data", labels=project / "out/corrections"))
    assert contents(project) == before


def test_its_output_folder_opens(project):
    folder = tagmask.OutputFolder(project / "out")
    assert (folder.classes, folder.scene_ids) == (("background", "cat", "dog"), sorted(TAGS))
    assert (folder.run["formats"], folder.run["settings"]["level"]) == (["coco", "labelme"], 128)
    result = folder.read("a")
    assert [found.area for found in result.objects] == np.bincount(result.instances.ravel())[1:].tolist()


def test_its_output_folder_can_be_run_into_again(project):
    out = project / "out"
    folder = tagmask.label(project / "data", out, "toy", formats="coco,labelme")
    for scene_id, (name, sites) in PAINTED.items():
        assert (folder.mask(scene_id)[sites] == folder.classes.index(name)).all()
    assert "bird" in (out / "labelme/labels.txt").read_text() and not (out / "kept").exists()
    assert_corrected(tagmask.load(project / "data", labels=out / "corrections"))
    assert {key: Correcting(out).progress_of(key) for key in TAGS} == PROGRESS


def test_its_corrections_are_migrated_by_adding_files_and_then_know_their_pictures(project):
    folder = project / "out/corrections"
    before = contents(folder)
    page = Correcting(project / "out")  # it finds the data, although the project has moved
    assert {key: page.progress_of(key) for key in TAGS} == PROGRESS and Corrections(
        folder
    ).header().format == 2
    assert before.items() < contents(folder).items()
    assert_corrected(tagmask.load(project / "data", labels=folder))

    shutil.copy(project / "data/b.png", project / "data/a.png")
    assert tagmask.load(project / "data", labels=folder).records[0].labels.corrections is None


def test_a_class_that_was_renamed_before_the_migration_stays_one_class(project):
    table = project / "data/tags.csv"
    table.write_text(table.read_text("utf-8").replace("cat", "kitten"), "utf-8")
    folder = tagmask.label(project / "data", project / "out", "toy")
    assert sorted(folder.classes) == ["background", "bird", "dog", "kitten"]
    assert folder.manifest.formats == ["coco", "labelme"]


def test_a_correction_of_a_picture_that_was_resized_before_the_migration_is_kept(project, caplog):
    with Image.open(project / "data/a.png") as photo:
        photo.resize((48, 36)).save(project / "data/a.png")
    assert tagmask.label(project / "data", project / "out", "toy").mask("a").shape == (36, 48)
    assert "kept unused: a" in caplog.text and (project / "out/corrections/masks/a.png").exists()


def test_specks_of_its_paint_stay_and_join_the_object_beside_them(project):
    with Image.open(path := project / "out/corrections/masks/a.png") as stored:
        paint = np.array(stored)
    paint[23, 40] = paint[15, 40]
    Image.fromarray(paint).save(path)
    result = tagmask.label(project / "data", project / "out", "toy").read("a")
    assert result.instances[23, 40] == result.instances[15, 40] > 0
