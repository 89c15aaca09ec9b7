"""Recipes: the only code that wires the stages together."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tagmask.errors import InputError

if TYPE_CHECKING:
    from tagmask.recipes.base import Recipe

# Named as "module:class", so that a recipe is imported only when it is used.
RECIPES = {
    "default": "tagmask.recipes.default:DefaultRecipe",
    "kanezaki2011": "tagmask.recipes.kanezaki2011:KanezakiRecipe",
    "pantofaru2008": "tagmask.recipes.pantofaru2008:PantofaruRecipe",
}


def recipe_class(name: str) -> type[Recipe]:
    """The recipe with this name."""
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; the recipes are {', '.join(RECIPES)}")
    return resolve_name(RECIPES[name])
