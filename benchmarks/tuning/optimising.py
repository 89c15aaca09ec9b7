"""Fitting the cue models, a round at a time, to the true classes of validation proposals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.tuning.problems import Problem
from tagmask.learn.pseudo_labels.cue_model import CueModel


@dataclass(frozen=True)
class Options:
    """`decay` and the loss were chosen by the scores of left-out sets. `without` names cues not to use."""

    rounds: int = 4
    hidden: int = 12
    decay: float = 0.001
    cross_entropy: float = 0.1  # its weight in the loss, beside the soft IoU's 1
    proposals: int = 1200  # sampled from each problem
    steps: int = 80
    without: Collection[str] = ()


@dataclass(frozen=True, eq=False)
class Batch:
    """Sampled proposals of one or more problems.

    Attributes
    ----------
    cues : (pairs, F)
    rows, labels : (pairs,), the proposal and the class of each, counted from 0.
    shares : (pairs,), the true share of the class in the proposal.
    areas, weights, background : (proposals,): the area that each stands for, its weight in the
        cross-entropy, and whether it may be background.
    class_weights : (classes,), in the mean IoU.
    """

    cues: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    areas: np.ndarray
    weights: np.ndarray
    background: np.ndarray
    class_weights: np.ndarray

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        """Each batch counts the same."""
        fields = {name: np.concatenate([vars(batch)[name] for batch in batches]) for name in vars(batches[0])}
        pairs = [len(batch.rows) for batch in batches]
        fields["rows"] += np.repeat(np.cumsum([0, *(len(b.areas) for b in batches[:-1])]), pairs)
        fields["labels"] += np.repeat(np.cumsum([0, *(len(b.class_weights) for b in batches[:-1])]), pairs)
        fields["weights"] /= len(batches)
        fields["class_weights"] /= len(batches)
        return cls(**fields)


def fit_rounds(
    problems: Sequence[Problem], left_out: str | None, options: Options
) -> tuple[list[CueModel], dict[str, float]]:
    """The models, fitted to all problems but those of one source, and every problem's score with them."""
    rng, models = np.random.default_rng(0), []
    labels: dict[Problem, np.ndarray] = {}
    for _ in range(1 + options.rounds):
        cues = {p: p.cues.given(labels[p]) if p in labels else p.cues.fixed for p in problems}
        names = tuple(name for name in cues[problems[0]] if name not in options.without)
        batches = [
            _sample(p, {name: cues[p][name] for name in names}, labels.get(p), options.proposals, rng)
            for p in problems
            if p.source != left_out
        ]
        models.append(model := fit_model(names, Batch.joined(batches), options))
        labels = {p: p.cues.bags.probabilities(model(cues[p])) for p in problems}
    return models, {p.name: p.miou(labels[p]) for p in problems}


def fit_model(names: tuple[str, ...], batch: Batch, options: Options) -> CueModel:
    """Minimise `loss` with L-BFGS, on standardised cues."""
    limits = np.percentile(batch.cues[::4], [0.1, 99.9], axis=0).astype(np.float32)
    inputs = batch.cues.clip(*limits)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    inputs = np.column_stack([(inputs - mean) / spread, np.ones(len(inputs), np.float32)])
    shape = (inputs.shape[1], 1 + options.hidden)
    decay = np.full(shape, options.decay)
    decay[-1] /= 100
    decay = np.append(decay, np.full(options.hidden, options.decay))

    def unpacked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = np.split(values.astype(np.float32), [np.prod(shape)])
        return first.reshape(shape), second

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        first, second = unpacked(values)
        mixed = first.T @ inputs.T
        hidden = np.maximum(mixed[1:], 0)
        value, errors = loss(mixed[0] + second @ hidden, batch, options.cross_entropy)
        mixed[0], mixed[1:] = errors, (hidden > 0) * errors * second[:, None]
        gradient = np.append((mixed @ inputs).T, hidden @ errors)
        return value + decay @ values**2 / 2, gradient + decay * values

    start = np.random.default_rng(0).normal(0, 0.1, len(decay))
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxfun": options.steps})
    first, second = unpacked(found.x)
    first[:-1] /= spread[:, None]
    first[-1] -= mean @ first[:-1]
    return CueModel(names, limits.T, first, second)


def loss(log_odds: np.ndarray, batch: Batch, cross_entropy: float) -> tuple[float, np.ndarray]:
    """Minus the mean soft IoU, plus some cross-entropy; and the gradient by the (pairs,) log odds.

    Cross-entropy alone gives up on small objects, which fill no proposal.
    """
    rows, labels, log_odds = batch.rows, batch.labels, log_odds.clip(-30, 30)
    odds = np.exp(log_odds, dtype=float)
    totals = np.bincount(rows, odds, len(batch.areas)) + batch.background
    chances, areas = odds / totals[rows], batch.areas[rows]
    true = areas * batch.shares
    shared = np.bincount(labels, true * chances)
    either = np.bincount(labels, areas * chances + true) - shared + 1e-9
    by_shared, by_either = batch.class_weights / either, batch.class_weights * shared / either**2
    slopes = chances * (by_either[labels] * (areas - true) - by_shared[labels] * true)
    gradient = slopes - chances * np.bincount(rows, slopes)[rows]

    weights = cross_entropy * batch.weights
    entropy = weights @ np.log(totals) - (weights[rows] * batch.shares) @ log_odds
    gradient += weights[rows] * (chances - batch.shares)
    return entropy - by_shared @ shared, gradient.astype(np.float32)


def _sample(
    problem: Problem,
    cues: Mapping[str, np.ndarray],
    pseudo_labels: np.ndarray | None,
    count: int,
    rng: np.random.Generator,
) -> Batch:
    """Favour proposals that are, or seem to be, foreground, and weight them to make up for that."""
    bags, truth = problem.cues.bags, problem.truth
    areas, class_areas = truth.sum(axis=1), truth[problem.validation].sum(axis=0)
    rarity = (class_areas > 0) / (class_areas + 0.1 * np.median(class_areas) + 1e-9)
    rarity[: int(bags.background)] = 0
    shares = truth * bags.allowed
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
    weights = areas * (bags.allowed @ rarity) * (problem.validation & ~bags.settled & shares.any(axis=1))
    weights /= weights.sum()

    appeal = np.sqrt(weights)
    if bags.background:
        seeming = bags.widened(problem.cues.fixed["seed_similarity"].clip(0) ** 2)
        seeming = seeming.max(axis=1) if pseudo_labels is None else 1 - pseudo_labels[:, 0]
        appeal *= 1.05 - shares[:, 0] + seeming
    chances = np.minimum(count * appeal / appeal.sum(), 1)
    kept = rng.random(len(chances)) < chances
    pairs = np.flatnonzero(kept[bags.rows])
    classes, labels = np.unique(bags.labels[pairs], return_inverse=True)
    # Dividing by the entropy of the best constant guess puts problems with little foreground on a par.
    guess = weights @ shares
    guess = np.array([guess[0], 1 - guess[0]]) if bags.background else guess
    return Batch(
        np.stack([values[pairs] for values in cues.values()], axis=1, dtype=np.float32),
        (np.cumsum(kept) - 1)[bags.rows[pairs]],
        labels,
        bags.of(shares)[pairs],
        areas[kept] / chances[kept],
        weights[kept] / chances[kept] / -(guess @ np.log(guess + 1e-9)),
        bags.allowed[kept, 0] & bags.background,
        np.full(len(classes), 1 / len(classes)),
    )
