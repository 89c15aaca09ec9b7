"""Signature: enough of a scene's picture to know it again, under another name or saved anew."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from tagmask.dataset import Record
from tagmask.scene import Scene

_SIDE = 32
# Compressing a photo again moves no cell of its thumbnail by more than this many levels.
_TOLERANCE = 4


@dataclass(frozen=True)
class Signature:
    """The camera, the depth and the way in which the file is read are no part of it.

    Attributes
    ----------
    sha256, file_size : of the picture's or cloud's file; `None` for arrays and frames of a recording.
    content : a small grey thumbnail or, for a cloud, a hash of its points.
    """

    sha256: str | None
    file_size: int | None
    shape: list[int]
    content: str

    @classmethod
    def of(cls, record: Record, scene: Scene) -> Signature:
        return cls(file_hash(record), file_size(record), list(scene.shape), _content(scene))

    def is_file_of(self, record: Record) -> bool:
        """Whether the record has the very same file. This decodes nothing."""
        return self.sha256 is not None and self.sha256 == file_hash(record)

    def shows(self, scene: Scene) -> bool:
        """Whether the scene is this picture, at the same size."""
        if list(scene.shape) != self.shape:
            return False
        if (content := _content(scene)) == self.content or scene.kind == "cloud":
            return content == self.content
        with suppress(ValueError, zlib.error):  # this is the signature of a cloud
            old, new = (
                np.frombuffer(zlib.decompress(b64decode(t)), np.uint8) for t in (self.content, content)
            )
            return bool(np.abs(old.astype(int) - new).max() <= _TOLERANCE)
        return False


def file_size(record: Record) -> int | None:
    """The size of the file that holds just this record's picture, if there is one."""
    with suppress(OSError):
        return record.files[0].stat().st_size if record.files and record.content is not None else None
    return None


def file_hash(record: Record) -> str | None:
    """The SHA-256 of that file."""
    with suppress(OSError):
        if (size := file_size(record)) is not None:
            status = record.files[0].stat()
            return _hash(record.files[0], (size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns))
    return None


@lru_cache(2**16)
def _hash(path: Path, state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content(scene: Scene) -> str:
    if scene.kind == "cloud":
        return hashlib.sha256(scene.coordinates.tobytes()).hexdigest()
    thumbnail = Image.fromarray(scene.rgb).convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX)
    return b64encode(zlib.compress(thumbnail.tobytes())).decode()
