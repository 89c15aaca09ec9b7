import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import tagmask
from tests.toy import ToyRecipe, contents


def unreadable_image(data):
    (data / "images/01.png").write_bytes(b"not an image")
    return "01.png"


def cut_off_image(data):
    (data / "images/02.png").write_bytes((data / "images/02.png").read_bytes()[:300])
    return "02.png"


def mask_of_another_size(data):
    Image.new("L", (5, 5)).save(data / "masks/03.png")
    return "03.png"


def mask_value_with_no_class(data):
    Image.new("L", (24, 12), 9).save(data / "masks/04.png")
    return "04.png"


def row_for_a_missing_file(data):
    with (data / "tags.csv").open("a") as table:
        table.write("gone.png,apple\n")
    return "tags.csv, line 10"


FAULTS = [
    unreadable_image,
    cut_off_image,
    mask_of_another_size,
    mask_value_with_no_class,
    row_for_a_missing_file,
]


def errors(result):
    assert result.status == 1
    return [line for line in result.err.splitlines() if line.startswith("error: ")]


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gets_one_message_naming_the_file(command, toy_data, fault):
    name = fault(toy_data)
    [message] = errors(command("train data -o m.tagmask --recipe toy"))
    assert name in message


@pytest.mark.parametrize(
    "line", ["train data -o made --recipe toy", "label data -o made --recipe toy", "check data"]
)
def test_all_faults_are_reported_together_before_any_work(command, toy_data, tmp_path, monkeypatch, line):
    monkeypatch.setattr(ToyRecipe, "fit", None)
    names = [fault(toy_data) for fault in FAULTS]
    messages = errors(command(line))
    assert len(messages) == len(names) and all(name in "".join(messages) for name in names)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("fault", FAULTS[:4])
def test_evaluate_names_the_file(command, toy_data, toy_model, fault):
    toy_model.save("m.tagmask")
    name = fault(toy_data)
    [message] = errors(command("evaluate m.tagmask data"))
    assert name in message and ("masks" in message) == fault.__name__.startswith("mask")


def test_a_folder_with_no_labels(command, toy_data):
    shutil.copytree(toy_data / "images", "photos")
    [message] = errors(command("label photos -o out --recipe toy"))
    assert "photos" in message and "tags.csv" in message


def test_masks_whose_zero_is_not_background_need_a_decision(command, toy_data):
    (toy_data / "classes.txt").write_text("table\napple\nleaf\nsky\n")
    [message] = errors(command("train data -o m.tagmask --recipe toy --use masks"))
    assert "--no-background" in message and "table" in message
    assert command("train data -o m.tagmask --recipe toy --use masks --no-background").status == 0
    assert tagmask.Model.load("m.tagmask").classes == ("table", "apple", "leaf", "sky")


def test_predict_finishes_the_good_files_and_ignores_labels(command, toy_data, toy_model):
    toy_model.save("m.tagmask")
    names = [fault(toy_data) for fault in FAULTS]
    messages = errors(command("predict m.tagmask data -o out"))
    assert len(messages) == 2 and all(name in "".join(messages) for name in names[:2])
    folder = tagmask.OutputFolder("out")
    assert folder.scene_ids == ["00", "03", "04", "05", "06", "07"] and folder.report.exists()
    assert np.unique(folder.mask("07")).tolist() == [0, 1, 2, 3] and len(folder.run["problems"]) == 2


def test_a_mistyped_input_does_not_cost_the_earlier_results(command, toy_data, toy_model, tmp_path):
    toy_model.save("m.tagmask")
    command("predict m.tagmask data -o out")
    before = contents(tmp_path / "out")
    assert "dtaa" in errors(command("predict m.tagmask dtaa -o out"))[0]
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("line", ["predict m.tagmask data -o out", "evaluate m.tagmask data"])
def test_a_missing_damaged_or_newer_model(command, toy_data, toy_model, tmp_path, line):
    assert "m.tagmask: the model file cannot be read" in errors(command(line))[0]
    (tmp_path / "m.tagmask").write_bytes(toy_model.to_bytes()[:-30])
    [message] = errors(command(line))
    assert "m.tagmask" in message and "damaged" in message
    with zipfile.ZipFile("m.tagmask", "w") as archive:
        archive.writestr("model.json", '{"format": 99}')
    [message] = errors(command(line))
    assert "m.tagmask" in message and "newer" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recipe best", "there is no recipe 'best'"),
        ("--set level", "--set takes NAME=VALUE"),
        ("--set seed=1", "no setting 'seed'"),
        ("--quality fast", "the recipe toy has no setting 'quality'"),
        ("--backbone a --set backbone=b", "disagree"),
        ("--use tag", "not a kind of label"),
        ("--format voc", "voc"),
        ("--jobs 0", "jobs must be at least 1"),
        ("--step 0", "step must be at least 1"),
        ("--intrinsics 1,2", "four numbers"),
        ("--labels gone.csv", "gone.csv"),
        ("--labels old/corrections", "no such folder"),
    ],
)
def test_bad_options(command, toy_data, options, message):
    assert message in errors(command(f"label data -o out --recipe toy {options}"))[0]


@pytest.mark.parametrize("target", ["data/tags.csv", "data"])
def test_a_model_never_replaces_another_kind_of_file(command, toy_data, target):
    before = contents(toy_data)
    assert target in errors(command(f"train data -o {target} --recipe toy"))[0]
    assert contents(toy_data) == before
