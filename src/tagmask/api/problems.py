"""Telling the user what is wrong with the input."""

import logging
from collections.abc import Sequence

from tagmask.errors import InputError, Problem

_MAX_WARNINGS = 10


def warn_of(problems: Sequence[Problem]) -> None:
    """Log the problems that are not fatal."""
    log = logging.getLogger("tagmask")
    mild = [problem for problem in problems if not problem.fatal]
    for problem in mild[:_MAX_WARNINGS]:
        log.warning("%s", problem)
    if len(mild) > _MAX_WARNINGS:
        log.warning("and %d more, which `tagmask check` lists", len(mild) - _MAX_WARNINGS)


def raise_fatal(problems: Sequence[Problem]) -> None:
    """Raise all the fatal problems together, after logging the others."""
    warn_of(problems)
    if fatal := [problem for problem in problems if problem.fatal]:
        raise InputError(dict.fromkeys(fatal))
