"""Running per-scene work on the workers of a dask.distributed scheduler."""

import logging
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from secrets import token_hex
from typing import Any

from tagmask.dataset import Record
from tagmask.errors import InputError, TagmaskError
from tagmask.run.cache import Cache
from tagmask.run.threads import in_order, serial_libraries
from tagmask.util.wording import needs_extra
from tagmask.version import __version__

try:
    import distributed
except ImportError:
    raise TagmaskError(needs_extra("--cluster", "cluster")) from None


_LOST = (CancelledError, distributed.comm.CommClosedError)
_CONNECT_SECONDS = 10
_SCENES_PER_THREAD = 4


def map_on_cluster[Result](
    work: Callable[[Cache, Record], Result], records: Sequence[Record], address: str, cached: bool
) -> Iterator[Result]:
    """`work(cache, record)` for each record, in order. Each worker uses its own machine's cache."""
    with _without_tracebacks(), _connect(address) as client:
        job = _Job(work, cached)
        window = _Window(client, address)

        def submit(record: Record) -> Any:
            # As bytes, which dask does not search for tasks. A random key saves hashing them.
            return client.submit(_run, job.name, pickle.dumps(record), key=f"tagmask-{token_hex(16)}")

        try:
            client.register_plugin(job)
            yield from in_order(submit, records, window, client.gather)
        except ModuleNotFoundError as error:
            raise TagmaskError(
                f"{address}: install tagmask on the scheduler and each worker: {error}"
            ) from None
        except distributed.KilledWorker:
            raise TagmaskError(
                f"{address}: one scene ended several workers in turn; give them more memory, or fewer threads"
            ) from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, _LOST):
                raise
            raise TagmaskError(
                f"{address}: the scheduler was lost; run the command again to resume"
            ) from None
        finally:
            if client.status == "running":
                with suppress(Exception):  # a failure to tidy up must not hide the cause
                    client.unregister_worker_plugin(job.name)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """dask logs pages of them when it loses the scheduler, which is raised here as one line."""

    def plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    log = logging.getLogger("distributed.client")
    log.addFilter(plain)
    try:
        yield
    finally:
        log.removeFilter(plain)


def _connect(address: str) -> distributed.Client:
    if not address.strip():  # dask would start a cluster of its own
        raise InputError("--cluster needs the scheduler's address, such as tcp://host:8786")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="tagmask")
    except (OSError, ValueError) as error:
        raise TagmaskError(
            f"{address}: no dask scheduler answers ({error}); start `dask scheduler`"
        ) from None


class _Window:
    """How many scenes may be in flight. It follows the cluster as workers come and go."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address = client, address
        self._threads = -1
        self._asked = -float("inf")

    def __call__(self) -> int:
        if time.monotonic() > self._asked + 2:
            threads = sum(self._client.nthreads().values())
            if not threads and self._threads:
                logging.getLogger("tagmask").warning("%s has no workers; waiting for one", self._address)
            self._threads, self._asked = threads, time.monotonic()
        return _SCENES_PER_THREAD * max(self._threads, 1)


class _Job(distributed.WorkerPlugin):
    """The work, with any model in it. The scheduler sends a plugin once to each worker, late ones too."""

    def __init__(self, work: Callable[[Cache, Record], Any], cached: bool) -> None:
        self.name = f"tagmask-{token_hex(8)}"
        self._version = __version__
        self._pickled = pickle.dumps(work)
        self._cached = cached

    def setup(self, worker: Any) -> None:
        # The work stays pickled until now, because ONNX Runtime reads this when it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        self._lock = threading.Lock()
        self._limits = ExitStack()
        self._work: Callable[[Record], Any] | None = None

    def teardown(self, worker: Any) -> None:
        self._limits.close()

    def run(self, record: Record) -> Any:
        with self._lock:
            if self._version != __version__:
                raise TagmaskError(f"a worker has tagmask {__version__}; install {self._version} there")
            if self._work is None:
                cache = Cache.default() if self._cached else Cache(None)
                self._work = partial(pickle.loads(self._pickled), cache)
                self._limits.enter_context(serial_libraries)
        serial_libraries.enter_thread()
        return self._work(record)


def _run(job: str, record: bytes) -> Any:
    plugin: Any = distributed.get_worker().plugins[job]
    return plugin.run(pickle.loads(record))
