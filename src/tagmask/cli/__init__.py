"""The `tagmask` command. Nothing heavy is imported until a command runs, so that `--help` is quick."""

import gc
import os
import signal
import sys
from types import FrameType

from tagmask.cli.commands import app
from tagmask.cli.messages import notes_on_stderr, print_error
from tagmask.errors import TagmaskError


def main() -> None:
    """The program: `run`, in a process of its own."""
    # SIGTERM unwinds as Ctrl-C does, so that no half-written file stays.
    signal.signal(signal.SIGTERM, _stop)
    # Imports make many objects that all stay alive, so searching them for cycles delays the start.
    gc.set_threshold(100_000)
    try:
        run()
    finally:
        gc.freeze()  # so that the interpreter does not search them as it exits either


def run(arguments: list[str] | None = None) -> None:
    """Run a command, and exit: with 1 for bad input, 2 for bad usage, and 130 or 143 when stopped."""
    try:
        with notes_on_stderr():
            app(arguments, prog_name="tagmask")
    except TagmaskError as error:
        print_error(error)
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        print_error(TagmaskError(f"{os.fsdecode(error.filename)}: {error.strerror}"))
        sys.exit(1)
    except MemoryError:
        print_error(TagmaskError("there is not enough memory; free some, or use fewer or smaller scenes"))
        sys.exit(1)


def _stop(number: int, frame: FrameType | None) -> None:
    sys.exit(128 + number)
