"""Model: a recipe that has learned, which can be saved, loaded and asked about new scenes."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tagmask.dataset import Dataset
from tagmask.errors import InputError, TagmaskError, blame
from tagmask.io.media.contrast import Contrast
from tagmask.io.media.in_memory import array_to_rgb, image_to_rgb
from tagmask.io.model_file import StoredModel, encode_model, read_model
from tagmask.io.read_options import ReadOptions
from tagmask.labels import KINDS, Labels
from tagmask.prediction import Prediction
from tagmask.recipes import recipe_class
from tagmask.recipes.base import Recipe
from tagmask.recipes.settings import make_settings
from tagmask.run.cache import SceneCache, no_cache
from tagmask.scene import Scene
from tagmask.trust import Trust
from tagmask.util.atomic import write_bytes

_GIVE_A_SCENE = "give a depth frame as tagmask.Scene(rgb, depth, camera)"


class Model:
    """What `train` gives. It can be pickled, and used from several threads at once.

    Attributes
    ----------
    recipe_name : the name that `--recipe` knows it by.
    recipe : the fitted recipe, with its `settings` and `state`.
    provenance : what else it was trained with, such as the hash of a backbone's weights.
    path : the file that it was loaded from, if any.
    trust : the verdict on each class, advice, and (if it was trained just now) the suspect tags.
    contrast : the bands and range of values by which its training pictures became 8-bit RGB, as new ones do.
    """

    def __init__(
        self,
        recipe_name: str,
        recipe: Recipe,
        provenance: dict[str, str] | None = None,
        path: Path | None = None,
        trust: Trust | None = None,
        contrast: Contrast | None = None,
    ) -> None:
        self.recipe_name = recipe_name
        self.recipe = recipe
        self.provenance = recipe.provenance() if provenance is None else provenance
        self.path = path
        self.trust = trust or Trust()
        self.contrast = contrast or Contrast()
        self._verified = provenance is None

    def __repr__(self) -> str:
        return f"Model({self.recipe_name!r}, {len(self.classes)} classes)"

    def __reduce__(self) -> tuple[Any, ...]:
        # Only what was learned travels: a recipe may also hold an inference session or a lock.
        return _restore, (type(self.recipe), self.recipe.settings, self._stored(), self.path)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the values in a predicted mask."""
        return self.recipe.classes

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the recipe, defaults included."""
        return asdict(self.recipe.settings)

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the model's file."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @classmethod
    def load(cls, path: str | PathLike[str], *, backbone: str | PathLike[str] | None = None) -> Model:
        """Read a model file. `backbone` says where its weights are now, if they have moved."""
        path = Path(path)
        stored = read_model(path)
        moved = {} if backbone is None else {"backbone": backbone}
        with blame(path):
            settings = make_settings(stored.recipe, stored.settings | moved)
        return _restore(recipe_class(stored.recipe), settings, stored, path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file."""
        write_bytes(Path(path), self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        return encode_model(self._stored())

    def verify(self) -> None:
        """Refuse to go on with other weights than the model was trained with. `predict` calls this."""
        if self._verified:
            return
        found = self.recipe.provenance()
        changes = [
            f"{name} {self.provenance.get(name)} then, and {found.get(name)} now"
            for name in sorted(self.provenance.keys() | found.keys())
            if self.provenance.get(name) != found.get(name)
        ]
        if changes:
            raise TagmaskError(
                f"{self.path or 'the model'}: it was trained with other parts than are here: "
                f"{'; '.join(changes)}. Name the original weights with --backbone, or train again"
            )
        self._verified = True

    def predict(
        self,
        scene: Scene | np.ndarray | Image.Image | str | PathLike[str],
        prior: Labels | Iterable[str] | None = None,
        *,
        cached: SceneCache = no_cache,
    ) -> Prediction:
        """Outline one scene. Nothing is written to disk.

        Parameters
        ----------
        scene : a `Scene`, a PIL image, the path of a photo or a cloud, or an array: uint8 RGB, or the
            (H, W) or (H, W, bands) values of pictures like those it learned from.
        prior : what is known to be there, as `Labels` or as tags. The scene's own labels are ignored.
        cached : where a run over many scenes caches this one's features.
        """
        self.verify()
        if prior is not None and not isinstance(prior, Labels):
            prior = self._tags(prior)
        scene = _as_scene(scene, self.contrast)
        for mask in (prior.mask, prior.corrections) if prior else ():
            if mask is not None and (shape := mask.read().shape) != scene.shape:
                raise InputError(
                    f"a mask of this scene has the shape {shape}, but the scene has {scene.shape}"
                )
        if scene.kind == "photo" and (tiles := self.recipe.windows(scene.shape)):
            from tagmask.recipes.windowing import predict_by_windows

            return predict_by_windows(self.recipe, scene, tiles, prior, cached)
        return self.recipe.predict(scene, prior or None, cached)

    def _tags(self, names: Iterable[str]) -> Labels:
        if isinstance(names, np.ndarray) and names.ndim > 1:
            raise InputError(f"the second argument is the prior, not depth; {_GIVE_A_SCENE}")
        if isinstance(names, str) and names in KINDS and names not in self.classes:
            raise InputError(f"for one scene, give the prior itself: prior=scene.labels.only([{names!r}])")
        tags = Labels(tags=names)
        if unknown := sorted(map(str, (tags.listed or set()) - set(self.classes))):
            logging.getLogger("tagmask").warning("the model has no class for the tags %s", ", ".join(unknown))
        return tags

    def _stored(self) -> StoredModel:
        recipe = self.recipe
        classes = list(self.classes)
        return StoredModel(
            self.recipe_name,
            self.settings,
            classes,
            recipe.seed,
            self.provenance,
            recipe.state,
            self.trust,
            self.contrast,
        )


def _restore(kind: type[Recipe], settings: Any, stored: StoredModel, path: Path | None) -> Model:
    recipe = kind(settings, stored.classes, stored.seed)
    recipe.state, recipe.stored_provenance = stored.state, stored.provenance
    return Model(stored.recipe, recipe, stored.provenance, path, stored.trust, stored.contrast)


def _as_scene(given: Scene | np.ndarray | Image.Image | str | PathLike[str], contrast: Contrast) -> Scene:
    if isinstance(given, Scene):
        given.check_geometry()
        return given
    if isinstance(given, Image.Image):
        return Scene(image_to_rgb(given, contrast))
    if isinstance(given, Dataset | list | tuple):
        raise InputError(f"this takes one scene; use tagmask.predict for many, and {_GIVE_A_SCENE}")
    if not isinstance(given, str | PathLike):
        return Scene(array_to_rgb(np.asarray(given), contrast))
    from tagmask.io.datasets import read_dataset

    data = read_dataset([Path(given)], use=(), options=ReadOptions(**contrast.to_json()))
    if fatal := [problem for problem in data.problems if problem.fatal]:
        raise InputError(fatal)
    if len(data) != 1:
        raise InputError(f"holds {len(data)} scenes, not one; use tagmask.predict for many", Path(given))
    return data[0]
