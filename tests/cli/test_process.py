"""What only a real process shows: its imports, and how it ends on a signal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import tagmask
from tests.folders import build
from tests.toy import contents, write_toy_folder


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    result = python("-X", "importtime", "-m", "tagmask", "label", "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--no-background" in result.stdout and "typer" in imported
    assert not imported & {"numpy", "scipy", "numba", "PIL", "cv2", "sklearn", "rich"}


@pytest.mark.skipif(os.name == "nt", reason="these are POSIX signals")
@pytest.mark.parametrize(("signal", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_leaves_whole_files_and_the_run_resumes(tmp_path, outlined, signal, status):
    data, out = write_toy_folder(tmp_path / "data", 16), tmp_path / "out"
    options = ["--recipe", "toy", "--use", "tags", "--jobs", "1"]
    result = python("-m", "tests.toy", "label", data, "-o", out, *options, TOY_SIGNAL=f"{signal}:10")
    assert result.returncode == status and "Traceback" not in result.stderr
    assert signal == "SIGKILL" or not list(out.rglob("*.partial"))
    for path in out.rglob("*.png"):
        with Image.open(path) as image:
            image.verify()

    resumed = contents(tagmask.label(data, out, "toy", use="tags").path)
    assert "15" in outlined and min(outlined) >= "08"
    assert resumed == contents(tagmask.label(data, out, "toy", use="tags").path)


def test_checking_photos_and_tags_waits_for_no_heavy_import(tmp_path):
    build(tmp_path, "a.jpg", files={"tags.csv": "a.jpg,cat"})
    result = python("-X", "importtime", "-m", "tagmask", "check", tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "cat" in result.stdout and not imported & {"scipy", "numba", "cv2", "sklearn", "tifffile", "av"}


def test_predicting_imports_no_slow_library_that_it_can_do_without():
    code = "import sys, tagmask.api.predicting, tagmask.recipes.default; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(imported.split()) & {
        "scipy.stats",
        "scipy.optimize",
        "scipy.ndimage",
        "sklearn",
        "tifffile",
    }
