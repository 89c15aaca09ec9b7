"""The feature cache: arrays on disk, keyed by a scene's content and the settings that made them."""

import hashlib
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
import platformdirs

from tagmask.dataset import Record
from tagmask.errors import InputError, TagmaskError
from tagmask.util.atomic import PARTIAL_SUFFIX, atomic_write
from tagmask.version import __version__

Arrays = dict[str, np.ndarray]


class SceneCache(Protocol):
    """Gives `compute()`, or what it gave before for this key and scene. A `shared` key serves all scenes."""

    def __call__(self, key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays: ...


DEFAULT_GIGABYTES = 20

# The cache stops growing before it takes the room that results need.
_SPARE_DISK_BYTES = 2**30
_ABANDONED_SECONDS = 3600
_HEX = "[0-9a-f]"
_ENTRIES = f"features/{_HEX}/{_HEX * 40}.*"
_PARTIALS = f"features/{_HEX}/.{_HEX * 16}{PARTIAL_SUFFIX}"


def no_cache(key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays:
    """The cache that keeps nothing."""
    # Sums round differently in another memory order, so fresh arrays get the order of stored ones.
    return {name: np.asarray(array, order="C") for name, array in compute().items()}


def cache_folder() -> Path:
    """TAGMASK_CACHE, or the platform's usual place."""
    named = os.environ.get("TAGMASK_CACHE")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("tagmask", appauthor=False)


class Cache:
    """A folder of entries that several runs may share. With no folder, nothing is kept.

    Past `max_bytes`, the entries that were used longest ago go. No fault of the cache fails a run.
    """

    def __init__(self, folder: Path | None, max_bytes: float = DEFAULT_GIGABYTES * 1e9) -> None:
        self.folder = None if folder is None else Path(folder)
        self.max_bytes = max_bytes
        self._lock = threading.Lock()
        self._allowance = 0.0  # bytes that may be written before the folder is measured again
        self._warned = False

    @classmethod
    def default(cls) -> Cache:
        """The cache that TAGMASK_CACHE and TAGMASK_CACHE_GB describe."""
        size = os.environ.get("TAGMASK_CACHE_GB") or DEFAULT_GIGABYTES
        try:
            return cls(cache_folder(), float(size) * 1e9)
        except ValueError:
            raise InputError(f"TAGMASK_CACHE_GB must be a number, not {size!r}") from None

    def of_scene(self, record: Record) -> SceneCache:
        """The entries of one scene."""
        if self.folder is None:
            return no_cache

        def cached(key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays:
            return self.fetch(key if shared else f"{record.fingerprint} {key}", compute)

        return cached

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """`compute()`, or what it gave before for this key, which must name all that it depends on."""
        if (folder := self.folder) is None:
            return no_cache(key, compute)
        name = hashlib.sha256(f"{__version__} {key}".encode()).hexdigest()
        path = folder / "features" / name[0] / f"{name[1:41]}.npz"
        # Zip's checksums find damage, which zipfile and NumPy report with errors of many kinds.
        with suppress(Exception), np.load(path) as entry:
            arrays = {name: entry[f"arr_{number}"] for number, name in enumerate(entry["names"].tolist())}
            with suppress(OSError):  # a cache that cannot be written can still be read
                os.utime(path)
            return arrays
        arrays = no_cache(key, compute)
        try:
            self._store(folder, path, arrays)
        except (OSError, TagmaskError) as error:
            if not self._warned:
                self._warned = True
                logging.getLogger("tagmask").warning(
                    "features are not being cached (%s); TAGMASK_CACHE moves the cache", error
                )
        return arrays

    def _store(self, folder: Path, path: Path, arrays: Arrays) -> None:
        size = sum(array.nbytes + 64 for array in arrays.values())
        if size > self.max_bytes:
            return
        folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(folder).free < size + _SPARE_DISK_BYTES:
            raise TagmaskError(f"{folder}: the disk is nearly full")
        with self._lock:
            if size > self._allowance:
                self._allowance = max(size, self.max_bytes / 20)
                _shrink(folder, self.max_bytes - self._allowance)
            self._allowance -= size
        with atomic_write(path) as file:
            np.savez(file, *arrays.values(), names=list(arrays))


def _shrink(folder: Path, max_bytes: float) -> None:
    """Delete the least recently used entries, and what killed runs left. Another run may be doing so too."""
    for path in folder.glob(_PARTIALS):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
    entries = []
    for path in folder.glob(_ENTRIES):
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > max_bytes:
            with suppress(OSError):
                path.unlink()
