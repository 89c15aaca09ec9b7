"""What a default model has learned: a head for each kind of input."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from tagmask.labels import BACKGROUND, Labels
from tagmask.learn.heads.assembler import Assembler
from tagmask.learn.heads.decoder import Decoder
from tagmask.learn.heads.mlp import Head
from tagmask.learn.heads.novelty import Exemplars
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.features import FeatureMap
from tagmask.recipes.default.params import Params
from tagmask.recipes.state import part_of
from tagmask.run.cache import Arrays
from tagmask.util.arrays import as_float32

# Models of format 1 do not store the names of the blocks that their heads read.
_FORMAT_1_BLOCKS = {
    "photo": ("last", "middle", "colour"),
    "solid": ("last", "middle", "colour", "extent"),
    "cloud": ("voxels", "colour", "extent"),
}


def to_state(kind: str, features: Features, *parts: Head | Exemplars) -> Arrays:
    """The entries of a model's state for one head, the blocks that it reads, and any exemplars."""
    arrays = {name: array for part in parts for name, array in vars(part).items()}
    arrays["blocks"] = np.array([*features.widths])
    return {f"{kind}.{name}": array for name, array in arrays.items()}


@dataclass(frozen=True)
class Heads:
    """The kinds are "photo" for tokens, "solid" for solids that a camera saw, and "cloud" for bare solids."""

    state: Arrays
    classes: tuple[str, ...]

    @cached_property
    def params(self) -> Params:
        return Params.from_state(self.state)

    def has(self, kind: str) -> bool:
        return f"{kind}.first" in self.state

    @property
    def has_decoder(self) -> bool:
        return "decoder.outputs" in self.state

    @property
    def decoder(self) -> Decoder:
        undrawn = self.state["photo.undrawn"].tolist() if "photo.undrawn" in self.state else ()
        return Decoder(part_of(self.state, "decoder"), self.classes[0] == BACKGROUND, undrawn)

    @property
    def assembler(self) -> Assembler:
        return self._stored("assembler", Assembler)

    def projected(self, tokens: Features) -> np.ndarray:
        """(n, components): the tokens as the decoder reads them."""
        projection = self.state["photo.projection"]
        return as_float32(self._inputs("photo", tokens)) @ projection[:-1] + projection[-1]

    def foreground(self, encoded: FeatureMap) -> np.ndarray:
        """(rows, columns): the probability that each token is not background."""
        return 1 - softmax(self.logits("photo", encoded.tokens, Labels()), axis=1)[:, 0].reshape(encoded.grid)

    def worth_seeing(self, overview: FeatureMap) -> np.ndarray:
        """(rows, columns) bool: the tokens that may hold an object, however faintly."""
        if "photo.empty_below" not in self.state:
            return np.ones(overview.grid, bool)
        return self.foreground(overview) >= self.state["photo.empty_below"]

    def allowed(self, prior: Labels) -> np.ndarray:
        """(classes,) bool: background, and the classes that the prior lists."""
        return np.isin(self.classes, [BACKGROUND, *(prior.listed or ())])

    def logits(self, kind: str, features: Features, prior: Labels) -> np.ndarray:
        """The prior acts here already, so that edges are drawn between the classes that it allows."""
        logits = self._stored(kind, Head)(self._inputs(kind, features))
        if prior.listed is not None:
            shifts = dict.fromkeys(prior.listed, self.params.infer.tag_shift)
            shifts |= {box.name: self.params.infer.box_shift for box in prior.boxes or ()}
            shifts[BACKGROUND] = 0
            logits += np.array([shifts.get(name, -50) for name in self.classes], np.float32)
        return logits

    def classify_solids(self, kind: str, features: Features, prior: Labels) -> tuple[np.ndarray, np.ndarray]:
        """The (n, classes) probabilities of solids, and the (n,) chance that each is of any known class."""
        probabilities = softmax(self.logits(kind, features, prior), axis=1)
        if f"{kind}.vectors" not in self.state or not self.params.infer.reject_unfamiliar:
            return probabilities, np.ones(len(features), np.float32)
        exemplars = self._stored(kind, Exemplars)
        return probabilities, exemplars.familiarity(self._inputs(kind, features), probabilities)

    def _inputs(self, kind: str, features: Features) -> np.ndarray:
        return features.select(self.state.get(f"{kind}.blocks", _FORMAT_1_BLOCKS[kind])).values

    def _stored(self, kind: str, part: type) -> Any:
        return part(*(self.state[f"{kind}.{field.name}"] for field in fields(part)))
