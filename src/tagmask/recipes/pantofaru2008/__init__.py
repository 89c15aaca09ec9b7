"""The recipe of Pantofaru, Schmid and Hebert (2008)."""

from tagmask.recipes.pantofaru2008.recipe import PantofaruRecipe

__all__ = ["PantofaruRecipe"]
