"""The recipe of Pantofaru, Schmid and Hebert (2008)."""

from tagmask.recipes.pantofaru2008.recipe import PantofaruRecipe
from tagmask.recipes.pantofaru2008.segmentations import segment_photo

__all__ = ["PantofaruRecipe", "segment_photo"]
