"""Class names, and legends: the class that each mask value or colour stands for."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from tagmask.errors import InputError
from tagmask.labels import BACKGROUND, VOID

IGNORE = "__ignore__"
OBJECT = "object"  # the class of shapes and masks that name none

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\u200b\ufeff\ud800-\udfff]")
_VOID_NAMES = frozenset({"void", "ignore", "ignored"})
_VOC_VOID_COLOUR = 0xE0E0C0
_UNNAMED = 256


@lru_cache(4096)
def class_name(text: str | int | None) -> str:
    """A name as it was typed, less stray spaces and invisible marks. Every spelling of background is one."""
    visible = _INVISIBLE.sub("", "" if text is None else str(text))
    name = " ".join(unicodedata.normalize("NFC", visible).split())
    return BACKGROUND if name.strip("_").lower() == BACKGROUND else name


def void_names(names: Collection[str]) -> set[str]:
    """Those that mark pixels to leave out. With no other class, `void` is a kind of flaw to be found."""
    found = {name for name in names if name.strip("_").lower() in _VOID_NAMES} - {IGNORE}
    return found if set(names) - found - {BACKGROUND, IGNORE} else set()


@dataclass(frozen=True)
class Legend:
    """`codes[N]` is the value, or with `coloured` the 0xRRGGBB, that stands for `names[N]`."""

    names: tuple[str, ...]
    codes: tuple[int, ...]
    coloured: bool = False
    source: Path | None = None

    @classmethod
    def of(cls, *names: str, source: Path | None = None) -> Legend:
        """Value N means the Nth name."""
        return cls(names, tuple(range(len(names))), source=source)

    @cached_property
    def objects(self) -> tuple[str, ...]:
        """The classes, without background and void."""
        return tuple(name for name in dict.fromkeys(self.names) if name not in (BACKGROUND, IGNORE))

    def with_void(self) -> Legend:
        """This legend, with the classes that are called `void` or `ignore` made void."""
        void = void_names(self.names)
        return replace(self, names=tuple(IGNORE if name in void else name for name in self.names))

    def indices(self, values: np.ndarray) -> np.ndarray:
        """Values as uint8 indices into `names`. Unless they are named, 255, 65535 and -1 are void."""
        codes = range(len(self.names)) if self.coloured else self.codes
        table = np.full(max(*codes, 65535 if values.dtype != np.uint8 else VOID) + 2, _UNNAMED, np.uint16)
        table[[VOID, min(65535, len(table) - 2)]] = VOID
        table[list(codes)] = self._meanings()
        if values.dtype == np.uint8:  # bytes are mapped several times as fast as an array is indexed
            data = bytearray(values.tobytes())
            if stray := data.translate(None, bytes(np.flatnonzero(table[:256] != _UNNAMED).tolist())):
                raise self._unnamed(f"value {stray[0]}")
            return np.frombuffer(data.translate(table[:256].astype(np.uint8).tobytes()), np.uint8).reshape(
                values.shape
            )
        places = values
        if values.dtype.kind != "u" or values.dtype.itemsize > 2:
            known = (values >= 0) & (values < len(table)) & (values == np.floor(values))
            places = np.where(known, values, len(table) - 1).astype(np.intp)
            places[(values == -1) | (values == 2**32 - 1)] = VOID
        found = table[places]
        if found.max(initial=0) == _UNNAMED:
            raise self._unnamed(f"value {values[found == _UNNAMED][0]}")
        return found.astype(np.uint8)

    def colour_indices(self, colours: np.ndarray) -> np.ndarray:
        """0xRRGGBB colours as uint8 indices into `names`. Unless it is named, VOC's cream is void."""
        meanings = {_VOC_VOID_COLOUR: VOID} | dict(zip(self.codes, self._meanings(), strict=True))
        listed, meaning = np.array(sorted(meanings.items())).T
        places = np.searchsorted(listed, colours).clip(max=len(listed) - 1)
        if (stray := listed[places] != colours).any():
            raise self._unnamed(f"colour {tuple(int(colours[stray][0]).to_bytes(3))}")
        return meaning.astype(np.uint8)[places]

    def _meanings(self) -> list[int]:
        return [VOID if name == IGNORE else index for index, name in enumerate(self.names)]

    def _unnamed(self, what: str) -> InputError:
        cure = f"name it in {self.source}" if self.source else "add a classes.txt, whose line N names value N"
        return InputError(f"the mask {what} has no class; {cure}")
