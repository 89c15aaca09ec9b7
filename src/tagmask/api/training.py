"""`train`: from labelled scenes to a model."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from numbers import Integral
from typing import Any

from tagmask.api.large_pictures import refuse_huge
from tagmask.api.loading import Data, Kinds, as_dataset
from tagmask.api.naming import Classes, InferredTags, parse_classes, with_inferred_tags
from tagmask.api.problems import raise_fatal, warn_of
from tagmask.api.stamps import scene_stamp
from tagmask.assess.teachability import Gap, find_gaps
from tagmask.dataset import Dataset
from tagmask.errors import InputError, Problem
from tagmask.io.media.photos import contrast_of
from tagmask.labels import BACKGROUND
from tagmask.model import Model
from tagmask.recipes import recipe_class
from tagmask.recipes.settings import make_settings
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads
from tagmask.util.wording import listing
from tagmask.version import __version__


class NothingToLearn(InputError):
    """The labels are sound, but identify no class."""


def train(
    data: Data,
    recipe: str = "default",
    *,
    use: Kinds = None,
    classes: Classes = None,
    background: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    **settings: Any,
) -> Model:
    """Learn to outline the classes that the labels name. Scenes with no labels are left out.

    So are classes that the labels cannot identify. The model's `trust` lists those, and judges the others.

    Parameters
    ----------
    data : what `load` gives, a path or a list of paths, or a list of labelled `Scene`s.
    recipe : "default", "kanezaki2011" or "pantofaru2008".
    use : which of "tags", "boxes" and "masks" to learn from; by default all that there is.
    classes : classes to find by their names alone: a list, "cup,plate", or a text file.
    background : whether there is a class for whatever has no other.
    seed : the same seed gives the same model, whatever `jobs` and `cache` are.
    jobs : how many scenes to work on at once; by default, one for each core.
    cache : whether to keep features on disk, which makes training again quick.
    cluster : the address of a dask scheduler that runs the per-scene work.
    settings : the recipe's own, such as `quality`, `backbone` and `names`.

    Raises
    ------
    InputError : with every problem in the data, before the slow work begins; or if no class can be
        identified.
    """
    training = Training.of(recipe, settings, background, seed, classes)
    runner = Runner.create(jobs, cache, cluster)
    data, inferred = training.infer_tags(as_dataset(data, use), runner)
    return training.run(data, runner, inferred)


@dataclass(frozen=True)
class Training:
    """The checked choices that, with the data, decide a model."""

    recipe: str
    settings: Any
    background: bool
    seed: int
    classes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, recipe: str, settings: dict[str, Any], background: bool, seed: int, classes: Classes = None
    ) -> Training:
        if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
            raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")
        if not hasattr(recipe_class(recipe).Settings, "names"):  # such a recipe never reads them
            settings = {name: value for name, value in settings.items() if name != "names"}
        return cls(
            recipe, make_settings(recipe, settings), bool(background), int(seed), parse_classes(classes)
        )

    def infer_tags(self, data: Dataset, runner: Runner) -> tuple[Dataset, InferredTags]:
        """The data, with tags for the classes that are known by name alone."""
        if not self.classes:
            return data, InferredTags()
        refuse_huge(data.records, "--classes cannot search it; train on parts of it, and then predict")
        return with_inferred_tags(
            data, self.classes, partial(recipe_class(self.recipe), self.settings), self.background, runner
        )

    def run(
        self,
        data: Dataset,
        runner: Runner,
        inferred: InferredTags | None = None,
        earlier: Model | None = None,
    ) -> Model:
        """Check the data, then fit, without the classes that nothing identifies. See `Recipe.earlier`."""
        from tagmask.api.sequence_labels import with_carried_labels
        from tagmask.assess.checks import check
        from tagmask.assess.verdicts import judge
        from tagmask.recipes.default.recipe import DefaultRecipe

        refuse_huge(
            (record for record in data.records if record.labels),
            "it cannot be learned from; leave it unlabelled, and label parts of it as separate pictures",
        )
        findings = check(data, background=self.background, jobs=runner.jobs)
        raise_fatal(findings.problems)
        classes, gaps, kind = self._classes(data), findings.gaps, recipe_class(self.recipe)
        if inferred and inferred.names:
            masked = [name for name, counts in findings.classes.items() if counts.masks]
            gaps = find_gaps(data, [*masked, *inferred.names], self.background) + inferred.gaps
        # An unseen class keeps its place, so that masks are numbered as the data's own classes are.
        unseen = tuple(name for gap in gaps if gap.kind in ("unseen", "not found") for name in gap.names)
        left_out = tuple(name for gap in gaps if kind.cannot_learn(self.settings, gap) for name in gap.names)
        self._refuse_if_none_is_left(data, gaps, unseen + left_out)
        warn_of([Problem(str(gap), fatal=False) for gap in gaps if gap.kind != "untagged"])
        tried = [name for name in classes if name not in left_out]
        learner = kind(self.settings, tried, self.seed, gaps, data.descriptions)
        learner.earlier = earlier.recipe if earlier else None
        taught = data
        if isinstance(learner, DefaultRecipe):  # the papers' recipes learn as they were published
            taught = with_carried_labels(data, self.settings.quality, runner)
        fit = learner.fit([record for record in taught.records if record.labels], runner)
        left_out += fit.left_out
        self._refuse_if_none_is_left(data, gaps, unseen + left_out)
        if left_out:
            logging.getLogger("tagmask").warning("the model leaves out %s", listing(left_out))
        recipe = kind(self.settings, [name for name in classes if name not in left_out], self.seed)
        recipe.state, recipe.unavailable = fit.state, fit.unavailable
        return Model(
            self.recipe,
            recipe,
            trust=judge(fit.evidence, gaps, unseen + left_out),
            contrast=contrast_of(data.records),
        )

    def _refuse_if_none_is_left(self, data: Dataset, gaps: Sequence[Gap], left_out: Sequence[str]) -> None:
        if len(data.names) - len(left_out) < (1 if self.background else 2) and left_out:
            refusal = Problem("these labels leave no class to learn", data.source)
            causes = [Problem(str(gap), fatal=False) for gap in gaps if set(gap.names) & set(left_out)]
            raise NothingToLearn([refusal, *causes])

    def _classes(self, data: Dataset) -> tuple[str, ...]:
        classes = (BACKGROUND, *data.names) if self.background else data.names
        if not data.names:
            fault = "the labels name no class; tag the scenes with the objects that are in them"
        elif odd := [name for name in classes if name.splitlines() != [name]]:
            fault = f"a class's name must be one line of text, not {odd[0]!r}"
        elif len(classes) < 2:
            fault = f"{classes[0]!r} is the only class, and has nothing to be told from; drop --no-background"
        else:
            return classes
        raise InputError(fault, data.source)

    def stamp(self, data: Dataset, runner: Runner) -> str:
        """A hash of all that the model depends on, but for any earlier model."""
        digest = hashlib.sha256(repr((__version__, asdict(self), data.names, data.descriptions)).encode())
        labelled = [record for record in data.records if record.labels]
        for stamp in map_in_threads(lambda r: scene_stamp(r.fingerprint, r.labels), labelled, runner.jobs):
            digest.update(stamp.encode())
        return digest.hexdigest()
