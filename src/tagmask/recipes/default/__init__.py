"""The default recipe: frozen DINOv2 tokens, colour and geometry, and one learner for every kind of label."""

from tagmask.recipes.default.recipe import DefaultRecipe

__all__ = ["DefaultRecipe"]
