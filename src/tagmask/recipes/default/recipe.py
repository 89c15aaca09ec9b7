"""The default recipe's settings, and the order of its steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from tagmask.combine.outlining import outline
from tagmask.dataset import Record
from tagmask.describe.weights import BACKBONES
from tagmask.errors import InputError
from tagmask.labels import BACKGROUND, Labels
from tagmask.learn.head import Head
from tagmask.prediction import Prediction
from tagmask.recipes.base import Recipe
from tagmask.recipes.default.appearance import PASSES, WORKING_PIXELS, Eye
from tagmask.recipes.default.backbones import weights_hash
from tagmask.recipes.default.photos import spread_tokens
from tagmask.run.cache import Memo, no_memo
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads, serial_libraries
from tagmask.scene import Scene, capped_shape

# What a prior adds to the log odds of the classes that it says are there.
PRESENCE_BONUS = 0.5


class DefaultRecipe(Recipe):
    """Its state holds up to three heads: for tokens ("photo"), for solids seen by a camera, and for clouds."""

    @dataclass(frozen=True)
    class Settings:
        backbone: str = "small"
        quality: str = "balanced"

        def __post_init__(self) -> None:
            if self.quality not in PASSES:
                raise InputError(f"quality must be one of {', '.join(PASSES)}, not {self.quality!r}")
            if self.backbone not in BACKBONES and (folder := Path(self.backbone).expanduser()).is_dir():
                object.__setattr__(self, "backbone", str(folder.absolute()))

    def fit(self, records: Sequence[Record], runner: Runner) -> None:
        from tagmask.recipes.default.examples import Describer
        from tagmask.recipes.default.training import label_instances, teach

        describer = Describer(self._eye, self.classes, len(records), self.seed)
        examples = list(runner.map(describer, records, "Describing"))
        examples.sort(key=lambda example: "photo" in example.samples)
        clouds = sum("photo" not in example.samples for example in examples)
        count, background = len(self.classes), self.classes[0] == BACKGROUND
        beliefs = []
        with serial_libraries:
            for family in filter(None, (examples[:clouds], examples[clouds:])):
                beliefs += label_instances(family, count, background, self.seed, runner.jobs).beliefs
        kinds = sorted({kind for example in examples for kind in example.samples})
        fit = partial(teach, examples=examples, beliefs=beliefs, classes=count, seed=self.seed)
        heads = zip(kinds, map_in_threads(fit, kinds, runner.jobs), strict=True)
        self.state = {f"{kind}.{name}": array for kind, head in heads for name, array in vars(head).items()}

    def predict(self, scene: Scene, prior: Labels | None = None, memo: Memo = no_memo) -> Prediction:
        prior = (prior or Labels()).loaded()
        with serial_libraries:
            if scene.kind == "cloud" or (scene.kind == "rgbd" and not self._has("photo")):
                return self._predict_cloud(scene, prior, memo)
            return self._predict_image(scene, prior, memo)

    def provenance(self) -> dict[str, str]:
        return {"weights": weights_hash(self.settings.backbone)} if self._has("photo") else {}

    def _predict_image(self, scene: Scene, prior: Labels, memo: Memo) -> Prediction:
        if not self._has("photo"):
            raise InputError("the model learned from clouds, so it needs depth or a cloud, not a plain photo")
        look = self._eye(lambda: scene, memo)
        listed = np.isin(self.classes, list(prior.listed or ()))
        field = spread_tokens(look, self._logits("photo", look.features, prior), listed | self._is_background)
        if scene.kind == "photo":
            regions, probabilities = field.on_atoms(
                capped_shape(scene.shape, WORKING_PIXELS), len(self.classes)
            )
            return outline(scene, regions, probabilities, self.classes, prior=prior)

        from tagmask.recipes.default.frames import join
        from tagmask.recipes.default.geometry import find_geometry

        geometry = find_geometry(lambda: scene, memo)
        solid = None
        if self._has("solid"):
            solid = softmax(self._logits("solid", geometry.with_tokens(look), prior), axis=1)
        regions, probabilities, parts = join(field, geometry, solid, len(self.classes))
        return outline(scene, regions, probabilities, self.classes, prior=prior, parts=parts)

    def _predict_cloud(self, scene: Scene, prior: Labels, memo: Memo) -> Prediction:
        from tagmask.recipes.default.frames import vote_solids
        from tagmask.recipes.default.geometry import OBJECTS, find_geometry

        if not self._has("cloud"):
            raise InputError("the model learned from plain photos, so it cannot outline a cloud")
        geometry = find_geometry(lambda: scene, memo)
        logits = self._logits("cloud", geometry.with_voxels(lambda: scene, memo), prior)
        probabilities = vote_solids(geometry, softmax(logits, axis=1))
        parts = geometry.regions.partition(OBJECTS)
        return outline(scene, geometry.regions, probabilities, self.classes, prior=prior, parts=parts)

    def _logits(self, kind: str, features: np.ndarray, prior: Labels) -> np.ndarray:
        """The prior acts here already, so that edges are drawn between the classes that it allows."""
        logits = Head(self.state[f"{kind}.first"], self.state[f"{kind}.second"])(features)
        if prior.listed is not None:
            listed = np.isin(self.classes, list(prior.listed))
            logits += np.where(listed, PRESENCE_BONUS, np.where(self._is_background, 0, -50))
        return logits

    def _has(self, kind: str) -> bool:
        return f"{kind}.first" in self.state

    @property
    def _is_background(self) -> np.ndarray:
        return np.array(self.classes) == BACKGROUND

    @property
    def _eye(self) -> Eye:
        return Eye(self.settings.backbone, self.settings.quality)
