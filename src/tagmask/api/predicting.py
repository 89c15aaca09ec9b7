"""`predict`: a model's results for new scenes, in an output folder."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tagmask.api.describing import Extras, describe_run
from tagmask.api.large_pictures import check_exports
from tagmask.api.loading import Data, PathName, as_dataset, as_trained
from tagmask.api.problems import raise_fatal, warn_of
from tagmask.api.writing import write_results
from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError
from tagmask.labels import Labels
from tagmask.model import Model
from tagmask.results.corrections import DoneMask, with_corrections
from tagmask.results.destinations import check_output_folder
from tagmask.results.folder import CORRECTIONS, OutputFolder
from tagmask.run.runner import Runner

PRIORS = ("tags", "boxes")


def predict(
    model: Model | PathName,
    data: Data,
    out: PathName,
    prior: str | None = None,
    *,
    formats: str | Iterable[str] = (),
    ply: bool = False,
    segmentations: bool = False,
    pixel_size: str | None = None,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
) -> OutputFolder:
    """Outline many scenes, and write the results to the folder `out` as they are made.

    Parameters
    ----------
    model : a model, or the path of its file.
    data : what `load` gives, a path or a list of paths, or a list of `Scene`s.
    prior : "tags" or "boxes", to keep each scene within those labels. Without it, labels are ignored.
    formats : any of "coco", "yolo", "labelme" and "geojson", to export besides those that `out` has.
    ply : whether depth frames get a labelled cloud too.
    segmentations : whether each image gets a picture of the segmentations that voted on it.
    pixel_size : the side of a pixel, such as "0.5mm", for real units in the tables.
    jobs, cache, cluster : as for `train`.

    Raises
    ------
    InputError : listing the files that could not be read, after all the others are written.
    """
    out = Path(out)
    extras = Extras.of(formats, ply, segmentations, pixel_size).with_those_in(out)
    runner = Runner.create(jobs, cache, cluster)
    model = model if isinstance(model, Model) else Model.load(model)
    data = as_trained(as_dataset(data, prior_kinds(prior)), model.contrast)
    if prior is None:  # corrections outlast any choice of kinds
        data = replace(data, records=[replace(record, labels=_if_done(record)) for record in data.records])
    check_output_folder(out, data, "predict")
    data = _with_own_corrections(data, out, prior)
    if not len(data):
        raise_fatal(data.problems)
        raise InputError("there are no scenes here", data.source)
    warn_of(data.problems)
    check_prior(prior, data, model)
    check_exports(data.records, extras.formats)
    model_file = str(model.path.absolute()) if model.path else None
    manifest = describe_run(model, data, out, extras, command="predict", model_file=model_file, prior=prior)
    return write_results(model, data, out, runner, manifest, {})


def _if_done(record: Record) -> Labels:
    """A scene that was marked as done keeps its truth, whatever the prior."""
    paint = record.labels.corrections
    return Labels(corrections=paint if isinstance(paint, DoneMask) else None)


def _with_own_corrections(data: Dataset, out: Path, prior: str | None) -> Dataset:
    """What was corrected in `out` stays. Edited tags count only if they are the prior."""
    data = with_corrections(data, out / CORRECTIONS)
    return data.only(prior_kinds(prior))


def prior_kinds(prior: str | None) -> tuple[str, ...]:
    """The kinds of labels that a prior reads."""
    if prior is not None and prior not in PRIORS:
        raise InputError(f"prior must be {' or '.join(PRIORS)}, not {prior!r}")
    return () if prior is None else (prior,)


def check_prior(prior: str | None, data: Dataset, model: Model) -> None:
    """Refuse a prior that the data does not have, and warn of classes in it that the model lacks."""
    if prior is None:
        return
    given = [record.labels.only([prior]).listed for record in data.records]
    if all(listed is None for listed in given):
        raise_fatal([problem for problem in data.problems if problem.fatal])
        raise InputError(
            f"no scene has {prior}; name them with --labels, or leave out --prior",
            data.source,
        )
    if unknown := sorted({name for listed in given for name in listed or ()} - set(model.classes)):
        logging.getLogger("tagmask").warning(
            "the model has no class for the %s of %s", prior, ", ".join(unknown)
        )
