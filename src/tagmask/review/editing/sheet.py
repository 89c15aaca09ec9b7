"""Sheet: one scene's objects as they are on screen, and the part of them that is the user's."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagmask.combine.overlaying import LabelMaps, has_object, overlay, slivers, unused_ids
from tagmask.errors import InputError
from tagmask.labels import VOID, Mask

# A new object replaces one of the model's of its class that it overlaps with at least this IoU.
_SAME_OBJECT = 0.5


@dataclass(frozen=True)
class Packed:
    """`LabelMaps` with their class names, in little room. Equal maps are equal."""

    content: bytes
    shape: tuple[int, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, maps: LabelMaps, classes: Sequence[str]) -> Packed:
        last = int(np.max(maps.values, initial=0, where=maps.values != VOID))
        content = zlib.compress(maps.ids.tobytes() + maps.values.tobytes(), 1)
        return cls(content, maps.values.shape, tuple(classes[: last + 1]))

    def unpacked(self) -> Mask:
        content = np.frombuffer(zlib.decompress(self.content), np.uint8)
        ids, values = np.split(content, [2 * len(content) // 3])
        return Mask(values.reshape(self.shape), self.names, ids.view(np.uint16).reshape(self.shape))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Edits give a new sheet. An object that is edited becomes the user's, whole.

    Attributes
    ----------
    below : what the model found or, in a scene that is `done`, its truth, which edits then change too.
    paint : what the user has drawn.
    background : whether the run has that class.
    """

    below: LabelMaps
    paint: LabelMaps
    done: bool
    background: bool

    @cached_property
    def shown(self) -> LabelMaps:
        return self.below if self.done else overlay(self.below, self.paint, self.background)

    @cached_property
    def class_of(self) -> np.ndarray:
        """The class of each ID on screen, or 0."""
        return self.shown.classes_of_ids()

    @cached_property
    def checksum(self) -> int:
        """Of what is on screen."""
        return zlib.crc32(self.shown.ids.tobytes(), zlib.crc32(self.shown.values.tobytes()))

    @cached_property
    def own_ids(self) -> np.ndarray:
        """The map of the objects that are the user's."""
        if self.done:
            return self.below.ids
        loose = has_object(self.paint.values) & (self.paint.ids == 0)
        return np.where(loose, self.shown.ids, self.paint.ids) if loose.any() else self.paint.ids

    def sites_of(self, numbers: Collection[int]) -> np.ndarray:
        if not numbers or not all(0 < n < len(self.class_of) and self.class_of[n] for n in numbers):
            raise InputError("select an object first")
        return np.isin(self.shown.ids, list(numbers))

    def put(self, sites: np.ndarray, value: int, number: int = 0, *, tidy: bool | None = None) -> Sheet:
        """Give these sites a class and an object. With no object, they join a neighbour of their class.

        With `tidy`, slivers go that this leaves of the user's other objects. By default, erasing keeps them.
        """
        cleared = np.zeros_like(sites)
        if bool(value) if tidy is None else tidy:
            others = self.own_ids != number if number else self.shown.values != value
            cleared = slivers(self.own_ids, sites & others) & ~sites
        stroke = LabelMaps.filled(sites.shape)
        stroke.values[cleared], stroke.values[sites], stroke.ids[sites] = 0, value, number
        changed = sites | cleared
        paint = LabelMaps(
            np.where(changed, stroke.values, self.paint.values), np.where(changed, stroke.ids, self.paint.ids)
        )
        below = overlay(self.below, stroke, tidy=False) if self.done else self.below
        return Sheet(below, paint, self.done, self.background)

    def new_id(self) -> int:
        return next(unused_ids(self.shown.ids, self.paint.ids, self.below.ids))

    def reshaped(self, number: int, sites: np.ndarray) -> tuple[Sheet, int]:
        """The sheet with these as an object's sites, and that object's ID there."""
        before = self.sites_of([number])
        own = number if (self.paint.ids == number).any() else self.new_id()
        sheet = self.put(before & ~sites, 0)
        return sheet.put(sites, self.class_of[number], own), own

    def with_object(self, sites: np.ndarray, value: int) -> tuple[Sheet, int]:
        """The sheet with a new object, in place of the model's outline of the same one, and its ID."""
        number = self.new_id()
        return self.put(self.same_object(sites, value), 0).put(sites, value, number), number

    def same_object(self, sites: np.ndarray, value: int) -> np.ndarray:
        """The sites of the object of this class that has much the same outline, if there is one."""
        shared = np.bincount(self.shown.ids[sites & (self.shown.values == value)], minlength=1)
        shared[0] = 0
        other = self.shown.ids == shared.argmax()
        return other & bool(shared.max() and shared.max() >= _SAME_OBJECT * (other | sites).sum())

    def restored(self, sites: np.ndarray) -> Sheet:
        """The sheet with no paint on these sites."""
        paint = LabelMaps(np.where(sites, np.uint8(VOID), self.paint.values), self.paint.ids * ~sites)
        return Sheet(self.below, paint, self.done, self.background)

    def painted_since(self, earlier: Sheet) -> LabelMaps:
        """The paint that an earlier sheet lacks."""
        is_new = (self.paint.values != earlier.paint.values) | (self.paint.ids != earlier.paint.ids)
        return self.restored(~is_new).paint

    def without(self, paint: LabelMaps) -> Sheet:
        """The sheet without this paint, where it is still there."""
        return self.restored((self.paint.values == paint.values) & (self.paint.ids == paint.ids))
