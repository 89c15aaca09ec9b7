"""Questions: the crops of one project, and what the user's answers do to its scenes."""

import threading
from contextlib import suppress
from functools import lru_cache

import numpy as np

from tagmask.combine.overlaying import LabelMaps, has_object
from tagmask.errors import InputError
from tagmask.labels import VOID
from tagmask.nn.sam2 import Sam2
from tagmask.regions import resample
from tagmask.review.correcting import Correcting
from tagmask.review.crops.crop import Crop, crop_of
from tagmask.review.crops.priorities import Choice, Pool
from tagmask.review.crops.questions import Candidate, candidates_of
from tagmask.review.editing.sheet import Packed
from tagmask.review.failures import explained
from tagmask.review.surface import Surface

MOST_SCENES = 2000  # spread evenly over the ranking


class Questions:
    """The candidates are gathered in the background. `pool` is `None` until then, or after an `error`."""

    def __init__(self, page: Correcting, sam: Sam2 | None) -> None:
        self.project, self._page = page.project, page
        self._sam = sam if page.project.has_background else None  # stuff has no outline to snap to
        self._records = list(page.records.values())[:: 1 + (len(page.records) - 1) // MOST_SCENES]
        self._rows: dict[str, range] = {}
        self._painted: dict[str, tuple[str, dict[int, str]]] = {}
        self._answered: dict[int, Packed] = {}  # what each crop's last answer painted
        self._passed: dict[str, set[int]] = {}
        self.crop = lru_cache(512)(self._crop)
        self.pool: Pool | None = None
        self.error = ""
        threading.Thread(target=self._gather, daemon=True).start()

    @property
    def share_gathered(self) -> float:
        return len(self._rows) / len(self._records)

    def candidate(self, index: int) -> Candidate:
        if self.pool is None or not 0 <= index < len(self.pool.candidates):
            raise InputError("there is no such crop")
        return self.pool.candidates[index]

    def choose(self, name: str, count: int) -> tuple[list[Choice], list[Choice]]:
        assert self.pool is not None
        answers = dict.fromkeys(self._passed.get(name, ()), "")
        for scene_id in self._rows:
            if self._page.progress_of(scene_id) != "open":
                answers |= self._settled_in(scene_id)
        return self.pool.choose(name, {key: self._page.tags_of(key) for key in self._rows}, answers, count)

    def pass_over(self, name: str, indices: list[int]) -> None:
        """Do not ask about these again."""
        self._passed.setdefault(name, set()).update(i for i in indices if self.candidate(i))

    def answer(self, index: int, asked: str, name: str | None) -> None:
        """The crop is an object of the class `name` or, with `None`, not of the class that was `asked`."""
        page, scene_id, crop = self._page, self.candidate(index).scene_id, self.crop(index)
        surface, sheet, value = page.opened(scene_id), page.sheet(scene_id), page.value_of(asked)
        if sheet.done:
            raise InputError(f"{scene_id} is done; open it to change it")
        pixels = np.zeros(surface.shape, bool)
        pixels[crop.window] = crop.inside
        sites = surface.lift(pixels)
        if (earlier := self._answered.get(index)) is not None:
            sheet = sheet.without(LabelMaps.of(earlier.unpacked(), page.legend))
        # The crop may be older than paint that lies on it, such as the answer to a crop that overlaps it.
        drawn = has_object(sheet.paint.values)
        if 2 * (sites & drawn).sum() > sites.sum():
            known = page.legend[np.bincount(sheet.paint.values[sites & drawn]).argmax()]
            if known == name or (name is None and known != asked):
                return
            raise InputError(f"you have already outlined this as {known!r}; open its scene to change that")
        beneath, sites = sheet, sites & ~drawn
        sites_before = sheet.same_object(sites, value) & ~drawn
        if name is None:  # what was found as another class may well be that
            sheet = sheet.put((sites | sites_before) & np.isin(sheet.shown.values, [0, value]), 0)
        else:
            sheet, _ = sheet.put(sites_before, 0).with_object(sites, page.value_of(name))
        page.draw(scene_id, sheet)
        self._answered[index] = Packed.of(sheet.painted_since(beneath), page.legend)

    def _gather(self) -> None:
        candidates: list[Candidate] = []
        try:
            for record in self._records:
                start = len(candidates)
                with suppress(InputError):  # opening the scene reports it
                    candidates += candidates_of(self.project, record)
                self._rows[record.id] = range(start, len(candidates))
            if candidates:
                self.pool = Pool(candidates)
            else:
                self.error = "none of the scenes could be read"
        except Exception as error:
            self.error = explained(error)

    def _settled_in(self, scene_id: str) -> dict[int, str]:
        """The class of each candidate that is mostly painted, or lies in a scene that is done."""
        page, rows = self._page, self._rows[scene_id]
        if rows and self._painted.get(scene_id, ("",))[0] != page.version_of(scene_id):
            store, settled = self.project.corrections, {}
            if mask := store.read_done(scene_id) or store.painted.mask(scene_id, store.classes()):
                values = mask.read()
                if self.project.folder.manifest.scenes.get(scene_id) == "cloud" or values.ndim == 1:
                    values = page.opened(scene_id).canvas.show(values, VOID)
                values = resample(values, self.candidate(rows[0]).cells.shape)
                for index in rows:
                    if (value := int(np.bincount(values[self.candidate(index).cells]).argmax())) != VOID:
                        settled[index] = self.project.aliases.get(mask.names[value], mask.names[value])
            self._painted[scene_id] = page.version_of(scene_id), settled
        return self._painted[scene_id][1] if rows else {}

    def _crop(self, index: int) -> Crop:
        """What the user has already drawn is no part of it."""
        candidate, store = self.candidate(index), self.project.corrections
        surface = Surface(self.project.records[candidate.scene_id].read())
        rough = candidate.cells
        if candidate.number and (result := self.project.stored(candidate.scene_id, surface.scene.shape)):
            rough = surface.show(result.instances) == candidate.number
        free = surface.show(store.read_mask(surface.scene) == VOID)
        return crop_of(
            surface.rgb, rough, free, None if surface.is_cloud else self._sam, bool(candidate.number)
        )
