"""The parameters of pseudo-labelling."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TYPICAL_PERIPHERY = 0.13
LEAST_SHARE = 0.02  # no probability counts as less in a logarithm, so that one cue cannot veto the rest
CUE_MODELS = Path(__file__).with_name("cue_models.json")  # written by `python -m benchmarks.tune`


@dataclass(frozen=True)
class SeedParams:
    """A proposal's score as a seed, beside its contrast, in units of cosine similarity."""

    prototype: float = 0.9
    salience: float = 0.06
    periphery: float = 0.06
    whole: float = 0.3
    names: float = 0.05
    temperature: float = 0.02
    rounds: int = 3


@dataclass(frozen=True)
class PseudoLabelParams:
    """
    Attributes
    ----------
    temperature : of the similarities within a scene.
    contradicted : the neighbours' vote for other classes, above which a pseudo-label is withdrawn.
    doubted : the label-noise score above which that applies to a scene, if there is a background.
    cue_models : the `CueModel` of each round, as JSON.
    """

    seeds: SeedParams = SeedParams()
    temperature: float = 0.17
    contradicted: float = 0.55
    doubted: float = 0.05
    cue_models: list[dict[str, Any]] = field(
        default_factory=lambda: json.loads(CUE_MODELS.read_bytes()), repr=False
    )
