"""Retraining in the background, and what it changed."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from tagmask.api.repeating import relearn, repredict
from tagmask.dataset import Record
from tagmask.errors import TagmaskError
from tagmask.report.overview import ClassSummary, Overview
from tagmask.results.corrections import DoneMask
from tagmask.review.correcting import Correcting
from tagmask.review.failures import explained
from tagmask.review.workspace import Json
from tagmask.util.packed import Packed

# A class has changed in a scene if its area there has, by more than this share.
_TOLERANCE = 0.05


class Retraining:
    """One run of `label` or `predict` again on a workspace's folder.

    Attributes
    ----------
    is_writing : whether the new model is on screen and edits can go on, while its results are written.
    outcome : `None` until it ends.
    """

    def __init__(self, workspace: Correcting, formats: Sequence[str]) -> None:
        self._workspace, self._formats = workspace, formats
        self.is_writing = False
        self.outcome: Json | None = None
        # A daemon, so that Ctrl-C need not wait: a run that is cut off resumes.
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        workspace = self._workspace
        started, before = time.monotonic(), workspace.project.results
        try:
            if workspace.project.folder.manifest.command == "label":
                self._relabel()
            else:
                repredict(workspace.path, self._formats)
            with workspace.lock:
                workspace.refresh()
            run = workspace.project.folder.manifest
            self.outcome = {
                "seconds": time.monotonic() - started,
                "added": len(run.scenes.keys() - {scene.id for scene in before.scenes}),
                "exports": [str(workspace.path / name) for name in run.formats],
                "changes": changes(before, workspace.project.results),
            }
        except TagmaskError as error:
            self.outcome = {"error": str(error)}
        except Exception as error:
            self.outcome = {"error": explained(error)}

    def _relabel(self) -> None:
        workspace = self._workspace
        learned = relearn(workspace.path, self._formats)
        data = replace(learned.data, records=list(map(_with_corrections_read, learned.data.records)))
        with workspace.lock:
            workspace.show_model(learned.model)
            handed_back, self.is_writing = time.time_ns(), True
        try:
            replace(learned, data=data).write()
        finally:
            with workspace.lock:
                # Edits that were made meanwhile are older than the new files, which lack them.
                if (store := workspace.project.corrections).changed_since(handed_back):
                    store.touch()
                workspace.show_model(None)


def _with_corrections_read(record: Record) -> Record:
    """The record with its corrections in memory, so that editing their files changes nothing in it."""
    if (mask := record.labels.corrections) is None:
        return record
    instances = mask.read_instances()
    mask = replace(
        mask, values=Packed.of(mask.read()), instances=None if instances is None else Packed.of(instances)
    )
    own = mask if isinstance(mask, DoneMask) else record.labels.mask
    return replace(record, labels=replace(record.labels, mask=own, corrections=mask))


def changes(before: Overview, after: Overview) -> list[Json]:
    """For each class, most changed first: in how many scenes it changed, and its figures before and after."""
    areas = [{scene.id: scene.areas for scene in run.scenes} for run in (before, after)]
    rows = [{row.name: row for row in run.classes} for run in (before, after)]
    changed = dict.fromkeys(rows[1] | rows[0], 0)
    for scene_id in areas[0].keys() & areas[1].keys():
        old, new = areas[0][scene_id], areas[1][scene_id]
        for name in old.keys() | new.keys():
            low, high = sorted((old.get(name, 0), new.get(name, 0)))
            changed[name] += high - low > _TOLERANCE * high
    return [
        {"name": name, "changed": changed[name]}
        | {
            figure: [getattr(run.get(name, ClassSummary(name)), figure) for run in rows]
            for figure in ("scenes", "objects", "area", "verdict")
        }
        for name in sorted(changed, key=lambda name: -changed[name])
    ]
