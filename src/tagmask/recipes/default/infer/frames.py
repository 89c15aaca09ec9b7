"""Predicting with depth: geometry outlines the things, and appearance speaks for all the rest."""

from dataclasses import replace

import cv2
import numpy as np

from tagmask.combine.specks import connected_patches
from tagmask.combine.voting import vote
from tagmask.recipes.default.features import FINE
from tagmask.recipes.default.geometry import OBJECTS, Geometry
from tagmask.recipes.default.infer.probability_map import ProbabilityMap
from tagmask.regions import Regions

SURFACE_WEIGHT = 0.5  # in the vote, against the whole object
APPEARANCE_WEIGHT = 0.25  # the tokens over a thing, against the head that sees it whole
HALO = 2 * FINE + 1


def vote_solids(geometry: Geometry, probabilities: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
    """(regions, classes) probabilities to those of the geometry's atoms. A small surface counts little.

    An object is background as far as its (regions,) `familiarity` falls short of 1.
    """
    regions = geometry.regions
    shares = regions.sizes / regions.sizes[geometry.owners]
    known = familiarity[geometry.owners]
    probabilities = probabilities * known[:, None]
    probabilities[:, 0] += 1 - known
    return vote(regions, probabilities, np.where(regions.layers == OBJECTS, 1, SURFACE_WEIGHT * shares))


def join(
    probability_map: ProbabilityMap,
    geometry: Geometry,
    classified: tuple[np.ndarray, np.ndarray] | None,
    classes: int,
) -> tuple[Regions, np.ndarray, np.ndarray]:
    """Regions, their atoms' probabilities, and their parts, as `outline` takes them.

    `classified` is the probabilities and familiarity of the geometry's regions, or `None` if the model
    knows only photos.
    """
    solids = geometry.regions
    shape = solids.atoms.shape
    objects = geometry.site_map(solids.partition(OBJECTS), shape)
    regions, probabilities = _without_halos(probability_map, geometry).on_atoms(
        shape, classes, [objects, solids.atoms]
    )
    surface_of = regions.atom_values(solids.atoms)
    parts = np.append(geometry.parts, -1)[surface_of]

    on_thing = parts >= 0
    masses = replace(solids, atoms=surface_of).sum_atoms(probabilities * regions.atom_sizes[:, None])
    seen = solids.pool(masses) / solids.sizes[:, None]
    if classified is None:  # geometry may have joined two things, and only appearance can say so
        probabilities[on_thing] = (
            vote_solids(geometry, seen, np.ones(len(seen)))[surface_of] * 2 + probabilities
        )[on_thing] / 3
    else:
        solid, familiarity = classified
        blended = (1 - APPEARANCE_WEIGHT) * solid + APPEARANCE_WEIGHT * seen
        probabilities[on_thing] = vote_solids(geometry, blended, familiarity)[surface_of[on_thing]]
    return regions, probabilities, _grown(regions, parts, probabilities.argmax(axis=1))


def _without_halos(probability_map: ProbabilityMap, geometry: Geometry) -> ProbabilityMap:
    """Tokens beside a thing resemble it, so on a support its class gives way to what lies farther out."""
    seen = probability_map.probabilities
    things = geometry.site_map(geometry.parts + 1, seen.shape[:2])
    support = (things == 0) & ~_enclosed(things.clip(0) - 1)
    # What is smaller than a token casts no halo, and is often a speck of noise on a flat object.
    casting = (things > 0) & (np.bincount(things.ravel() + 1) >= FINE**2)[things + 1]
    window = np.ones((HALO, HALO), np.uint8)
    far = support & ~cv2.dilate(casting.astype(np.uint8), window).astype(bool)
    around = cv2.blur(seen * far[..., None], (4 * HALO + 1,) * 2).reshape(seen.shape)
    ones = np.ones((seen.shape[2], 1), seen.dtype)  # a product is faster than a sum along a short axis
    totals = around @ ones
    cast = cv2.dilate(seen * casting[..., None], window).reshape(seen.shape)
    halo = seen * (2 * cast).clip(max=1) * (support[..., None] & (totals > 1e-3))
    kept = seen - halo + halo @ ones / np.maximum(totals, 1e-3) * around
    return replace(probability_map, probabilities=kept)


def _enclosed(things: np.ndarray) -> np.ndarray:
    """Where one thing surrounds what is not a thing. The bottom of a bowl lies in the table's plane."""
    patches = connected_patches(np.pad(things, 1, constant_values=-2))
    neighbours = np.bincount(patches.adjacency()[0].ravel(), minlength=patches.atom_count)
    return (neighbours == 1)[patches.atoms[1:-1, 1:-1]] & (things < 0) & (things >= 0).any()


def _grown(regions: Regions, parts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Give an atom with no part, such as a hole in the depth, that of the nearest thing of its class."""
    pairs, _ = regions.adjacency()
    pairs = pairs[chosen[pairs[:, 0]] == chosen[pairs[:, 1]]]
    source, target = np.vstack([pairs, pairs[:, ::-1]]).T
    parts = parts.copy()
    while True:
        open_ended = parts[target] < 0
        source, target = source[open_ended], target[open_ended]
        if not (ready := parts[source] >= 0).any():
            return parts
        parts[target[ready]] = parts[source[ready]]
