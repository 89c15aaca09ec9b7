"""Manifest: what `run.json` says of the run that wrote an output folder."""

import json
import platform
from contextlib import suppress
from dataclasses import MISSING, asdict, dataclass, field, fields
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal, get_origin

from tagmask.dataset import Dataset
from tagmask.errors import InputError
from tagmask.version import __version__

_LIBRARIES = ("numba", "numpy", "onnxruntime", "opencv-python-headless", "pillow", "scikit-learn", "scipy")


@dataclass(frozen=True)
class ModelIdentity:
    """The hash of a model's file, and what else it was trained with."""

    sha256: str
    provenance: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Each field is a key of `run.json`. A new one needs a default, which earlier folders then have.

    Attributes
    ----------
    data : the arguments with which `load` reads the scenes again; `None` if they were in memory.
    relative_paths : each absolute path named here, as seen from the output folder.
    fingerprints : those of a few scenes, by which the data is known in another place.
    subset : whether the run was given only some of the scenes in `data`.
    untrained : whether the labels identified no class, so that there is no model and no result yet.
    named_classes : those that `--classes` asked for.
    training : a hash of all that the model of a `label` run depends on.
    unavailable_networks : each network that training went without, with the cause and what is lost.
    scenes : the kind of each scene that has results, in the order of the input.
    """

    tagmask: str = __version__
    command: Literal["label", "predict", "inventory"]
    data: dict[str, Any] | None
    relative_paths: dict[str, str] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    subset: bool = False

    recipe: str
    settings: dict[str, Any]
    seed: int
    classes: list[str]
    model: ModelIdentity

    # Of `label`
    background: bool = True
    untrained: bool = False
    named_classes: list[str] = field(default_factory=list)
    training: str | None = None
    corrected_scenes: int = 0
    unavailable_networks: dict[str, str] = field(default_factory=dict)
    suspect_tags: list[dict[str, Any]] = field(default_factory=list)

    # Of `predict` and `inventory`
    model_file: str | None = None
    prior: str | None = None

    formats: list[str] = field(default_factory=list)
    ply: bool = False
    segmentations: bool = False
    pixel_size: str | None = None

    versions: dict[str, str | None] = field(default_factory=dict)
    finished: bool = False
    scenes: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, run: dict[str, Any]) -> Manifest:
        """The inverse of `to_text`. Keys that a later release has added are passed over."""
        for each in fields(cls):
            if each.name not in run:
                is_damaged = each.default is MISSING and each.default_factory is MISSING
            else:
                kind = get_origin(each.type)
                is_damaged = kind in (dict, list) and not isinstance(run[each.name], kind)
            if is_damaged:
                raise InputError(f"is damaged: {each.name!r} is missing, or of the wrong type")
        known = {each.name: run[each.name] for each in fields(cls) if each.name in run}
        try:
            known["model"] = ModelIdentity(run["model"]["sha256"], run["model"]["provenance"])
        except KeyError, TypeError:
            raise InputError("is damaged: 'model' lacks its hash or provenance") from None
        return cls(**known)

    def knows(self, data: Dataset) -> bool:
        """Whether the data has one of the run's scenes. Release 0.1.0 noted only their names."""
        for record in data.records:
            with suppress(InputError):
                if record.id in self.fingerprints and record.fingerprint == self.fingerprints[record.id]:
                    return True
        return not self.fingerprints and any(record.id in self.scenes for record in data.records)

    def to_text(self) -> str:
        """The content of `run.json`."""
        return json.dumps(asdict(self), indent=2) + "\n"


def installed_versions() -> dict[str, str | None]:
    """The versions of Python, and of the libraries that results depend on."""
    return {"python": platform.python_version(), **{name: _version(name) for name in _LIBRARIES}}


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:  # installed under another name, as conda does with OpenCV
        return None
