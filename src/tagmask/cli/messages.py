"""Text for the terminal. Names come from users' files, so they are printed as they are, never as markup."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tagmask.errors import InputError, TagmaskError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, aside: bool = False) -> None:
    """Print to standard output or, `aside`, to standard error, with escapes for what would not show."""
    stream = sys.stderr if aside else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def print_error(error: TagmaskError) -> None:
    """A line for each problem."""
    if not isinstance(error, InputError):
        say(f"error: {error}", aside=True)
        return
    for problem in error.problems:
        say(f"error: {problem}" if problem.fatal else str(problem), aside=True)


@contextmanager
def notes_on_stderr() -> Iterator[None]:
    """Print what the library logs."""
    log, handler = logging.getLogger("tagmask"), _Notes()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), aside=True)
