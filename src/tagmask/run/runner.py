"""Running one function over many scenes."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from tagmask.dataset import Record
from tagmask.errors import InputError, Problem
from tagmask.run.cache import Cache, SceneCache
from tagmask.run.memory import memory_blamed_on
from tagmask.run.progress import someone_is_watching, with_progress
from tagmask.run.threads import map_in_threads, usable_cores


@dataclass
class Runner:
    """Where per-scene work runs, and the cache that it uses.

    With the address of a dask scheduler as `cluster`, the work runs there and not in `jobs` threads.
    """

    cache: Cache = field(default_factory=lambda: Cache(None))
    jobs: int = 1
    cluster: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}")

    @classmethod
    def create(cls, jobs: int | None = None, cache: bool = True, cluster: str | None = None) -> Runner:
        """The runner that the options of a command describe. By default it uses every core."""
        store = Cache.default() if cache else Cache(None)
        return cls(store, usable_cores() if jobs is None else jobs, cluster, someone_is_watching())

    def map[Result](
        self, work: Callable[[Record, SceneCache], Result], records: Sequence[Record], description: str
    ) -> Iterator[Result]:
        """`work(record, cached)` for each record, in order. `work` must be safe in threads, and picklable.

        No result follows a record with bad input. The rest are still tried, so that the
        `InputError` at the end lists every problem.
        """
        problems: list[Problem] = []
        with closing(self.attempt(work, records, description)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, InputError):
                    problems += outcome.problems
                elif not problems:
                    yield outcome
        if problems:
            raise InputError(dict.fromkeys(problems))

    def attempt[Result](
        self, work: Callable[[Record, SceneCache], Result], records: Sequence[Record], description: str
    ) -> Generator[Result | InputError]:
        """As `map`, but a record with bad input gives its `InputError` in place of a result."""
        guarded = partial(_guarded, work, 1 if self.cluster else min(self.jobs, len(records)))
        if self.cluster is None:
            outcomes = map_in_threads(partial(guarded, self.cache), records, self.jobs)
        else:
            from tagmask.run.cluster import map_on_cluster

            outcomes = map_on_cluster(guarded, records, self.cluster, self.cache.folder is not None)
        yield from self.shown(outcomes, len(records), description)

    def shown[Result](self, items: Iterator[Result], total: int, description: str) -> Iterator[Result]:
        """The items, counted by a progress bar if this runner shows any."""
        return with_progress(items, total, description) if self.progress else items


def _guarded[Result](
    work: Callable[[Record, SceneCache], Result], at_once: int, cache: Cache, record: Record
) -> Result | InputError:
    try:
        with memory_blamed_on(record.source, at_once):
            return work(record, cache.of_scene(record))
    except InputError as error:
        # A new error, because the traceback holds the scene's arrays. The stages know no file names.
        unplaced = (None, record.id)
        return InputError(
            replace(p, source=record.source) if p.source in unplaced else p for p in error.problems
        )
