"""The feature cache: arrays on disk, keyed by a scene's content and the settings that made them."""

import hashlib
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagmask.atomic import atomic_write
from tagmask.dataset import Record

Arrays = dict[str, np.ndarray]

# memo(key, compute) gives compute(), or what it gave before for this scene and key.
Memo = Callable[[str, Callable[[], Arrays]], Arrays]


def no_memo(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The memo that keeps nothing."""
    return compute()


@dataclass
class Cache:
    """A folder of entries that several runs may share. With no folder, nothing is kept."""

    folder: Path | None

    def memo(self, record: Record) -> Memo:
        """The memo of one scene."""
        folder = self.folder
        if folder is None:
            return no_memo

        def fetch(key: str, compute: Callable[[], Arrays]) -> Arrays:
            name = hashlib.sha256(f"{record.fingerprint} {key}".encode()).hexdigest()
            path = folder / name[:2] / f"{name[2:40]}.npz"
            try:
                with np.load(path) as entry:
                    return dict(entry)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):
                arrays = compute()
            with atomic_write(path) as file:
                np.savez(file, allow_pickle=False, **arrays)
            return arrays

        return fetch
