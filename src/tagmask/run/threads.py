"""Running per-scene work in this process, with one core for each scene."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1

_worker = threading.local()


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # there is no such file, or its quota is "max"
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in names).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


def threads_per_call() -> int:
    """How many cores the work on one scene may use: its share in a run over many, and otherwise all."""
    return getattr(_worker, "threads", None) or usable_cores()


def in_order[Item, Result](
    submit: Callable[[Item], Future],
    items: Iterable[Item],
    window: Callable[[], int],
    gather: Callable[[list[Future]], Iterable[Result]],
) -> Iterator[Result]:
    """The results of the futures that `submit` gives, with at most `window()` of them unread.

    `gather` is given the oldest future and any finished ones after it, to fetch in one round trip.
    """
    pending: deque[Future] = deque()

    def oldest() -> Iterable[Result]:
        futures = [pending.popleft()]
        while pending and pending[0].done():
            futures.append(pending.popleft())
        return gather(futures)

    for item in items:
        pending.append(submit(item))
        while len(pending) >= window():
            yield from oldest()
    while pending:
        yield from oldest()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """`function` of each item, in order. If the reader stops, running calls end and no other begins."""
    with serial_libraries:
        share = max(1, jobs // max(1, len(items)))
        pool = ThreadPoolExecutor(jobs, "tagmask", partial(serial_libraries.enter_thread, share))
        try:
            yield from in_order(
                lambda item: pool.submit(function, item), items, lambda: 3 * jobs, partial(map, Future.result)
            )
        finally:
            pool.shutdown(cancel_futures=True)


class _SerialLibraries:
    """Holds BLAS, OpenMP and OpenCV to one thread, so that cores are not oversubscribed and sums round alike.

    Those limits belong to the whole process, so they are lifted when the last user leaves.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = self._modules = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        import cv2
        import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which must be loaded to be limited)
        from threadpoolctl import ThreadpoolController

        with self._lock:
            if not self._users:
                # Finding the libraries takes milliseconds, and only an import loads another.
                if self._modules != len(sys.modules):
                    self._libraries, self._modules = ThreadpoolController(), len(sys.modules)
                self._undo.enter_context(self._libraries.select(user_api="blas").limit(limits=1))
                self._undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    def enter_thread(self, threads: int = 1) -> None:
        """Set what is kept for each thread: OpenMP's limit, and `threads_per_call`."""
        _worker.threads = threads
        self._libraries.select(user_api="openmp").limit(limits=1)


serial_libraries = _SerialLibraries()
