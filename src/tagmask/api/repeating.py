"""Going back to a run from its output folder, as the review page does."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tagmask.api.describing import Extras
from tagmask.api.labelling import Learned, learn
from tagmask.api.loading import PathName, load_again
from tagmask.api.predicting import predict
from tagmask.api.training import Training
from tagmask.dataset import Dataset
from tagmask.errors import InputError, Problem
from tagmask.model import Model
from tagmask.results.corrections import Corrections
from tagmask.results.corrections.relabelling import aliased_names
from tagmask.results.folder import OutputFolder
from tagmask.run.runner import Runner


def relabel(out: PathName, *, formats: str | Iterable[str] = (), jobs: int | None = None) -> OutputFolder:
    """Repeat the `label` run that wrote the folder, and export in these formats too."""
    return relearn(out, formats, jobs).write()


def relearn(out: PathName, formats: str | Iterable[str] = (), jobs: int | None = None) -> Learned:
    """The first half of `relabel`. If no label has changed, the folder's model serves again."""
    folder = OutputFolder(out)
    run = folder.manifest
    if run.command != "label":
        raise InputError(
            "this holds the results of `predict`, so there is no training to repeat", folder.path
        )
    classes = aliased_names(run.named_classes, Corrections(folder.corrections).header().aliases)
    training = Training.of(run.recipe, _settings(folder), run.background, run.seed, classes or None)
    extras = Extras.of(formats, False, False, run.pixel_size).with_those_in(folder.path)
    runner = Runner.create(jobs, True, None)
    return learn(scenes_of(folder), folder.path, training, extras, runner, reuse=True)


def repredict(out: PathName, formats: Iterable[str] = ()) -> OutputFolder:
    """Repeat the `predict` run that wrote the folder, and export in these formats too."""
    folder = OutputFolder(out)
    model, data, run = model_of(folder), scenes_of(folder), folder.manifest
    return predict(model, data, out, run.prior, formats=formats, pixel_size=run.pixel_size)


def scenes_of(folder: OutputFolder) -> Dataset:
    """The run's scenes as they are now, new ones included, unless it was given only some of its data."""
    data, listed = data_of(folder), folder.manifest.scenes
    if not (folder.manifest.subset and listed):
        return data
    return data.subset(n for n, record in enumerate(data.records) if record.id in listed)


def data_of(folder: OutputFolder) -> Dataset:
    """The run's data as it is now. That of a moved or copied project is the data that came with it."""
    if (origin := folder.manifest.data) is None:
        raise InputError(
            "these results are for scenes that were in memory, so they cannot be read again", folder.path
        )
    beside = origin | {key: list(map(folder.locate, origin[key])) for key in ("paths", "labels")}
    if beside != origin and all(Path(path).exists() for path in origin["paths"]):
        # The folder may have moved alone, to where other data has the same name.
        with suppress(InputError):
            if folder.manifest.knows(data := load_again(beside)):
                return data
        beside = origin
    if lost := [path for path in beside["paths"] if not Path(path).exists()]:
        cure = f"if it has moved, run `tagmask {folder.manifest.command}` on it again, with -o {folder.path}"
        raise InputError(Problem(f"the data of these results is no longer here; {cure}", p) for p in lost)
    return load_again(beside)


def model_of(folder: OutputFolder) -> Model:
    """The model that made the results."""
    run = folder.manifest
    if run.untrained:
        raise InputError("there is no model yet; point at each class once, and retrain")
    if run.command != "label" and run.model_file is None:
        raise InputError("this needs the model, which was not saved before it made these results")
    path = folder.locate(run.model_file) if run.model_file else folder.model_path
    return Model.load(path, backbone=_settings(folder).get("backbone"))


def _settings(folder: OutputFolder) -> dict[str, Any]:
    run = folder.manifest
    return {
        name: folder.locate(value) if isinstance(value, str) and value in run.relative_paths else value
        for name, value in run.settings.items()
    }
