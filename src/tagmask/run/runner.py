"""Running one function over many scenes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tagmask.dataset import Record
from tagmask.run.cache import Cache, Memo

Result = TypeVar("Result")


@dataclass
class Runner:
    """Where per-scene work runs, and the cache that it uses."""

    cache: Cache = field(default_factory=lambda: Cache(None))
    jobs: int = 1

    def map(
        self, work: Callable[[Record, Memo], Result], records: Sequence[Record], description: str
    ) -> Iterator[Result]:
        """`work(record, memo)` for each record, in order. `work` must be safe in threads, and picklable."""
        return (work(record, self.cache.memo(record)) for record in records)
