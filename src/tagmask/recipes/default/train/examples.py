"""The encode and propose steps: from one labelled scene to the little that training keeps of it."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from tagmask.dataset import Record
from tagmask.labels import Labels
from tagmask.learn.pseudo_labels.params import TYPICAL_PERIPHERY
from tagmask.learn.pseudo_labels.proposals import OwnClasses, Proposals
from tagmask.recipes.default.blocks import Features
from tagmask.recipes.default.features import FINE, Encoder, FeatureMap, scene_kind, token_map
from tagmask.recipes.default.geometry import Geometry, find_geometry
from tagmask.recipes.default.params import Params
from tagmask.recipes.default.proposals import cluster_tokens, measure_proposals, proposal_widths, propose
from tagmask.regions import Regions, resample
from tagmask.run.cache import Arrays, SceneCache
from tagmask.supervision import project

# Over all scenes, training keeps about this many tokens and proposals, which bounds its memory.
TOKEN_BUDGET = 150_000
PROPOSAL_BUDGET = 160_000
MOST_PASSES = 8
SMALL_OBJECT = 60  # tokens


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows for a head to learn from.

    Attributes
    ----------
    features : float16.
    weights : (n,) the share of the scene that each stands for.
    overlap : (n, proposals), how much of its target each takes from each proposal.
    peaks : (proposals, proposals) for tokens: the `overlap` of the token that takes most from each.
    fineness : for tokens, that of the `Encoder` that saw them.
    """

    features: Features
    weights: np.ndarray
    overlap: np.ndarray
    supervision: OwnClasses
    peaks: np.ndarray | None = None
    fineness: float = 0.0


@dataclass(frozen=True, eq=False)
class Example:
    """A scene's proposals, which are pseudo-labelled, and the samples that each head is fitted to.

    Attributes
    ----------
    widths : the blocks of the proposals' features.
    proposal_map : (rows, columns), the proposal that covers most of each token; `None` for a cloud.
    """

    proposals: Proposals
    widths: Mapping[str, int]
    samples: dict[str, Samples]
    proposal_map: np.ndarray | None = None

    @property
    def features(self) -> Features:
        return Features(self.proposals.features, self.widths)

    def class_map(self, pseudo_labels: np.ndarray) -> np.ndarray:
        """(rows, columns): the likeliest class of each token's proposal."""
        return self.proposals.supervision.labels[pseudo_labels.argmax(axis=1)][self.proposal_map]


@dataclass(frozen=True)
class Describer:
    """Makes the `Example` of one of so many `scenes`. If they are `all_drawn`, few proposals will do."""

    encoder: Encoder
    classes: Sequence[str]
    scenes: int
    params: Params
    seed: int
    all_drawn: bool = False

    def __call__(self, record: Record, cached: SceneCache) -> Example:
        scene = cache(record.read)
        labels = record.labels.loaded()
        kind = scene_kind(scene, cached)
        if kind == "cloud":
            geometry = find_geometry(scene, cached)
            return self._of_cloud(geometry, geometry.with_voxels(scene, cached), labels)
        encoded = self.encoder(scene, cached)
        rng = np.random.default_rng([self.seed, zlib.crc32(record.id.encode(errors="replace"))])
        colour = self.params.proposals.colour
        most = self.params.proposals.clusters * (1 if self.all_drawn else self._passes(encoded))
        count = int(np.clip(PROPOSAL_BUDGET // self.scenes, most // 3, most))
        if kind == "photo":
            key = f"proposals and borders {count} {colour} {self.encoder.key} {encoded.grid}"
            return self._of_photo(encoded, cached(key, lambda: propose(encoded, count, colour)), labels, rng)
        clusters = cluster_tokens(encoded, count // 2, colour)  # the things have proposals of their own
        geometry = find_geometry(scene, cached)
        return self._of_frame(encoded, clusters, geometry, geometry.with_voxels(scene, cached), labels, rng)

    def _passes(self, encoded: FeatureMap) -> int:
        """How many passes' worth of tokens a grid has. Proposals and samples grow in step, up to a limit."""
        return int(np.clip(round(len(encoded.features) / self.encoder.tokens), 1, MOST_PASSES))

    def _of_photo(
        self, encoded: FeatureMap, cut: Arrays, labels: Labels, rng: np.random.Generator
    ) -> Example:
        measures = dict(cut)
        clusters, votes = measures.pop("clusters"), measures.pop("votes")
        parts = Regions.of_atoms(clusters[token_map(encoded.grid, encoded.fine.shape[:2])], votes.shape[1])
        own = self._project(labels, parts, encoded.shape)
        proposals = Proposals(**measures, whole=np.zeros(len(parts), bool), supervision=own)
        samples = {"photo": self._tokens(encoded, np.bincount(clusters)[clusters], votes, labels, rng)}
        proposal_map = clusters.reshape(encoded.grid)
        return Example(proposals, proposal_widths(encoded), samples, proposal_map)

    def _of_frame(
        self,
        encoded: FeatureMap,
        clusters: np.ndarray,
        geometry: Geometry,
        voxel_features: Features,
        labels: Labels,
        rng: np.random.Generator,
    ) -> Example:
        """Each thing is a proposal. Supports, and places with no depth, are cut up as in a photo."""
        objects, fine = len(geometry.support), encoded.fine.shape[:2]
        tokens = token_map(encoded.grid, fine)
        things = geometry.site_map(geometry.parts, fine)
        part_map = np.where(things >= 0, things, objects + clusters[tokens])
        ids, part_map = np.unique(part_map, return_inverse=True)
        parts = Regions.of_atoms(part_map.reshape(fine), len(ids))
        cover = parts.count_atoms(tokens, len(clusters)).astype(np.float32) / FINE**2
        whole, own = ids < objects, self._project(labels, parts, encoded.shape)
        proposals = Proposals(**measure_proposals(encoded, cover), whole=whole, supervision=own)
        features = Features(proposals.features, proposal_widths(encoded))
        for name in geometry.features.widths:
            features[name][whole] = geometry.features[name][ids[whole]]

        solids = geometry.regions
        overlap = solids.pool(solids.count_atoms(parts.atoms, len(parts)))
        samples = {"photo": self._tokens(encoded, cover.sum(axis=1) @ cover, cover.T, labels, rng)}
        samples |= self._solids(
            geometry, overlap, labels, solid=geometry.with_tokens(encoded), cloud=voxel_features
        )
        proposal_map = cover.argmax(axis=0).astype(np.int32).reshape(encoded.grid)
        return Example(proposals, features.widths, samples, proposal_map)

    def _of_cloud(self, geometry: Geometry, features: Features, labels: Labels) -> Example:
        count, solids = len(geometry.support), geometry.regions
        objects = Regions(solids.atoms, solids.members[:count], solids.layers[:count])
        proposals = Proposals(
            features.values[:count].astype(np.float16),
            (objects.sizes / objects.sizes.sum()).astype(np.float32),
            np.zeros(count, np.float32),
            np.full(count, TYPICAL_PERIPHERY, np.float32),
            ~geometry.support,
            self._project(labels, objects, geometry.shape),
        )
        samples = self._solids(geometry, np.eye(count)[geometry.owners], labels, cloud=features)
        return Example(proposals, features.widths, samples)

    def _tokens(
        self,
        encoded: FeatureMap,
        sizes: np.ndarray,
        overlap: np.ndarray,
        labels: Labels,
        rng: np.random.Generator,
    ) -> Samples:
        """A sample of tokens that favours small proposals and drawn areas, weighted to make up for that.

        `sizes` is the size, in tokens, of the proposal that each token lies in.
        """
        grid = Regions.of_atoms(token_map(encoded.grid, encoded.fine.shape[:2]), len(encoded.features))
        own = self._project(labels, grid, encoded.shape)
        drawn_sizes = np.where(own.settled, own.drawn @ own.drawn.sum(axis=0), np.inf)
        sizes = np.minimum(sizes, drawn_sizes)
        emphasis = _object_emphasis(labels, encoded.grid)
        appeal = own.allowed.any(axis=1) * emphasis / np.sqrt(sizes)
        quota = np.clip(TOKEN_BUDGET / self.scenes, 12, 800 * self._passes(encoded))
        chances = np.minimum(appeal * quota / max(appeal.sum(), 1e-9), 1)
        rows = np.flatnonzero(rng.random(len(grid)) < chances)
        weights = emphasis[rows] / (chances[rows] * len(grid))
        peaks, fineness = overlap[overlap.argmax(axis=0)], self.encoder.fineness
        return Samples(encoded.tokens.rows(rows), weights, overlap[rows], own.subset(rows), peaks, fineness)

    def _solids(
        self, geometry: Geometry, overlap: np.ndarray, labels: Labels, **features: Features
    ) -> dict[str, Samples]:
        """Whole objects, and their surfaces too, which show what an object looks like when partly hidden."""
        regions = geometry.regions
        own = self._project(labels, regions, geometry.shape)
        overlap = (overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        whole = regions.sizes[geometry.owners]
        weights = np.sqrt(whole / regions.atom_sizes.sum()) * regions.sizes / whole
        rows = np.sort(np.argsort(-weights, kind="stable")[: max(8, TOKEN_BUDGET // 4 // self.scenes)])
        return {
            head: Samples(
                values.rows(rows).astype(np.float16), weights[rows], overlap[rows], own.subset(rows)
            )
            for head, values in features.items()
        }

    def _project(self, labels: Labels, regions: Regions, shape: tuple[int, ...]) -> OwnClasses:
        return OwnClasses.of(project(labels, regions, self.classes, shape))


def _object_emphasis(labels: Labels, grid: tuple[int, ...]) -> np.ndarray:
    """(tokens,) weights from 1 up, so that a small drawn object counts by its side, and not by its area."""
    if (instances := labels.drawn_instances()) is None:
        return np.ones(math.prod(grid))
    numbers, objects, areas = np.unique(
        resample(instances, (4 * grid[0], 4 * grid[1])), return_inverse=True, return_counts=True
    )
    weights = np.sqrt(SMALL_OBJECT / (areas / 16 + 1)).clip(1) * (numbers > 0)
    return cv2.resize(weights[objects], grid[::-1], interpolation=cv2.INTER_AREA).ravel().clip(1)
