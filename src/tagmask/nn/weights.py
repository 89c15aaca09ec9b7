"""Finding a network's weights: in a folder, in the download cache, or on the Hugging Face hub."""

import hashlib
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tagmask.errors import InputError, TagmaskError

OFF = "off"

_finding = threading.RLock()
_failures: dict[tuple[Weights, str | None], str] = {}  # why each could not be had


class WeightsUnavailableError(TagmaskError):
    """The weights are not on this machine and could not be downloaded, or they are switched off."""


@dataclass(frozen=True)
class WeightsFile:
    """Weights on this machine. Those from a folder have no `repository` or `revision`."""

    path: Path
    sha256: str
    repository: str | None = None
    revision: str | None = None


@dataclass(frozen=True)
class Weights:
    """Where one file of a network comes from.

    Attributes
    ----------
    source : a hub repository or a folder.
    revision, sha256 : the commit and the content that are wanted of a repository. Either is enough.
    variable : an environment variable that names another source, or is "off".
    option : the command's option that names another source, for messages.
    """

    source: str
    revision: str | None = None
    sha256: str | None = None
    file: str = "model.safetensors"
    variable: str | None = None
    option: str | None = None

    @property
    def in_folder(self) -> bool:
        return Path(self.source).expanduser().is_dir()

    def find(self) -> WeightsFile:
        """The file. The network is used only if it has never been downloaded.

        Raises
        ------
        WeightsUnavailableError : if it cannot be had.
        InputError : if the user named a wrong folder.
        """
        with _finding:
            return _find(self, self._stand_in)

    def missing(self, loss: str) -> str | None:
        """`None` if the file can be had. Otherwise the `loss` and its cause; each is logged only once."""
        with _finding:
            return _missing(self, self._stand_in, loss)

    def provenance(self, name: str) -> dict[str, str]:
        """What a model keeps to find this file again: its hash under `name`, and where it came from."""
        found = self.find()
        facts = {
            name: found.sha256,
            f"{name} repository": found.repository,
            f"{name} revision": found.revision,
        }
        return {key: value for key, value in facts.items() if value}

    @property
    def _stand_in(self) -> str | None:
        return os.environ.get(self.variable) or None if self.variable else None


def read_tensors(found: WeightsFile) -> Mapping[str, np.ndarray]:
    """The tensors of a safetensors file, once its hash is checked. Each is read on demand, as float32."""
    if found.repository:
        _check_hash(found)
    return _Tensors(found.path)


def hash_file(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _missing(weights: Weights, stand_in: str | None, loss: str) -> str | None:
    if cause := _failures.get((weights, stand_in)):
        said = f"{loss}, also for want of {stand_in or weights.source}"
    else:
        try:
            _find(weights, stand_in)
            return None
        except WeightsUnavailableError as error:
            cause = _failures[weights, stand_in] = str(error)
        said = f"{loss}, because {cause}"
    if stand_in != OFF:
        logging.getLogger("tagmask").warning(said)
    return f"{loss}, because {cause}"


@cache
def _find(weights: Weights, stand_in: str | None) -> WeightsFile:
    from tagmask.nn import hub

    if stand_in == OFF:
        raise WeightsUnavailableError(f"{weights.variable} is {OFF}")
    source = stand_in or weights.source
    if (folder := Path(source).expanduser()).is_dir():
        if not (path := folder / weights.file).is_file():
            raise InputError(f"a folder of weights must hold {weights.file}", folder)
        return WeightsFile(path, hash_file(path))
    if folder.exists():
        raise InputError(f"this is a file; name the folder that holds {weights.file}", folder)
    copies = hub.downloaded(source, weights.file)
    if not copies and not hub.is_repository_name(source):  # that check imports the hub's HTTP client
        raise InputError(
            "there is no such folder, and this is not the name of a Hugging Face repository", source
        )

    revision, sha256 = (weights.revision, weights.sha256) if source == weights.source else (None, None)
    if revision in copies:  # its hash is checked when it is read, so a start from the cache reads nothing
        return WeightsFile(copies[revision], sha256 or hash_file(copies[revision]), source, revision)
    for commit, path in copies.items() if sha256 or not revision else ():
        if sha256 in (None, digest := hash_file(path)):
            return WeightsFile(path, digest, source, commit)
    try:
        commit, path = hub.download(source, weights.file, revision, sha256)
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        naming = " or ".join(filter(None, (weights.option, weights.variable)))
        cause = error if isinstance(error, TagmaskError) else type(error).__name__
        address = f"https://huggingface.co/{source}/resolve/{revision or 'main'}/{weights.file}"
        raise WeightsUnavailableError(
            f"the weights of {source} are not on this machine, and could not be downloaded ({cause}). "
            f"Run once with a network, or save {address} in a folder and name that folder with {naming}."
        ) from error
    found = WeightsFile(path, sha256 or hash_file(path), source, commit)
    _check_hash(found)
    return found


def _check_hash(found: WeightsFile) -> None:
    if hash_file(found.path) != found.sha256:
        raise InputError(
            f"the weights are damaged (their SHA-256 is not {found.sha256}); delete the file and run again",
            found.path.resolve(),
        )


class _Tensors(Mapping[str, np.ndarray]):
    def __init__(self, path: Path) -> None:
        from safetensors import SafetensorError, safe_open

        self._path = path
        try:
            self._file: Any = safe_open(path, "numpy")
        except SafetensorError as error:
            raise InputError(
                f"the weights are damaged ({error}); delete the file and fetch it again", path
            ) from None
        self._names = dict.fromkeys(self._file.keys())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        try:
            return np.asarray(self._file.get_tensor(name), np.float32)
        except TypeError:  # numpy has no bfloat16
            raise InputError(
                "the weights must be float32 or float16; save them again as either", self._path
            ) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
