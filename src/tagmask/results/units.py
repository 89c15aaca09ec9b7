"""PixelSize: the real length of a pixel's side."""

import math
import re
import unicodedata
from dataclasses import dataclass

from tagmask.errors import InputError

_METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "in": 0.0254, "ft": 0.3048}
_SPELLINGS = {"\N{GREEK SMALL LETTER MU}m": "um", "micron": "um", "microns": "um", "inch": "in"}
_LENGTH = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) *([^\W\d]+)(?: */ *(?:px|pixel))?")


@dataclass(frozen=True)
class PixelSize:
    """A length, in a unit that is named as in the tables' headings."""

    length: float
    unit: str

    @classmethod
    def parse(cls, text: str | None) -> PixelSize | None:
        """From text such as "0.5mm" or "0.25 µm/px"."""
        if text is None:
            return None
        if found := _LENGTH.fullmatch(unicodedata.normalize("NFKC", str(text)).strip().lower()):
            length, unit = float(found[1]), _SPELLINGS.get(found[2], found[2])
            if unit in _METRES and 0 < length < math.inf:
                return cls(length, unit)
        raise InputError(
            f"the pixel size must be a length above 0 with its unit, such as 0.5mm, not {text!r}; "
            f"the units are {', '.join(_METRES)}"
        )

    @classmethod
    def of_sides(cls, metres: tuple[float, float] | None) -> PixelSize | None:
        """From the width and height that a file states, in a unit that suits them. `None` unless square."""
        if metres is None or not math.isclose(*metres, rel_tol=0.002):
            return None
        side = math.sqrt(metres[0] * metres[1])
        unit = "um" if side < 1e-4 else "mm" if side < 1e-2 else "m"
        return cls(side / _METRES[unit], unit)

    def __str__(self) -> str:
        return f"{self.length!r}{self.unit}"

    def length_in(self, unit: str) -> float:
        return self.length * (_METRES[self.unit] / _METRES[unit])
