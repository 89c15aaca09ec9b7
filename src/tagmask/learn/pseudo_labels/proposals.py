"""One scene as the default learner sees it: weighted proposals, and what the labels say of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagmask.supervision import Group, Supervision

DRAWN_WEIGHT = 7.0


@dataclass(frozen=True, eq=False)
class OwnClasses:
    """A `Supervision` with a column only for each class that the scene may hold, so that many cost nothing.

    Attributes
    ----------
    labels : (L,) the class of each column, in rising order.
    allowed : (n, L) bool. Nothing is known of a row with no class allowed.
    drawn : (n, L) rows that sum to 1 where a mask speaks, and to 0 elsewhere.
    groups : where each class must appear; their labels are columns.
    complete : whether every other class is known to be absent.
    """

    labels: np.ndarray
    allowed: np.ndarray
    drawn: np.ndarray
    groups: tuple[Group, ...]
    complete: bool

    @classmethod
    def of(cls, supervision: Supervision) -> OwnClasses:
        allowed = supervision.allowed if supervision.complete else supervision.drawn > 0
        labels = np.flatnonzero(allowed.any(axis=0))
        drawn = supervision.drawn[:, labels]
        groups = []
        for group in supervision.groups:
            if len(members := group.members[allowed[group.members, group.label]]):
                groups.append(Group(int(np.searchsorted(labels, group.label)), members, group.boxed))
        drawn /= np.maximum(drawn.sum(axis=1, keepdims=True), np.float32(1e-9))
        return cls(labels, allowed[:, labels], drawn, tuple(groups), supervision.complete)

    def subset(self, rows: np.ndarray) -> OwnClasses:
        """Some of the rows, without the groups."""
        return OwnClasses(self.labels, self.allowed[rows], self.drawn[rows], (), self.complete)

    def holds(self, classes: int) -> np.ndarray:
        """(classes,) bool: those that the labels say the scene holds."""
        return np.bincount(self.labels, minlength=classes) > 0

    def widened(self, values: np.ndarray, classes: int) -> np.ndarray:
        """(n, L) values as (n, classes) float32, with 0 for the classes that the scene cannot hold."""
        wide = np.zeros((len(values), classes), np.float32)
        wide[:, self.labels] = values
        return wide

    def sparse(self, values: np.ndarray, classes: int) -> sparse.csr_array:
        """As `widened`, in the room that the values take."""
        rows, columns = values.shape
        parts = (values.ravel(), np.tile(self.labels, rows), columns * np.arange(rows + 1))
        return sparse.csr_array(parts, (rows, classes), np.float32)

    @cached_property
    def settled(self) -> np.ndarray:
        """(n,) bool: the proposals that a mask speaks of."""
        return np.any(self.drawn, axis=1)

    @property
    def authority(self) -> np.ndarray:
        """(n,) each row's weight in training: more if it is drawn than if its class is inferred."""
        return np.where(self.settled, DRAWN_WEIGHT, 1)


@dataclass(frozen=True, eq=False)
class Proposals:
    """The parts of one scene.

    Attributes
    ----------
    features : (n, D)
    weights : (n,) the share of the scene that each covers.
    salience : (n,) how much each stands out, whatever its class: a log ratio, 0 for the average.
    periphery : (n,) from 0 to 1, how much of each lies on the edge of the view.
    whole : (n,) bool, true for what is known to be one whole object, as geometry can tell.
    supervision : its columns are the scene's own classes.
    borders : (n, n) or `None`, the length of the border between each two, and within each.
    name_cue : (n, classes) or `None`: log odds from each class's name, times the trust in that name.
    """

    features: np.ndarray
    weights: np.ndarray
    salience: np.ndarray
    periphery: np.ndarray
    whole: np.ndarray
    supervision: OwnClasses
    borders: np.ndarray | None = None
    name_cue: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.features)

    @property
    def emphasis(self) -> np.ndarray:
        """(n,) weights by which small proposals and whole objects count beyond their area."""
        return np.sqrt(self.weights) * (1 + 9 * self.whole)
