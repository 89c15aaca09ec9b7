"""Instance maps: beside a mask, an image in which 0 is no object and each other value one object."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagmask.errors import InputError, blame
from tagmask.io.annotations.masks.mask_images import MaskImage, read_stored_mask
from tagmask.io.annotations.masks.mask_stacks import page_for
from tagmask.labels import BACKGROUND, VOID
from tagmask.util.arrays import equal_runs

INSTANCE_FOLDERS = ("instances", "segmentationobject")
_SUFFIXES = (".png", ".tif", ".tiff")


def find_instance_maps(masks: Path) -> dict[str, Path]:
    """By stem, the maps for a folder of masks: those of `masks/a` lie in `instances/a`."""
    for top in (masks, *masks.parents[:3]):
        for name in _names_in(top.parent):
            if name.lower() in INSTANCE_FOLDERS and name != top.name:
                folder = top.with_name(name) / masks.relative_to(top)
                paths = (folder / name for name in _names_in(folder))
                return {path.stem: path for path in paths if path.suffix.lower() in _SUFFIXES}
    return {}


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError:
        return []


@dataclass(frozen=True)
class InstanceImage:
    """Reads an instance map, fitted to its mask, which decides where objects are and of what class.

    No object lies on background or void, and a value that covers several classes is one object of each.
    """

    path: Path
    mask: MaskImage

    def __call__(self) -> np.ndarray:
        classes = self.mask()
        with blame(self.path):
            stored = self._stored()
        ids, classes, lengths = equal_runs(stored, classes)  # far fewer than the pixels
        objects = [value for value, name in enumerate(self.mask.legend.names) if name != BACKGROUND]
        painted, numbered = np.isin(classes, objects), (ids > 0) & (classes != VOID)
        both = painted & numbered
        if 2 * lengths[both].sum() < min(lengths[painted].sum(), lengths[numbered].sum()):
            raise InputError(
                f"its objects do not lie on those of {self.mask.path}; is it another scene's?", self.path
            )
        pairs, ranks = np.unique(ids[both].astype(np.int64) << 8 | classes[both], return_inverse=True)
        numbers = pairs >> 8
        repeated = np.flatnonzero(np.diff(numbers, prepend=0) == 0)
        numbers[repeated] = numbers.max(initial=0) + 1 + np.arange(len(repeated))
        instances = np.zeros(len(lengths), np.int32)
        instances[both] = numbers[ranks]
        return instances.repeat(lengths).reshape(stored.shape)

    def _stored(self) -> np.ndarray:
        stored = read_stored_mask(self.path, page_for(self.path, self.mask.scene))
        ids = stored.colours if stored.values is None else stored.values
        assert ids is not None
        if ids.dtype.kind == "f" and (ids != np.floor(ids)).any():
            raise InputError("an instance map must hold whole numbers")
        return self.mask.upright(ids, "the instance map")
