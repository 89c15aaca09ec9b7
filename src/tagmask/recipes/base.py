"""What a recipe is: a choice of parts for the one pipeline."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from tagmask.assess.teachability import Gap
from tagmask.assess.verdicts import Evidence
from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.labels import Labels
from tagmask.limits import MAX_PIXELS
from tagmask.prediction import Prediction
from tagmask.run.cache import Arrays, SceneCache, no_cache
from tagmask.run.runner import Runner
from tagmask.scene import Scene
from tagmask.util.tiling import Tile, WindowSize, tiles

_MOST_AT_ONCE = 4  # windows' worth of pixels; a photo of up to this many is outlined in one call


@dataclass(frozen=True)
class Fit:
    """The result of `Recipe.fit`.

    Attributes
    ----------
    state : all that was learned. The model file stores it.
    evidence : what the recipe measured of its own success, from which the verdicts are made.
    left_out : classes that proved impossible to learn. `state` is for the others.
    unavailable : for each optional network that could not be had, why, and what is lost.
    """

    state: Arrays
    evidence: Evidence = field(default_factory=Evidence)
    left_out: tuple[str, ...] = ()
    unavailable: dict[str, str] = field(default_factory=dict)


class Recipe(ABC):
    """Segments, describes, learns and combines.

    `Settings` is a frozen dataclass of str, int, float and bool fields, each with a default, which
    checks their ranges.

    Attributes
    ----------
    classes : "background" comes first, unless there is none.
    gaps : for `fit`, what the labels cannot teach, or teach badly.
    descriptions : for `fit`, what some of the classes look like, in words.
    earlier : for `fit`, a recipe that had these settings and nearly these labels. Its slow parts may be kept.
    state, unavailable : of a trained recipe, as `fit` returned them.
    stored_provenance : of a recipe that was loaded, what `provenance` gave when it was trained.
    """

    Settings: ClassVar[type]

    def __init__(
        self,
        settings: Any,
        classes: Sequence[str],
        seed: int = 0,
        gaps: Sequence[Gap] = (),
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        self.settings = settings
        self.classes = tuple(classes)
        self.seed = seed
        self.gaps = tuple(gaps)
        self.descriptions = dict(descriptions or {})
        self.earlier: Recipe | None = None
        self.state: Arrays = {}
        self.unavailable: dict[str, str] = {}
        self.stored_provenance: dict[str, str] = {}

    @classmethod
    def cannot_learn(cls, settings: Any, gap: Gap) -> bool:
        """Whether the classes of this gap are left out before `fit`, because nothing identifies them."""
        return gap.kind in ("together", "everywhere")

    @abstractmethod
    def fit(self, records: Sequence[Record], runner: Runner) -> Fit:
        """Learn from labelled scenes."""

    def infer_tags(
        self, records: Sequence[Record], wanted: Sequence[str], runner: Runner
    ) -> dict[str, frozenset[str]]:
        """The tags to add to each scene, by its ID, so that the `wanted` classes are learned from names."""
        raise InputError("only the default recipe reads class names, so this one cannot take --classes")

    @abstractmethod
    def predict(self, scene: Scene, prior: Labels | None = None, cached: SceneCache = no_cache) -> Prediction:
        """Outline a scene, within what `prior` allows. Safe to call from several threads."""

    @property
    def window(self) -> WindowSize | None:
        """The windows in which to outline a large photo, or `None` if the recipe must see each one whole."""
        return None

    def windows(self, shape: tuple[int, ...]) -> list[Tile]:
        """Those of a photo of `shape`; none if it needs none, or must be seen whole."""
        size = self.window
        if size is None or math.prod(shape) <= min(_MOST_AT_ONCE * size.side**2, MAX_PIXELS):
            return []
        return tiles(shape, size.side, size.margin)

    def provenance(self) -> dict[str, str]:
        """What else a stored model depends on, such as the hash of a backbone's weights."""
        return {}
