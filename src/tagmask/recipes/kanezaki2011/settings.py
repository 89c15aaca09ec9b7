"""What `--set` can change."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from tagmask.describe.voxel_correlation import FORMS, SCALINGS
from tagmask.errors import InputError, check_choice
from tagmask.recipes.settings import check_ranges

_CHOICES = {
    "form": FORMS,
    "scaling": SCALINGS,
    "learner": ("emdd", "misvm"),
    "level": ("instance", "bag"),
    "kernel": ("linear", "rbf"),
}
# Lengths are bounded so that one given in millimetres is refused.
_RANGES = {
    "voxel_size": (0.001, 0.5),
    "distance": (0.001, 1),
    "max_pieces": (1, math.inf),
    "shrink": (0.05, 0.95),
    "angle": (1, 90),
    "min_size": (1, math.inf),
    "plane_area": (0.001, 1000),
    "components": (1, math.inf),
    "damping": (0, 1),
    "restarts": (1, 1000),
    "alpha": (0, 1e6),
    "noise": (0, 0.49),
    "C": (1e-6, 1e6),
}
# The four variants of Section 5.3, with none of our additions. The paper proposes (d).
_AS_PRINTED: dict[str, Any] = {"binary": True, "damping": 0.0, "alpha": 0.0, "noise": 0.0, "refine": False}
_PAPER = {
    "a": _AS_PRINTED | {"form": "oriented", "scaling": "none", "whiten": True},
    "b": _AS_PRINTED | {"form": "summed", "scaling": "none", "whiten": False},
    "c": _AS_PRINTED | {"form": "oriented", "scaling": "voxels", "whiten": True},
    "d": _AS_PRINTED | {"form": "summed", "scaling": "voxels", "whiten": False},
}


@dataclass(frozen=True)
class KanezakiSettings:
    """Lengths are in metres. Most are arguments of the part named above them."""

    PRESETS: ClassVar = {"paper": _PAPER}

    # segment.candidate_segments
    voxel_size: float = 0.01
    distance: float = 0.02
    max_pieces: int = 300
    shrink: float = 0.75
    angle: float = 20.0
    min_size: int = 10
    plane_area: float = 0.15
    # describe.c3hlac; `binary` keeps the terms of thresholded colour.
    form: str = "invariant"
    scaling: str = "pairs"
    binary: bool = False
    # describe.learn_whitening
    whiten: bool = True
    components: int = 100
    damping: float = 0.001
    # learn.EMDD or learn.MISVM
    learner: str = "emdd"
    restarts: int = 10
    alpha: float = 0.03
    noise: float = 0.05
    level: str = "instance"
    kernel: str = "linear"
    C: float = 1.0
    # Whether one classifier then learns from the objects that those find in the training scenes.
    refine: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(f"the setting {name}", getattr(self, name), choices)
        check_ranges(self, _RANGES)
        for name in ("level", "kernel", "C"):
            if self.learner != "misvm" and getattr(self, name) != getattr(KanezakiSettings, name):
                raise InputError(f"the setting {name} must be given with learner=misvm, which it belongs to")
        if not self.voxel_size <= self.distance <= 10 * self.voxel_size:
            raise InputError(
                f"the setting distance must be from 1 to 10 times voxel_size ({self.voxel_size}), "
                f"not {self.distance}"
            )
