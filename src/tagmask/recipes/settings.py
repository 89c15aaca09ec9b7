"""A recipe's settings, from keywords or from the text of `--set NAME=VALUE`."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any

from tagmask.errors import InputError, check_choice
from tagmask.recipes import recipe_class

_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def make_settings(recipe: str, given: Mapping[str, Any]) -> Any:
    """The recipe's `Settings`, with the `given` values in place of its defaults.

    A name in its `PRESETS` stands for several values, which those given by name outrank.
    """
    settings_class = recipe_class(recipe).Settings
    defaults = {field.name: field.default for field in fields(settings_class)}
    # `beta: float = 1` must take 0.5, so an annotation outranks the type of the default.
    floats = {field.name for field in fields(settings_class) if field.type in (float, "float")}
    presets = getattr(settings_class, "PRESETS", {})
    values = {}
    for spelling, value in {**defaults, **_expanded(given, presets)}.items():
        name = spelling.replace("-", "_")
        if name not in defaults:
            close = get_close_matches(name, [*defaults, *presets], 1)
            guess = "".join(f" (did you mean {each}?)" for each in close)
            known = ", ".join(f"{key}={default}" for key, default in defaults.items()) or "none"
            raise InputError(f"the recipe {recipe} has no setting {name!r}{guess}; its settings are {known}")
        values[name] = _typed(name, value, float if name in floats else type(defaults[name]))
    try:
        return settings_class(**values)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_ranges(settings: Any, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse a setting that lies outside its least and greatest values."""
    for name, (least, most) in ranges.items():
        if not least <= (value := getattr(settings, name)) <= most:
            wanted = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise InputError(f"the setting {name} must be {wanted}, not {value}")


def _expanded(given: Mapping[str, Any], presets: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    implied: dict[str, Any] = {}
    for name, choices in presets.items():
        if name in given:
            check_choice(f"the setting {name}", str(given[name]), choices)
            implied |= choices[str(given[name])]
    return implied | {name: value for name, value in given.items() if name not in presets}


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
