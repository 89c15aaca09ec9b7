"""The tool that makes objects from clicks and boxes, with SAM."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tagmask.errors import InputError
from tagmask.nn.sam2_prompts import Corners, Point
from tagmask.review.correcting import Correcting
from tagmask.review.editing import click_outline
from tagmask.review.editing.click_outline import Draft
from tagmask.review.editing.embeddings import TOKENS, Embeddings, Frame, Job, frame_around
from tagmask.review.editing.sheet import Sheet

# A box of fewer tokens than this across gets a closer frame, although that has to be embedded first.
_LEAST_TOKENS = 1.0


@dataclass(frozen=True)
class Gesture:
    """A `box`, or a click at `point`. It is `positive` or not or, with `None`, whichever changes that place.

    Attributes
    ----------
    selected : the object that a click refines, or 0.
    view : the part of the picture that is on screen.
    """

    point: Point | None = None
    box: Corners | None = None
    positive: bool | None = None
    selected: int = 0
    view: Corners | None = None


@dataclass(frozen=True, eq=False)
class _Work:
    """An object in the making. Each prompt draws it anew on `beneath`, so what it lets go of returns.

    Attributes
    ----------
    edited : the object of `beneath` that it is a new outline of, or 0.
    sheet, number : the last result, and the object's ID there.
    """

    beneath: Sheet
    frame: Frame
    draft: Draft
    edited: int = 0
    value: int = 0
    sheet: Sheet | None = None
    number: int = 0

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.frame[1] : self.frame[3], self.frame[0] : self.frame[2]]

    def sites(self) -> np.ndarray:
        """A drawn object keeps its pixels, unless it is clicked on or holds most of this one."""
        sites = (self.beneath.shown.ids == self.edited) & bool(self.edited)
        inside, others = self.draft.inside, self.beneath.own_ids[self.window]
        shared = np.bincount(others[inside], minlength=int(others.max()) + 1)
        clicked = [others[int(y), int(x)] for x, y in self.draft.prompt.points]
        yielding = [0, self.edited, *clicked, *np.flatnonzero(2 * shared > inside.sum())]
        sites[self.window] = inside & np.isin(others, yielding)
        return sites


class SmartTool:
    def __init__(self, page: Correcting, embeddings: Embeddings) -> None:
        self._page, self._embeddings = page, embeddings
        self._work: _Work | None = None

    def look(self, scene_id: str, view: Corners | None, coming: Sequence[str]) -> bool:
        """Have what is on screen embedded, then the `coming` scenes. Says whether the first is ready."""
        if (surface := self._page.opened(scene_id)).is_cloud:
            return True
        jobs = [self._job(scene_id, frame_around(surface.shape, each)) for each in (view, None)]
        for other in coming:
            with suppress(InputError):  # opening it reports that
                jobs.append(self._job(other, None))
        self._embeddings.ahead(dict(jobs).items())
        return self._embeddings.is_ready(jobs[0][0])

    def preview(self, scene_id: str, gesture: Gesture) -> np.ndarray | None:
        """The sites that the object would have, unless that means waiting for an embedding."""
        work = self._next(scene_id, gesture, wait=False)
        return work.sites() if work else None

    def apply(self, scene_id: str, gesture: Gesture, name: str | None) -> int:
        """Make or refine an object, and give its ID. A new one with no `name` gets the likeliest class."""
        work = self._next(scene_id, gesture, wait=True)
        assert work is not None
        if not (sites := work.sites()).any():
            raise InputError("no object was found there; try a box, or the brush")
        if not (work.edited or work.value):
            work = replace(work, value=self._page.value_for(scene_id, sites, name))
        return self._draw(scene_id, work)

    def readings(self, sheet: Sheet) -> tuple[int, int] | None:
        """After a lone click: which of its readings is shown, and how many there are."""
        if (work := self._work) is None or work.sheet is not sheet or not work.draft.readings:
            return None
        return [r.inside is work.draft.inside for r in work.draft.readings].index(True), len(
            work.draft.readings
        )

    def choose(self, scene_id: str, reading: int) -> int:
        work = self._work
        assert work is not None
        readings = work.draft.readings
        return self._draw(scene_id, replace(work, draft=replace(readings[reading], readings=readings)))

    def _draw(self, scene_id: str, work: _Work) -> int:
        if work.edited:
            sheet, number = work.beneath.reshaped(work.edited, work.sites())
        else:
            sheet, number = work.beneath.with_object(work.sites(), work.value)
        self._page.draw(scene_id, sheet)
        self._work = replace(work, sheet=self._page.sheet(scene_id), number=number)
        return number

    def _next(self, scene_id: str, gesture: Gesture, wait: bool) -> _Work | None:
        surface, sheet = self._page.opened(scene_id), self._page.sheet(scene_id)
        if surface.is_cloud:
            raise InputError("SAM outlines pictures; in a cloud, use the regions or the brush")
        frame, sam = _frame_for(gesture, surface.shape), self._embeddings.sam
        key, read = self._job(scene_id, frame)
        if not (wait or self._embeddings.is_ready(key)):
            return None
        embedding, origin = self._embeddings.get(key, read), np.array(frame[:2])
        if gesture.box is not None:
            box = tuple((gesture.box - np.tile(origin, 2)).tolist())
            return _Work(sheet, frame, click_outline.from_box(sam, embedding, box))

        assert gesture.point is not None
        pixel = surface.pixel_at(gesture.point)
        point = tuple((np.array(pixel[::-1]) + 0.5 - origin).tolist())
        if gesture.selected:
            sites, work = sheet.sites_of([gesture.selected]), self._work
            if not (work and work.sheet is sheet and (work.number, work.frame) == (gesture.selected, frame)):
                inside = sites[frame[1] : frame[3], frame[0] : frame[2]]
                work = _Work(sheet, frame, click_outline.from_outline(embedding, inside), gesture.selected)
            if gesture.positive is not None or not click_outline.is_apart(work.draft, point):
                positive = not sites[pixel] if gesture.positive is None else gesture.positive
                return replace(work, draft=click_outline.refined(sam, embedding, work.draft, point, positive))
        elif gesture.positive is False:
            raise InputError("select an object first")
        return _Work(sheet, frame, click_outline.from_click(sam, embedding, point))

    def _job(self, scene_id: str, frame: Frame | None) -> Job:
        """The key is the picture's content, so that an embedding outlasts retraining."""
        content, opened = self._page.records[scene_id].fingerprint, self._page.opened
        if frame is None or frame == (0, 0, *opened(scene_id).shape[::-1]):
            return content, lambda: opened(scene_id).rgb
        return (content, frame), lambda: opened(scene_id).rgb[frame[1] : frame[3], frame[0] : frame[2]]


def _frame_for(gesture: Gesture, shape: tuple[int, int]) -> Frame:
    view = gesture.view or (0, 0, *shape[::-1])
    corners = np.reshape([*view, *(gesture.box or gesture.point or ())], (-1, 2))
    frame = frame_around(shape, (*corners.min(axis=0), *corners.max(axis=0)))
    if (box := gesture.box) is not None:
        token = ((frame[2] - frame[0]) * (frame[3] - frame[1]) / TOKENS) ** 0.5
        if max(box[2] - box[0], box[3] - box[1]) < _LEAST_TOKENS * token:
            return frame_around(shape, box)
    return frame
