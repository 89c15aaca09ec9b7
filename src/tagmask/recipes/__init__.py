"""Recipes: the only code that wires the stages together. To add one, write its file."""

from pkgutil import iter_modules, resolve_name
from string import digits
from typing import TYPE_CHECKING

from tagmask.errors import InputError

if TYPE_CHECKING:
    from tagmask.recipes.base import Recipe

_SHARED_MODULES = ("base", "settings", "state")
# Every other module is a recipe, imported when it is first asked for: `my_idea` holds `MyIdeaRecipe`.
RECIPES = {
    name: f"{__name__}.{name}:{name.rstrip(digits).title().replace('_', '')}Recipe"
    for _, name, _ in iter_modules(__path__)
    if name not in _SHARED_MODULES
}


def recipe_class(name: str) -> "type[Recipe]":
    """The recipe with this name."""
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; the recipes are {', '.join(RECIPES)}")
    return resolve_name(RECIPES[name])
