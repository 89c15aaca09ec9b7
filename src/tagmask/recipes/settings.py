"""A recipe's settings, from keywords or from the text of `--set NAME=VALUE`."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any

from tagmask.errors import InputError
from tagmask.recipes import recipe_class

_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def make_settings(recipe: str, given: Mapping[str, Any]) -> Any:
    """The recipe's `Settings`, with the `given` values in place of its defaults."""
    settings_class = recipe_class(recipe).Settings
    defaults = {field.name: field.default for field in fields(settings_class)}
    # `beta: float = 1` must take 0.5, so an annotation outranks the type of the default.
    floats = {field.name for field in fields(settings_class) if field.type in (float, "float")}
    values = {}
    for spelling, value in {**defaults, **given}.items():
        name = spelling.replace("-", "_")
        if name not in defaults:
            guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(name, defaults, 1))
            known = ", ".join(f"{key}={default}" for key, default in defaults.items()) or "none"
            raise InputError(f"the recipe {recipe} has no setting {name!r}{guess}; its settings are {known}")
        values[name] = _typed(name, value, float if name in floats else type(defaults[name]))
    try:
        return settings_class(**values)
    except ValueError as error:
        raise InputError(str(error)) from None


def _typed(name: str, value: Any, kind: type) -> Any:
    if kind is str and isinstance(value, str | PathLike):
        return fspath(value)
    if kind is bool and (word := str(value).strip().lower()) in _TRUTHS:
        return _TRUTHS[word]
    accepted = (str, Integral if kind is int else Real)
    if kind in (int, float) and isinstance(value, accepted) and not isinstance(value, bool):
        with suppress(ValueError):
            if not math.isnan(number := kind(str(value))):
                return number
    raise InputError(f"the setting {name} must be {_WANTED[kind]}, not {value!r}")
