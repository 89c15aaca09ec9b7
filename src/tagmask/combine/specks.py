"""Removing specks and pinholes from a label image."""

import numpy as np

from tagmask.labels import VOID
from tagmask.regions import Regions
from tagmask.util.jit import kernel
from tagmask.util.union_find import number_sets, unite

# As shares of the image: a patch below the first always goes, and one above the second always stays.
ALWAYS_SPECK = 1 / 8000
NEVER_SPECK = 1 / 200
# In between, a patch goes if its evidence is below this share of the object that it should be compared with.
RELATIVE_SPECK = 1 / 50


def connected_patches(values: np.ndarray, corners: bool = True) -> Regions:
    """The patches of equal value in an (H, W) image, as atoms. With `corners`, diagonal pixels touch."""
    patches, count = _connected(values, int(corners))
    return Regions.of_atoms(patches, count)


def remove_specks(
    labels: np.ndarray,
    classes: np.ndarray,
    atoms: np.ndarray,
    probabilities: np.ndarray,
    background: int | None,
) -> np.ndarray:
    """Give each speck and pinhole the label of the patch that it borders most.

    A patch's evidence is the sum, over its pixels, of how much likelier its class is than that
    neighbour's. So a small patch stays if it is sure, or if nothing larger has its class.

    Parameters
    ----------
    labels : (H, W) indices into `classes`, which gives the class of each label, or 255 for void.
    atoms : (H, W) rows of `probabilities`, which is (atoms, classes). A class never spreads to a
        patch where it has no probability at all, as where a prior forbids it.
    """
    for _ in range(3):  # a speck may only border specks, which have to go first
        patches = connected_patches(labels, corners=False)
        label_of = patches.atom_values(labels)
        class_of, areas = classes[label_of], patches.atom_sizes
        host = _hosts(patches, class_of)
        evidence, forbidden = _evidence(patches.atoms, atoms, probabilities, class_of, class_of[host])

        largest = np.zeros(VOID + 1)
        np.maximum.at(largest, class_of, areas)
        compared_with = np.where(class_of == background, areas[host], largest[class_of])
        weak = (evidence < RELATIVE_SPECK * compared_with) & (areas < NEVER_SPECK * labels.size)
        specks = (weak | (areas < ALWAYS_SPECK * labels.size)) & ~forbidden & (label_of[host] != label_of)
        if not specks.any():
            break
        waiting = specks[host]
        labels = np.where(specks & ~waiting, label_of[host], label_of).take(patches.atoms)
        if not (specks & waiting).any():
            break
    return labels


def _hosts(patches: Regions, class_of: np.ndarray) -> np.ndarray:
    """The larger patch with which each has its longest border, or itself. Void takes no part."""
    pairs, lengths = patches.adjacency()
    ordered = np.where(np.diff(patches.atom_sizes[pairs]) > 0, pairs, pairs[:, ::-1])
    usable = np.flatnonzero((class_of[pairs] != VOID).all(axis=1))
    guests, hosts = ordered[usable[np.argsort(lengths[usable], kind="stable")]].T
    host = np.arange(patches.atom_count)
    host[guests] = hosts
    return host


@kernel
def _evidence(
    patches: np.ndarray, atoms: np.ndarray, probabilities: np.ndarray, own: np.ndarray, rival: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    evidence = np.zeros(len(own))
    forbidden = np.zeros(len(own), np.bool_)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            patch, atom = patches[y, x], atoms[y, x]
            if own[patch] != rival[patch]:
                evidence[patch] += probabilities[atom, own[patch]] - probabilities[atom, rival[patch]]
                forbidden[patch] |= probabilities[atom, rival[patch]] == 0
    return evidence, forbidden


@kernel
def _connected(values: np.ndarray, reach: int) -> tuple[np.ndarray, int]:
    """Join each run of equal values to those of the row above that it touches."""
    height, width = values.shape
    starts, parents = np.empty(values.size + 1, np.int64), np.empty(values.size, np.int32)
    runs = above = 0
    for y in range(height):
        first = runs
        for x in range(width):
            if x == 0 or values[y, x] != values[y, x - 1]:
                starts[runs], parents[runs] = y * width + x, runs
                runs += 1
        starts[runs] = (y + 1) * width
        for run in range(first, runs if y else 0):
            while starts[above + 1] + width + reach <= starts[run]:
                above += 1
            other = above
            while other < first and starts[other] + width < starts[run + 1] + reach:
                if values[y - 1, starts[other] - (y - 1) * width] == values[y, starts[run] - y * width]:
                    unite(parents, run, other)
                other += 1
        above = first
    count = number_sets(parents[:runs])
    patches = np.empty(values.size, np.int32)
    for run in range(runs):
        patches[starts[run] : starts[run + 1]] = parents[run]
    return patches.reshape(height, width), count
