"""The solids of a depth frame or a cloud, and what describes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tagmask.describe.colour import COLOUR_BINS, colour_counts, root_shares
from tagmask.describe.extent import EXTENT_BINS, region_extents
from tagmask.describe.voxel_correlation import c3hlac_regions
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.features import FINE, WORKING_PIXELS, FeatureMap, pooling_weights, token_map
from tagmask.regions import Regions, resample
from tagmask.run.cache import Arrays, SceneCache
from tagmask.scene import Scene
from tagmask.segment.solids import find_solids
from tagmask.util.arrays import as_float32

OBJECTS = 0  # the layer
SOLIDS = "solids"  # the key in the cache
_SAMPLED_SITES = 50_000


@dataclass(frozen=True, eq=False)
class Geometry:
    """Candidate objects and supports, followed by their smooth surfaces, which are also the atoms.

    Attributes
    ----------
    support : (objects,) bool, true for a table, floor or wall.
    features : the blocks "colour" and "extent" of each region.
    shape : that of the scene, which may be larger than the atoms' map.
    """

    regions: Regions
    support: np.ndarray
    features: Features
    shape: tuple[int, ...]

    @cached_property
    def owners(self) -> np.ndarray:
        """(regions,) the object that each region is, or is a surface of."""
        return np.concatenate([np.arange(len(self.support)), self.regions.partition(OBJECTS)])

    @property
    def parts(self) -> np.ndarray:
        """(atoms,) the object of each atom, or -1 on a support."""
        objects = self.owners[len(self.support) :]
        return np.where(self.support[objects], -1, objects)

    def site_map(self, atom_values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Integer values of the atoms as a map of `shape`, with -1 where there is no point."""
        return np.append(atom_values, -1).astype(np.int32).take(resample(self.regions.atoms, shape))

    def with_tokens(self, encoded: FeatureMap) -> Features:
        """Each region's mean "last" and "middle" blocks of the tokens, then its own features."""
        weights = pooling_weights(self.regions.pool(self.token_shares(encoded.grid)))
        means = {name: weights @ as_float32(encoded.tokens[name]) for name in ("last", "middle")}
        return Features.of(**means, colour=self.features["colour"], extent=self.features["extent"])

    def token_shares(self, grid: tuple[int, ...]) -> np.ndarray:
        """(atoms, tokens) float32, the share of each token that each atom covers."""
        tokens = token_map(grid, (grid[0] * FINE, grid[1] * FINE))
        return self.regions.count_atoms(tokens, grid[0] * grid[1]).astype(np.float32) / FINE**2

    def with_voxels(self, scene: Callable[[], Scene], cached: SceneCache) -> Features:
        """Each region's C3-HLAC, then its own features. This needs neither a camera nor a backbone."""

        def describe() -> Arrays:
            small = scene().capped(WORKING_PIXELS)
            correlations = c3hlac_regions(small.points, small.rgb, self.regions, "invariant", scaling="pairs")
            return {"correlations": correlations.astype(np.float32)}

        voxels = cached("solids C3-HLAC", describe)["correlations"]
        return Features.of(voxels=voxels, colour=self.features["colour"], extent=self.features["extent"])


def find_geometry(scene: Callable[[], Scene], cached: SceneCache) -> Geometry:
    """The geometry of a depth frame or a coloured cloud."""
    arrays = cached(SOLIDS, lambda: measure_geometry(scene()))
    shape = tuple(arrays["shape"].tolist())
    features = Features(arrays["features"], {"colour": COLOUR_BINS, "extent": EXTENT_BINS})
    return Geometry(Regions.from_arrays(arrays), arrays["support"], features, shape)


def measure_geometry(scene: Scene) -> Arrays:
    """What `find_geometry` caches."""
    shape, scene = np.array(scene.shape), scene.capped(WORKING_PIXELS)
    rgb = scene.rgb
    solids = find_solids(scene)
    owners = Regions.of_atoms(solids.surfaces, solids.surfaces.max() + 1).atom_values(solids.objects)
    regions = Regions.from_table(solids.surfaces, np.stack([owners, np.arange(len(owners))]))

    step = 1 + solids.surfaces.size // _SAMPLED_SITES
    sample = replace(regions, atoms=regions.atoms.ravel()[::step].copy())
    colours = sample.pool(colour_counts(rgb.reshape(-1, 3)[::step], sample.atoms, sample.atom_count))
    extents = region_extents(scene.points.reshape(-1, 3)[::step], sample)
    support = solids.support[np.unique(owners)]
    features = np.hstack([root_shares(colours), extents])
    return regions.to_arrays() | {"support": support, "features": features, "shape": shape}
