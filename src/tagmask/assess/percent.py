"""Figures in percent, where NaN means undefined."""

import numpy as np


def percent(part: np.ndarray | np.integer, whole: np.ndarray | np.integer) -> np.ndarray:
    """Of counts; NaN where `whole` is 0."""
    return np.where(whole > 0, 100 * part / np.maximum(whole, 1), np.nan)


def defined_mean(values: np.ndarray) -> float:
    return float("nan") if np.isnan(values).all() else float(np.nanmean(values))


def json_figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
