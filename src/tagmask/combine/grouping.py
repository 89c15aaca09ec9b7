"""Deciding which sites of a class are one object."""

from dataclasses import dataclass

import numpy as np

from tagmask.combine.specks import connected_patches
from tagmask.labels import VOID
from tagmask.regions import Regions

# A piece with less than this share of its part or its box is a scrap of a neighbour, not an object.
SCRAP = 1 / 3
SCRAP_REACH = 0.05  # metres from a scrap to the object that it joins


@dataclass(frozen=True, eq=False)
class Pieces:
    """A scene cut into pieces, each of one class.

    Attributes
    ----------
    labels : int32, the piece of each site.
    classes : (pieces,) uint8, 255 for void.
    parts : (pieces,) the whole thing that each is known to be, or to be cut from; -1 if it is *loose*.
    """

    labels: np.ndarray
    classes: np.ndarray
    parts: np.ndarray

    @classmethod
    def of(cls, atoms: np.ndarray, classes: np.ndarray, parts: np.ndarray) -> Pieces:
        """One piece for each pair of a class and a part that the atoms have. Atom -1 is void."""
        pairs = np.append((parts.astype(np.int64) + 1) * 256 + classes, VOID)
        codes, piece_of = np.unique(pairs, return_inverse=True)
        return cls(piece_of.astype(np.int32).take(atoms), (codes % 256).astype(np.uint8), codes // 256 - 1)

    @property
    def mask(self) -> np.ndarray:
        """The class of each site."""
        return self.classes.take(self.labels)

    @property
    def areas(self) -> np.ndarray:
        """(pieces,) sites in each."""
        return Regions.of_atoms(self.labels, len(self.classes)).atom_sizes

    def painted(self, sites: np.ndarray, label: int) -> Pieces:
        """With one more loose piece, of the class `label`, where the bool map `sites` is set."""
        labels = np.where(sites, np.int32(len(self.classes)), self.labels)
        return Pieces(labels, np.append(self.classes, np.uint8(label)), np.append(self.parts, -1))


def overlay(pieces: Pieces, drawn: np.ndarray) -> Pieces:
    """Lay drawn classes over the pieces. A part takes the class drawn on it, unless that only grazes it."""
    changed = (drawn != VOID) & (drawn != pieces.mask)
    pairs, pair_of = np.unique(pieces.labels[changed] * np.int64(256) + drawn[changed], return_inverse=True)
    labels = pieces.labels.copy()
    labels[changed] = len(pieces.classes) + pair_of
    classes, parts = (
        np.append(pieces.classes, pairs % 256),
        np.append(pieces.parts, pieces.parts[pairs // 256]),
    )
    cut = Pieces.of(labels, classes, parts)

    areas = cut.areas
    scraps = areas < SCRAP * np.bincount(cut.parts + 1, areas)[cut.parts + 1]
    scraps &= np.isin(cut.parts, parts[len(pieces.classes) :])
    return Pieces.of(cut.labels, cut.classes, np.where(scraps, -1, cut.parts))


def settle_patches(pieces: Pieces) -> Pieces:
    """In an image, each loose patch joins the part of its class that it borders most, or stands alone."""
    patches = connected_patches(pieces.labels)
    piece_of = patches.atom_values(pieces.labels)
    classes, loose = pieces.classes[piece_of], pieces.parts[piece_of] < 0
    label_of = np.where(loose, len(pieces.classes) + np.arange(len(loose), dtype=np.int32), piece_of)
    if not loose.all():
        pairs, lengths = patches.adjacency()
        loose_first = np.where(loose[pairs[:, :1]], pairs, pairs[:, ::-1])
        # Where a guest has several hosts, the last assignment holds, and that has the longest border.
        guests, hosts = loose_first[np.argsort(lengths, kind="stable")].T
        joins = loose[guests] & ~loose[hosts] & (classes[guests] == classes[hosts])
        label_of[guests[joins]] = piece_of[hosts[joins]]
    parts = np.append(pieces.parts, np.full(len(loose), -1))
    return Pieces(label_of.take(patches.atoms), np.append(pieces.classes, classes), parts)


def settle_points(pieces: Pieces, points: np.ndarray) -> Pieces:
    """Each point of a small loose piece joins the nearest part of its class, if one is within reach."""
    areas, loose = pieces.areas, pieces.parts < 0
    largest = np.zeros(VOID + 1)
    np.maximum.at(largest, pieces.classes[~loose], areas[~loose])
    scraps = loose & (areas > 0) & (areas < SCRAP * largest[pieces.classes])
    if not scraps.any():
        return pieces
    from scipy.spatial import KDTree

    labels, valid = pieces.labels.copy(), ~np.isnan(points[..., 0])
    for label in np.unique(pieces.classes[scraps]):
        guests, hosts = ((kind & (pieces.classes == label))[labels] & valid for kind in (scraps, ~loose))
        if hosts.any():
            tree = KDTree(points[hosts], balanced_tree=False)
            distances, nearest = tree.query(points[guests], distance_upper_bound=SCRAP_REACH)
            joined = labels[hosts].take(nearest, mode="clip")
            labels[guests] = np.where(np.isfinite(distances), joined, labels[guests])
    return Pieces(labels, pieces.classes, pieces.parts)
