"""Small model files that every later version must still open and predict with.

`python -m tests.stored_models.making` writes those that are missing. They learn from rendered scenes alone.
"""

import io
import os
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tagmask
from tagmask.demo import render_scenes
from tagmask.io.model_file import FORMAT_VERSION
from tests.tiny_vit import random_weights, write_backbone

FOLDER = Path(__file__).parent
SETTINGS = {
    "default": {"quality": "fast"},
    "kanezaki2011": {},
    "pantofaru2008": {"examples": 300, "landmarks": 20},
}


def scenes():
    return render_scenes(6, 1, objects=3, per_scene=2, distractors=0, width=96)


def write(recipe, path):
    model = tagmask.train(scenes(), recipe, use="masks", cache=False, **SETTINGS[recipe])
    if recipe == "default":  # weights of a few bits predict as well, and compress
        for array in model.recipe.state.values():
            if array.dtype == np.float32 and array.size > 10_000:
                step = np.abs(array).max(axis=1, keepdims=True) / 2 + np.float32(1e-12)
                array[:-1] = (np.rint(array / step) * step + 0)[:-1]
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as plain, zipfile.ZipFile(path, "w") as packed:
        for member in plain.infolist():
            packed.writestr(member, plain.read(member), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.environ["TAGMASK_BACKBONE"] = str(write_backbone(Path(folder), random_weights()))
        for recipe in SETTINGS:
            if not (path := FOLDER / f"{recipe}-format{FORMAT_VERSION}.tagmask").exists():
                write(recipe, path)
