"""Refit the default learner on validation scenes, and score each data set when it is left out.

python -m benchmarks.tune DATA [cues] [--write] [--without CUE...] [--rounds N] [--hidden N] [--decay D]
python -m benchmarks.tune DATA constants

cues       fits the cue models, and scores the proposals' pseudo-labels. --write replaces the shipped models.
constants  tries other values for the constants after them, and scores whole models.

"Left out" is what a new user can expect: nothing of that data set was fitted to.
"""

import argparse
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.tuning.constants import SETS, constant_rows
from benchmarks.tuning.optimising import Options, fit_rounds
from benchmarks.tuning.problems import Problem, pose
from benchmarks.tuning.tasks import tasks
from tagmask.learn.pseudo_labels.cue_model import CueModel
from tagmask.learn.pseudo_labels.params import CUE_MODELS
from tagmask.recipes.default.params import Params
from tagmask.run.runner import Runner
from tagmask.run.threads import serial_libraries
from tagmask.util.atomic import write_text


def left_out_scores(problems: Sequence[Problem], options: Options) -> dict[str, float]:
    """Each problem's score with models that were fitted without its data set."""
    scores = {}
    for source in dict.fromkeys(problem.source for problem in problems):
        found = fit_rounds(problems, source, options)[1]
        scores |= {problem.name: found[problem.name] for problem in problems if problem.source == source}
    return scores


def write_models(models: Sequence[CueModel]) -> None:
    """One line for each cue."""
    text = json.dumps([model.to_json() for model in models])
    write_text(CUE_MODELS, text.replace("], ", "],\n").replace("}, ", "},\n") + "\n")


def rows(problems: Sequence[Problem], options: Options, write: bool) -> Iterator[tuple[object, ...]]:
    models, fitted = fit_rounds(problems, None, options)
    if write:
        write_models(models)
    columns = (left_out_scores(problems, options), fitted, {p.name: p.miou(p.truth) for p in problems})
    for name in columns[0]:
        yield name, *(column[name] for column in columns)
    yield "mean", *(float(np.mean([*column.values()])) for column in columns)


def main() -> None:
    logging.getLogger("tagmask").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=["cues", "constants"], default="cues")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--without", nargs="+", default=())
    parser.add_argument("--rounds", type=int, default=Options.rounds)
    parser.add_argument("--hidden", type=int, default=Options.hidden)
    parser.add_argument("--decay", type=float, default=Options.decay)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    options = Options(given.rounds, given.hidden, given.decay, without=given.without)
    runner = Runner.create(given.jobs)
    if given.part == "constants":
        print_table(
            ("constant", "shipped", "best", *(f"`{name}`" for name in SETS)),
            constant_rows(given.data, runner),
        )
        return
    with serial_libraries:
        problems = [problem for task in tasks(given.data) for problem in pose(task, Params(), runner)]
        print_table(("task", "left out", "fitted", "perfect labels"), rows(problems, options, given.write))


if __name__ == "__main__":
    main()
