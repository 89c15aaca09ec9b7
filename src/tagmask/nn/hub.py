"""The Hugging Face hub and its download cache, with telemetry off."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagmask.errors import TagmaskError

_LONGEST_WAIT = 24 * 3600  # seconds; a timeout of years, meant as "never", overflows in the hub's HTTP client


def is_repository_name(name: str) -> bool:
    try:
        _client().try_to_load_from_cache(name, "config.json")
    except ValueError:
        return False
    return True


def downloaded(repository: str, file: str) -> dict[str, Path]:
    """The copies of a file on this machine, by commit, the latest download first."""
    folder = Path(_client().constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    copies = {commit.name: commit / file for commit in folder.glob("*") if (commit / file).is_file()}
    return dict(sorted(copies.items(), key=lambda copy: -copy[1].lstat().st_mtime))


def download(repository: str, file: str, revision: str | None, sha256: str | None) -> tuple[str, Path]:
    """The commit and the path of a file. Given only its `sha256`, the repository's history is searched."""
    client = _client()
    for commit in [revision] if revision else _history(repository):
        remote = client.get_hf_file_metadata(client.hf_hub_url(repository, file, revision=commit))
        if revision or sha256 in (None, remote.etag):
            logging.getLogger("tagmask").info(
                "Downloading %s of %s (%d MB), once", file, repository, round(remote.size / 1e6)
            )
            return remote.commit_hash, Path(
                client.hf_hub_download(repository, file, revision=remote.commit_hash)
            )
    raise TagmaskError(f"no revision has the SHA-256 {sha256}")


def _history(repository: str) -> Iterator[str]:
    yield "main"
    yield from (commit.commit_id for commit in _client().list_repo_commits(repository))


def _client() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # the program may have imported it already
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    return huggingface_hub
