"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable, Iterator


def someone_is_watching() -> bool:
    """Whether this is a terminal or a notebook, and not a log or a pipe."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def with_progress[Item](items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """The items, counted by a bar that goes when they end."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task(description[:1].upper() + description[1:], total=total)
        for item in items:
            bar.advance(task)
            yield item
