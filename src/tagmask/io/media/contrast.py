"""Contrast: how pictures of more than 8 bits, or of other bands than RGB, become 8-bit RGB."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tagmask.errors import InputError
from tagmask.io.media.images import over_white

# The values that become 0 and 255: one pair for all bands, or a pair for each.
Range = tuple[tuple[float, float], ...]

_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_SAMPLE = 2**16  # pixels
_PERCENTILES = (0.1, 99.9)
_DETAILED = 35  # a picture whose values spread over this many times its noise shows something
_MOST_FLATTENING = 12  # a shared range leaves each detailed picture about 255 / 12 grey levels


class Raster(NamedTuple):
    """A picture's (H, W, bands) values as stored. `colour`: the first three are RGB. `alpha`: the last is."""

    values: np.ndarray
    colour: bool = False
    alpha: bool = False


@dataclass(frozen=True)
class Contrast:
    """One mapping for a data set, which a model keeps.

    Attributes
    ----------
    bands : the bands to show, counted from 1. By default RGB, or else a composite of all.
    ranges : usually one. Pictures from unlike sensors, such as 8-bit values among 16-bit ones, add more.
    fitted : whether the ranges were measured on the data at hand, and so give way to a model's.
    """

    bands: tuple[int, ...] = ()
    ranges: tuple[Range, ...] = ()
    fitted: bool = field(default=False, compare=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.bands or self.ranges)

    def __str__(self) -> str:
        scales = " or ".join(", ".join(f"{low:g} to {high:g}" for low, high in each) for each in self.ranges)
        if not self.bands and (count := max(map(len, self.ranges), default=0)) > 3:
            scales += f"; a composite of {count} bands, unless --bands chooses"
        parts = [self.bands and f"bands {','.join(map(str, self.bands))}", scales and f"values from {scales}"]
        return ", ".join(part for part in parts if part)

    @classmethod
    def parse(cls, bands: Any = None, contrast: Any = None) -> Contrast:
        """From `--bands` and `--contrast`, as text or numbers, or from what `to_json` gave."""
        try:
            chosen = np.array(bands.split(",") if isinstance(bands, str) else bands or (), float).ravel()
            if len(chosen) > 3 or not all(band >= 1 and band.is_integer() for band in chosen):
                raise ValueError
        except TypeError, ValueError:
            raise InputError(
                f"--bands takes one to three numbers from 1 up, such as 4,3,2, not {bands!r}"
            ) from None
        try:
            given: Any = contrast.split(",") if isinstance(contrast, str) else contrast or ()
            given = [given] if len(given) and np.isscalar(given[0]) else given
            ranges = [np.array(each, float).reshape(-1, 2) for each in given]
            if not all(
                each.size and np.isfinite(each).all() and (np.diff(each) > 0).all() for each in ranges
            ):
                raise ValueError
        except TypeError, ValueError, KeyError:
            raise InputError(f"--contrast takes LOW,HIGH, such as 0,4095, not {contrast!r}") from None
        return cls(tuple(map(int, chosen)), tuple(map(_as_range, ranges)))

    def to_json(self) -> dict[str, Any]:
        """The arguments of `parse`, and of `tagmask.load`."""
        ranges = [np.array(each).tolist() for each in self.ranges]
        return {"bands": list(self.bands), "contrast": ranges} if self else {}

    def fit(self, rasters: Iterable[Raster]) -> Contrast:
        """With the ranges that hold these pictures' values, less hot pixels and fill values."""
        spans = [span for raster in rasters if (span := self._span(raster))]
        groups: list[list[_Span]] = []
        for span in sorted(spans, key=lambda span: (not span.detailed, -_width(span.limits))):
            alike = [group for group in groups if group[0].kind == span.kind]
            if home := next((group for group in alike if _belongs(span, group)), None):
                home.append(span)
            else:
                groups.append([span])
        ranges = (_rounded(_union(group)) for group in groups if not _are_dim_frames(group, groups))
        return replace(self, ranges=tuple(dict.fromkeys(ranges)), fitted=True)

    def settled(self, raster: Raster) -> Contrast:
        """With only this picture's range: the closest, or its own if that would show next to nothing."""
        if raster.values.dtype == np.uint8:
            return self
        count = self._shown(raster).shape[2]
        fitting = [np.array(each) for each in self.ranges if len(each) in (1, count)]
        if not (span := self._span(raster)):
            return replace(self, ranges=(_as_range(fitting[0]) if fitting else ((0.0, 1.0),),))
        if fitting:
            best = max(
                fitting, key=lambda limits: (_holds(limits, span.limits), _overlap(limits, span.limits))
            )
            if not span.detailed or (abs(span.median - best.mean(axis=1)) <= np.diff(best)[:, 0]).any():
                return replace(self, ranges=(_as_range(best),))
        return replace(self, ranges=(_rounded(span.limits),))

    def to_rgb(self, raster: Raster) -> np.ndarray:
        """(H, W, 3) uint8, by a `settled` contrast. 8-bit values stay as they are, and NaN is black."""
        shown = self._shown(raster)
        if shown.dtype != np.uint8:
            low, high = np.array(self.ranges[0], np.result_type(shown, np.float32)).T
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = ((shown - low) * (255 / (high - low))).clip(0, 255)
            shown = np.rint(np.nan_to_num(scaled, copy=False)).astype(np.uint8)
        if (count := shown.shape[2]) > 3:
            shown = _composite(shown)
        elif count < 3:  # grey, or magenta and green
            shown = shown[..., [0, count - 1, 0]]
        if raster.alpha and not self.bands:
            alpha = raster.values[..., -1]
            opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1
            return over_white(
                shown, np.rint(np.nan_to_num(alpha * (255 / opaque)).clip(0, 255)).astype(np.uint8)
            )
        return np.ascontiguousarray(shown)

    def check_bands(self, count: int) -> None:
        """Refuse a picture with too few bands."""
        if (last := max(self.bands, default=0)) > count:
            raise InputError(f"there is no band {last}, as the picture has {count}; choose with --bands")

    def _shown(self, raster: Raster) -> np.ndarray:
        count = raster.values.shape[2]
        if not self.bands:
            return raster.values[..., : 3 if raster.colour else count - raster.alpha]
        self.check_bands(count)
        return raster.values[..., [band - 1 for band in self.bands]]

    def _span(self, raster: Raster) -> _Span | None:
        shown = self._shown(raster)
        # Red, green and blue share a range, which keeps their balance.
        tied = raster.colour and max(self.bands, default=0) <= 3
        if shown.dtype == np.uint8:
            return (
                _Span(np.tile([0.0, 255.0], (shown.shape[2], 1)), np.zeros(1), False, ("u", shown.shape[2]))
                if shown.shape[2] > 3
                else None
            )
        found = [_measure(part) for part in ([shown] if tied else np.split(shown, shown.shape[2], axis=2))]
        low, median, high, noise = np.array(found).T
        if not (high > low).any():
            return None
        return _Span(
            np.column_stack([low, high]),
            median,
            bool((high - low > _DETAILED * noise).any()),
            (shown.dtype.kind, len(low)),
        )


class _Span(NamedTuple):
    """Where one picture's values lie. `limits` is (1 or bands, 2)."""

    limits: np.ndarray
    median: np.ndarray
    detailed: bool
    kind: tuple[str, int]  # of its numbers, and how many limits it has


def _composite(bands: np.ndarray) -> np.ndarray:
    """The first three uint8 bands as RGB. The others lighten red, green and blue in turn, by up to half."""
    rgb = bands[..., :3].astype(np.float32)
    for channel in range(min(3, bands.shape[2] - 3)):
        others = bands[..., 3 + channel :: 3].mean(axis=2, dtype=np.float32)
        rgb[..., channel] += (255 - rgb[..., channel]) * others / 510
    return np.rint(rgb).astype(np.uint8)


def _measure(values: np.ndarray) -> tuple[float, float, float, float]:
    """The low end, median and high end of (H, W, bands) values, and a small step between neighbours."""
    rows = values[:: 1 + values.size // _SAMPLE].astype(np.float64)
    rows[~np.isfinite(rows)] = np.nan
    if not len(sample := rows[~np.isnan(rows)]):
        return 0, 0, 0, 0
    rest = sample[sample > sample.min()]
    if (
        sample.min() < 0
        and len(rest)
        and rest.min() - sample.min() > np.ptp(np.percentile(rest, _PERCENTILES)) > 0
    ):
        sample = rest  # a fill value, such as -9999
    low, median, high = np.percentile(sample, [_PERCENTILES[0], 50, _PERCENTILES[1]])
    steps = np.abs(np.diff(rows, axis=1))
    steps = steps[~np.isnan(steps)]
    noise = max(np.percentile(steps, 25) if len(steps) else 0, float(values.dtype.kind != "f"))
    if high - low <= _DETAILED * noise and min(values.shape[:2]) > 1:
        # Small spots on an empty field lie above any percentile. Unlike hot pixels, they are two pixels wide.
        pairs = np.minimum(values[1:], values[:-1])
        blocks = np.minimum(pairs[:, 1:], pairs[:, :-1])
        high = float(blocks[np.isfinite(blocks)].max(initial=high.astype(values.dtype)))
    return low, median, high, noise


def _belongs(span: _Span, group: list[_Span]) -> bool:
    """Whether one range for both would leave every detailed picture enough grey levels."""
    narrowest = min((_width(each.limits) for each in (*group, span) if each.detailed), default=np.inf)
    return _width(_union([*group, span])) <= _MOST_FLATTENING * narrowest


def _are_dim_frames(group: list[_Span], groups: list[list[_Span]]) -> bool:
    """Whether these few lie within the range of many others, and so are dim, not from another sensor."""
    outers = (_union(other) for other in groups if len(other) >= max(8, 3 * len(group)))
    return any(len(outer) == len(group[0].limits) and _holds(outer, _union(group)) for outer in outers)


def _holds(outer: np.ndarray, inner: np.ndarray) -> bool:
    """Whether one range lies in another, give or take a tenth."""
    return bool((abs(inner - outer.mean(axis=1)[:, None]) <= 0.6 * np.diff(outer)).all())


def _union(spans: list[_Span]) -> np.ndarray:
    limits = np.array([span.limits for span in spans])
    return np.column_stack([limits[..., 0].min(axis=0), limits[..., 1].max(axis=0)])


def _width(limits: np.ndarray) -> float:
    return float(np.diff(limits).max())


def _overlap(one: np.ndarray, other: np.ndarray) -> float:
    """The intersection over union of two ranges, which is negative if they are apart."""
    lows, highs = sorted([one.min(), other.min()]), sorted([one.max(), other.max()])
    return float((highs[0] - lows[1]) / (highs[1] - lows[0]))


def _rounded(limits: np.ndarray) -> Range:
    """Values that fill most of a usual scale get all of it, so a 16-bit copy reads as its photo."""

    def pair(low: float, high: float) -> tuple[float, float]:
        for full in _FULL_SCALES:
            if low >= -0.02 * full and low + 0.6 * full <= high <= 1.02 * full:
                return 0.0, float(full)
        return low, high if high > low else low + 1

    return tuple(pair(*each) for each in limits.tolist())


def _as_range(limits: np.ndarray) -> Range:
    return tuple((low, high) for low, high in limits.tolist())
