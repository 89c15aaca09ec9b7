"""`evaluate`: scores against true masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagmask.api.large_pictures import refuse_huge
from tagmask.api.loading import Data, PathName, as_dataset, as_trained
from tagmask.api.predicting import check_prior, prior_kinds
from tagmask.api.problems import raise_fatal
from tagmask.assess.metrics import Scores, boundary_overlap, confusion
from tagmask.assess.object_metrics import Matches, ObjectScores, match_objects
from tagmask.assess.ranking import RankedScene, Ranking, judge_prediction
from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError, Problem
from tagmask.labels import VOID, Labels
from tagmask.limits import MAX_CLASSES
from tagmask.model import Model
from tagmask.results.folder import OutputFolder
from tagmask.run.cache import SceneCache
from tagmask.run.runner import Runner


def evaluate(
    model_or_out: Model | OutputFolder | PathName,
    data: Data,
    prior: str | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
) -> Scores:
    """Score a model, or the masks in an output folder, against the data's true masks.

    Classes are matched by name, and scenes with no mask are left out. Objects are scored too, in the
    scenes that have true instances. `prior` is "tags" or "boxes", to let a model see those labels.
    `jobs`, `cache` and `cluster` are as for `train`.
    """
    subject = _subject(model_or_out)
    runner = Runner.create(jobs, cache, cluster)
    data = as_dataset(data, ("masks", *prior_kinds(prior)))
    raise_fatal(data.problems)
    data = data.subset(n for n, record in enumerate(data.records) if record.labels.mask is not None)
    if not len(data):
        raise InputError("no scene has a true mask to score against", data.source)
    refuse_huge(data.records, "it cannot be scored; score parts of it")
    if isinstance(subject, Model):
        check_prior(prior, data, subject)
        subject.verify()
        data = as_trained(data, subject.contrast)
    else:
        _check_folder(subject, data, prior)

    classes = _all_classes(subject, data)
    counts = np.zeros((len(classes), len(classes) + 1), np.int64)
    boundary = np.zeros((2, len(classes)), np.int64)
    ranked, matches = [], []
    for scene in runner.map(_Scoring(subject, classes, prior), data.records, "Scoring"):
        counts += scene.confusion
        boundary += scene.boundary
        if scene.ranked is not None:
            ranked.append(scene.ranked)
        if scene.matches is not None:
            matches.append(scene.matches)
    if not counts.any():
        raise InputError("the true masks are all void", data.source)
    objects = ObjectScores(classes, matches) if matches else None
    return Scores(classes, counts, boundary, Ranking(subject.classes, ranked) or None, objects)


@dataclass(frozen=True, eq=False)
class _SceneScore:
    confusion: np.ndarray
    boundary: np.ndarray
    ranked: RankedScene | None
    matches: Matches | None


@dataclass(frozen=True)
class _Scoring:
    """`classes` begins with the subject's own, so that its masks need no new numbers."""

    subject: Model | OutputFolder
    classes: tuple[str, ...]
    prior: str | None

    def __call__(self, record: Record, cached: SceneCache) -> _SceneScore:
        assert record.labels.mask is not None
        drawn = record.labels.mask.loaded()
        truth, true_instances = drawn.indices(self.classes), drawn.read_instances()
        ranked = matches = None
        if isinstance(self.subject, Model):
            scene = record.read()
            known = Labels(record.labels.tags, record.labels.boxes).only(prior_kinds(self.prior))
            prediction = self.subject.predict(scene, known, cached=cached)
            kind, mask = scene.kind, prediction.mask
            if kind != "photo" and truth.shape == mask.shape:
                ranked = judge_prediction(prediction, truth, scene.valid)
        else:
            kind, mask = self.subject.manifest.scenes[record.id], self.subject.mask(record.id)
            mask = np.where(mask < len(self.subject.classes), mask, np.uint8(VOID))
        count = len(self.classes)
        counts = confusion(truth, mask, count)
        boundary = np.zeros((2, count), np.int64) if kind == "cloud" else boundary_overlap(truth, mask, count)
        if true_instances is not None:
            found = prediction if isinstance(self.subject, Model) else self.subject.read(record.id)
            matches = match_objects(truth, true_instances, found.instances, found.objects, self.classes)
        return _SceneScore(counts, boundary, ranked, matches)


def _subject(given: Model | OutputFolder | PathName) -> Model | OutputFolder:
    if isinstance(given, Model | OutputFolder):
        return given
    return OutputFolder(given) if Path(given).is_dir() else Model.load(given)


def _check_folder(folder: OutputFolder, data: Dataset, prior: str | None) -> None:
    if prior is not None:
        raise InputError(
            "these masks are already made, so --prior cannot change them; name a model", folder.path
        )
    if not folder.manifest.finished:
        raise InputError("the run that wrote this did not finish; run it again to resume it", folder.path)
    missing = [record for record in data.records if record.id not in folder.manifest.scenes]
    if len(missing) == len(data):
        raise InputError(
            f"this has no result for any of these scenes, such as {missing[0].id!r}", folder.path
        )
    if missing:
        raise InputError(Problem(f"{folder.path} has no result for this scene", r.source) for r in missing)


def _all_classes(subject: Model | OutputFolder, data: Dataset) -> tuple[str, ...]:
    legends = dict.fromkeys(tuple(mask.names) for r in data.records if (mask := r.labels.mask) is not None)
    classes = tuple(dict.fromkeys(name for names in (subject.classes, *legends) for name in names))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the results and the true masks name more than {MAX_CLASSES} classes between them")
    return classes
