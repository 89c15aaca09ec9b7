import json

import pytest

import tagmask
from tagmask.cli.summaries import print_trust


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


def test_check_says_what_it_understood(command, toy_data):
    result = command("check data")
    assert result.status == 0
    assert "8 photos" in result.out and "8 with tags" in result.out
    assert ["apple", "4", "0", "4"] in [line.split() for line in result.out.splitlines()]


def test_names_are_never_markup(command, toy_data):
    for name in ("tags.csv", "classes.txt"):
        (toy_data / name).write_text((toy_data / name).read_text().replace("apple", "[/red]:dog:"))
    assert command("label data -o [bold]out --recipe toy").out.count("[bold]out") == 3
    assert "[/red]:dog:" in command("evaluate [bold]out data").out
    assert "[/x]\\x1b[2J" in command("check [/x]\x1b[2J").err


def test_the_verdicts_are_printed(capsys):
    cup = {"verdict": "poor", "score": 0.1, "reason": "always with the plate"}
    print_trust({"classes": {"cup": cup}, "advice": ["Click the cup once."], "suspect_tags": [{}]})
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "cup    poor     always with the plate" and lines[3] == "Click the cup once."


@pytest.mark.parametrize("name", ["demo", "label", "train", "predict", "evaluate", "check", "review", "tag"])
def test_every_command_has_help(command, name):
    assert f"\n  {name} " in command("--help").out
    assert f"Usage: tagmask {name}" in command(f"{name} --help").out


def test_version(command):
    assert command("--version").out == f"tagmask {tagmask.__version__}\n"
