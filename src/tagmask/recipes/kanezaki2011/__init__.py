"""Kanezaki, Harada and Kuniyoshi (2011): candidate segments, C3-HLAC and multiple-instance learning."""

from tagmask.recipes.kanezaki2011.recipe import KanezakiRecipe

__all__ = ["KanezakiRecipe"]
