"""Labels: tags, boxes and masks, kept as they were given."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tagmask.errors import InputError

BACKGROUND = "background"
VOID = 255
KINDS = ("tags", "boxes", "masks")
# A detection that scores less says where its class may be, but nothing is learned from it.
MIN_SCORE = 0.5


def background_index(classes: Sequence[str]) -> int | None:
    """Where background is among the classes, if it is."""
    return classes.index(BACKGROUND) if BACKGROUND in classes else None


@dataclass(frozen=True)
class Box:
    """A named box: `xyxy` is half-open, in pixels of the upright image. A detector's box has a `score`."""

    name: str
    xyxy: tuple[float, float, float, float]
    score: float = 1.0

    def __post_init__(self) -> None:
        x0, y0, x1, y1 = self.xyxy
        if not (x0 < x1 and y0 < y1):
            raise InputError(f"the box of {self.name!r} is empty: x0, y0, x1, y1 = {self.xyxy}")
        if not math.isfinite((x1 - x0) * (y1 - y0) + self.score):
            raise InputError(f"the box of {self.name!r} has a corner or a score that is not a finite number")

    @property
    def area(self) -> float:
        x0, y0, x1, y1 = self.xyxy
        return (x1 - x0) * (y1 - y0)


@dataclass(frozen=True, eq=False)
class Mask:
    """A class for each site: value N means `names[N]`, and 255 is void (nothing is said there).

    `values` is an integer array of the scene's shape, or a function that reads one, so that a
    large data set need not be in memory. A scribble or a click is a mask that is mostly void.
    `instances`, given in the same way, tells objects apart: 0 is none, and each other value one object.
    """

    values: np.ndarray | Callable[[], np.ndarray]
    names: Sequence[str]
    instances: np.ndarray | Callable[[], np.ndarray] | None = None

    def read(self) -> np.ndarray:
        """The values, as uint8."""
        values = np.asarray(self.values() if callable(self.values) else self.values)
        if values.dtype.kind not in "biu":
            raise InputError(f"a mask must hold integers, not {values.dtype}")
        unnamed = ((values >= len(self.names)) | (values < 0)) & (values != VOID)
        if unnamed.any():
            raise InputError(
                f"the mask value {values[unnamed][0]} has no class: only 0 to {len(self.names) - 1} are named"
            )
        return values.astype(np.uint8, copy=False)

    def read_instances(self) -> np.ndarray | None:
        """The instance map, as int32, if there is one."""
        if self.instances is None:
            return None
        instances = np.asarray(self.instances() if callable(self.instances) else self.instances)
        if instances.dtype.kind not in "biu" or instances.min(initial=0) < 0:
            raise InputError("an instance map must hold whole numbers from 0 up")
        return instances.astype(np.int32, copy=False)

    def loaded(self) -> Mask:
        """This mask in memory."""
        values, instances = self.read(), self.read_instances()
        if instances is not None and instances.shape != values.shape:
            raise InputError(f"the instance map has the shape {instances.shape}, and its mask {values.shape}")
        return Mask(values, self.names, instances)

    def indices(self, classes: Sequence[str]) -> np.ndarray:
        """The values as indices into `classes`, matched by name. Any other class becomes void."""
        position = {name: index for index, name in enumerate(classes)}
        table = np.full(256, VOID, np.uint8)
        table[: len(self.names)] = [position.get(name, VOID) for name in self.names]
        return table[self.read()]


@dataclass(frozen=True, eq=False, init=False)
class Labels:
    """All that is said about one scene. `None` means unknown; an empty collection means "none here".

    Tags and boxes are complete: a class that they omit is absent. Where they disagree,
    `corrections` outrank the `mask`, then the `boxes`, then the `tags`.
    """

    tags: frozenset[str] | None
    boxes: tuple[Box, ...] | None
    mask: Mask | None
    corrections: Mask | None

    def __init__(
        self,
        tags: Iterable[str] | None = None,
        boxes: Iterable[Box] | None = None,
        mask: Mask | None = None,
        corrections: Mask | None = None,
    ) -> None:
        if isinstance(tags, str):
            tags = [tags]
        object.__setattr__(self, "tags", None if tags is None else frozenset(tags) - {BACKGROUND})
        object.__setattr__(self, "boxes", None if boxes is None else tuple(boxes))
        for tag in self.tags or ():
            if not isinstance(tag, str):
                raise InputError(f"a tag must be the name of a class, not {tag!r}")
        if not all(layer is None or isinstance(layer, Mask) for layer in (mask, corrections)):
            raise InputError("a mask needs the names of its values: give Mask(values, names)")
        object.__setattr__(self, "mask", mask)
        object.__setattr__(self, "corrections", corrections)

    def __bool__(self) -> bool:
        return bool(self.kinds) or self.corrections is not None

    @property
    def kinds(self) -> tuple[str, ...]:
        """Which of "tags", "boxes" and "masks" are given."""
        return tuple(compress(KINDS, (self.tags is not None, self.boxes is not None, self.mask is not None)))

    @property
    def listed(self) -> frozenset[str] | None:
        """The classes that the tags and boxes name, or `None` if there are neither."""
        if self.tags is None and self.boxes is None:
            return None
        return frozenset(self.tags or ()) | {box.name for box in self.boxes or ()}

    def only(self, kinds: Collection[str]) -> Labels:
        """These labels without the other kinds. Corrections always stay."""
        return replace(
            self,
            tags=self.tags if "tags" in kinds else None,
            boxes=self.boxes if "boxes" in kinds else None,
            mask=self.mask if "masks" in kinds else None,
        )

    def loaded(self) -> Labels:
        """These labels with their masks in memory, so that using them again reads no file."""
        mask, corrections = (m and m.loaded() for m in (self.mask, self.corrections))
        return replace(self, mask=mask, corrections=corrections)

    def drawn(self, classes: Sequence[str]) -> np.ndarray | None:
        """The mask with the corrections laid over it, as indices into `classes`; `None` without either."""
        layers = [mask.indices(classes) for mask in (self.mask, self.corrections) if mask is not None]
        if len(layers) == 2:
            return np.where(layers[1] == VOID, layers[0], layers[1])
        return layers[0] if layers else None

    def drawn_instances(self) -> np.ndarray | None:
        """The int32 instance map that goes with `drawn`, or `None` if no objects are told apart."""
        below = self.mask.read_instances() if self.mask else None
        if self.corrections is None:
            return below
        above = self.corrections.read_instances()
        if below is None:
            return above
        renumbered = 0 if above is None else np.where(above > 0, above + below.max(), 0)
        return np.where(self.corrections.read() == VOID, below, renumbered)
