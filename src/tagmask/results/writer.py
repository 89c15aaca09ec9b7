"""Writing an output folder, so that a run can be killed at any moment and taken up again.

A first run writes in place. A run into a folder with finished results writes a draft, which is a hidden
output folder of its own, and moves that in at the end. So earlier results stay until new ones are whole.
"""

import json
import logging
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from tagmask.dataset import Dataset
from tagmask.errors import InputError, TagmaskError
from tagmask.io.media.images import open_image
from tagmask.results import folder as output
from tagmask.results.destinations import RESULTS
from tagmask.results.ledger import PRIVATE, Entry, Ledger
from tagmask.results.manifest import Manifest
from tagmask.results.tables import Measures, Tracks, encode_tables
from tagmask.results.units import PixelSize
from tagmask.util.atomic import write_text

if TYPE_CHECKING:
    from tagmask.prediction import Object

_DRAFT = f"{PRIVATE}/draft"
_SCRATCH = f"{PRIVATE}/scratch"
_LISTS = (output.CLASSES, output.OBJECTS, output.OBJECTS_TABLE, output.COUNTS_TABLE, output.INVENTORY_TABLE)


@dataclass(frozen=True, eq=False)
class SceneResult:
    """One scene's files, lines of `objects.jsonl` and risk. `stamp` is a hash of all that they depend on."""

    scene_id: str
    kind: str
    stamp: str
    files: dict[str, bytes]
    objects: list[dict[str, Any]]
    measures: Measures
    risk: float


def manifest_in(path: Path) -> Manifest | None:
    """The manifest of a folder, if it has one that can be read."""
    with suppress(InputError):
        return output.OutputFolder(path).manifest
    return None


def working_folder(out: Path) -> Path:
    """Where a run into `out` writes, and so where one that was stopped has left its work."""
    earlier = manifest_in(out)
    return out / _DRAFT if earlier is not None and earlier.finished else out


class OutputWriter:
    """Call `begin`, `add` for each scene, `list_scenes`, and `finish`. Get one from `writing_to`."""

    def __init__(self, out: Path) -> None:
        self._out, self.path = out, working_folder(out)
        self.ledger = Ledger(self.path)
        self._scenes = {entry["scene"]: entry for entry in self.ledger.entries if "measures" in entry}

    @property
    def scene_ids(self) -> Collection[str]:
        """The scenes that are written. Before `begin`, those of a run that did not finish."""
        return self._scenes.keys()

    @property
    def images(self) -> set[str]:
        """The scenes that are written, less the clouds."""
        return {scene_id for scene_id, entry in self._scenes.items() if entry["kind"] != "cloud"}

    @property
    def risks(self) -> dict[str, float]:
        """The risk of each scene that is written."""
        return {scene_id: entry["risk"] for scene_id, entry in self._scenes.items()}

    def left_stamp(self, scene_id: str) -> str | None:
        """The stamp of this scene's result, if a run that did not finish left it whole."""
        entry = self._scenes[scene_id]
        return entry["stamp"] if self.ledger.holds(entry["files"]) else None

    def begin(self, manifest: Manifest, resumed: Sequence[str], files: dict[str, bytes]) -> None:
        """Remove what a stopped run left, but for the `resumed` scenes, and write the run's first files."""
        (self.path / PRIVATE).mkdir(parents=True, exist_ok=True)
        self._save(manifest)
        self._scenes = {scene_id: self._scenes[scene_id] for scene_id in resumed}
        self.ledger.clear(RESULTS, keep=list(self._scenes.values()))
        self.ledger.write({output.CLASSES: "".join(f"{n}\n" for n in manifest.classes).encode(), **files})

    def add(self, result: SceneResult) -> None:
        """Write one scene's files."""
        lines = "".join(json.dumps({"scene": result.scene_id, **found}) + "\n" for found in result.objects)
        self._scenes[result.scene_id] = self.ledger.write(
            result.files,
            scene=result.scene_id,
            kind=result.kind,
            stamp=result.stamp,
            objects=lines,
            measures=vars(result.measures),
            risk=result.risk,
        )

    def read_objects(self, scene_id: str) -> tuple[np.ndarray, list[Object]]:
        """The instance map and the objects of an image that is written."""
        from tagmask.prediction import Object

        lines = self._scenes[scene_id]["objects"].splitlines()
        with open_image(self.path / "instances" / f"{scene_id}.png") as image:
            return np.array(image), [Object.from_json(json.loads(line)) for line in lines]

    def list_scenes(
        self, order: Sequence[str], problems: Sequence[str], tracks: Mapping[str, Tracks]
    ) -> output.OutputFolder:
        """Write the lists of scenes and objects, and the tables, after which the folder can be read."""
        entries = [self._scenes[scene_id] for scene_id in order if scene_id in self._scenes]
        measures = {entry["scene"]: Measures(**entry["measures"]) for entry in entries}
        measures |= {scene_id: own.added_to(measures[scene_id]) for scene_id, own in tracks.items()}
        lines = "".join(_with_tracks(entry["objects"], measures[entry["scene"]]) for entry in entries)
        tables = encode_tables(measures, self._manifest.classes, PixelSize.parse(self._manifest.pixel_size))
        self.ledger.write({output.OBJECTS: lines.encode(), **tables})
        kinds = {entry["scene"]: entry["kind"] for entry in entries}
        self._save(replace(self._manifest, problems=list(problems), scenes=kinds))
        return output.OutputFolder(self.path)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty, hidden folder for another writer, whose files then move in under the same names."""
        scratch = self._out / _SCRATCH
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            self.ledger.move_in(scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def finish(self, data: Dataset) -> output.OutputFolder:
        """Mark the run on `data` as finished."""
        if (earlier := manifest_in(self._out)) and earlier.fingerprints and not earlier.knows(data):
            self.ledger.write({}, other_data=True)
        self._save(replace(self._manifest, finished=True))
        if self.path == self._out:
            self.ledger.close()
        _publish_draft(self._out)
        return output.OutputFolder(self._out)

    def _save(self, manifest: Manifest) -> None:
        self._manifest = manifest
        write_text(self.path / output.RUN, manifest.to_text())


def _with_tracks(lines: str, scene: Measures) -> str:
    if "track" not in scene.columns:
        return lines
    pairs = zip(lines.splitlines(), scene.columns["track"], strict=True)
    return "".join(json.dumps(json.loads(line) | {"track": track}) + "\n" for line, track in pairs)


def _publish_draft(out: Path) -> None:
    """Put a finished draft in place of the earlier results. If this is cut off, it can be done again."""
    draft = out / _DRAFT
    if (manifest := manifest_in(draft)) is None or not manifest.finished:
        return
    ledger, entries = Ledger(out), Ledger(draft).entries
    write_text(out / output.RUN, replace(manifest, finished=False).to_text())
    _keep_unrenewed(ledger, draft, entries)
    ledger.move_in(draft, entries)
    ledger.clear(RESULTS, keep=entries)
    ledger.close()
    (draft / output.RUN).replace(out / output.RUN)
    shutil.rmtree(draft)


def _keep_unrenewed(ledger: Ledger, draft: Path, entries: list[Entry]) -> None:
    """Set aside the results of scenes that have no new one. Other data renews none, whatever its names."""
    new = {name for entry in entries for name in entry["files"]}

    def earlier(*tops: str) -> list[str]:  # less what has moved in before a kill
        return [name for name in ledger.own_files(tops) if name not in new or (draft / name).exists()]

    if any("other_data" in entry for entry in entries):
        names = earlier(*output.LAYERS, output.CLOUDS, output.MODEL)
    else:
        scenes = {entry["scene"] for entry in entries if "scene" in entry}
        names = earlier(*output.LAYERS, output.CLOUDS)
        names = [name for name in names if name.partition("/")[2].rpartition(".")[0] not in scenes]
    if names:
        for name in (*earlier(*_LISTS), *names):
            place = ledger.set_aside(name)
        logging.getLogger("tagmask").warning("earlier results that this run does not renew are in %s", place)


@contextmanager
def writing_to(path: Path) -> Iterator[OutputWriter]:
    """A writer that has the folder to itself."""
    try:
        (path / PRIVATE).mkdir(parents=True, exist_ok=True)
        with FileLock(path / PRIVATE / "lock", timeout=0):
            _publish_draft(path)
            yield OutputWriter(path)
    except Timeout:
        raise TagmaskError(f"{path}: another run is writing here; wait, or choose another folder") from None
    except OSError as error:
        if error.errno is None:
            raise
        raise TagmaskError(f"{error.filename or path}: cannot be written: {error.strerror}") from error
