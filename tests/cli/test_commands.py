import json

import pytest

import tagmask
from tagmask.cli.summaries import print_trust
from tagmask.results.corrections import Corrections


def test_train_predict_and_evaluate(command, toy_data):
    assert command("train data -o m.tagmask --recipe toy --use tags --set level=140 --seed 3").status == 0
    model = tagmask.Model.load("m.tagmask")
    assert (model.settings["level"], model.recipe.seed) == (140, 3)
    predicted = command("predict m.tagmask data -o out --format coco --format yolo -j 2 --no-cache")
    assert (predicted.status, predicted.err) == (0, "") and "8 scenes" in predicted.out
    assert tagmask.OutputFolder("out").run["formats"] == ["coco", "yolo"]
    assert json.loads(command("evaluate out data --json").out)["miou"] == 100
    table = [line.split() for line in command("evaluate m.tagmask data --prior tags").out.splitlines()]
    assert ["apple", "100.0", "100.0", "100.0", "144"] in table and table[-1] == ["mIoU", "100.0"]


def test_train_does_not_count_background_as_a_class(command, toy_data):
    assert "a model of 3 classes" in command("train data -o m.tagmask --recipe toy").out
    assert set(tagmask.Model.load("m.tagmask").classes) == {"background", "apple", "leaf", "sky"}


def test_check_says_what_it_understood(command, toy_data):
    result = command("check data")
    assert result.status == 0
    assert "8 photos" in result.out and "8 with tags" in result.out
    assert ["apple", "4", "0", "4"] in [line.split() for line in result.out.splitlines()]


def test_check_names_the_scenes_that_the_table_lacks(command, toy_data):
    assert "Not learned from" not in command("check data").out
    rows = (toy_data / "tags.csv").read_text().splitlines(keepends=True)
    (toy_data / "tags.csv").write_text("".join(rows[:-2]))
    assert "Not learned from, for want of labels: '06' and '07'" in command("check data --use tags").out


def test_label_says_where_the_export_is_and_that_it_holds_the_corrections(command, toy_data):
    assert "corrections" not in command("label data -o out(1) --recipe toy").out
    Corrections(toy_data.parent / "out(1)" / "corrections").write_tags("01", ["leaf"])
    lines = command("label data -o out(1) --recipe toy --format coco").out.splitlines()
    assert lines[-3:] == [
        "The export is in out(1)/coco.",
        "The results include your corrections to 1 scene.",
        "To correct them: tagmask review 'out(1)'",
    ]


def test_names_are_never_markup(command, toy_data):
    for name in ("tags.csv", "classes.txt"):
        (toy_data / name).write_text((toy_data / name).read_text().replace("apple", "[/red]:dog:"))
    assert command("label data -o [bold]out --recipe toy").out.count("[bold]out") == 3
    assert "[/red]:dog:" in command("evaluate [bold]out data").out
    assert "[/x]\\x1b[2J" in command("check [/x]\x1b[2J").err


def test_the_verdicts_are_printed(capsys):
    cup = {"verdict": "poor", "score": 0.1, "reason": "always with the plate"}
    suspect = {"scene": "07", "class": "cup", "kind": "missing", "score": 0.9}
    print_trust({"classes": {"cup": cup}, "advice": ["Click the cup once."], "suspect_tags": [suspect]})
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "cup    poor     always with the plate" and lines[3] == "Click the cup once."
    assert lines[4:] == ["1 tag may be wrong or missing:", "  07: 'cup' may be missing"]


@pytest.mark.parametrize(
    "name", ["demo", "label", "train", "predict", "inventory", "evaluate", "check", "review", "tag"]
)
def test_every_command_has_help(command, name):
    assert f"\n  {name} " in command("--help").out
    assert f"Usage: tagmask {name}" in command(f"{name} --help").out


def test_version(command):
    assert command("--version").out == f"tagmask {tagmask.__version__}\n"


def test_check_and_train_say_what_the_tags_cannot_teach(command, toy_data, tmp_path):
    rows = [f"{n:02d}.png,{'cup;plate' if n % 2 else 'fork'}\n" for n in range(8)]
    (toy_data / "tags.csv").write_text("image,tags\n" + "".join(rows))
    checked = command(f"check {toy_data} --use tags")
    assert "'cup' and 'plate' always come together" in checked.err and "No problems" not in checked.out
    trained = command(f"train {toy_data} --use tags --recipe toy -o {tmp_path / 'model'}")
    assert "plate  left out  it always comes with another class" in trained.out


def test_a_click_is_offered_only_if_there_will_be_results_to_click_on(command, toy_data):
    for other, cure in [("fork", "click 'cup' once"), ("", "draw a box around 'cup' once")]:
        rows = [f"{n:02d}.png,{'cup;plate' if n % 2 else other}\n" for n in range(8)]
        (toy_data / "tags.csv").write_text("image,tags\n" + "".join(rows))
        assert cure in command("check data --use tags").err
