"""`inventory`: each physical object in an RGB-D sequence, once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from tagmask.api.describing import Extras, describe_run
from tagmask.api.fusing import FrameStore, Fused, fuse, restore
from tagmask.api.loading import Data, PathName, as_dataset, as_trained
from tagmask.api.posing import Poses, find_trajectory, in_sequence
from tagmask.api.problems import raise_fatal, warn_of
from tagmask.assess.risk import scene_risk
from tagmask.dataset import Dataset
from tagmask.errors import InputError, Problem, check_choice
from tagmask.fusion.agreed_labels import with_unknown
from tagmask.fusion.inventory import FusedCloud, Item
from tagmask.fusion.trajectory import Trajectory
from tagmask.labels import Labels
from tagmask.model import Model
from tagmask.results.destinations import check_output_folder
from tagmask.results.folder import REPORT, OutputFolder
from tagmask.results.inventory_files import encode_inventory
from tagmask.results.manifest import Manifest
from tagmask.results.scene_files import encode_result
from tagmask.results.tables import Tracks, measure
from tagmask.results.writer import SceneResult, writing_to
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads
from tagmask.util.wording import counted


@dataclass(frozen=True, eq=False)
class Inventory:
    """What `inventory` gives.

    Attributes
    ----------
    items : each physical object, those with a class first.
    trajectory : the pose of each frame in `scene_ids`.
    clouds : each map's fused cloud.
    notes : what was said of the poses and the frames.
    folder : the output folder, if one was written.
    """

    items: list[Item]
    trajectory: Trajectory = field(repr=False)
    scene_ids: list[str] = field(repr=False)
    clouds: dict[int, FusedCloud] = field(repr=False)
    notes: list[Problem] = field(repr=False)
    folder: OutputFolder | None = None


def inventory(
    model: Model | PathName,
    data: Data,
    out: PathName | None = None,
    *,
    poses: Poses = "auto",
    ply: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
) -> Inventory:
    """List each physical object in an RGB-D sequence once, with its place in the world.

    Parameters
    ----------
    model, data, ply, jobs, cache, cluster : as for `predict`. Files are taken in the order of their numbers.
    out : the folder for the inventory, the fused cloud, the trajectory, a report and each frame's result.
    poses : "auto" reads the data's own, and estimates any that it lacks; "estimate" ignores them. Or give
        each frame a (4, 4) camera-to-world matrix in metres, or `None`: in the order of the files'
        numbers if `data` is a path, and otherwise in its own order.

    Raises
    ------
    InputError : listing the files that could not be read, after all the rest is written.
    """
    runner = Runner.create(jobs, cache, cluster)
    model = model if isinstance(model, Model) else Model.load(model)
    is_path = isinstance(data, str | PathLike)
    data = _sequence(as_trained(as_dataset(data, ()), model.contrast), poses, is_path)
    if out is not None:
        check_output_folder(Path(out), data, "inventory")
    model.verify()
    trajectory, notes = find_trajectory(data, poses, runner)
    with TemporaryFile() as file:
        fused = fuse(model, data, trajectory, runner, FrameStore(file))
        trajectory = replace(trajectory, maps=np.where(fused.usable, trajectory.maps, 0))
        notes += [*fused.notes, *_tracking_notes(data, trajectory, fused.usable)]
        problems = [problem for problem in (*data.problems, *fused.problems) if problem.fatal]
        warn_of(notes)
        found = Inventory(fused.items, trajectory, [r.id for r in data.records], fused.clouds, notes)
        if out is not None:
            extras = Extras.of((), ply, False, None)
            model_file = str(model.path.absolute()) if model.path else None
            manifest = describe_run(
                model, data, Path(out), extras, command="inventory", model_file=model_file
            )
            manifest = replace(manifest, classes=list(with_unknown(model.classes)))
            found = replace(found, folder=_write(found, fused, data, Path(out), manifest, problems, runner))
    if problems:
        written = [Problem(f"Wrote the inventory of the other frames to {out}.", fatal=False)] if out else []
        raise InputError([*dict.fromkeys(problems), *written])
    return found


def _sequence(data: Dataset, poses: Poses, is_path: bool) -> Dataset:
    """The frames in order, without labels. Those that the caller listed with their poses stay as listed."""
    if not len(data):
        raise_fatal(data.problems)
        raise InputError("there are no scenes here", data.source)
    warn_of(data.problems)
    records = [replace(record, labels=Labels()) for record in data.records]
    if isinstance(poses, str):
        check_choice("poses", poses, ("auto", "estimate"))
    elif not isinstance(poses, Sequence | np.ndarray):
        raise InputError(
            f'poses must be "auto", "estimate" or a list with one for each frame, not {type(poses).__name__}'
        )
    elif len(poses) != len(data):
        raise InputError(f"there are {counted(len(poses), 'pose')} for {counted(len(data), 'frame')}")
    return replace(data, records=in_sequence(records) if is_path or isinstance(poses, str) else records)


def _tracking_notes(data: Dataset, trajectory: Trajectory, usable: np.ndarray) -> Iterator[Problem]:
    source, maps = data.source, trajectory.maps
    if len(lost := np.flatnonzero(usable & (maps == 0))):
        yield Problem(
            f"tracking was lost in {counted(len(lost), 'frame')}, such as {data.records[lost[0]].id}; "
            "such frames are left out",
            source,
            fatal=False,
        )
    if maps.max() > 1:
        second = data.records[int(np.argmax(maps == 2))]
        yield Problem(
            f"tracking was lost, or another recording begins, at {second.id}. "
            f"The frames make {maps.max()} maps with nothing to tie them together; each is listed apart, "
            "so an object may be in more than one",
            source,
            fatal=False,
        )


def _write(
    found: Inventory,
    fused: Fused,
    data: Dataset,
    out: Path,
    manifest: Manifest,
    problems: Sequence[Problem],
    runner: Runner,
) -> OutputFolder:
    from tagmask.report.inventory_page import BestCrops, crop_objects, render_inventory

    def finish(number: int) -> tuple[SceneResult, dict]:
        scene = data.records[number].read()
        result = restore(fused, number, scene)
        objects = [each.to_json() for each in result.objects]
        measures = measure(result, True)
        files, risk = encode_result(scene, result, manifest.ply), scene_risk(result, scene.labels)
        return SceneResult(scene.id, scene.kind, "", files, objects, measures, risk), crop_objects(
            scene, result
        )

    frames, crops = np.flatnonzero(found.trajectory.maps).tolist(), BestCrops(len(data))
    classes, seen, tracks = manifest.classes, dict[int, str](), {}
    with writing_to(out) as writer:
        results = map_in_threads(finish, frames, runner.jobs)
        writer.begin(manifest, [], {})
        shown = runner.shown(results, len(frames), "Writing")
        for number, (result, cropped) in zip(frames, shown, strict=True):
            writer.add(result)
            crops.add(number, cropped)
            seen |= {each["id"]: each["class"] for each in result.objects}
            tracks[result.scene_id] = Tracks(None, Counter(seen.values()))
        writer.list_scenes(found.scene_ids, list(map(str, problems)), tracks)
        files = encode_inventory(found.items, found.trajectory, found.scene_ids, found.clouds, classes)
        page = render_inventory(
            found.items, found.trajectory, found.clouds, crops, found.notes, classes, data, out
        )
        writer.ledger.write(files | {REPORT: page})
        return writer.finish(data)
