"""Options that several commands take together, and how they become keywords of the API."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option

from tagmask.cli import options as o
from tagmask.errors import InputError
from tagmask.io.read_options import ReadOptions

Keywords = dict[str, Any]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show a group's options in place of each parameter that has its name, which gets their keywords."""
    own = signature(command).parameters
    options = {name: signature(group).parameters for name, group in _GROUPS.items() if name in own}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, members in options.items():
            given[name] = _GROUPS[name](**{member: given.pop(member) for member in members})
        command(**given)

    return _declare(run, [each for name in own for each in options.get(name, {name: own[name]}).values()])


def _declare(function: Callable, parameters: Iterable[Parameter]) -> Callable:
    """Give a function of `**keywords` the parameters that typer is to read from it."""
    named = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(function)["__signature__"] = Signature(named)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return function


def _reading_flags() -> Iterable[Parameter]:
    for option in fields(ReadOptions):
        kind, metavar, text = (option.metadata[key] for key in ("kind", "metavar", "help"))
        flag = Option("--" + option.name.replace("_", "-"), metavar=metavar, help=text)
        annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
        yield Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)


def _learning(
    classes: o.Classes = None,
    no_names: o.NoNames = False,
    no_background: o.NoBackground = False,
    recipe: o.Recipe = "default",
    quality: o.Quality = None,
    backbone: o.Backbone = None,
    settings: o.Settings = None,
    seed: o.Seed = 0,
) -> Keywords:
    chosen = _recipe_settings(recipe, settings, backbone, quality) | ({"names": False} if no_names else {})
    return dict(recipe=recipe, classes=classes, background=not no_background, seed=seed, **chosen)


def _writing(
    formats: o.Formats = None,
    ply: o.Ply = False,
    segmentations: o.Segmentations = False,
    pixel_size: o.PixelSize = None,
) -> Keywords:
    return {"formats": formats or (), "ply": ply, "segmentations": segmentations, "pixel_size": pixel_size}


def _running(jobs: o.Jobs = None, cluster: o.Cluster = None, no_cache: o.NoCache = False) -> Keywords:
    return {"jobs": jobs, "cluster": cluster, "cache": not no_cache}


def _recipe_settings(
    recipe: str, assignments: list[str] | None, backbone: str | None, quality: str | None
) -> Keywords:
    """The settings that `--set`, `--backbone` and `--quality` name, checked before any data is read."""
    from tagmask.recipes.settings import make_settings

    settings: Keywords = {}
    for assignment in assignments or ():
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        settings[name] = value
    for name, flag in (("backbone", backbone), ("quality", quality)):
        if flag is not None and settings.setdefault(name, flag) != flag:
            raise InputError(f"--{name} {flag} and --set {name}={settings[name]} disagree")
    make_settings(recipe, settings)
    return settings


_GROUPS: dict[str, Callable[..., Keywords]] = {
    "reading": _declare(lambda **flags: flags, _reading_flags()),
    "learning": _learning,
    "writing": _writing,
    "running": _running,
}
