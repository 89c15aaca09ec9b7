"""Opening each scene and its mask, as little as it takes to know that they are sound."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError, Problem, blame
from tagmask.io.annotations.drawing import Drawing
from tagmask.io.media.photos import Photo
from tagmask.labels import Mask
from tagmask.run.memory import memory_blamed_on
from tagmask.util.arrays import equal_runs


@dataclass(slots=True)
class Inspection:
    """What one scene turned out to be. `sample` is equal for scenes that may be copies of each other."""

    kind: str | None = None
    sample: Hashable = None
    painted: Sequence[str] = ()
    problems: list[Problem] = field(default_factory=list)
    depth: tuple[float, float] | None = None  # its scale and median


def inspect_all(records: Sequence[Record], jobs: int) -> list[Inspection]:
    """Headers are read in turn, as threads would only contend. What must be decoded goes to a pool."""
    inspections = [_inspect_header(record) for record in records]
    firsts: dict[Hashable, int] = {}
    decoded, later_frames = [], []
    for n, record in enumerate(records):
        if inspections[n] is None:
            in_recording = record.content is None and record.files
            if in_recording and (first := firsts.setdefault(record.files, n)) != n and not record.labels.mask:
                later_frames.append((n, first))
            else:
                decoded.append(n)

    def inspect(record: Record) -> Inspection:
        with memory_blamed_on(record.source, min(jobs, len(decoded))):
            return _inspect(record)

    pool = ThreadPoolExecutor(jobs)
    try:
        found = dict(zip(decoded, pool.map(inspect, [records[n] for n in decoded]), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    found |= {n: Inspection(found[first].kind) for n, first in later_frames}
    return [inspection or found[n] for n, inspection in enumerate(inspections)]


def _inspect_header(record: Record) -> Inspection | None:
    """The inspection, if the photo's header is enough for it."""
    mask = record.labels.mask
    if not isinstance(record.reader, Photo) or not (mask is None or isinstance(mask.values, Drawing)):
        return None
    try:
        header = record.reader.checked_header()
    except InputError as error:
        return Inspection(problems=error.problems)
    return Inspection("photo", header.sample, mask.names if mask else ()) if header.whole else None


def _inspect(record: Record) -> Inspection:
    inspection = Inspection()
    shape: tuple[int, ...] | None = None
    try:
        if isinstance(record.reader, Photo):
            header = record.reader.checked_header()
            shape = header.size[::-1] if header.whole else record.read().shape
            inspection.kind, inspection.sample = "photo", header.sample
        else:
            scene = record.read()
            shape, inspection.kind = scene.shape, scene.kind
            inspection.depth = (scene.depth_scale, scene.median_depth) if scene.kind == "rgbd" else None
            inspection.sample = None if record.files and record.content is None else record.fingerprint
    except InputError as error:
        inspection.problems += error.problems
    if record.labels.mask is not None:
        try:
            inspection.painted = _painted(record, record.labels.mask, shape)
        except InputError as error:
            inspection.problems += error.problems
    return inspection


def _painted(record: Record, mask: Mask, shape: tuple[int, ...] | None) -> Sequence[str]:
    """The classes in a mask, which must fit its scene."""
    if isinstance(mask.values, Drawing):
        return mask.names
    with blame(_source_of(mask, record)):
        values = mask.loaded().read()
        if shape not in (None, values.shape):
            raise InputError(f"the mask has the shape {values.shape} but the scene has {shape}")
    present = np.unique(equal_runs(values)[0])
    return list({mask.names[value] for value in present if value < len(mask.names)})


def _source_of(mask: Mask, record: Record) -> str:
    return str(getattr(mask.values, "path", record.source))
