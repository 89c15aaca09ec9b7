"""What the benchmarks share: timers, tables, and where results go."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row as soon as it is known. Floats get one decimal."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several calls, over all threads."""
    return _least(time.process_time, function, repeats)


def wall_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The least elapsed time of several calls."""
    return _least(time.perf_counter, function, repeats)


def _least(clock: Callable[[], float], function: Callable[[], object], repeats: int) -> float:
    spans = []
    for _ in range(repeats):
        start = clock()
        function()
        spans.append(clock() - start)
    return min(spans)
