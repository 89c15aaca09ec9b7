"""The default recipe, and its settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tagmask.assess.teachability import Gap
from tagmask.dataset import Record
from tagmask.errors import InputError, check_choice
from tagmask.labels import BACKGROUND, Labels
from tagmask.nn.dinov2 import BACKBONES
from tagmask.prediction import Prediction
from tagmask.recipes.base import Fit, Recipe
from tagmask.recipes.default.boxes.box_objects import boxes_to_objects, with_box_objects
from tagmask.recipes.default.features import PASSES, Encoder
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.pipeline import predict
from tagmask.recipes.default.params import Params
from tagmask.recipes.default.polarity import as_learned, polarity_state
from tagmask.recipes.default.scale import Scale, choose_scale
from tagmask.recipes.default.unidentified import unidentified, voided
from tagmask.run.cache import SceneCache, no_cache
from tagmask.run.runner import Runner
from tagmask.run.threads import serial_libraries
from tagmask.scene import Scene
from tagmask.util.tiling import WindowSize


class DefaultRecipe(Recipe):
    """Pseudo-labels each scene's proposals, and fits light heads to them. `fit` uses `params`."""

    params = Params()

    @dataclass(frozen=True)
    class Settings:
        backbone: str = "small"
        quality: str = "balanced"
        names: bool = True
        scale: str = "auto"

        def __post_init__(self) -> None:
            check_choice("quality", self.quality, PASSES)
            Scale.parse(self.scale)
            if self.backbone not in BACKBONES and (folder := Path(self.backbone).expanduser()).is_dir():
                object.__setattr__(self, "backbone", str(folder.absolute()))

    @classmethod
    def cannot_learn(cls, settings: Settings, gap: Gap) -> bool:
        """`fit` decides: a name may identify the class, or it may be the subject of the scenes."""
        return False

    def fit(self, records: Sequence[Record], runner: Runner) -> Fit:
        from tagmask.recipes.default.train.cutting import all_fit, cut_large
        from tagmask.recipes.default.train.drawn_photos import survey
        from tagmask.recipes.default.train.identifying import fit_identified, with_names
        from tagmask.recipes.default.train.pipeline import Trainer
        from tagmask.recipes.default.train.scale_search import scale_from_tags

        has_pixels = any(record.read().kind != "cloud" for record in records[:: 1 + len(records) // 8])
        if has_pixels:
            self.encoder.weights.find()  # any download happens here, where Ctrl-C can stop it
        outlined, unavailable = with_box_objects(records, self.settings.quality, self.params.boxes, runner)
        photos = survey(outlined, self.classes, runner)
        scale = Scale.parse(self.settings.scale) or choose_scale(
            [photo.sizes for photo in photos], len(set(self.classes) - {BACKGROUND}), self.params.scale
        )
        trainer = Trainer(self.encoder, self.classes, (), self.params, self.seed, runner)
        earlier = self.earlier if isinstance(self.earlier, DefaultRecipe) else None
        if earlier and not (earlier.classes == self.classes and all_fit(outlined, earlier.encoder)):
            earlier = None
        scale = scale or (earlier.encoder.scale if earlier else scale_from_tags(trainer, outlined))
        if earlier and earlier.encoder.scale == scale:
            trainer = replace(trainer, earlier=earlier.heads)
        encoder = replace(self.encoder, scale=scale)
        if (parts := cut_large(outlined, encoder)) != outlined:
            records, outlined, photos = parts, parts, survey(parts, self.classes, runner)
        trainer = replace(trainer, encoder=encoder, photos=photos)
        if has_pixels and self.settings.names:
            trainer, no_names = with_names(trainer, records, self.descriptions)
            unavailable |= no_names
        fit = fit_identified(trainer, outlined, self.gaps)
        with serial_libraries:
            polarity = polarity_state(records, encoder, runner) if fit.state else {}
        return replace(fit, state=fit.state | polarity, unavailable=unavailable | fit.unavailable)

    def infer_tags(
        self, records: Sequence[Record], wanted: Sequence[str], runner: Runner
    ) -> dict[str, frozenset[str]]:
        from tagmask.recipes.default.names.tag_inference import infer_tags

        if not self.settings.names:
            raise InputError("--classes finds classes by their names, so it cannot go with --no-names")
        return infer_tags(
            records, self.classes, wanted, self.descriptions, self.encoder, self.params.names, runner
        )

    def predict(self, scene: Scene, prior: Labels | None = None, cached: SceneCache = no_cache) -> Prediction:
        prior = (prior or Labels()).loaded()
        with serial_libraries:
            heads = self.heads
            boxed = boxes_to_objects(lambda: scene, prior, self.settings.quality, heads.params.boxes, cached)
            prior = boxed.labels.loaded() if boxed else prior
            scene, cached = as_learned(scene, self.state, self.encoder, cached)
            found = predict(scene, heads, self.encoder, prior, cached)
        return voided(boxed.scored(found) if boxed else found, self.classes)

    def provenance(self) -> dict[str, str]:
        if not self.heads.has("photo"):
            return {}
        if self.stored_provenance:  # the same weights will do, wherever they come from now
            return self.stored_provenance | {"weights": self.encoder.weights.find().sha256}
        return self.encoder.weights.provenance("weights")

    @property
    def window(self) -> WindowSize | None:
        return self.encoder.scale.window(self.encoder.tokens)

    @property
    def heads(self) -> Heads:
        return Heads(self.state, self.classes + unidentified(self.state))

    @property
    def encoder(self) -> Encoder:
        settings = self.settings
        return Encoder(
            settings.backbone, settings.quality, self.stored_provenance, Scale.from_state(self.state)
        )
