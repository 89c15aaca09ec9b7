"""Errors that are meant for the user: the command prints them without a traceback."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path


class TagmaskError(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input. A problem that is not `fatal` is only reported."""

    message: str
    source: Path | str | None = None
    line: int | None = None
    fatal: bool = True

    def __str__(self) -> str:
        if self.source is None:
            return self.message
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.message}"


class InputError(TagmaskError, ValueError):
    """Bad input, as one message or as every problem that was found."""

    def __init__(
        self, problems: str | Iterable[Problem], source: Path | str | None = None, line: int | None = None
    ) -> None:
        self.problems = [Problem(problems, source, line)] if isinstance(problems, str) else list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


@contextmanager
def blame(source: Path | str) -> Iterator[None]:
    """Name `source` in any `InputError` raised inside that names no file yet."""
    try:
        yield
    except InputError as error:
        raise InputError(replace(p, source=p.source or source) for p in error.problems) from None


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a file that the system would not open or read."""
    return InputError(f"cannot be read: {error.strerror}", path)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is none of the choices."""
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
