"""Checking outlines against what did not make them alone: SAM's objects, and the names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tagmask.dataset import Record
from tagmask.labels import Labels
from tagmask.nn.sam2 import SAM_WEIGHTS, Embedding, Sam2
from tagmask.nn.sam2_prompts import Prompt
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.pipeline import outline_picture
from tagmask.recipes.default.names.name_evidence import NameEvidence
from tagmask.recipes.default.names.reading import in_fixed_order
from tagmask.recipes.default.train.examples import Example
from tagmask.regions import resample
from tagmask.run.cache import SceneCache
from tagmask.run.runner import Runner
from tagmask.run.threads import threads_per_call
from tagmask.scene import capped_shape

SAM_SCENES, NAME_SCENES = 3, 12  # for each class
MOST_SAM_SCENES = 48
PATCHES = 2  # of each class in a scene, the largest, that SAM is asked about
SAM_TOKENS = 1200
_PIXELS = 320 * 240


def choose_scenes(records: Sequence[Record], holds: np.ndarray, each: int) -> list[int]:
    """The numbers of `each` scenes for every class, in turns. `holds` is (scenes, classes) bool."""
    numbers = {record: number for number, record in enumerate(records)}
    order = np.array([numbers[record] for record in in_fixed_order(records)])
    chosen: list[int] = []
    for turn in range(each):
        for label in np.argsort(holds.sum(axis=0), kind="stable"):
            if holds[chosen, label].sum() <= turn:
                chosen += order[holds[order, label] & ~np.isin(order, chosen)][:1].tolist()
    return chosen


def name_fits(
    records: Sequence[Record],
    examples: Sequence[Example],
    pseudo_labels: Sequence[np.ndarray],
    classes: Sequence[str],
    names: NameEvidence,
    jobs: int,
) -> np.ndarray:
    """(classes,): the mean probability of each name where its class was put; NaN if it was not read."""
    holds = np.array([e.proposals.supervision.holds(len(classes)) & ("photo" in e.samples) for e in examples])
    chosen = choose_scenes(records, holds, NAME_SCENES)
    probabilities = names.probabilities([examples[number] for number in chosen], classes, jobs)
    sums = np.zeros((2, len(classes)))
    for number, found in zip(chosen, probabilities, strict=True):
        scene, given = examples[number].proposals, pseudo_labels[number]
        labels = scene.supervision.labels
        sums[:, labels] += scene.weights @ np.array([given * found[:, labels], given])
    return np.divide(sums[0], sums[1], out=np.full(len(classes), np.nan), where=sums[0] > 0)


def sam_ious(
    records: Sequence[Record], holds: np.ndarray, heads: Heads, encoder: Encoder, runner: Runner
) -> np.ndarray:
    """(classes,): the mean IoU of the model's largest outlines with what SAM finds from a click on each.

    `holds` is (scenes, classes) bool: what may be checked, and where. A class that is not gets NaN.
    """
    chosen = [records[n] for n in choose_scenes(records, holds, SAM_SCENES)[:MOST_SAM_SCENES]]
    labels = {
        record.id: np.flatnonzero(row).tolist()
        for record, row in zip(records, holds, strict=True)
        if record in chosen
    }
    sums = sum(
        runner.map(_SamCheck(heads, encoder, labels), chosen, "Checking"), np.zeros((2, holds.shape[1]))
    )
    return np.divide(sums[0], sums[1], out=np.full(holds.shape[1], np.nan), where=sums[1] > 0)


@dataclass(frozen=True)
class _SamCheck:
    heads: Heads
    encoder: Encoder
    labels: Mapping[str, Sequence[int]]

    def __call__(self, record: Record, cached: SceneCache) -> np.ndarray:
        """(2, classes): the sums of the weighted IoUs, and of the weights."""
        scene = record.read()
        mask = outline_picture(scene, self.encoder(lambda: scene, cached), self.heads, Labels(), cached).mask
        mask = resample(mask, capped_shape(mask.shape, _PIXELS))
        sam, grid = Sam2.open(SAM_WEIGHTS, cached), Sam2.grid(scene.shape, SAM_TOKENS)
        key = f"sam {SAM_WEIGHTS.find().sha256} {grid}"
        embedding = Embedding(**cached(key, lambda: vars(sam.encode(scene.rgb, grid, threads_per_call()))))
        sums = np.zeros((2, len(self.heads.classes)))
        for label in self.labels[record.id]:
            _, patches, stats, _ = cv2.connectedComponentsWithStats((mask == label).astype(np.uint8))
            for number in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:PATCHES]:
                patch = patches == number
                sums[:, label] += np.array([click_iou(patch, sam, embedding), 1]) * patch.sum() ** 0.5
        return sums


def click_iou(patch: np.ndarray, sam: Sam2, embedding: Embedding) -> float:
    """The IoU of a (rows, columns) mask over the picture with SAM's nearest reading of its deepest point."""
    depth = cv2.distanceTransform(np.pad(patch, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = np.add(np.unravel_index(depth.argmax(), depth.shape), 0.5) * embedding.shape / patch.shape
    readings = sam.decode(embedding, Prompt(points=[(x, y)])).logits[1:]
    found = (cv2.resize(logits, patch.shape[::-1]) > 0 for logits in readings)
    return max(float((each & patch).sum() / (each | patch).sum()) for each in found)
