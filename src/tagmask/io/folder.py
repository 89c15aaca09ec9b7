"""Data folders and single files, with their labels, as a `Dataset`."""

import gc
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError, Problem
from tagmask.io.cameras import CameraLike
from tagmask.io.discovery import Source, absolute, discover
from tagmask.io.formats.base import Survey
from tagmask.io.formats.collect import Collector
from tagmask.io.formats.table import FORMATS
from tagmask.io.images import IMAGE_SUFFIXES
from tagmask.io.legends import IGNORE
from tagmask.io.listing import list_folder
from tagmask.labels import BACKGROUND, KINDS, Labels

PathName = str | PathLike[str]


def read_dataset(
    paths: PathName | Iterable[PathName],
    *,
    labels: PathName | None = None,
    use: Collection[str] = KINDS,
    camera: CameraLike = None,
    step: int = 1,
) -> Dataset:
    """List the scenes in folders or files, and read their labels. No scene or mask is kept in memory.

    Parameters
    ----------
    labels : a file or folder of labels, read instead of those that lie with the scenes.
    use : the kinds of labels to read. Shapes are opened for their tags only if there is no tag table.
    camera, step : the camera of depth frames, and one in how many frames of a recording to take.

    Faults of single files are listed in `problems`. `InputError` is raised only if there is no scene.
    """
    roots = list(dict.fromkeys(map(absolute, [paths] if isinstance(paths, str | PathLike) else paths)))
    named = None if labels is None else absolute(labels)
    with _without_gc():
        sources, problems = discover(roots, camera, step, with_labels=bool(use))
        records = [record for source in sources for item in source.items for record in item.records]
        if not records:
            raise InputError(problems or [Problem("holds no scenes", next(iter(roots), None))])
        survey = Survey(sources, problems)
        found, names = _read_labels(survey, named, use) if use else ({}, ())
        records = [Record(r.id, r.reader, found[r], r.files, r.content) if r in found else r for r in records]
    ids = {name: id for name, id in survey.category_ids.items() if name not in (BACKGROUND, IGNORE)}
    return Dataset(records, names, tuple(dict.fromkeys(problems)), (*roots, *filter(None, [named])), ids)


def _read_labels(
    survey: Survey, named: Path | None, use: Collection[str]
) -> tuple[dict[Record, Labels], tuple[str, ...]]:
    collector = Collector(survey, use)
    if named is None:
        for source in survey.sources:
            collector.read(source)
            collector.read_cloud_fields(source)
    elif not named.exists():
        survey.problems.append(Problem("there is no such file or folder", named))
    else:
        for source in survey.sources:
            collector.read_class_lists(source)
        faults = len(survey.problems)
        if not collector.read(_label_source(named, survey), named=True) and len(survey.problems) == faults:
            known = ", ".join(["a tag table", *FORMATS])
            survey.problems.append(Problem(f"holds no {' or '.join(use)} as {known} or mask images", named))
    return collector.finish()


def _label_source(path: Path, survey: Survey) -> Source:
    """In a folder with no other labels, the pictures that are not scenes are masks."""
    if path.suffix.lower() in (".yaml", ".yml"):
        path = path.parent
    if not path.is_dir():
        is_mask = path.suffix.lower() in IMAGE_SUFFIXES
        return Source(path, masks=[path]) if is_mask else Source(path, others=[path])
    listing = list_folder(path)
    survey.problems += [problem for problem in listing.problems if problem.fatal]
    scenes = {item.path for source in survey.sources for item in source.items}
    pictures = [file for file, _, suffix in listing.scenes if suffix in IMAGE_SUFFIXES and file not in scenes]
    described = {file.stem for file in listing.others} & {file.stem for file in pictures}
    has_shapes = described or any(file.suffix.lower() in (".json", ".xml") for file in listing.others)
    photos = any(file.suffix.lower() in (".jpg", ".jpeg") for file in pictures)
    return Source(
        path, masks=listing.masks or ([] if has_shapes or photos else pictures), others=listing.others
    )


@contextmanager
def _without_gc() -> Iterator[None]:
    """Labels are many small objects with no cycles, which the garbage collector would keep rescanning."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this pair moves them to the oldest generation without a scan
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
