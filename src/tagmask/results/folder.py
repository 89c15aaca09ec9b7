"""The output folder: its layout, and reading it."""

import json
from collections import defaultdict
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tagmask.errors import InputError, blame, unreadable
from tagmask.io.media.clouds.cloud_files import read_cloud_field
from tagmask.io.media.images import open_image
from tagmask.io.output_marks import CORRECTIONS, RUN, is_output_folder
from tagmask.io.text import read_json
from tagmask.limits import MAX_PIXELS
from tagmask.results.manifest import Manifest
from tagmask.results.relocation import relocated

# Their module imports numba, which listing and checking data can do without.
if TYPE_CHECKING:
    from tagmask.prediction import Object, Segmentation

CLASSES = "classes.txt"
OBJECTS = "objects.jsonl"
OBJECTS_TABLE = "objects.csv"
COUNTS_TABLE = "counts.csv"
INVENTORY_TABLE = "inventory.csv"
TRAJECTORY_TABLE = "trajectory.csv"
FUSED = "fused"
INFERRED_TAGS = "inferred_tags.csv"
TRUST = "trust.json"
REPORT = "report.html"
MODEL = "model.tagmask"
SYNTHETIC = "synthetic"

# Each layer of a result is a folder of PNG or TIFF files for images, and a field of a PLY file for clouds.
LAYERS = {"masks": "label", "confidence": "confidence", "instances": "instance"}
CLOUDS = "clouds"
SEGMENTATIONS = "segmentations"


class OutputFolder:
    """What `label` or `predict` wrote. Lists are read once; make a new one after another run.

    Attributes
    ----------
    run : the content of `run.json`.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if not is_output_folder(self.path):
            cause = f"it has no {RUN} from tagmask" if self.path.is_dir() else "there is no such folder"
            raise InputError(f"not an output folder of `label` or `predict`: {cause}", self.path)
        self.run: dict[str, Any] = read_json(self.path / RUN)

    def __repr__(self) -> str:
        return f"OutputFolder({str(self.path)!r}, {len(self.scene_ids)} scenes)"

    @cached_property
    def manifest(self) -> Manifest:
        """`run`, with types, and with defaults for what an earlier release did not write."""
        with blame(self.path / RUN):
            return Manifest.from_json(self.run)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The names of the values in the masks."""
        return tuple(self._text(CLASSES).splitlines())

    @cached_property
    def scene_ids(self) -> list[str]:
        """The scenes that have results, in the order of the input."""
        return list(self.manifest.scenes)

    @cached_property
    def trust(self) -> dict[str, Any] | None:
        """The content of `trust.json`, if there is one."""
        return read_json(self.path / TRUST) if (self.path / TRUST).exists() else None

    @property
    def report(self) -> Path:
        return self.path / REPORT

    @property
    def model_path(self) -> Path:
        return self.path / MODEL

    @property
    def corrections(self) -> Path:
        return self.path / CORRECTIONS

    def locate(self, path: str) -> str:
        """Where a path of the manifest is now, if the project has been moved or copied."""
        return relocated(path, self.path, self.manifest.relative_paths)

    def read(self, scene_id: str) -> Segmentation:
        """One scene's result. Confidence comes back in steps of 1/255.

        Past `MAX_PIXELS`, its three images are `LazyImage`s, of which a slice reads only that window.
        """
        from tagmask.prediction import Segmentation, confidence_of

        levels, instances = self._layer("confidence", scene_id), self._layer("instances", scene_id)
        if isinstance(levels, np.ndarray):
            confidence = confidence_of(levels)
            instances = instances.astype(np.uint32 if instances.dtype.itemsize > 2 else np.uint16, copy=False)
        else:
            confidence = levels.converted(confidence_of)
        return Segmentation(self.classes, self.mask(scene_id), confidence, instances, self.objects(scene_id))

    def mask(self, scene_id: str) -> np.ndarray:
        """One scene's uint8 indices into `classes`; past `MAX_PIXELS`, as a `LazyImage`."""
        mask = self._layer("masks", scene_id)
        return mask if mask.dtype == np.uint8 else mask.astype(np.uint8)

    def objects(self, scene_id: str) -> list[Object]:
        """One scene's objects."""
        from tagmask.prediction import Object

        return [Object.from_json(json.loads(line)) for line in self._object_lines.get(scene_id, ())]

    @cached_property
    def _object_lines(self) -> dict[str, list[str]]:
        lines = defaultdict(list)
        for number, line in enumerate(self._text(OBJECTS).split("\n"), 1):
            try:
                if line.strip():
                    lines[json.loads(line)["scene"]].append(line)
            except ValueError, KeyError, TypeError:
                raise InputError("the line is damaged", self.path / OBJECTS, number) from None
        return lines

    def _text(self, name: str) -> str:
        try:
            return (self.path / name).read_text("utf-8-sig", "replace")
        except OSError as error:
            raise unreadable(self.path / name, error) from None

    def _layer(self, layer: str, scene_id: str) -> Any:
        if scene_id not in self.manifest.scenes:
            raise InputError(f"there is no result for the scene {scene_id!r}", self.path)
        if self.manifest.scenes[scene_id] != "cloud":
            png, tiff = (self.path / layer / f"{scene_id}.{suffix}" for suffix in ("png", "tif"))
            return _read_png(png) if png.exists() or not tiff.exists() else _read_tiff(tiff)
        path = self.path / CLOUDS / f"{scene_id}.ply"
        values = read_cloud_field(path, LAYERS[layer])
        if values is None:
            raise InputError(f"the cloud has no {LAYERS[layer]} field", path)
        return values


def _read_png(path: Path) -> np.ndarray:
    with open_image(path) as image:
        return np.array(image)


def _read_tiff(path: Path) -> Any:
    from tagmask.io.media.tiff.tiled_tiff import open_mask

    image = open_mask(path)
    return image if image.size > MAX_PIXELS else image[:, :]
