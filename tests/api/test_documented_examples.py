"""Runs the Python examples of the README and of each page of the docs.

A page's examples run in order, in one namespace. They may assume the files that `workplace` writes
and the names that `given` defines, and must import all else.
"""

import re
import shutil
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
import yaml
from PIL import Image

from tagmask.demo import render_scenes, write_scenes

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^ *```python\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if b"```python" in page.read_bytes()]


@pytest.fixture(scope="module")
def frames():
    return render_scenes(10, 1, objects=3, per_scene=2, distractors=0, width=128)


@pytest.fixture(scope="module")
def workplace(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workplace")
    write_scenes(frames[:8], folder / "photos", depth=False)
    write_scenes(frames[8:], folder / "test", depth=False)
    write_scenes(frames[8:], folder / "new", labels=(), depth=False)
    for name in ("frames", "scans"):
        write_scenes(frames[:8], folder / name)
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


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, workplace, given, tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workplace, tmp_path / "workplace"))
    monkeypatch.setenv("TAGMASK_BACKBONE", str(tiny_backbone))
    text = page.read_text("utf-8")
    examples = list(EXAMPLE.finditer(text))
    assert len(examples) == text.count("```python")
    for example in examples:
        # With these, a traceback gives the line of the page.
        blank_lines = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(blank_lines + dedent(example[1]), page, "exec"), given)
