"""`load` and `check`: from paths, or scenes in memory, to a data set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmask.dataset import Dataset
from tagmask.errors import InputError
from tagmask.io.datasets import PathName, read_dataset
from tagmask.io.media.contrast import Contrast
from tagmask.io.media.photos import contrast_of, with_contrast
from tagmask.io.output_marks import is_corrections_folder, is_output_folder
from tagmask.io.read_options import ReadOptions
from tagmask.labels import KINDS
from tagmask.scene import Scene

if TYPE_CHECKING:
    from tagmask.assess.checks import Findings

Data = Dataset | Scene | PathName | Iterable[Scene] | Iterable[PathName]
Kinds = str | Iterable[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class LoadedDataset(Dataset):
    """A data set that knows the arguments with which `load` would read it again, as JSON.

    `listed` is the number of scenes that `load` gave, which a subset has fewer of.
    """

    origin: dict[str, Any] | None = None
    listed: int = 0


def load(
    *paths: PathName,
    labels: PathName | Sequence[PathName] | None = None,
    use: Kinds = None,
    **options: Any,
) -> Dataset:
    """List the scenes in folders or files, with their labels. Scenes are read only when they are needed.

    Parameters
    ----------
    labels : labels kept elsewhere, an output folder's `corrections`, or a list of both.
    use : which of "tags", "boxes" and "masks" to read; by default all. Others are never opened.
    options : the fields of `ReadOptions`, which are named as the flags are. `camera` is a `Camera`, a
        camera file, or a dict of some of its fields; it outranks the folder's own.

    What is wrong with single files is not raised, but listed in the data set's `problems`.
    """
    if not paths:
        raise InputError("name at least one folder or file of scenes")
    reading = ReadOptions.of(**options)
    # Absolute, so that a cluster's workers and a later review find the files from any working folder.
    roots = [Path(path).absolute() for path in paths]
    for root in filter(is_output_folder, roots):
        raise InputError("this is an output folder, not data; name the folder that has the scenes", root)
    named = [Path(p).absolute() for p in ([labels] if isinstance(labels, str | PathLike) else labels or ())]
    corrections = list(filter(is_corrections_folder, named))
    others = [path for path in named if path not in corrections]
    if len(others) > 1:
        raise InputError("--labels takes one file or folder, and besides that only folders of corrections")
    kinds = parse_kinds(use)
    data = read_dataset(roots, labels=next(iter(others), None), use=kinds, options=reading)
    for folder in corrections:
        from tagmask.results.corrections import with_corrections

        if not folder.is_dir():
            raise InputError("there is no such folder; `tagmask review` makes it", folder)
        data = with_corrections(data, folder)
    origin = {
        "paths": list(map(str, roots)),
        "labels": list(map(str, named)),
        "use": list(kinds),
        **reading.to_json(),
        **contrast_of(data.records).to_json(),
    }
    return LoadedDataset(
        **{field.name: getattr(data, field.name) for field in fields(Dataset)},
        origin=origin,
        listed=len(data),
    )


def check(data: Data, *, use: Kinds = None, background: bool = True, jobs: int | None = None) -> Findings:
    """What was understood of the data, and what is wrong with it. Training runs the same checks."""
    from tagmask.assess import checks

    return checks.check(as_dataset(data, use), background=background, jobs=jobs)


def as_dataset(data: Data, use: Kinds = None) -> Dataset:
    """Whatever a function takes as `data`, with only the kinds of labels in `use`."""
    if not isinstance(data, Dataset):
        items: list[Any] = [data] if isinstance(data, str | PathLike | Scene) else list(data)
        if all(isinstance(item, str | PathLike) for item in items):
            return load(*items, use=use)
        if not all(isinstance(item, Scene) for item in items):
            raise InputError("data must be paths, a Dataset, or Scenes; make a Scene of each array")
        data = Dataset.from_scenes(items)
    if use is None:
        return data
    kinds = parse_kinds(use)
    if isinstance(data, LoadedDataset) and data.origin is not None:
        origin = data.origin | {"use": [kind for kind in data.origin["use"] if kind in kinds]}
        # The problems may be with labels that are now left out.
        problems = load_again(origin).problems if data.problems and origin != data.origin else data.problems
        data = replace(data, origin=origin, problems=problems)
    return data.only(kinds)


def as_trained(data: Dataset, trained: Contrast) -> Dataset:
    """The data, read with a model's bands and contrast, unless the caller chose others."""
    own = contrast_of(data.records)
    if not trained or own.bands not in ((), trained.bands):
        return data
    chosen = own.ranges if own.ranges and not own.fitted else trained.ranges
    data = replace(data, records=with_contrast(data.records, Contrast(trained.bands, chosen)))
    if isinstance(data, LoadedDataset) and data.origin is not None:
        data = replace(data, origin=data.origin | contrast_of(data.records).to_json())
    return data


def load_again(origin: dict[str, Any]) -> Dataset:
    """The data set that an `origin` describes."""
    return load(*origin["paths"], **{name: value for name, value in origin.items() if name != "paths"})


def parse_kinds(use: Kinds) -> tuple[str, ...]:
    """Kinds of labels, from "tags,boxes" or a list. `None` means all."""
    if use is None:
        return KINDS
    words = [word.strip().lower() for word in (use.split(",") if isinstance(use, str) else use)]
    for word in words:
        if word not in KINDS:
            raise InputError(f"{word!r} is not a kind of label; use any of {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in words)
