"""Disjoint sets for kernels. Each node points at a lower one of its set, and the lowest at itself."""

import numpy as np

from tagmask.util.jit import kernel


@kernel
def unite(parents: np.ndarray, one: int, other: int) -> None:
    """Make one set of those of two nodes, in the int32 `parents`."""
    while parents[one] != one:
        parents[one] = parents[parents[one]]
        one = parents[one]
    while parents[other] != other:
        parents[other] = parents[parents[other]]
        other = parents[other]
    parents[max(one, other)] = min(one, other)


@kernel
def number_sets(parents: np.ndarray) -> int:
    """Replace each node's parent by its set's number, in the order of their lowest nodes. Gives the count."""
    count = 0
    for node in range(len(parents)):
        if parents[node] == node:
            parents[node] = count
            count += 1
        else:
            parents[node] = parents[parents[node]]
    return count
