"""Correcting: the workspace of `tagmask review`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from tagmask.combine.overlaying import LabelMaps
from tagmask.errors import InputError
from tagmask.labels import BACKGROUND, VOID, Mask
from tagmask.model import Model
from tagmask.prediction import Prediction, Segmentation
from tagmask.regions import resample
from tagmask.results.corrections.relabelling import aliased_mask, aliased_names, with_alias
from tagmask.review.class_list import ClassList, typed_name
from tagmask.review.editing.sheet import Packed, Sheet
from tagmask.review.history import History
from tagmask.review.project import Project, Tags
from tagmask.review.workspace import Json, Workspace

_SHEETS = 4  # in memory


@dataclass(frozen=True)
class Saved:
    """One scene's corrections. It has a `truth` if it is done. Only release 0.1.0 marks one `checked`."""

    tags: Tags
    paint: Packed
    truth: Packed | None
    checked: bool


class Correcting(Workspace[Saved]):
    """The results in an output folder, worst first. Edits go to its `corrections`, and nowhere else."""

    mode = "review"

    def __init__(self, out: Path) -> None:
        super().__init__()
        self.path = out
        self._tags: dict[str, Tags] = {}
        self._newer: Model | None = None
        self._load()

    @property
    def legend(self) -> tuple[str, ...]:
        """The names of the values in a sheet."""
        return (BACKGROUND, *self.classes.names)

    def refresh(self) -> None:
        if self.project.is_stale:
            self._load()

    def show_model(self, newer: Model | None) -> None:
        """Show what a model finds before its results are written or, with `None`, the folder's again."""
        self._newer = newer
        self._load()

    def digest_of(self, scene_id: str) -> str:
        sheet = self.sheet(scene_id)
        return f"{sheet.checksum:08x}-{sheet.done}"

    def tags_of(self, scene_id: str) -> Tags:
        return self._done.get(scene_id, self._tags[scene_id])

    def progress_of(self, scene_id: str) -> str:
        if scene_id in self._done or scene_id in self._checked:
            return "done" if scene_id in self._done else "checked"
        is_retagged = self._tags[scene_id] != self.records[scene_id].labels.listed
        return "edited" if is_retagged or scene_id in self._painted else "open"

    def names_in(self, scene_id: str) -> list[str]:
        if scene_id in self._done:
            return sorted(self._done[scene_id])
        found = self._found(scene_id)
        return found + sorted((self._tags[scene_id] or frozenset()) - set(found))

    def suspects_in(self, scene_id: str) -> list[str]:
        """A suspect tag is settled once it has been added or removed, or its scene is done."""
        tags, is_settled = self._tags[scene_id] or (), scene_id in self._done or scene_id in self._checked
        suspects = () if is_settled else self.project.suspects.get(scene_id, ())
        names = [s["class"] for s in suspects if (s["class"] in tags) == (s["kind"] == "wrong")]
        return [name for name in names if name in self.classes.names]

    def overview(self) -> Json:
        overview, project = super().overview(), self.project
        verdicts = {
            row.name: {"verdict": row.verdict, "reason": row.reason} for row in project.results.classes
        }
        notices = [f"{notice.message[0].upper()}{notice.message[1:]}." for notice in project.notices]
        return overview | {
            "classes": [row | verdicts.get(row["name"], {}) for row in overview["classes"]],
            "advice": [*notices, *project.results.advice],
            "command": project.folder.manifest.command,
            "untrained": project.folder.manifest.untrained,
            "exported": project.folder.manifest.formats,
        }

    def progress(self) -> Json:
        """`behind` says that the folder's files lack some of the corrections."""
        return super().progress() | {"behind": self.project.is_behind or bool(self._edited)}

    def card(self, scene_id: str) -> Json:
        absent = () if scene_id in self._done else set(self.names_in(scene_id)) - set(self._found(scene_id))
        risk = (
            self.project.summaries[scene_id].risk if scene_id in self.project.folder.manifest.scenes else None
        )
        return super().card(scene_id) | {"risk": risk, "absent": sorted(absent)}

    def sheet(self, scene_id: str) -> Sheet:
        """The scene as it is on screen."""
        if scene_id not in self._sheets:
            store = self.project.corrections
            paint, truth = store.painted.mask(scene_id, store.classes()), store.read_done(scene_id)
            self._hold(scene_id, paint, truth)
        return self._sheets[scene_id]

    def is_as_stored(self, scene_id: str) -> bool:
        """Whether the screen shows just what the run wrote."""
        return scene_id not in self.project.touched and scene_id not in self._edited

    def predicted(self, scene_id: str) -> Prediction:
        """The model's result. A tag that paint has brought since the run is not looked for elsewhere yet."""
        return self.project.predicted(self.opened(scene_id).scene, self._sought(scene_id))

    def value_of(self, name: str) -> int:
        return 0 if name == BACKGROUND else self.legend.index(self.classes.checked(name))

    def value_for(self, scene_id: str, sites: np.ndarray, name: str | None) -> int:
        """The value of the class `name` or, with none, of the class that these sites likeliest have."""
        if name is not None:
            return self.value_of(name)
        with suppress(InputError):
            found = self.predicted(scene_id)
            atoms = resample(found.regions.atoms, sites.shape)[sites]
            votes = found.probabilities[atoms[:: 1 + len(atoms) // 500]].sum(axis=0)
            for label in np.argsort(-votes):
                if votes[label] > 0 and found.classes[label] in self.classes.names:
                    return self.value_of(found.classes[label])
        if len(names := self.names_in(scene_id) or self.classes.names) == 1:
            return self.value_of(names[0])
        raise InputError("pick a class first, from the list or with a number key")

    def draw(self, scene_id: str, sheet: Sheet, tags: Tags = None) -> None:
        """Save an edited sheet. A tag comes with its paint, and goes with it unless the data has it."""
        state, before, after = (
            self._state(scene_id),
            self._names(self.sheet(scene_id).paint),
            self._names(sheet.paint),
        )
        if tags is None and state.tags is not None:
            tags = (state.tags | after) - (before - after - (self.records[scene_id].labels.listed or set()))
        paint, truth = (
            Packed.of(sheet.paint, self.legend),
            Packed.of(sheet.below, self.legend) if sheet.done else None,
        )
        self._commit(scene_id, replace(state, tags=tags, paint=paint, truth=truth))

    def tag(self, scene_id: str, name: str, present: bool) -> None:
        """Removing a tag removes the class's objects too."""
        sheet, value = self.sheet(scene_id), self.value_of(self.classes.checked(name))
        if present and sheet.done:
            raise InputError(
                "the tags of a scene that is done are those of its objects; draw one, or reopen it"
            )
        if not present:
            sheet = sheet.put(sheet.shown.values == value, 0) if sheet.done else sheet
            sheet = sheet.restored(sheet.paint.values == value)
        tags = self._tags[scene_id]
        others = (self._names(sheet.shown) if tags is None else tags) - {name}
        self.draw(scene_id, sheet, others | {name} if present else others)

    def finish(self, scene_id: str) -> None:
        """Keep what is on screen as the scene's truth."""
        truth = Packed.of(self.sheet(scene_id).shown, self.legend)
        self._commit(scene_id, replace(self._state(scene_id), truth=truth, checked=False))

    def reopen(self, scene_id: str) -> None:
        """Go back to the model's result, with what was drawn over it."""
        self._commit(scene_id, replace(self._state(scene_id), truth=None, checked=False))

    def reset(self, scene_id: str) -> None:
        """Take away all of a scene's corrections."""
        blank = Packed.of(LabelMaps.filled(self.opened(scene_id).scene.shape), self.legend)
        self._commit(scene_id, Saved(self.records[scene_id].labels.listed, blank, None, False))

    def add_class(self, typed: str) -> str:
        """The name of a deleted class brings that back."""
        aliases = self.project.aliases
        if aliases.get(name := typed_name(typed)) == BACKGROUND:
            self.project.change_header(aliases={old: new for old, new in aliases.items() if old != name})
            self._load()
        elif name in aliases and self.classes.find(name) != aliases[name]:
            raise InputError(
                f"{name!r} is now called {aliases[name]!r}; rename that class to get the name back"
            )
        return super().add_class(typed)

    def _rename(self, old: str, new: str | None) -> None:
        if self._newer is not None:
            raise InputError("classes can be renamed once the files are written; try again then")
        aliases = self.project.aliases
        if new is not None and aliases.get(new, old) != old:
            raise InputError(f"{new!r} was the name of another class, which the data's own labels still use")
        self.classes.rename(old, new)
        if old in self.project.names or any(old in self.names_in(key) for key in self._edited):
            self.project.change_header(aliases=with_alias(aliases, old, new or BACKGROUND))
        self._load()

    def _load(self) -> None:
        self.project = project = Project(self.path, self._newer)
        store, names = project.corrections, project.corrections.classes()
        order = [project.folder.renames.get(name, name) for name in store.header().order]
        self.classes = ClassList(order, project.names, lambda order: project.change_header(order=order))
        self.history.forget({key for key, tags in self._tags.items() if project.tags.get(key, ()) != tags})
        if project.folder.renames:
            self.history = History()
        self.title, self.records, self._tags = project.title, project.records, dict(project.tags)
        notes = {key: store.note(key).done for key in store.done.scene_ids() & self.records.keys()}
        self._done = {
            key: frozenset(aliased_names((names[value] for value in values), project.aliases))
            for key, values in notes.items()
            if values is not None
        }
        self._painted, self._checked = store.painted.scene_ids(), store.checked()
        self._edited: dict[str, list[str]] = {}  # the classes on screen
        self._sheets: dict[str, Sheet] = {}
        self._below = lru_cache(_SHEETS)(self._found_maps)
        self.forget_pictures()

    def _found(self, scene_id: str) -> list[str]:
        areas = self.project.summaries[scene_id].areas
        return self._edited.get(scene_id, sorted(areas, key=lambda name: -areas[name]))

    def _sought(self, scene_id: str, paint: LabelMaps | None = None) -> Tags:
        if (tags := self._tags[scene_id]) is None:
            return None
        brought = self._names(paint or self.sheet(scene_id).paint) - (self.project.tags[scene_id] or set())
        return tags - brought

    def _names(self, maps: LabelMaps) -> frozenset[str]:
        return frozenset(self.legend[value] for value in np.unique(maps.values[maps.values - 1 < VOID - 1]))

    def _maps(self, mask: Mask, shape: tuple[int, ...]) -> LabelMaps:
        maps = LabelMaps.of(aliased_mask(mask, self.project.aliases), self.legend)
        if maps.values.shape != shape:
            raise InputError("the scene has changed size since this correction was made")
        return maps

    def _hold(self, scene_id: str, painted: Mask | None, truth: Mask | None) -> None:
        shape = self.opened(scene_id).scene.shape
        paint = self._maps(painted, shape) if painted else LabelMaps.filled(shape)
        below = self._maps(truth, shape) if truth else self._below(scene_id, self._sought(scene_id, paint))
        self._sheets.pop(scene_id, None)
        self._sheets[scene_id] = Sheet(below, paint, truth is not None, self.project.has_background)
        if len(self._sheets) > _SHEETS:
            del self._sheets[next(iter(self._sheets))]

    def _found_maps(self, scene_id: str, tags: Tags) -> LabelMaps:
        """The stored result holds the run's paint and tags, so the model may have to be asked again."""
        project, scene = self.project, self.opened(scene_id).scene
        is_as_run = scene_id not in project.touched and tags == project.tags[scene_id] and not project.newer
        result: Segmentation | None = project.stored(scene_id, scene.shape) if is_as_run else None
        if result is None:
            try:
                result = project.predicted(scene, tags)
            except InputError:  # there is no model to ask
                result = project.stored(scene_id, scene.shape)
        if result is None:
            return LabelMaps.filled(scene.shape, 0 if project.has_background else VOID)
        return LabelMaps.found(result, self.legend)

    def _state(self, scene_id: str) -> Saved:
        sheet = self.sheet(scene_id)
        truth = Packed.of(sheet.below, self.legend) if sheet.done else None
        return Saved(
            self._tags[scene_id], Packed.of(sheet.paint, self.legend), truth, scene_id in self._checked
        )

    def _save(self, scene_id: str, state: Saved) -> None:
        scene, store = self.opened(scene_id).scene, self.project.corrections
        paint, truth = state.paint.unpacked(), state.truth.unpacked() if state.truth else None
        self._sheets.pop(scene_id, None)  # if a write fails, what is on disk is read again
        self.project.tie(scene)
        self.classes.save()
        store.write_done(scene, truth)
        store.write_painted(scene, paint)
        store.write_tags(scene_id, None if state.tags == self.records[scene_id].labels.listed else state.tags)
        store.write_checked(scene_id, state.checked)

        self._tags[scene_id] = state.tags
        self._hold(scene_id, paint, truth)
        names = self._names(self.sheet(scene_id).shown)
        self._edited[scene_id] = sorted(names)
        self._done = {k: v for k, v in self._done.items() if k != scene_id} | (
            {scene_id: names} if truth else {}
        )
        (self._painted.discard if (paint.read() == VOID).all() else self._painted.add)(scene_id)
        (self._checked.add if state.checked else self._checked.discard)(scene_id)
