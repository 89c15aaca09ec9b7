"""The default recipe's parameters. One setting serves all data, and a model stores it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from tagmask.errors import InputError
from tagmask.learn.pseudo_labels.params import PseudoLabelParams
from tagmask.recipes.default.boxes.painting import PaintParams
from tagmask.recipes.default.infer.params import FORMAT_1, InferParams
from tagmask.recipes.default.names.params import NameParams
from tagmask.recipes.default.scale import ScaleParams
from tagmask.recipes.default.snapping.params import DistilParams
from tagmask.run.cache import Arrays


@dataclass(frozen=True)
class ProposalParams:
    clusters: int = 64  # of the tokens of one pass through the encoder
    colour: float = 0.8  # its weight in clustering, beside the last layer's 1


@dataclass(frozen=True)
class BlockWeights:
    """A number for each block of `Features`. A block with 0 is not used."""

    last: float = 0
    middle: float = 0
    voxels: float = 0
    colour: float = 0
    extent: float = 0


@dataclass(frozen=True)
class FeatureParams:
    """How much each block counts, for one kind of features.

    Attributes
    ----------
    similarity : in comparing proposals.
    whitening : for the same; see `fit_embedding`.
    lengths : in a head: the root-mean-square length that the block is scaled to, once centred.
    """

    similarity: BlockWeights
    whitening: float
    lengths: BlockWeights


@dataclass(frozen=True)
class TargetParams:
    """From the pseudo-labels of proposals to the targets of tokens."""

    least_peak: float = 0.4  # a class's votes are divided by their peak in the scene, or by this if more
    sharpness: float = 2.5  # the exponent of the votes
    bias: float = -0.3  # of the log odds against background
    fineness: float = 0.9  # lowers the bias on a finer grid, where smaller segments remove less of a halo


@dataclass(frozen=True)
class CorrectionParams:
    """What is done with label-noise scores, the probabilities that tags are wrong or missing."""

    correct_above: float = 0.4  # the tag is added or removed, for training only
    exclude_above: float = 0.5  # after any correction, the scene is not trained on
    least_share: float = 0.04  # of scenes to correct, below which a second pass does not pay


@dataclass(frozen=True)
class ByQuality:
    fast: int
    balanced: int
    best: int


@dataclass(frozen=True)
class DecoderParams:
    """When a model gets a decoder, and how long that is trained."""

    least_objects: int = 20
    thin_below: float = 0.8  # tokens of width, for the lowest quartile of the classes
    steps: ByQuality = ByQuality(500, 1500, 3000)
    steps_an_object: int = 8
    outgrown_by: float = 0.5  # the relative change in objects or scenes from which an earlier one is not kept


@dataclass(frozen=True)
class OverrulingParams:
    """When boxes and masks overrule what a class's tags suggest, and how strongly."""

    least_gain: float = 0.01  # of IoU, on outlined scenes that are held out
    ridge: float = 0.3
    least: float = 0.1  # smaller errors of probability are ignored
    gain: float = 2  # makes up for the regression's shrinkage


@dataclass(frozen=True)
class Params:
    """The parameters of each step, in the pipeline's order.

    Tokens of a photo are mostly told apart by kind. Solids are often look-alikes, and their colour and
    size are reliable.
    """

    boxes: PaintParams = field(default_factory=PaintParams)
    scale: ScaleParams = field(default_factory=ScaleParams)
    proposals: ProposalParams = ProposalParams()
    photo: FeatureParams = FeatureParams(
        BlockWeights(last=1, middle=0.35, colour=0.3), 0.1, BlockWeights(last=20, middle=11, colour=5)
    )
    solid: FeatureParams = FeatureParams(
        BlockWeights(last=1, middle=0.7, colour=0.8, extent=0.5),
        0.4,
        BlockWeights(last=12, middle=11, colour=12, extent=8),
    )
    cloud: FeatureParams = FeatureParams(
        BlockWeights(voxels=1, colour=0.8, extent=0.5), 0.4, BlockWeights(voxels=12, colour=12, extent=6)
    )
    names: NameParams = field(default_factory=NameParams)
    pseudo_labels: PseudoLabelParams = field(default_factory=PseudoLabelParams)
    correction: CorrectionParams = CorrectionParams()
    overruling: OverrulingParams = OverrulingParams()
    targets: TargetParams = TargetParams()
    head_steps: int = 600
    drawn_patience: float = 3  # multiplies them, and divides the weight decay, if all is drawn
    distil: DistilParams = field(default_factory=DistilParams)
    decoder: DecoderParams = DecoderParams()
    infer: InferParams = field(default_factory=InferParams)

    def features(self, kind: str) -> FeatureParams:
        """Those of "photo", "solid" or "cloud"."""
        return getattr(self, kind)

    def changed(self, changes: Mapping[str, Any]) -> Params:
        """A copy with other values at dotted paths, such as `{"targets.bias": 0}`."""
        params = self
        for path, value in changes.items():
            params = _replaced(params, path.split("."), value)
        return params

    def to_state(self) -> Arrays:
        """The entry of a model's state that holds them, as JSON."""
        return {"params": np.array(json.dumps(asdict(self)).encode())}

    @classmethod
    def from_state(cls, state: Arrays) -> Params:
        """Those that a model was trained with. Names that this version lacks are ignored."""
        try:
            return (
                _parsed(state["params"].item())
                if "params" in state
                else _restored(cls(), {"infer": FORMAT_1})
            )
        except ValueError, TypeError:
            raise InputError("the model's parameters are damaged; copy it again, or train again") from None


@lru_cache(maxsize=8)
def _parsed(stored: bytes) -> Params:
    """Cached, since every prediction asks."""
    return _restored(Params(), json.loads(stored))


def _replaced(group: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    return replace(group, **{name: _replaced(getattr(group, name), rest, value) if rest else value})


def _restored(group: Any, stored: Mapping[str, Any]) -> Any:
    defaults = {each.name: getattr(group, each.name) for each in fields(group) if each.name in stored}
    values = {
        name: _restored(default, stored[name]) if is_dataclass(default) else stored[name]
        for name, default in defaults.items()
    }
    return replace(group, **values)
