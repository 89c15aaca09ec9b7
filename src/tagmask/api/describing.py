"""What a run is asked to write, and the manifest that records it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tagmask.dataset import Dataset
from tagmask.errors import InputError
from tagmask.io.annotations.exporting import FORMATS, check_formats
from tagmask.labels import BACKGROUND
from tagmask.model import Model
from tagmask.results.corrections.reconciling import classes_in
from tagmask.results.folder import CLOUDS, SEGMENTATIONS
from tagmask.results.manifest import Manifest, ModelIdentity, installed_versions
from tagmask.results.relocation import relative_paths
from tagmask.results.units import PixelSize
from tagmask.results.writer import manifest_in

_FINGERPRINTS = 3


@dataclass(frozen=True)
class Extras:
    """What to write besides the usual files."""

    formats: tuple[str, ...]
    ply: bool
    segmentations: bool
    pixel_size: PixelSize | None

    @classmethod
    def of(
        cls, formats: str | Iterable[str], ply: bool, segmentations: bool, pixel_size: str | None
    ) -> Extras:
        return cls(check_formats(formats), bool(ply), bool(segmentations), PixelSize.parse(pixel_size))

    def with_those_in(self, out: Path) -> Extras:
        """These, and those of the earlier run in `out` that the user has not deleted."""
        if (earlier := manifest_in(out)) is None:
            return self

        def remains(name: str) -> bool:
            return (out / name).is_dir() or not earlier.finished

        formats = [name for name in earlier.formats if name in FORMATS and remains(name)]
        return replace(
            self,
            formats=tuple(dict.fromkeys([*formats, *self.formats])),
            ply=self.ply or (earlier.ply and remains(CLOUDS)),
            segmentations=self.segmentations or (earlier.segmentations and remains(SEGMENTATIONS)),
        )


def describe_run(model: Model, data: Dataset, out: Path, extras: Extras, **facts: Any) -> Manifest:
    """The manifest of a run that is about to begin. `facts` are the fields that only its command knows."""
    return describe(
        data,
        out,
        extras,
        recipe=model.recipe_name,
        settings=model.settings,
        seed=model.recipe.seed,
        classes=[*model.classes, *sorted(_unknown_classes(data, model))],
        model=ModelIdentity(model.fingerprint, model.provenance),
        **facts,
    )


def describe(data: Dataset, out: Path, extras: Extras, **facts: Any) -> Manifest:
    """As `describe_run`, with the model's fields among the `facts`."""
    origin = getattr(data, "origin", None)
    paths = [*origin["paths"], *origin["labels"]] if origin else []
    files = [facts.get("model_file"), *facts["settings"].values()]
    paths += [path for path in files if isinstance(path, str) and Path(path).is_absolute()]
    return Manifest(
        data=origin,
        relative_paths=relative_paths(paths, out),
        fingerprints=_some_fingerprints(data) if origin else {},
        subset=len(data) < getattr(data, "listed", 0),
        formats=list(extras.formats),
        ply=extras.ply,
        segmentations=extras.segmentations,
        pixel_size=str(extras.pixel_size) if extras.pixel_size else None,
        versions=installed_versions(),
        **facts,
    )


def _unknown_classes(data: Dataset, model: Model) -> set[str]:
    """The classes that are painted and that the model lacks. Their objects are written all the same."""
    known = {BACKGROUND, *model.classes}
    names = set(known)
    for mask in filter(None, (record.labels.corrections for record in data.records)):
        if not names.issuperset(mask.names):
            with suppress(InputError):  # outlining reports it
                names |= classes_in(mask)
    return names - known


def _some_fingerprints(data: Dataset) -> dict[str, str]:
    fingerprints = {}
    for record in data.records[:: 1 + len(data) // _FINGERPRINTS]:
        with suppress(InputError):
            fingerprints[record.id] = record.fingerprint
    return fingerprints
