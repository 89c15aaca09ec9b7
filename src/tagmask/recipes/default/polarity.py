"""Reading a picture as its negative, when that is what a model of grey pictures knows.

Microscopes and X-ray machines show the same things light on dark, or dark on light. A model that has seen
only one kind takes the whole ground of the other for objects.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from tagmask.dataset import Record
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.scale import Scale
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.runner import Runner
from tagmask.scene import Scene
from tagmask.util.arrays import as_float32, unit

MOST_SCENES = 32
# In grey levels. A picture's *ground* is its median.
_MOST_CHROMA = 3
_EXTREME = 64  # how near to black, or to white, all grounds must be
_OPPOSITE = 100  # how far from theirs a ground must be, for the negative to be tried


def polarity_state(records: Sequence[Record], encoder: Encoder, runner: Runner) -> Arrays:
    """The entries of a model's state, if the photos are grey, and their grounds all dark or all light."""
    grounds = []
    for record in records:
        cached = runner.cache.of_scene(record)
        grounds.append(float(cached("grey ground", partial(_grey_ground, record))["ground"]))
        if not abs(grounds[-1] - (0 if grounds[0] < 128 else 255)) <= _EXTREME:
            return {}
    sample = records[:: 1 + len(records) // MOST_SCENES]
    gists = [_gist(record.read(), encoder, runner.cache.of_scene(record)) for record in sample]
    return {"polarity.ground": np.array(np.median(grounds)), "polarity.gists": np.array(gists, np.float16)}


def as_learned(scene: Scene, state: Arrays, encoder: Encoder, cached: SceneCache) -> tuple[Scene, SceneCache]:
    """The scene and its cache, or those of its grey negative if that is more like a learned photo."""
    if "polarity.ground" not in state or scene.kind != "photo":
        return scene, cached
    learned, own = float(state["polarity.ground"]), _ground(scene.rgb)
    if abs(own - learned) < _OPPOSITE:
        return scene, cached
    levels = (learned + own - np.arange(256)).clip(0, 255).astype(np.uint8)
    grey = cv2.cvtColor(scene.rgb, cv2.COLOR_RGB2GRAY)
    negative = Scene(cv2.cvtColor(cv2.LUT(grey, levels), cv2.COLOR_GRAY2RGB), id=scene.id)

    def of_negative(key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays:
        return cached(key if shared else f"negative on {learned} {key}", compute, shared)

    readings: list[tuple[Scene, SceneCache]] = [(scene, cached), (negative, of_negative)]
    gists = as_float32(state["polarity.gists"])
    return max(readings, key=lambda reading: (gists @ _gist(reading[0], encoder, reading[1])).max())


def _grey_ground(record: Record) -> Arrays:
    """NaN for anything but a grey photo."""
    scene = record.read()
    is_grey = scene.kind == "photo" and np.ptp(scene.rgb[::4, ::4], axis=2).mean() <= _MOST_CHROMA
    return {"ground": np.array(_ground(scene.rgb) if is_grey else np.nan)}


def _ground(rgb: np.ndarray) -> float:
    return float(np.median(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[::4, ::4]))


def _gist(scene: Scene, encoder: Encoder, cached: SceneCache) -> np.ndarray:
    """The mean token of the whole view, at length 1."""
    tokens = replace(encoder, scale=Scale())(lambda: scene, cached).tokens
    return unit(as_float32(tokens["last"]).mean(axis=0))
