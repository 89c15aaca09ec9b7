"""GeoJSON, as QuPath and QGIS open it: a file for each scene, and a feature for each object."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tagmask.io.annotations.export.pictures import Picture
from tagmask.io.annotations.export.pixel_edges import simple_polygons
from tagmask.io.annotations.export.tracing import Part
from tagmask.io.annotations.masks.mask_images import PALETTE
from tagmask.io.media.windows import georeference_of
from tagmask.util.atomic import atomic_write
from tagmask.util.pixel_runs import Runs

if TYPE_CHECKING:  # it imports numba, which reading labels must not wait for
    from tagmask.prediction import Object

_WGS84 = 4326  # what GeoJSON means if it names no other


@contextmanager
def writer(folder: Path, categories: Mapping[str, int]) -> Iterator[Callable[[Picture], None]]:
    """Coordinates are pixels from the top left corner, or for a GeoTIFF those of its map."""

    def write(picture: Picture) -> None:
        colours = dict(zip(picture.outline.classes, PALETTE.tolist(), strict=False))
        affine, head = np.eye(2, 3), dict[str, object](type="FeatureCollection")
        if (place := georeference_of(picture.record)) and place.transform:
            affine = np.reshape(place.transform, (2, 3))
            if place.epsg is None:
                message = "%s has no EPSG code; give its GeoJSON layer the picture's CRS when you open it"
                logging.getLogger("tagmask").warning(message, picture.record.source)
            elif place.epsg != _WGS84:
                head["crs"] = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{place.epsg}"}}
        with atomic_write(folder / f"{picture.record.id}.geojson") as file:
            file.write(json.dumps(head).encode()[:-1] + b', "features": [')
            for number, (found, polygons) in enumerate(_outlines(picture)):
                feature = _feature(found, polygons, colours[found.name], affine)
                file.write(
                    (b",\n" if number else b"\n") + json.dumps(feature, separators=(",", ":")).encode()
                )
            file.write(b"\n]}\n")

    yield write


def _outlines(picture: Picture) -> Iterator[tuple[Object, list[Part]]]:
    """The largest first, so that a tool which paints in order leaves small ones in sight."""
    objects = sorted(picture.outline.objects, key=lambda found: -found.area)
    runs, ids = Runs.of(picture.outline.instances), [found.id for found in objects]
    ranks = np.zeros(max([runs.ids.max(initial=0), *ids]) + 1, np.int32)
    ranks[ids] = np.arange(1, len(ids) + 1)
    runs = runs.renumbered(ranks).by_object()
    return ((objects[rank - 1], polygons) for rank, polygons in simple_polygons(runs))


def _feature(found: Object, polygons: list[Part], colour: list[int], affine: np.ndarray) -> dict[str, object]:
    score = round(found.score, 4)
    parts = [[_ring(ring, affine, is_hole=n > 0) for n, ring in enumerate(part)] for part in polygons]
    kind, coordinates = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": {
            # Flat fields for QGIS's attribute table, then those that QuPath reads.
            "object_id": found.id,
            "class": found.name,
            "score": score,
            "objectType": "detection",
            "classification": {"name": found.name, "color": colour},
            "measurements": {"score": score},
        },
    }


def _ring(pixels: np.ndarray, affine: np.ndarray, is_hole: bool) -> list[list[float]]:
    """Closed, and wound as RFC 7946 asks: outer rings anticlockwise, and holes clockwise."""
    closed = np.vstack([pixels, pixels[:1]]) @ affine[:, :2].T
    x, y = (closed - closed[0]).T
    is_clockwise = x[:-1] @ y[1:] < x[1:] @ y[:-1]
    points: list[list[float]] = (closed + affine[:, 2]).round(9).tolist()
    return points if is_clockwise == is_hole else points[::-1]
