"""Filling an output folder: the part that `label` and `predict` share."""

import json
import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tagmask.api.large_pictures import is_spread, outline_large
from tagmask.api.stamps import scene_stamp
from tagmask.api.video_ids import follow_videos
from tagmask.assess.risk import scene_risk, with_doubt
from tagmask.combine.overlaying import IDS, corrected
from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError, Problem, blame
from tagmask.io.annotations.exporting import export
from tagmask.io.media.window_records import is_huge
from tagmask.io.media.windows import georeference_of, pixel_size_of
from tagmask.labels import Mask
from tagmask.model import Model
from tagmask.prediction import Prediction, Segmentation, confidence_of
from tagmask.results.corrections import DoneMask
from tagmask.results.folder import REPORT, TRUST, OutputFolder
from tagmask.results.manifest import Manifest
from tagmask.results.scene_files import encode_result, encode_segmentations, encode_tiffs
from tagmask.results.tables import measure
from tagmask.results.units import PixelSize
from tagmask.results.writer import OutputWriter, SceneResult, writing_to
from tagmask.run.cache import SceneCache
from tagmask.run.memory import memory_blamed_on
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads
from tagmask.scene import Scene


def write_results(
    model: Model, data: Dataset, out: Path, runner: Runner, manifest: Manifest, files: dict[str, bytes]
) -> OutputFolder:
    """Outline each scene within its labels, and write the whole folder, beginning with `files`.

    Scenes with bad input are left out, and raised together once all the rest is written.
    If that is all of them, nothing in the folder changes.
    """
    from tagmask.report import render_report

    model.verify()
    work = _Outlining(
        model, manifest.model.sha256, tuple(manifest.classes), manifest.ply, manifest.segmentations
    )
    problems = dict.fromkeys(problem for problem in data.problems if problem.fatal)
    with writing_to(out) as writer:
        resumed = dict.fromkeys(_resumable(writer, work, data, runner))
        remaining = [record for record in data.records if record.id not in resumed]
        with closing(_results(work, remaining, runner, problems)) as results:
            first = list(islice(results, 1))
            if not first and not resumed:
                raise InputError(problems)
            writer.begin(manifest, list(resumed), files)
            for result in chain(first, results):
                writer.add(result)
        writer.ledger.write({TRUST: _trust_file(model, writer.risks, manifest.suspect_tags)})
        images = writer.images
        tracks = follow_videos([r for r in data.records if r.id in images], writer.read_objects, runner)
        folder = writer.list_scenes([record.id for record in data.records], list(map(str, problems)), tracks)
        written = data.subset(n for n, record in enumerate(data.records) if record.id in writer.scene_ids)
        with writer.scratch() as scratch:
            _export(manifest.formats, folder, scratch, written, runner)
        writer.ledger.write({REPORT: render_report(folder, written, runner.jobs, home=out)})
        folder = writer.finish(data)
    if problems:
        note = Problem(f"Wrote the results for the other scenes ({len(written):,}) to {out}.", fatal=False)
        raise InputError([*problems, note])
    return folder


@dataclass(frozen=True)
class _Outlining:
    """The work on one scene. It gives the files' bytes, so a cluster's workers need not reach the folder."""

    model: Model
    model_fingerprint: str
    classes: tuple[str, ...]
    ply: bool
    segmentations: bool

    def __call__(self, record: Record, cached: SceneCache) -> SceneResult:
        scene, found = record.read(), None
        if not isinstance(record.labels.corrections, DoneMask):
            found = self.model.predict(scene, replace(record.labels, corrections=None), cached=cached)
        elif self.segmentations:
            found = self.model.predict(scene, cached=cached)
        return self._of_scene(record, scene, found)

    def spread(self, record: Record, runner: Runner) -> SceneResult:
        """The same for a large picture, whose windows go to all the runner's workers."""
        mosaic = outline_large(self.model, self.model_fingerprint, record, runner)
        if not is_huge(record):
            return self._of_scene(record, record.read(), mosaic.prediction())
        images = (mosaic.mask, mosaic.confidence, mosaic.instances)
        mask, levels, instances = (image.lazy() for image in images)
        result = Segmentation(self.classes, mask, levels.converted(confidence_of), instances, mosaic.objects)
        files = encode_tiffs(record.id, images, georeference_of(record))
        return self._listed(record, "photo", record.fingerprint, result, files)

    def _of_scene(self, record: Record, scene: Scene, found: Prediction | None) -> SceneResult:
        result = self._corrected(scene, found, record.labels.corrections)
        files = encode_result(scene, result, self.ply, georeference_of(record))
        if self.segmentations and scene.kind != "cloud" and found is not None:
            from tagmask.report.segmentation_figure import draw_segmentations

            captions = getattr(self.model.recipe, "layer_names", None)
            files |= encode_segmentations(scene.id, draw_segmentations(scene.rgb, found.regions, captions))
        # Such a record's own fingerprint would read the scene a second time.
        fingerprint = scene.fingerprint if record.content is None else record.fingerprint
        return self._listed(record, scene.kind, fingerprint, result, files)

    def _corrected(self, scene: Scene, found: Prediction | None, paint: Mask | None) -> Segmentation:
        """Corrections are laid over the model's result as the review page lays them."""
        if found is None or isinstance(paint, DoneMask):
            assert paint is not None
            return corrected(scene, None, paint, self.classes)
        result = replace(found, classes=self.classes)
        if paint is not None and len(result.objects) >= IDS:
            raise InputError(f"has more than the limit of {IDS - 1:,} objects for a scene that is corrected")
        return result if paint is None else corrected(scene, result, paint, self.classes)

    def _listed(
        self, record: Record, kind: str, fingerprint: str, result: Segmentation, files: dict[str, bytes]
    ) -> SceneResult:
        objects, risk = [found.to_json() for found in result.objects], scene_risk(result, record.labels)
        measures = measure(result, kind != "cloud", PixelSize.of_sides(pixel_size_of(record)))
        return SceneResult(record.id, kind, self.stamp(record, fingerprint), files, objects, measures, risk)

    def stamp(self, record: Record, fingerprint: str) -> str:
        wanted = (self.classes, self.ply, self.segmentations)
        return scene_stamp(f"{self.model_fingerprint} {wanted} {fingerprint}", record.labels)


def _results(
    work: _Outlining, records: list[Record], runner: Runner, problems: dict[Problem, None]
) -> Generator[SceneResult]:
    """The results of the good records. The others add to `problems`."""
    large = dict.fromkeys(record for record in records if is_spread(work.model, record))
    if others := [record for record in records if record not in large]:
        with closing(runner.attempt(work, others, "Outlining")) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, InputError):
                    problems.update(dict.fromkeys(outcome.problems))
                else:
                    yield outcome
    for record in large:
        try:
            with blame(record.source), memory_blamed_on(record.source, 1):
                result = work.spread(record, runner)
        except InputError as error:
            problems.update(dict.fromkeys(error.problems))
        else:
            yield result


def _resumable(writer: OutputWriter, work: _Outlining, data: Dataset, runner: Runner) -> list[str]:
    """The scenes whose results a run that did not finish has left, and that would come out the same."""

    def holds(record: Record) -> bool:
        try:
            stamp = writer.left_stamp(record.id)
            return stamp is not None and stamp == work.stamp(record, record.fingerprint)
        except InputError:
            return False

    left = [record for record in data.records if record.id in writer.scene_ids]
    verdicts = map_in_threads(holds, left, runner.jobs)
    resumed = [record.id for record, held in zip(left, verdicts, strict=True) if held]
    if resumed:
        logging.getLogger("tagmask").info("Resuming: %d of %d scenes are done.", len(resumed), len(data))
    return resumed


def _trust_file(model: Model, risks: dict[str, float], suspects: list[dict[str, Any]]) -> bytes:
    """The content of `trust.json`, with the scenes worst first."""
    doubts = {suspect["scene"]: suspect["score"] for suspect in reversed(suspects)}
    risks = {scene: round(with_doubt(risk, doubts.get(scene, 0)), 4) for scene, risk in risks.items()}
    scenes = dict(sorted(risks.items(), key=lambda entry: (-entry[1], entry[0])))
    trust = model.trust.to_json() | {"scenes": scenes, "suspect_tags": suspects}
    return f"{json.dumps(trust, indent=2)}\n".encode()


def _export(formats: list[str], folder: OutputFolder, target: Path, data: Dataset, runner: Runner) -> None:
    def read(record: Record) -> tuple[Record, Segmentation]:
        with memory_blamed_on(record.source, min(runner.jobs, len(data))):
            return record, folder.read(record.id)

    def results(held: ExitStack) -> Iterator[tuple[Record, Segmentation]]:
        for record, result in map_in_threads(read, data.records, runner.jobs):
            held.enter_context(memory_blamed_on(record.source, 1))  # while the export has this scene
            yield record, result
            held.close()

    if formats:
        with ExitStack() as held:
            shown = runner.shown(results(held), len(data), "Exporting")
            export(formats, target, folder.classes, data.category_ids, shown)
