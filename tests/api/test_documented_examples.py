"""Runs the examples of the README and of each page of the docs.

A page's examples run in order, in one namespace. They may assume the files that `workplace` writes
and the names that `given` defines, and must import all else.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
import yaml
from PIL import Image
from typer.main import get_command

import tagmask
from tagmask.cli import app, run
from tagmask.demo import render_scenes, render_walk, write_scenes

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^ *```python\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(
    r"^ *tagmask ((?:check|demo|evaluate|inventory|label|predict|review|tag|train) .*)$", re.MULTILINE
)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if b"```python" in page.read_bytes()]
# The pages whose commands need no files but those of `workplace`.
INTRODUCTIONS = [
    "README.md",
    "docs/guide-boxes.md",
    "docs/guide-counts.md",
    "docs/guide-inventory.md",
    "docs/exports.md",
]


@pytest.fixture(scope="module")
def frames():
    return render_scenes(10, 1, objects=3, per_scene=2, distractors=0, width=128)


@pytest.fixture(scope="module")
def workplace(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workplace")
    write_scenes(frames[:8], folder / "photos", depth=False)
    write_scenes(frames[8:], folder / "test", depth=False)
    for name in ("new", "new-photos"):
        write_scenes(frames[8:], folder / name, labels=(), depth=False)
    for name in ("frames", "scans"):
        write_scenes(frames[:8], folder / name)
    write_scenes(render_walk(4, objects=3, turns=0.05, width=128).frames, folder / "walk", labels=())
    Image.fromarray(frames[-1].rgb).save(folder / "photo.jpg")
    (folder / "d435.yaml").write_text(yaml.safe_dump(vars(frames[0].camera)))
    return folder


@pytest.fixture
def given(frames):
    frame = frames[-1]
    bags, y = np.random.default_rng(0).normal(size=(20, 5, 3)), np.arange(20) % 2
    bags[y == 1, 0] += 5
    return {
        "rgb": frame.rgb,
        "depth": np.rint(np.nan_to_num(frame.depth) * frame.camera.depth_scale).astype(np.uint16),
        "camera": frame.camera,
        "xyz": frame.points,
        "bags": list(bags),
        "y": y,
    }


@pytest.fixture
def in_workplace(workplace, tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workplace, tmp_path / "workplace"))
    monkeypatch.setenv("TAGMASK_BACKBONE", str(tiny_backbone))


def commands_in(page):
    return [shlex.split(line, comments=True) for line in COMMAND.findall(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, in_workplace, given):
    text = page.read_text("utf-8")
    examples = list(EXAMPLE.finditer(text))
    assert len(examples) == text.count("```python")
    for example in examples:
        # With these, a traceback gives the line of the page.
        blank_lines = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(blank_lines + dedent(example[1]), page, "exec"), given)


@pytest.mark.parametrize("page", INTRODUCTIONS)
def test_the_commands_of_an_introduction_run(page, in_workplace):
    commands = [words for words in commands_in(ROOT / page) if words[0] != "review"]  # it serves for ever
    assert commands
    for words in commands:
        with pytest.raises(SystemExit) as stopped:
            run(words)
        assert not stopped.value.code, words


def test_every_command_shown_has_valid_options():
    shown = [words for page in PAGES for words in commands_in(page)]
    assert shown
    for name, *arguments in shown:
        get_command(app).commands[name].make_context(name, arguments)


def test_the_parts_that_the_manual_adds_work_as_one_file_each(frames, tmp_path):
    (reader,), (writer, recipe) = (
        EXAMPLE.findall((ROOT / "docs" / page).read_text("utf-8"))
        for page in ("formats.md", "architecture.md")
    )
    package = shutil.copytree(Path(tagmask.__file__).parent, tmp_path / "tagmask")
    formats = package / "io/annotations/formats"
    (formats / "regions.py").write_text(reader)
    (formats / "areas.py").write_text(writer)
    with (formats / "__init__.py").open("a") as file:
        file.write(
            'from . import areas, regions\nREADERS["regions"], WRITERS["areas"] = regions, areas.writer'
        )
    (package / "recipes/hues.py").write_text(recipe)
    with (package / "recipes/__init__.py").open("a") as registry:
        registry.write('RECIPES["hues"] = "tagmask.recipes.hues:HuesRecipe"')
    data = write_scenes(frames[:8], tmp_path / "data", labels=(), depth=False)
    for frame in frames[:8]:
        regions = [{"name": box.name, "corners": list(map(float, box.xyxy))} for box in frame.labels.boxes]
        (data / f"{frame.id}.json").write_text(json.dumps({"image": f"{frame.id}.png", "regions": regions}))

    command = "-m tagmask label data -o out --recipe hues --set step=4 --format areas"
    subprocess.run([sys.executable, *command.split()], cwd=tmp_path, check=True)  # imports the copy
    for frame in frames[:8]:
        found = {name for name, _ in json.loads((tmp_path / f"out/areas/{frame.id}.json").read_text())}
        assert found and found <= frame.labels.tags
