"""Laying a user's corrections over a result. The review page and the written files both come from here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from tagmask.combine.objects import measure_objects
from tagmask.errors import InputError
from tagmask.labels import BACKGROUND, VOID, Mask
from tagmask.prediction import Segmentation
from tagmask.scene import Scene

IDS = 2**16

# What is left of an object that was painted over is a sliver if it has fewer sites than this,
SPECK = 12
# or if at least this share of the object is painted, and what is thicker than a rim is small beside that.
_REDRAWN, _SMALL = 0.2, 0.1
_RIM = 0.04  # of the object's side
_LEFT_OF_CLOUD = 0.05
_SPECK_REACH = 16  # pixels, within which a speck of paint belongs to an object of its class


@dataclass(frozen=True, eq=False)
class LabelMaps:
    """Each site's class and object. Class 0 is background, and object 0 is none.

    Attributes
    ----------
    values : uint8, `VOID` where nothing is said.
    ids : uint16.
    """

    values: np.ndarray
    ids: np.ndarray

    @classmethod
    def filled(cls, shape: tuple[int, ...], value: int = VOID) -> LabelMaps:
        return cls(np.full(shape, value, np.uint8), np.zeros(shape, np.uint16))

    @classmethod
    def of(cls, mask: Mask, classes: Sequence[str]) -> LabelMaps:
        """`classes` begin with background."""
        values, ids = mask.indices(classes), mask.read_instances()
        return cls(values, ((0 if ids is None else ids) * has_object(values)).astype(np.uint16))

    @classmethod
    def found(cls, result: Segmentation, classes: Sequence[str]) -> LabelMaps:
        """A model's objects are numbered down from the highest ID, out of the way of a user's."""
        maps = cls.of(Mask(result.mask, result.classes, result.instances), classes)
        return cls(maps.values, -maps.ids)

    def classes_of_ids(self) -> np.ndarray:
        """(IDS,) the class of each object, or 0 for an ID that is not in use."""
        table = np.zeros(IDS, np.uint8)
        table[self.ids] = self.values
        table[0] = 0
        return table


def has_object(values: np.ndarray) -> np.ndarray:
    return (values != 0) & (values != VOID)


def unused_ids(*maps: np.ndarray) -> Iterator[int]:
    """The IDs that none of the maps has, from the lowest."""
    free = np.ones(IDS, bool)
    for ids in maps:
        free[ids] = False
    yield from map(int, 1 + np.flatnonzero(free[1:]))
    raise InputError(f"a scene can hold at most {IDS - 1:,} objects")


def boxed_objects(ids: np.ndarray) -> Iterator[tuple[int, tuple[slice, ...]]]:
    """Each object's ID, and the slices of its box."""
    used = np.zeros(IDS, bool)
    used[ids] = used[0] = True
    ranks = (np.cumsum(used) - 1).astype(np.uint16)
    return zip(np.flatnonzero(used)[1:].tolist(), scipy.ndimage.find_objects(ranks.take(ids)), strict=True)


def overlay(below: LabelMaps, paint: LabelMaps, background: bool = True, *, tidy: bool = True) -> LabelMaps:
    """Paint keeps its sites and its objects. With `tidy`, slivers of the objects beneath go.

    They become background or, if there is no such class, join what lies nearest. Paint that has a class and
    no object joins the object of that class that it touches most, or is one. A speck need only be near.
    """
    drawn = paint.values != VOID
    if not drawn.any():
        return below
    values, ids = np.where(drawn, paint.values, below.values), np.where(drawn, paint.ids, below.ids)
    _group_loose(values, ids)
    if tidy and (gone := slivers(below.ids, drawn & (ids != below.ids)) & ~drawn).any():
        if background:
            values[gone] = ids[gone] = 0
        else:
            nearest = tuple(
                scipy.ndimage.distance_transform_edt(
                    gone | drawn, return_distances=False, return_indices=True
                )
            )
            nearest = tuple(place[gone] for place in nearest)
            joins = ~(gone | drawn)[nearest]
            values[gone], ids[gone] = np.where(joins, values[nearest], VOID), ids[nearest] * joins
    return LabelMaps(values, ids)


def slivers(ids: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Bool map of what is too small or thin to remain of objects that lose their sites in `taken`."""
    gone, lost = np.zeros(ids.shape, bool), np.bincount(ids[taken], minlength=IDS)
    for number, box in boxed_objects(ids) if lost[1:].any() else ():
        if lost[number] and (left := (ids[box] == number) & ~taken[box]).any():
            if ids.ndim == 2:
                gone[box] |= _slivers_of(left, int(lost[number]))
            elif left.sum() < _LEFT_OF_CLOUD * lost[number]:
                gone[box] |= left
    return gone


def corrected(scene: Scene, result: Segmentation | None, paint: Mask, classes: Sequence[str]) -> Segmentation:
    """The result with the paint over it, in `classes`. With no result, it is the paint alone."""
    own = (BACKGROUND, *(name for name in classes if name != BACKGROUND))
    above = LabelMaps.of(paint, own)
    if above.values.shape != scene.shape:
        raise InputError("the scene has changed size since it was corrected")
    below = LabelMaps.filled(scene.shape) if result is None else LabelMaps.found(result, own)
    maps = overlay(below, above, BACKGROUND in classes)
    mask = Mask(maps.values, own).indices(classes)
    confidence = np.where(above.values != VOID, np.float32(1), 0 if result is None else result.confidence)
    confidence[mask == VOID] = 0
    class_of = Mask(maps.classes_of_ids(), own).indices(classes)
    instances, objects = measure_objects(scene, maps.ids.astype(np.int32), class_of, confidence, classes)
    return Segmentation(tuple(classes), mask, confidence, instances, objects)


def _slivers_of(left: np.ndarray, lost: int) -> np.ndarray:
    area, pixels = lost + int(left.sum()), left.view(np.uint8)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(pixels)
    sizes = stats[:, cv2.CC_STAT_AREA]
    gone = sizes < SPECK
    if lost >= _REDRAWN * area:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(_RIM * area**0.5)) + 1,) * 2)
        thick = cv2.morphologyEx(pixels, cv2.MORPH_OPEN, disc, borderValue=0).view(bool)
        gone |= (sizes < lost) & (np.bincount(pieces[thick], minlength=len(sizes)) < _SMALL * lost)
    return gone.take(pieces.astype(np.intp)) & left


def _group_loose(values: np.ndarray, ids: np.ndarray) -> None:
    """Give an ID to each connected patch that has a class and no object. In a cloud, a class is one patch."""
    loose, fresh = has_object(values) & (ids == 0), unused_ids(ids)
    for value in np.unique(values[loose]):
        own = values == value
        if ids.ndim == 1:
            ids[loose & own] = next(fresh)
            continue
        _, patches, stats, _ = cv2.connectedComponentsWithStats((loose & own).view(np.uint8))
        for number in 1 + np.argsort(stats[1:, cv2.CC_STAT_AREA] < SPECK, kind="stable"):  # specks last
            x, y, width, height, area = stats[number].tolist()
            reach = _SPECK_REACH if area < SPECK else 1
            box = np.s_[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach]
            patch = patches[box] == number
            near = cv2.dilate(patch.view(np.uint8), np.ones((2 * reach + 1,) * 2)).view(bool)
            around = ids[box][near & own[box] & (ids[box] > 0)]
            ids[box][patch] = np.bincount(around).argmax() if len(around) else next(fresh)
