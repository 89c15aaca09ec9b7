"""A Potts random field, minimised by alpha-expansion: Boykov, Veksler and Zabih (2001)."""

import numpy as np

from tagmask.combine.min_cut import CutGraph
from tagmask.errors import InputError


def potts_energy(labels: np.ndarray, unary: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> float:
    """The cost of each node's label, plus the weight of each pair whose labels differ."""
    own = unary[np.arange(len(labels)), labels].sum(dtype=float)
    return float(own + weights[labels[pairs[:, 0]] != labels[pairs[:, 1]]].sum(dtype=float))


def alpha_expansion(unary: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(nodes,) labels whose `potts_energy` no class can lower by taking over any set of nodes.

    That is the minimum for two classes, and for more it is within twice the minimum if no cost is negative.

    Parameters
    ----------
    unary : (nodes, classes) costs. Infinity forbids a class, and each node must allow one.
    pairs : (edges, 2) nodes.
    weights : (edges,), 0 or more: the cost of giving a pair different classes.
    """
    unary, pairs, weights = _checked(unary, pairs, weights)
    nodes, classes = unary.shape
    graph = CutGraph(nodes, pairs)
    first, second = np.ascontiguousarray(pairs.T)
    labels = unary.argmin(axis=1)
    energy = potts_energy(labels, unary, pairs, weights)
    # The commonest classes go first: they clear most of the noise, which leaves little for the others to do.
    order = np.argsort(-np.bincount(labels, minlength=classes), kind="stable")
    turn = idle = 0
    while idle < classes:
        if idle <= 1:
            own = unary[np.arange(nodes), labels]
            borders = np.flatnonzero(labels[first] != labels[second])
        alpha, turn, idle = order[turn % classes], turn + 1, idle + 1
        # Each pair's four energies, as a cost of parting the two and a gain for each that takes alpha.
        gains, costs = own - unary[:, alpha], weights.copy()
        gains[labels == alpha] = np.inf
        open_borders = borders[(labels[first[borders]] != alpha) & (labels[second[borders]] != alpha)]
        costs[open_borders] /= 2
        gains += np.bincount(pairs[open_borders].ravel(), costs[open_borders].repeat(2), nodes)
        moved = graph.cut(gains, costs) & (labels != alpha)
        if moved.any():
            proposal = np.where(moved, alpha, labels)
            if (lower := potts_energy(proposal, unary, pairs, weights)) < energy - 1e-9:
                labels, energy, idle = proposal, lower, 1
    return labels


def _checked(unary: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    unary, pairs, weights = np.asarray(unary, float), np.asarray(pairs, np.intp), np.asarray(weights, float)
    if unary.ndim != 2 or not unary.size or not np.isfinite(unary.min(axis=1)).all():
        raise InputError("unary must have the shape (nodes, classes), and a finite least cost in each row")
    if weights.ndim != 1 or pairs.shape != (len(weights), 2):
        raise InputError(
            f"pairs and weights must be (edges, 2) and (edges,), not {pairs.shape} and {weights.shape}"
        )
    if not ((pairs >= 0) & (pairs < len(unary))).all():
        raise InputError(f"pairs must hold nodes from 0 to {len(unary) - 1}")
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise InputError("weights must be finite, and 0 or more")
    return unary, pairs, weights
