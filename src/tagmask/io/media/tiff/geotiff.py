"""Where a TIFF's pixels lie on the ground, and how large they are."""

import math
import re
from dataclasses import dataclass
from typing import Any

_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_USER_DEFINED = 32767
_GEOGRAPHIC, _PIXEL_IS_POINT, _WEB_MERCATOR = 2, 2, 3857
_EARTH_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669438
_EPSG_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_UTM_CODES = (range(32601, 32761), range(25828, 25839), range(26901, 26924))
_UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9} | dict.fromkeys(
    ("um", "µm", "μm", "\\u00B5m", "micron", "microns"), 1e-6
)

PixelSize = tuple[float, float]


@dataclass(frozen=True)
class Georeference:
    """A GeoTIFF's place.

    Attributes
    ----------
    tags : the GeoTIFF tags, as tifffile's `extratags` takes them.
    transform : (a, b, c, d, e, f) with X = a x + b y + c and Y = d x + e y + f, where x, y = 0, 0 is the
        outer corner of the first pixel. `None` if the file has only control points.
    epsg : the code of the coordinate system of X and Y, if it has one.
    """

    tags: tuple[tuple[int, int, int, Any, bool], ...]
    transform: tuple[float, float, float, float, float, float] | None
    epsg: int | None


def read_georeference(page: Any) -> Georeference | None:
    """That of a tifffile page, or `None` if it has no GeoTIFF tags."""
    tags = {code: page.tags[code] for code in _GEO_TAGS if code in page.tags}
    if not tags:
        return None
    keys = page.geotiff_tags or {}
    transform = None
    if 34264 in tags:
        a, b, _, c, d, e, _, f = tags[34264].value[:8]
        transform = (a, b, c, d, e, f)
    elif 33550 in tags and 33922 in tags:
        (wide, high, *_), (x, y, _, east, north, *_) = tags[33550].value, tags[33922].value
        transform = (wide, 0.0, east - x * wide, 0.0, -high, north + y * high)
    if transform and keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT:
        a, b, c, d, e, f = transform
        transform = (a, b, c - (a + b) / 2, d, e, f - (d + e) / 2)
    geographic = keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC
    code = int(keys.get("GeographicTypeGeoKey" if geographic else "ProjectedCSTypeGeoKey", _USER_DEFINED))
    kept = tuple(
        (n, int(t.dtype), t.count, t.value.encode() if t.dtype == 2 else t.value, True)
        for n, t in tags.items()
    )
    return Georeference(kept, transform, None if code == _USER_DEFINED else code)


def read_pixel_size(file: Any, page: Any) -> PixelSize | None:
    """Metres along a row and along a column, from GeoTIFF, OME or ImageJ. `None` if the file has no usable
    size: a printer's DPI is none, and nor is 0 or a text that is no number."""
    try:
        size = _stated_size(file, page)
    except ValueError:
        return None
    return size if size and all(0 < side < math.inf for side in size) else None


def _stated_size(file: Any, page: Any) -> PixelSize | None:
    if (place := read_georeference(page)) and place.transform:
        return _ground_size(place, page)
    if file.is_ome:
        found = dict(re.findall(r'PhysicalSize(\w+)="([^"]*)"', file.ome_metadata)[::-1])
        units = [_UNITS.get(found.get(f"{axis}Unit", "um")) for axis in "XY"]
        if "X" in found and "Y" in found and units[0] and units[1]:
            return float(found["X"]) * units[0], float(found["Y"]) * units[1]
    if unit := _UNITS.get((file.imagej_metadata or {}).get("unit", "")):
        across, down = page.resolution
        return (unit / across, unit / down) if across and down else None
    return None


def _ground_size(place: Georeference, page: Any) -> PixelSize | None:
    """At the picture's middle. `None` if the file does not state its unit."""
    assert place.transform
    a, b, _, d, e, f = place.transform
    keys = page.geotiff_tags or {}
    middle = d * page.imagewidth / 2 + e * page.imagelength / 2 + f
    if keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC:
        latitude = math.radians(middle)
        bulge = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        degree = math.radians(_EARTH_RADIUS) / math.sqrt(bulge)
        east, north = degree * math.cos(latitude), degree * (1 - _ECCENTRICITY_SQUARED) / bulge
    elif place.epsg == _WEB_MERCATOR:
        east = north = 1 / math.cosh(middle / _EARTH_RADIUS)
    elif unit := _EPSG_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0)):
        east = north = unit
    elif any(place.epsg in codes for codes in _UTM_CODES):
        east = north = 1.0
    else:
        return None
    return math.hypot(a * east, d * north), math.hypot(b * east, e * north)
