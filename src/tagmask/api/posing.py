"""The poses of a sequence: read, checked against the frames, and estimated where they are lacking."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError, Problem, blame
from tagmask.fusion.conventions import Step, checked_pose, find_convention
from tagmask.fusion.depth_views import DepthView
from tagmask.fusion.pose_lag import find_lag
from tagmask.fusion.trajectory import Trajectory, estimate_trajectory, given_trajectory, sample_steps
from tagmask.io.poses.lookup import GivenPose, PoseLookup
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads, serial_libraries
from tagmask.util.wording import counted

# "auto" reads the data's own poses, and "estimate" ignores them.
Poses = str | Sequence[ArrayLike | None] | np.ndarray


def in_sequence(records: Sequence[Record]) -> list[Record]:
    """Files in the order of their numbers, so that frame2 comes before frame10. Arrays stay as they are."""

    def numbered(record: Record) -> list[str | float]:
        words = re.split(r"(\d+(?:\.\d+)?)", record.id)
        return [float(word) if n % 2 else word for n, word in enumerate(words)]

    return sorted(records, key=numbered) if all(record.files for record in records) else list(records)


def find_trajectory(data: Dataset, poses: Poses, runner: Runner) -> tuple[Trajectory, list[Problem]]:
    """The place of each frame, and what the user should know of it: one problem for each cause."""
    notes: list[Problem] = []

    def views() -> Iterator[DepthView | None]:
        read = map_in_threads(read_view, data.records, runner.jobs)
        return runner.shown(read, len(data), "Placing")

    with serial_libraries:
        given = _matched_to_frames(data.records, _read_poses(data, poses, notes), notes)
        if not any(given):
            return estimate_trajectory(views()), notes
        matrices, worlds = zip(*((g.matrix, g.world) if g else (None, None) for g in given), strict=True)
        trajectory = given_trajectory(views, matrices, worlds)
    if dropped := [(n, found) for n, found in enumerate(given) if found and not trajectory.given[n]]:
        number, found = dropped[0]
        message = (
            "some poses do not fit their frames, as when they come late or their source loses track. "
            f"Poses are estimated for {counted(len(dropped), 'frame')}, such as {data.records[number].id}"
        )
        notes.append(Problem(message, _place(found), fatal=False))
    return trajectory, notes


def read_view(record: Record) -> DepthView | None:
    """`None` for a frame that is at fault, which outlining reports."""
    try:
        scene = record.read()
    except InputError:
        return None
    return DepthView(scene) if scene.kind == "rgbd" else None


def _read_poses(data: Dataset, poses: Poses, notes: list[Problem]) -> list[GivenPose | None]:
    if isinstance(poses, str) and poses == "estimate":
        return [None] * len(data)
    lookup = PoseLookup(data.sources)
    given: list[GivenPose | None] = []
    faults: list[Problem] = []
    for number, record in enumerate(data.records):
        try:
            if isinstance(poses, str):
                found = lookup(record)
            else:
                found = None if poses[number] is None else GivenPose(poses[number], None, None)  # type: ignore[arg-type]
            with blame((found and found.source) or record.id):
                given.append(found and found._replace(matrix=checked_pose(found.matrix)))
        except InputError as error:
            given.append(None)
            faults.append(error.problems[0])
    missing = [record for record, found in zip(data.records, given, strict=True) if found is None]
    if faults:
        message = f"{faults[0].message}. Poses are estimated for {counted(len(missing), 'frame')}"
        notes.append(Problem(message, faults[0].source, faults[0].line, fatal=False))
    elif missing and (lookup.places or any(given)):
        message = (
            f"poses are estimated for {counted(len(missing), 'frame')} with none, such as {missing[0].id}"
        )
        notes.append(Problem(message, next(iter(lookup.places), None), fatal=False))
    return given


def _matched_to_frames(
    records: Sequence[Record], given: list[GivenPose | None], notes: list[Problem]
) -> list[GivenPose | None]:
    """The poses in our convention, less those of any world whose poses do not move as its frames do."""
    given, said = list(given), set()
    for world in dict.fromkeys(found.world for found in given if found):
        own = {number: found for number, found in enumerate(given) if found and found.world == world}
        steps = sample_steps(lambda n: read_view(records[n]), list(own))
        matrices, message = _corrected(steps, {n: found.matrix for n, found in own.items()})
        for number, found in own.items():
            given[number] = found._replace(matrix=matrices[number]) if number in matrices else None
        if message and message not in said:
            said.add(message)
            notes.append(Problem(message, _place(found), fatal=False))
    return given


def _corrected(steps: Sequence[Step], poses: dict[int, np.ndarray]) -> tuple[dict[int, np.ndarray], str]:
    """One world's poses by their frames' numbers, as the steps bear them out, and what to say of that."""
    convention = find_convention(steps, poses)
    if convention:
        poses = {number: convention.convert(pose) for number, pose in poses.items()}
    faults = [convention.words] if convention else []
    if lag := find_lag(steps, poses):
        poses = {number: poses[number + lag] for number in poses if number + lag in poses}
        faults.append(f"{counted(abs(lag), 'frame')} {'late' if lag > 0 else 'early'}")
    elif convention is None:
        return {}, "the poses do not move as the frames do, so they are ignored, and estimated"
    words = " and ".join(filter(None, faults))
    return poses, words and f"the frames show that the poses are {words}, so they are converted"


def _place(found: GivenPose) -> Path | None:
    return found.world if isinstance(found.world, Path) else found.source
