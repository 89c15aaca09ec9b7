"""The tools that need no network. Each edits one scene, and gives the ID of the object to select, or 0."""

from collections.abc import Sequence

import numpy as np

from tagmask.errors import InputError
from tagmask.nn.sam2_prompts import Point
from tagmask.review.correcting import Correcting
from tagmask.review.editing import vector_shapes


def fill(page: Correcting, scene_id: str, pixels: np.ndarray, selected: int, name: str | None) -> int:
    """Add pixels to the selected object, or else make a new one of them."""
    sheet, sites = page.sheet(scene_id), page.opened(scene_id).lift(pixels)
    if not sites.any():
        return selected
    if selected:
        sheet, number = sheet.reshaped(selected, sheet.sites_of([selected]) | sites)
    elif value := page.value_for(scene_id, sites, name):
        sheet, number = sheet.with_object(sites, value)
    else:
        return erase(page, scene_id, pixels, 0)
    page.draw(scene_id, sheet)
    return number


def erase(page: Correcting, scene_id: str, pixels: np.ndarray, selected: int) -> int:
    """Take pixels from the selected object, or else from any."""
    sheet, sites = page.sheet(scene_id), page.opened(scene_id).lift(pixels)
    if selected:
        sheet, selected = sheet.reshaped(selected, sheet.sites_of([selected]) & ~sites)
    else:
        sheet = sheet.put(sites, 0)
    page.draw(scene_id, sheet)
    return selected


def restore(page: Correcting, scene_id: str, pixels: np.ndarray) -> int:
    """Take corrections away, so that the model's result shows again."""
    if (sheet := page.sheet(scene_id)).done:
        raise InputError("a scene that is done has no result of the model's beneath it; reopen it first")
    page.draw(scene_id, sheet.restored(page.opened(scene_id).lift(pixels)))
    return 0


def split(page: Correcting, scene_id: str, points: Sequence[Point], selected: int) -> int:
    """Cut the selected object, or else the one that the line crosses most. With no line, part its pieces."""
    sheet, surface = page.sheet(scene_id), page.opened(scene_id)
    if points and not selected:
        crossed = surface.show(sheet.shown.ids)[vector_shapes.stroke(surface.shape, points, 0)]
        selected = int(np.bincount(crossed[crossed > 0], minlength=1).argmax())
    sites = sheet.sites_of([selected]) if selected else np.zeros(sheet.shown.ids.shape, bool)
    parts = surface.lift(vector_shapes.cut(surface.show(sites), points))
    if parts.max() < 2:
        raise InputError("to split an object, draw a line right across it")
    value = sheet.class_of[selected]
    sheet, _ = sheet.reshaped(selected, sites)
    for part in range(2, parts.max() + 1):
        sheet = sheet.put(sites & (parts == part), value, sheet.new_id(), tidy=False)
    page.draw(scene_id, sheet)
    return 0


def merge(page: Correcting, scene_id: str, numbers: Sequence[int]) -> int:
    """Make one object, of the first one's class."""
    if len(set(numbers)) < 2:
        raise InputError("select two or more objects to merge")
    sheet = page.sheet(scene_id)
    sheet, number = sheet.reshaped(numbers[0], sheet.sites_of(numbers))
    page.draw(scene_id, sheet)
    return number


def rename(page: Correcting, scene_id: str, numbers: Sequence[int], name: str) -> int:
    """Give objects another class. Background deletes them."""
    before = sheet = page.sheet(scene_id)
    value, number = page.value_of(name), 0
    for group in [[old] for old in numbers] if value else [numbers]:
        number = sheet.new_id() if value else 0
        sheet = sheet.put(before.sites_of(group), value, number)
    page.draw(scene_id, sheet)
    return number if len(numbers) == 1 else 0
