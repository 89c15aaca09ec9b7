"""How well candidates are ranked: Sections 5.2 and 5.3 of Kanezaki, Harada and Kuniyoshi (2011)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmask.errors import InputError
from tagmask.labels import BACKGROUND, VOID
from tagmask.prediction import Prediction
from tagmask.regions import Regions

MIN_PURITY = 0.5
MIN_COVERAGE = 0.02
MAX_RANK = 10
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class RankedScene:
    """One scene's candidates, judged. It is small, and can be pickled.

    Attributes
    ----------
    scores, hits : (candidates, classes) float32 and bool.
    present : (classes,) bool, whether the class is in the scene at all.
    candidates : the region number of each.
    """

    scores: np.ndarray
    hits: np.ndarray
    present: np.ndarray
    candidates: np.ndarray


def judge_candidates(
    regions: Regions, scores: np.ndarray, truth: np.ndarray, valid: np.ndarray | None = None
) -> RankedScene:
    """Apply the hit rule: more than half of a candidate is on the object, with over 2% as many points as it.

    Parameters
    ----------
    scores : (regions, classes), higher for likelier.
    truth : the class of each site. All the sites of one class are taken as its object.
    valid : the sites that have a 3D point. The others, and void ones (255), are not counted, and a
        candidate with no other sites is left out.
    """
    if valid is not None:
        truth = np.where(valid, truth, np.uint8(VOID))
    if truth.ndim != regions.atoms.ndim or (truth.ndim == 1 and truth.shape != regions.atoms.shape):
        raise InputError(
            f"the true mask has the shape {truth.shape}, but the scene has {regions.atoms.shape}"
        )
    classes = scores.shape[1]
    overlaps = regions.pool(regions.count_atoms(truth, classes))
    sizes = overlaps.sum(axis=1, keepdims=True)
    objects = np.bincount(truth.ravel(), minlength=classes)[:classes]
    hits = (overlaps > MIN_PURITY * sizes) & (sizes > MIN_COVERAGE * objects)
    judged = np.flatnonzero(sizes)
    return RankedScene(scores[judged].astype(np.float32), hits[judged], objects > 0, judged)


def judge_prediction(
    prediction: Prediction, truth: np.ndarray, valid: np.ndarray | None = None
) -> RankedScene:
    """`judge_candidates` for any recipe's prediction. `truth` holds indices into its classes."""
    return judge_candidates(prediction.regions, prediction.region_scores, truth, valid)


class Ranking:
    """Figures over many scenes, for each object class that some scene holds.

    Attributes
    ----------
    classes : those classes, without background.
    rates : (classes, 10) percent. Column q - 1 is the q-rank rate: how often, in the scenes that hold
        the object, one of the top q candidates is a hit.
    chances : the same for candidates in a random order.
    curves : (classes, 101) ROC curves over the candidates of all scenes: the true positive rate at each
        of `FALSE_POSITIVE_RATES`. NaN for a class with no hit, or nothing else, among the candidates.
    areas : (classes,) the area under each, from 0 to 1.
    """

    def __init__(self, classes: Sequence[str], scenes: Iterable[RankedScene]) -> None:
        scenes = list(scenes)
        held = [
            i for i, name in enumerate(classes) if name != BACKGROUND and any(s.present[i] for s in scenes)
        ]
        self.classes = tuple(classes[index] for index in held)
        self.rates, self.chances = np.zeros((2, len(held), MAX_RANK))
        self.curves, self.areas = np.zeros((len(held), len(FALSE_POSITIVE_RATES))), np.zeros(len(held))
        for row, index in enumerate(held):
            scores, hits = [s.scores[:, index] for s in scenes], [s.hits[:, index] for s in scenes]
            holding = [number for number, scene in enumerate(scenes) if scene.present[index]]
            self.rates[row] = 100 * np.mean([_found_by(scores[n], hits[n]) for n in holding], axis=0)
            self.chances[row] = 100 * np.mean([_found_by_chance(hits[n]) for n in holding], axis=0)
            self.curves[row], self.areas[row] = _roc(np.concatenate(scores), np.concatenate(hits))

    def __bool__(self) -> bool:
        return bool(self.classes)

    def __repr__(self) -> str:
        return f"Ranking(top 1: {self.rate(1):.1f}, top 4: {self.rate(4):.1f}, auc={self.auc:.3f})"

    def rate(self, q: int) -> float:
        """The q-rank rate in percent, averaged over classes."""
        return float(_mean(self.rates)[_column(q)])

    def chance(self, q: int) -> float:
        """The q-rank rate of a random order."""
        return float(_mean(self.chances)[_column(q)])

    @property
    def curve(self) -> np.ndarray:
        """The average ROC curve."""
        return _mean(self.curves[~np.isnan(self.areas)])

    @property
    def auc(self) -> float:
        """The mean area under the ROC curves."""
        return float(_mean(self.areas[~np.isnan(self.areas)]))

    def to_json(self) -> dict[str, Any]:
        """The averages, and the same for each class. Undefined figures are `None`."""
        averages = _figures(_mean(self.rates), _mean(self.chances), self.auc, self.curve)
        each = map(_figures, self.rates, self.chances, self.areas, self.curves)
        return averages | {
            "roc_false_positive_rates": FALSE_POSITIVE_RATES.round(2).tolist(),
            "classes": dict(zip(self.classes, each, strict=True)),
        }


def _column(q: int) -> int:
    if not 1 <= q <= MAX_RANK:
        raise InputError(f"q must be from 1 to {MAX_RANK}, not {q}")
    return q - 1


def _found_by(scores: np.ndarray, hits: np.ndarray) -> np.ndarray:
    ranks = np.flatnonzero(hits[np.argsort(-scores, kind="stable")])
    return np.arange(MAX_RANK) >= ranks.min(initial=MAX_RANK)


def _found_by_chance(hits: np.ndarray) -> np.ndarray:
    if not hits.any():
        return np.zeros(MAX_RANK)
    left = np.maximum(len(hits) - np.arange(MAX_RANK), 1)
    return 1 - np.cumprod(np.maximum(1 - hits.sum() / left, 0))


def _roc(scores: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, float]:
    if hits.all() or not hits.any():
        return np.full(len(FALSE_POSITIVE_RATES), np.nan), np.nan
    levels = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.append(0, np.bincount(levels, kind).cumsum()) / kind.sum() for kind in (~hits, hits))
    return np.interp(FALSE_POSITIVE_RATES, false, true), float(np.trapezoid(true, false))


def _mean(rows: np.ndarray) -> np.ndarray:
    return rows.mean(axis=0) if len(rows) else np.full(rows.shape[1:], np.nan)


def _figures(rates: np.ndarray, chances: np.ndarray, area: float, curve: np.ndarray) -> dict[str, Any]:
    named: dict[str, Any] = {
        "q_rank_rates": rates,
        "chance_rates": chances,
        "auc": area,
        "roc_true_positive_rates": curve,
    }
    return {
        name: None if np.isnan(value).any() else np.round(value, 4).tolist() for name, value in named.items()
    }
