"""What is remembered of each part, and of each pair of parts that lie close together."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(eq=False)
class Part:
    """A piece of a physical object, or all of it. A view weighs the square root of its pixels.

    Attributes
    ----------
    votes : (classes + 1,) for each class, and last for having none. A partly hidden view counts less.
    scores : (classes + 1,) those votes, each times its score.
    first, last : the first and last frame that saw it, counted from 0.
    views : how many frames saw it as a thing; `standing`, how many of those on a level support.
    clear_views : `views`, with those that are partly hidden counting less.
    weight, missed : that of all its views, and that of the views that took it for a support.
    centre, scatter, radius, colour : of its points: their (3,) mean in metres, (3, 3) covariance, root mean
        square distance from the centre, and (3,) mean RGB.
    top : about how high it reaches, along the normal of the level supports.
    vacant : how many frames in a row have seen empty space in its place.
    remains : once it has gone, a sample of the (N, 3) points that it had.
    id : that of the object which it was last a part of, or 0.
    """

    number: int
    map: int
    first: int
    votes: np.ndarray
    scores: np.ndarray
    last: int = 0
    views: int = 0
    clear_views: float = 0.0
    standing: int = 0
    weight: float = 0.0
    missed: float = 0.0
    points: int = 0
    centre: np.ndarray = field(default_factory=lambda: np.zeros(3))
    scatter: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))
    radius: float = 0.0
    top: float = 0.0
    colour: np.ndarray = field(default_factory=lambda: np.zeros(3))
    vacant: int = 0
    remains: np.ndarray | None = None
    id: int = 0


@dataclass(slots=True)
class Bond:
    """The weights of the views that saw two parts in one segment, in two, and in two that touch."""

    together: float = 0.0
    apart: float = 0.0
    touching: float = 0.0

    def __add__(self, other: Bond) -> Bond:
        return Bond(self.together + other.together, self.apart + other.apart, self.touching + other.touching)


Bonds = dict[tuple[int, int], Bond]


def pair(one: int, other: int) -> tuple[int, int]:
    """The key of two parts in `Bonds`."""
    return (one, other) if one < other else (other, one)
