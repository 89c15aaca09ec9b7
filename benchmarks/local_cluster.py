"""A real dask scheduler and worker processes, on loopback only."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_START_SECONDS = 120


@dataclass(frozen=True)
class LocalCluster:
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@contextmanager
def local_cluster(folder: Path, workers: int = 2) -> Iterator[LocalCluster]:
    """Start `dask scheduler` and `dask worker` in the repository's root, with their files in `folder`."""
    contact = folder / "scheduler.json"
    with ExitStack() as stack:
        log = stack.enter_context((folder / "dask.log").open("w"))

        def start(role: str, *options: str) -> subprocess.Popen:
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *_LOOPBACK, *options]
            process = subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        deadline = time.monotonic() + _START_SECONDS
        while not (contact.exists() and contact.read_text().endswith("}")):
            if scheduler.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the scheduler did not start; see {log.name}")
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        options = (address, "--no-nanny", "--nthreads", "1", "--local-directory", str(folder))
        processes = [start("worker", *options) for _ in range(workers)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, _START_SECONDS)
        yield LocalCluster(address, scheduler, processes)
