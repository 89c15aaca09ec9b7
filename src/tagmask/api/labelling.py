"""`label`: the main job."""

import logging
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tagmask.api.describing import Extras, describe, describe_run
from tagmask.api.large_pictures import check_exports
from tagmask.api.loading import Data, Kinds, PathName, as_dataset
from tagmask.api.naming import Classes, InferredTags
from tagmask.api.training import NothingToLearn, Training
from tagmask.api.writing import write_results
from tagmask.dataset import Dataset
from tagmask.errors import InputError, Problem, TagmaskError
from tagmask.labels import BACKGROUND
from tagmask.model import Model
from tagmask.results.corrections import CorrectedRecord, settle, with_corrections
from tagmask.results.destinations import check_output_folder
from tagmask.results.folder import CORRECTIONS, INFERRED_TAGS, MODEL, OutputFolder
from tagmask.results.manifest import Manifest, ModelIdentity
from tagmask.results.writer import manifest_in, working_folder, writing_to
from tagmask.run.runner import Runner
from tagmask.trust import SuspectTag


def label(
    data: Data,
    out: PathName,
    recipe: str = "default",
    *,
    use: Kinds = None,
    classes: Classes = None,
    background: bool = True,
    seed: int = 0,
    formats: str | Iterable[str] = (),
    ply: bool = False,
    segmentations: bool = False,
    pixel_size: str | None = None,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    **settings: Any,
) -> OutputFolder:
    """Learn from the data's labels, then outline the data itself within them, in the folder `out`.

    Corrections in `out` are learned from, and stay. The arguments are those of `train` and `predict`.
    """
    out = Path(out)
    training = Training.of(recipe, settings, background, seed, classes)
    extras = Extras.of(formats, ply, segmentations, pixel_size).with_those_in(out)
    runner = Runner.create(jobs, cache, cluster)
    return learn(as_dataset(data, use), out, training, extras, runner).write()


@dataclass(frozen=True)
class Learned:
    """A `label` run that has its model, and has written nothing yet."""

    model: Model
    data: Dataset
    out: Path
    runner: Runner
    manifest: Manifest
    files: dict[str, bytes]

    def write(self) -> OutputFolder:
        return write_results(self.model, self.data, self.out, self.runner, self.manifest, self.files)


def learn(
    data: Dataset, out: Path, training: Training, extras: Extras, runner: Runner, *, reuse: bool = False
) -> Learned:
    """The first half of `label`.

    With `reuse`, the model in `out` serves if no label has changed, and otherwise its slow parts may.
    """
    check_output_folder(out, data, "label")
    check_exports(data.records, extras.formats)
    data = replace(data, problems=(*settle(out, data), *data.problems))
    data = with_corrections(data, out / CORRECTIONS)
    corrected = sum(isinstance(record, CorrectedRecord) for record in data.records)
    data, inferred = training.infer_tags(data, runner)
    try:
        left = _model_left(working_folder(out), training, data, runner)
        if reuse and not left:
            left = _model_left(out, training, data, runner, finished=True)
        model, unavailable = left or _trained(
            training, data, runner, inferred, _model_in(out) if reuse else None
        )
    except NothingToLearn as refusal:
        raise InputError([*refusal.problems, *_open_for_review(out, training, data, extras)]) from None
    manifest = describe_run(
        model,
        data,
        out,
        extras,
        command="label",
        background=training.background,
        named_classes=list(training.classes),
        training=training.stamp(data, runner),
        corrected_scenes=corrected,
        unavailable_networks=unavailable,
        suspect_tags=[suspect.to_json() for suspect in model.trust.suspect_tags],
    )
    files = {MODEL: model.to_bytes()} | ({INFERRED_TAGS: inferred.to_csv()} if inferred.tags else {})
    return Learned(model, data, out, runner, manifest, files)


def _open_for_review(out: Path, training: Training, data: Dataset, extras: Extras) -> list[Problem]:
    """Leave a folder with no results, in which a user can point at each class. Earlier results stay."""
    if getattr(data, "origin", None) is None:
        return []
    if manifest_in(out) is None:
        manifest = describe(
            data,
            out,
            extras,
            command="label",
            untrained=True,
            recipe=training.recipe,
            settings=asdict(training.settings),
            seed=training.seed,
            background=training.background,
            classes=[BACKGROUND] * training.background + list(data.names),
            model=ModelIdentity("", {}),
        )
        with writing_to(out) as writer:
            writer.begin(manifest, [], {})
            writer.list_scenes([], [], {})
            writer.finish(data)
    return [Problem(f"Or point at each thing once: tagmask review {shlex.quote(str(out))}", fatal=False)]


def _trained(
    training: Training, data: Dataset, runner: Runner, inferred: InferredTags, earlier: Model | None
) -> tuple[Model, dict[str, str]]:
    """A new model, and the networks that it had to go without."""
    model = training.run(data, runner, inferred, earlier)
    return model, dict(model.recipe.unavailable)


def _model_in(out: Path) -> Model | None:
    """The folder's model, if it had all its networks and its weights are still the same."""
    with suppress(TagmaskError):
        if not OutputFolder(out).manifest.unavailable_networks:
            model = Model.load(out / MODEL)
            model.verify()
            return model
    return None


def _model_left(
    path: Path, training: Training, data: Dataset, runner: Runner, finished: bool = False
) -> tuple[Model, dict[str, str]] | None:
    """The same, from a run that is `finished` or not, if training would give that model again."""
    with suppress(TagmaskError):
        folder = OutputFolder(path)
        run = folder.manifest
        if run.finished != finished or any(problem.fatal for problem in data.problems):
            return None
        if finished and run.unavailable_networks:  # they may be there now
            return None
        model = Model.load(folder.model_path)
        if (run.model.sha256, run.training) == (model.fingerprint, training.stamp(data, runner)):
            model.verify()
            suspects = tuple(map(SuspectTag.from_json, run.suspect_tags))
            model.trust = replace(model.trust, suspect_tags=suspects)
            logging.getLogger("tagmask").info(
                "No label has changed, so the model stays." if finished else "Resuming: the model is trained."
            )
            return model, run.unavailable_networks
    return None
