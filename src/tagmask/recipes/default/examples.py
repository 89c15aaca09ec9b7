"""From one labelled scene to the little that training keeps of it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tagmask.arrays import unit
from tagmask.dataset import Record
from tagmask.describe.backbone import MIDDLE_WIDTH
from tagmask.describe.colour import COLOUR_BINS
from tagmask.describe.extent import EXTENT_BINS
from tagmask.describe.local_contrast import local_contrast
from tagmask.labels import Labels
from tagmask.learn.beliefs import TYPICAL_PERIPHERY
from tagmask.learn.instances import Instances, OwnClasses
from tagmask.learn.pixel_gains import PixelSums, pixel_sums
from tagmask.recipes.default.appearance import FINE, Appearance, Eye, pooling_weights, token_map
from tagmask.recipes.default.geometry import Geometry, find_geometry
from tagmask.combine.voting import vote
from tagmask.recipes.default.photos import segment_colours
from tagmask.regions import Regions, resample
from tagmask.run.cache import Arrays, Memo
from tagmask.segment.feature_clusters import cluster_features
from tagmask.supervision import project

# Over all scenes, training keeps about this many tokens and instances, which bounds its memory.
TOKEN_BUDGET = 150_000
INSTANCE_BUDGET = 160_000
CLUSTERS = 48
CLUSTER_COLOUR = 0.8
RIM = 1 / 28  # of the image's side: what counts as the edge of the view


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows for a head to learn from.

    Attributes
    ----------
    features : (n, D) float16
    weights : (n,) the share of the scene that each stands for.
    overlap : (n, instances), the share of each that lies in each instance, whose belief it inherits.
    """

    features: np.ndarray
    weights: np.ndarray
    overlap: np.ndarray
    supervision: OwnClasses
    salience: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """A scene's instances, which the learner labels, and the samples for each head that it teaches."""

    instances: Instances
    samples: dict[str, Samples]
    pixels: PixelSums | None = None


@dataclass(frozen=True)
class Describer:
    """Makes the `Example` of a record, as one of `scenes` in all."""

    eye: Eye
    classes: Sequence[str]
    scenes: int
    seed: int

    def __call__(self, record: Record, memo: Memo) -> Example:
        scene = cache(record.read)
        labels = record.labels.loaded()
        kind = memo("kind", lambda: {"kind": np.array(scene().kind)})["kind"]
        if kind == "cloud":
            geometry = find_geometry(scene, memo)
            return self._of_cloud(geometry, geometry.with_voxels(scene, memo), labels)
        look = self.eye(scene, memo)
        rng = np.random.default_rng([self.seed, zlib.crc32(record.id.encode(errors="replace"))])
        count = int(np.clip(INSTANCE_BUDGET // self.scenes, CLUSTERS // 3, CLUSTERS))
        count = count if kind == "photo" else count // 2  # the things have instances of their own
        clusters = memo(f"{count} clusters {self.eye.key}", lambda: _clusters(look, count))["clusters"]
        if kind == "photo":
            votes = memo(f"votes for {count} clusters {self.eye.key}", lambda: _votes(look, clusters))[
                "votes"
            ]
            return self._of_photo(look, clusters, votes, labels, rng)
        geometry = find_geometry(scene, memo)
        return self._of_frame(look, clusters, geometry, geometry.with_voxels(scene, memo), labels, rng)

    def _of_photo(
        self,
        look: Appearance,
        clusters: np.ndarray,
        votes: np.ndarray,
        labels: Labels,
        rng: np.random.Generator,
    ) -> Example:
        parts = Regions.of_atoms(clusters[token_map(look.grid, look.fine.shape[:2])], clusters.max() + 1)
        cover = np.eye(len(parts), dtype=np.float32)[:, clusters]
        own = self._project(labels, parts, look.shape)
        samples = {"photo": self._tokens(look, cover, votes, labels, rng)}
        return Example(
            _instances(look, cover, np.zeros(len(parts), bool), own), samples, self._pixels(look, labels)
        )

    def _of_frame(
        self,
        look: Appearance,
        clusters: np.ndarray,
        geometry: Geometry,
        voxel_features: np.ndarray,
        labels: Labels,
        rng: np.random.Generator,
    ) -> Example:
        """Each thing is an instance. Supports, and places with no depth, are cut up as in a photo."""
        objects, fine = len(geometry.support), look.fine.shape[:2]
        tokens = token_map(look.grid, fine)
        things = geometry.site_map(geometry.parts, fine)
        part_map = np.where(things >= 0, things, objects + clusters[tokens])
        ids, part_map = np.unique(part_map, return_inverse=True)
        parts = Regions.of_atoms(part_map.reshape(fine), len(ids))
        cover = parts.count_atoms(tokens, len(clusters)).astype(np.float32) / FINE**2
        whole = ids < objects
        instances = _instances(look, cover, whole, self._project(labels, parts, look.shape))
        instances.features[whole, -geometry.features.shape[1] :] = geometry.features[ids[whole]]

        solids = geometry.regions
        overlap = solids.pool(solids.count_atoms(parts.atoms, len(parts)))
        samples = {"photo": self._tokens(look, cover, cover.T, labels, rng)}
        samples |= self._solids(
            geometry, overlap, labels, solid=geometry.with_tokens(look), cloud=voxel_features
        )
        return Example(instances, samples, self._pixels(look, labels))

    def _of_cloud(self, geometry: Geometry, features: np.ndarray, labels: Labels) -> Example:
        count, solids = len(geometry.support), geometry.regions
        objects = Regions(solids.atoms, solids.members[:count], solids.layers[:count])
        instances = Instances(
            features[:count].astype(np.float16),
            (objects.sizes / objects.sizes.sum()).astype(np.float32),
            np.zeros(count, np.float32),
            np.full(count, TYPICAL_PERIPHERY, np.float32),
            ~geometry.support,
            self._project(labels, objects, geometry.shape),
        )
        return Example(
            instances, self._solids(geometry, np.eye(count)[geometry.owners], labels, cloud=features)
        )

    def _tokens(
        self,
        look: Appearance,
        cover: np.ndarray,
        overlap: np.ndarray,
        labels: Labels,
        rng: np.random.Generator,
    ) -> Samples:
        """A sample of tokens that favours small clusters and drawn areas, weighted to make up for that."""
        grid = Regions.of_atoms(token_map(look.grid, look.fine.shape[:2]), len(look.features))
        own = self._project(labels, grid, look.shape)
        drawn_sizes = np.where(own.settled, own.drawn @ own.drawn.sum(axis=0), np.inf)
        sizes = np.minimum(cover.sum(axis=1) @ cover, drawn_sizes)
        appeal = own.allowed.any(axis=1) / np.sqrt(sizes)
        quota = np.clip(TOKEN_BUDGET / self.scenes, 12, 800)
        chances = np.minimum(appeal * quota / max(appeal.sum(), 1e-9), 1)
        rows = np.flatnonzero(rng.random(len(grid)) < chances)
        weights = 1 / (chances[rows] * len(grid))
        return Samples(
            look.features[rows],
            weights,
            overlap[rows].astype(np.float32),
            own.subset(rows),
            np.log(look.attention.ravel()[rows] + 1e-6),
        )

    def _solids(
        self, geometry: Geometry, overlap: np.ndarray, labels: Labels, **features: np.ndarray
    ) -> dict[str, Samples]:
        """Whole objects, and their surfaces too, which teach what an object looks like when partly hidden."""
        regions = geometry.regions
        own = self._project(labels, regions, geometry.shape)
        overlap = (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        whole = regions.sizes[geometry.owners]
        weights = np.sqrt(whole / regions.atom_sizes.sum()) * regions.sizes / whole
        rows = np.sort(np.argsort(-weights, kind="stable")[: max(8, TOKEN_BUDGET // 4 // self.scenes)])
        return {
            head: Samples(values[rows].astype(np.float16), weights[rows], overlap[rows], own.subset(rows))
            for head, values in features.items()
        }

    def _pixels(self, look: Appearance, labels: Labels) -> PixelSums | None:
        if labels.mask is None:
            return None
        mask = resample(labels.mask.indices(self.classes), look.fine.shape[:2])
        return pixel_sums(local_contrast(look.fine), mask, FINE + 2)

    def _project(self, labels: Labels, regions: Regions, shape: tuple[int, ...]) -> OwnClasses:
        return OwnClasses.of(project(labels, regions, self.classes, shape))


def _clusters(look: Appearance, count: int) -> Arrays:
    """Colour parts the look-alike objects that the backbone would put together."""
    features = look.features.astype(np.float32)
    last, colour = features[:, : -MIDDLE_WIDTH - COLOUR_BINS], features[:, -COLOUR_BINS:]
    return {"clusters": cluster_features(np.hstack([unit(last), CLUSTER_COLOUR * colour]), count)}


def _votes(look: Appearance, clusters: np.ndarray) -> Arrays:
    """(tokens, clusters): the vote of the colour segments over each token, for the clusters that they hold."""
    regions = Regions.from_partitions(segment_colours(look))
    tokens = token_map(look.grid, look.fine.shape[:2])
    held = regions.pool(regions.count_atoms(clusters[tokens], clusters.max() + 1)) / regions.sizes[:, None]
    votes = Regions.of_atoms(tokens, len(clusters)).sum_atoms(vote(regions, held)[regions.atoms]) / FINE**2
    return {"votes": votes.astype(np.float16)}


def _instances(look: Appearance, cover: np.ndarray, whole: np.ndarray, own: OwnClasses) -> Instances:
    """`cover` is (instances, tokens): the share of each token in each instance."""
    pooling = pooling_weights(cover)
    features = np.pad(pooling @ look.features.astype(np.float32), ((0, 0), (0, EXTENT_BINS)))
    colours = features[:, -EXTENT_BINS - COLOUR_BINS : -EXTENT_BINS]
    colours[:] = unit(colours)
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in look.grid)
    edge = (RIM * len(look.features) ** 0.5 - np.minimum.outer(rows, columns)).clip(0, 1).astype(np.float32)
    salience = np.log(pooling @ look.attention.ravel() + 1e-6)
    weights = cover.sum(axis=1) / edge.size
    return Instances(features.astype(np.float16), weights, salience, pooling @ edge.ravel(), whole, own)
