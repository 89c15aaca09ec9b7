"""The order of the steps that learn a model: encode, propose, pseudo-label, fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmask.assess.verdicts import Evidence
from tagmask.dataset import Record
from tagmask.labels import BACKGROUND
from tagmask.learn.pseudo_labels.assignment import Assignment
from tagmask.recipes.base import Fit
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.confidence import calibration_state
from tagmask.recipes.default.names.name_evidence import NameEvidence
from tagmask.recipes.default.params import Params
from tagmask.recipes.default.train.decoding import fit_decoding
from tagmask.recipes.default.train.distilling import distil
from tagmask.recipes.default.train.drawn_photos import Drawn, count_objects, needs_decoder
from tagmask.recipes.default.train.evidence import Assessor, suspect_tags
from tagmask.recipes.default.train.examples import Describer, Example
from tagmask.recipes.default.train.fitting import fit_heads
from tagmask.recipes.default.train.label_correction import correct_tags, exclude_noisy
from tagmask.recipes.default.train.overruling import overrule
from tagmask.recipes.default.train.pseudo_labelling import pseudo_label
from tagmask.recipes.default.train.subjects import focus, is_subject
from tagmask.run.cache import Arrays
from tagmask.run.runner import Runner
from tagmask.run.threads import serial_libraries

_WITH_DECODER = (
    *("decoder.", "assembler.", "granularity.", "params"),
    *("photo.projection", "photo.undrawn", "photo.empty_below", "photo.learned_from"),
)


@dataclass(frozen=True)
class Trainer:
    """One training run.

    Attributes
    ----------
    subjects : the classes that are on every scene; see `train.subjects`.
    names, confined : what the class names say, and the classes that only their names identify.
    photos : those that are drawn, from which a decoder can learn.
    earlier : the heads of a model at the same scale, whose decoder may serve again.
    """

    encoder: Encoder
    classes: tuple[str, ...]
    subjects: tuple[str, ...]
    params: Params
    seed: int
    runner: Runner
    names: NameEvidence | None = None
    confined: tuple[str, ...] = ()
    photos: Sequence[Drawn] = ()
    earlier: Heads | None = None

    def run(self, records: Sequence[Record]) -> Fit:
        """If some of `subjects` prove not to be subjects, nothing is fitted, and they are `left_out`."""
        examples = self.describe(records, len(records))
        tagged = np.array([example.proposals.supervision.holds(len(self.classes)) for example in examples])
        examples, assignment = self.pseudo_label(records, examples)
        if failed := self._not_subjects(examples, assignment):
            return Fit({}, left_out=failed)
        state = self.fit(examples, assignment)
        unavailable: dict[str, str] = {}
        if kept := self._earlier_decoder(len(records)):
            state |= kept
        else:
            heads = Heads(state, self.classes)
            distilled = distil(records, examples, assignment.pseudo_labels, heads, self.encoder, self.runner)
            state = self.with_decoder(state | distilled.state, [*self.photos, *distilled.photos], examples)
            unavailable = distilled.unavailable
        evidence, unchecked = self.assess(records, examples, assignment, state, tagged)
        unavailable = unchecked | unavailable
        return Fit(
            state | calibration_state(self.classes, evidence.classes), evidence, unavailable=unavailable
        )

    def describe(self, records: Sequence[Record], scenes: int) -> list[Example]:
        """Encode each record, cut it into proposals, project its labels onto them, and score its names."""
        all_drawn = bool(self.photos) and all(record.labels.mask for record in records)
        describer = Describer(self.encoder, self.classes, scenes, self.params, self.seed, all_drawn)
        subjects = [self.classes.index(name) for name in self.subjects]
        examples = [focus(example, subjects) for example in self.runner.map(describer, records, "Describing")]
        return (
            self.names.apply(examples, self.classes, self.confined, self.runner.jobs)
            if self.names
            else examples
        )

    def pseudo_label(
        self, records: Sequence[Record], examples: Sequence[Example]
    ) -> tuple[list[Example], Assignment]:
        """The examples, with their tags corrected if many seem wrong, and their proposals' pseudo-labels."""
        examples, correction = list(examples), self.params.correction
        options = (self.classes, self.params, self.seed, self.runner.jobs)
        first = last = pseudo_label(examples, *options)
        if corrected := correct_tags(records, first.noise, self.classes, correction):
            described = self.describe([*corrected.values()], len(records))
            for number, example in zip(corrected, described, strict=True):
                examples[number] = example
            last = pseudo_label(examples, *options)
        with serial_libraries:
            last = overrule(examples, last, self.classes, self.params, self.seed)
        return examples, exclude_noisy(last, first, correction)

    def fit(self, examples: Sequence[Example], assignment: Assignment) -> Arrays:
        """The model's state, but for any decoder."""
        labels, jobs = assignment.pseudo_labels, self.runner.jobs
        state = self.params.to_state() | self.encoder.scale.to_state()
        return state | fit_heads(examples, labels, self.classes, self.params, self.seed, jobs)

    def with_decoder(self, state: Arrays, photos: Sequence[Drawn], examples: Sequence[Example]) -> Arrays:
        """The state with a decoder and an assembler, if the photos call for them."""
        if not needs_decoder(photos, len(set(self.classes) - {BACKGROUND}), self.params.decoder):
            return state
        heads = Heads(state, self.classes)
        if not (decoding := fit_decoding(photos, examples, heads, self.encoder, self.seed, self.runner)):
            return state
        amounts = np.array([count_objects(photos), *self._amounts(len(examples))])
        return state | decoding | {"photo.learned_from": amounts}

    def assess(
        self,
        records: Sequence[Record],
        examples: Sequence[Example],
        assignment: Assignment,
        state: Arrays,
        tagged: np.ndarray,
    ) -> tuple[Evidence, dict[str, str]]:
        """The evidence for the verdicts, and the networks that it lacks.

        `tagged` is (scenes, classes) bool, before any correction.
        """
        assessor = Assessor(Heads(state, self.classes), self.encoder, self.names, self.confined, self.runner)
        with serial_libraries:
            classes, unavailable = assessor.measure(records, examples, assignment, tagged)
        suspects = suspect_tags([record.id for record in records], assignment.noise, tagged, self.classes)
        return Evidence(classes, tuple(s for s in suspects if s.name not in self.confined)), unavailable

    def _earlier_decoder(self, scenes: int) -> Arrays:
        """The earlier decoder and all that goes with it, unless the labels have outgrown it."""
        state = self.earlier.state if self.earlier and self.earlier.classes == self.classes else {}
        if "photo.learned_from" not in state:
            return {}
        learned, *before = state["photo.learned_from"]
        changes = np.subtract(self._amounts(scenes), before) / (learned, before[1], 1)
        newly_drawn = any(np.isin(p.sizes.classes, state.get("photo.undrawn", ())).any() for p in self.photos)
        if newly_drawn or (abs(changes) >= self.params.decoder.outgrown_by).any():
            return {}
        return {name: array for name, array in state.items() if name.startswith(_WITH_DECODER)}

    def _amounts(self, scenes: int) -> tuple[int, int, bool]:
        """The drawn objects, the scenes, and whether something is drawn, but nothing as an instance."""
        only_classes = bool(self.photos) and not any(photo.told_apart for photo in self.photos)
        return count_objects(self.photos), scenes, only_classes

    def _not_subjects(self, examples: Sequence[Example], assignment: Assignment) -> tuple[str, ...]:
        with serial_libraries:
            return tuple(
                name
                for name in self.subjects
                if not is_subject(self.classes.index(name), examples, assignment)
            )
