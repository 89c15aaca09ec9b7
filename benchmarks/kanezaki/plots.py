"""The paper's figures, from measured rankings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from tagmask.assess.ranking import FALSE_POSITIVE_RATES, MAX_RANK, Ranking

RANKS = np.arange(1, MAX_RANK + 1)
ROC_AXES = {
    "xlabel": "false positive rate",
    "ylabel": "true positive rate",
    "xlim": (0, 1),
    "ylim": (0, 1.01),
}


@contextmanager
def panels(path: Path, titles: Sequence[str], **axes: object) -> Iterator[dict[str, Axes]]:
    figure = Figure((5.5 * len(titles), 4.6), layout="constrained")
    each = dict(zip(titles, figure.subplots(1, len(titles), squeeze=False)[0], strict=True))
    yield each
    for title, panel in each.items():
        panel.set(title=title, **axes)
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small", loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def principal_components(path: Path, scatters: dict[str, tuple[np.ndarray, np.ndarray]], name: str) -> None:
    with panels(path, list(scatters), xlabel="first component", ylabel="second component") as each:
        for variant, (features, hits) in scatters.items():
            points = PCA(2).fit_transform(features.astype(float))
            each[variant].scatter(*points[~hits].T, s=3, color="tab:red", alpha=0.4, label="other candidates")
            each[variant].scatter(*points[hits].T, s=6, color="tab:green", label=name)


def rank_rates(path: Path, rankings: dict[str, dict[str, Ranking]]) -> None:
    with panels(path, list(rankings), xlabel="q", ylabel="average q-rank rate (%)", ylim=(0, 101)) as each:
        for learner, variants in rankings.items():
            for variant, ranking in variants.items():
                each[learner].plot(RANKS, ranking.rates.mean(axis=0), marker=".", label=variant)
            each[learner].plot(RANKS, ranking.chances.mean(axis=0), "k--", label="chance")


def learning_curve(path: Path, portions: Sequence[int], rates: np.ndarray) -> None:
    labels = {"xlabel": "portion of the training bags (%)", "ylabel": "average q-rank rate (%)"}
    with panels(path, ["EM-DD"], **labels, ylim=(0, 101)) as each:
        for q in range(1, 6):
            each["EM-DD"].plot(portions, rates[:, q - 1], marker=".", label=f"q = {q}")


def average_rocs(path: Path, rankings: dict[str, dict[str, Ranking]]) -> None:
    with panels(path, list(rankings), **ROC_AXES) as each:
        for learner, variants in rankings.items():
            for variant, ranking in variants.items():
                each[learner].plot(FALSE_POSITIVE_RATES, ranking.curve, label=variant)
            each[learner].plot([0, 1], [0, 1], "k--", label="chance")


def object_rocs(path: Path, rankings: dict[str, Ranking]) -> None:
    with panels(path, list(rankings), **ROC_AXES) as each:
        for learner, ranking in rankings.items():
            for row, name in enumerate(ranking.classes):
                style, label = "-" if row < 10 else ":", f"{name} ({ranking.areas[row]:.2f})"
                each[learner].plot(FALSE_POSITIVE_RATES, ranking.curves[row], style, label=label)
