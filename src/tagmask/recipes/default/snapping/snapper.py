"""The order of the steps that make a photo's objects with SAM: prompt, measure, choose, paint."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tagmask.labels import Labels
from tagmask.prediction import Prediction
from tagmask.recipes.default.boxes.prompting import EFFORTS
from tagmask.recipes.default.features import FeatureMap
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.snapping.choosing import choose_agreeing, choose_wholes
from tagmask.recipes.default.snapping.compositing import paint
from tagmask.recipes.default.snapping.granularity import Granularity
from tagmask.recipes.default.snapping.object_candidates import Candidates, find_candidates
from tagmask.recipes.default.snapping.params import SnapParams
from tagmask.recipes.default.snapping.wholeness import Measured, measure
from tagmask.run.cache import SceneCache
from tagmask.scene import Scene

LOSS = "SAM is not used, so outlines are coarser, and from tags alone touching things are one object"


def only_tags(labels: Labels) -> bool:
    """Whether the labels say which classes are there, and nothing of where."""
    return labels.kinds == ("tags",) and labels.corrections is None


def wants_sam(heads: Heads, quality: str, prior: Labels) -> bool:
    """Whether a photo is outlined with SAM: within its tags, or always at the best quality."""
    if "params" not in heads.state:  # a model of format 1 predicts as it always did
        return False
    return quality != "fast" if only_tags(prior) else quality == "best" and not prior


@dataclass(frozen=True, eq=False)
class Snapper:
    """Improves the `prediction` for one photo. Its patches of stuff are left alone."""

    scene: Scene
    encoded: FeatureMap
    prediction: Prediction
    heads: Heads
    quality: str
    cached: SceneCache

    @property
    def params(self) -> SnapParams:
        return self.heads.params.infer.snap

    @cached_property
    def granularity(self) -> Granularity:
        return Granularity.from_state(self.heads.state, len(self.heads.classes))

    def cut(self) -> tuple[Prediction, list[tuple[int, float]]]:
        """Cut each patch into whole objects. Also gives each patch's class, and how much it is a group."""
        choices, groups = [], []
        for candidates, measured in self.measured():
            choices += choose_wholes(candidates, measured, self.prediction, self.params)
            groups.append((self._label(candidates.patch.name), float(measured.cues["group"][0])))
        return paint(self.scene, self.prediction, choices, self._token, self.params), groups

    def snap(self) -> Prediction:
        """Outline each object again, where they are told apart already."""
        found = (choose_agreeing(each, self.prediction, self.params) for each in self._candidates(0))
        choices = [choice for some in found for choice in some]
        return paint(self.scene, self.prediction, choices, self._token, self.params)

    def measured(self) -> Iterator[tuple[Candidates, Measured]]:
        """SAM's masks for each patch, with their cues."""
        for candidates in self._candidates(self.params.clicks):
            yield candidates, measure(candidates, self.prediction, self.encoded, self.granularity)

    def _candidates(self, clicks: int) -> Iterator[Candidates]:
        things = [
            each for each in self.prediction.objects if not self.granularity.stuff[self._label(each.name)]
        ]
        if patches := things[: self.params.most_patches]:
            effort = EFFORTS[self.quality]
            yield from find_candidates(
                self.scene.rgb, self.prediction.instances, patches, clicks, effort, self.cached
            )

    def _label(self, name: str) -> int:
        return self.prediction.classes.index(name)

    @property
    def _token(self) -> float:
        return math.sqrt(math.prod(self.scene.shape) / len(self.encoded.features))
