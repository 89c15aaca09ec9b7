"""A recipe's parts, and fitted learners, as the plain named arrays that a model file holds."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tagmask.run.cache import Arrays


class Storable(Protocol):
    @property
    def fitted_names(self) -> Sequence[str]:
        """The attributes that predicting needs."""


def as_part(part: str, arrays: Arrays) -> Arrays:
    """The entries of a state that hold these arrays, under the name `part`."""
    return {f"{part}.{name}": array for name, array in arrays.items()}


def part_of(state: Arrays, part: str) -> Arrays:
    """The inverse of `as_part`; empty if the state has no such part."""
    prefix = f"{part}."
    return {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}


def fitted_arrays(learner: Storable) -> Arrays:
    """What a learner has learned. They are in C order, so that sums round alike once they are stored."""
    return {name: np.array(getattr(learner, name), order="C") for name in learner.fitted_names}


def restored[Learner: Storable](learner: Learner, arrays: Arrays) -> Learner:
    """The inverse of `fitted_arrays`, given a new learner with the same settings."""
    for name in learner.fitted_names:
        setattr(learner, name, arrays[name])
    return learner
