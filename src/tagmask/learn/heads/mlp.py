"""A light classifier: one hidden layer beside a linear path, fitted to soft labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tagmask.util.arrays import as_float32
from tagmask.util.jit import kernel

HIDDEN = 64
BATCH = 256
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 3.5
DROPOUT = 0.4
BALANCE = 0.5


@dataclass(frozen=True, eq=False)
class Head:
    """Logits for feature vectors.

    Attributes
    ----------
    first : (D + 1, classes + hidden), to the linear path and the hidden layer; the last row is the bias.
    second : (hidden, classes)
    """

    first: np.ndarray
    second: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(n, D) features to (n, classes) float32 logits."""
        classes = self.second.shape[1]
        mixed = as_float32(features) @ self.first[:-1] + self.first[-1]
        return mixed[:, :classes] + np.maximum(mixed[:, classes:], 0) @ self.second


def steps_for(classes: int, steps: int) -> float:
    """The `steps` that serve up to 25 classes, raised for more."""
    return float(steps * max(1, classes / 25) ** 0.5)


def balanced(weights: np.ndarray, targets: sparse.csr_array) -> np.ndarray:
    """The (n,) weights of rows, changed so that each class's total is raised to the power `BALANCE`."""
    totals = weights @ targets
    return weights * (targets @ (totals + 1e-4 * totals.mean()) ** (BALANCE - 1))


def fit_head(
    features: np.ndarray,
    targets: sparse.csr_array,
    weights: np.ndarray,
    scale: np.ndarray,
    *,
    steps: int,
    decay: float = WEIGHT_DECAY,
    seed: int = 0,
) -> Head:
    """Minimise weighted cross-entropy with AdamW. The time depends on `steps`, not on the data's size.

    Parameters
    ----------
    features : (n, D)
    targets : (n, classes), rows that sum to 1.
    weights : (n,), in proportion to which the rows are drawn.
    scale : (D,), by which the centred features are multiplied while fitting: their importance.
    """
    rng = np.random.default_rng(seed)
    width, classes = features.shape[1], targets.shape[1]
    batches = rng.choice(len(features), (steps, BATCH), p=weights / weights.sum(dtype=float))
    centre = features[batches[:16].ravel()].mean(axis=0, dtype=np.float32)
    # A window onto one pool of random factors is as good as fresh ones, and costs nothing.
    factors = (rng.random((4 * BATCH, width)) >= DROPOUT) * (scale / (1 - DROPOUT))
    factors = factors.astype(np.float32)

    first = (rng.uniform(-1, 1, (width + 1, classes + HIDDEN)) / width**0.5).astype(np.float32)
    first[:, :classes] = 0
    second = np.zeros((HIDDEN, classes), np.float32)
    moments = [np.zeros((2, array.size), np.float32) for array in (first, second)]
    inputs = np.ones((BATCH, width + 1), np.float32)
    for step, rows in enumerate(batches):
        window = rng.integers(3 * BATCH)
        np.multiply(as_float32(features[rows]) - centre, factors[window : window + BATCH], out=inputs[:, :-1])
        mixed = inputs @ first
        hidden = np.maximum(mixed[:, classes:], 0)
        errors = softmax(mixed[:, :classes] + hidden @ second, axis=1)
        _subtract_rows(errors, targets.indptr, targets.indices, targets.data, rows)
        gradients = inputs.T @ np.hstack([errors, (errors @ second.T) * (hidden > 0)]), hidden.T @ errors
        rate = LEARNING_RATE * (1 - step / steps)
        for array, gradient, moment in zip((first, second), gradients, moments, strict=True):
            _adam(array.ravel(), gradient.ravel(), moment[0], moment[1], step + 1, rate, decay)

    first[:-1] *= scale[:, None]
    first[-1] -= centre @ first[:-1]
    return Head(first, second)


@kernel
def _subtract_rows(
    errors: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray, rows: np.ndarray
) -> None:
    for number, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            errors[number, columns[entry]] -= values[entry]
        for column in range(errors.shape[1]):
            if abs(errors[number, column]) < 1e-9:  # subnormal numbers would slow every later product
                errors[number, column] = 0


@kernel
def _adam(
    values: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    stride = np.float32(rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step))
    kept = np.float32(1 - rate * decay)
    for i in range(len(values)):
        mean[i] += np.float32(0.1) * (gradient[i] + np.float32(1e-15) - mean[i])
        square[i] += np.float32(0.001) * (gradient[i] * gradient[i] - square[i])
        values[i] = values[i] * kept - stride * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
