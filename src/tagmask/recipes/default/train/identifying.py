"""How each class is identified: by its labels, by its name, as the scenes' subject, or not at all."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tagmask.assess.teachability import COMMON, Gap
from tagmask.dataset import Record
from tagmask.labels import BACKGROUND, Labels
from tagmask.recipes.base import Fit
from tagmask.recipes.default.names.name_evidence import NameEvidence
from tagmask.recipes.default.names.reading import siglip_missing
from tagmask.recipes.default.names.texts import class_text
from tagmask.recipes.default.train.pipeline import Trainer
from tagmask.recipes.default.unidentified import unidentified_state
from tagmask.util.wording import listing


def with_names(
    trainer: Trainer, records: Sequence[Record], descriptions: Mapping[str, str]
) -> tuple[Trainer, dict[str, str]]:
    """The trainer with the evidence of the names, if they can add to the labels; and what was unavailable."""
    if not any(class_text(name, descriptions) for r in records for name in _only_tagged(r.labels)):
        return trainer, {}
    if loss := siglip_missing():
        return trainer, {"siglip2": loss}
    options = (trainer.encoder, trainer.params.names, trainer.runner)
    return replace(trainer, names=NameEvidence.of(records, trainer.classes, descriptions, *options)), {}


def fit_identified(trainer: Trainer, records: Sequence[Record], gaps: Sequence[Gap]) -> Fit:
    """Fit the classes that something identifies. The others are `left_out`."""
    classes, names = trainer.classes, trainer.names

    def having(*kinds: str) -> list[str]:
        return [name for gap in gaps if gap.kind in kinds for name in gap.names]

    by_name = [
        name
        for gap in gaps
        for name in gap.names
        if gap.kind in ("together", "everywhere") and names and names.identifies(name, gap.names)
    ]
    if names and by_name:
        logging.getLogger("tagmask").info("Their names identify %s.", listing(by_name))
        records = names.without_unseen(records, _on_most(records, by_name), trainer.runner)
    trainer = replace(trainer, confined=(*by_name, *having("untagged")))
    left_out = tuple(name for name in having("together") if name not in by_name)
    while True:
        kept = tuple(name for name in classes if name not in left_out)
        if left_out and len(set(kept) - set(having("unseen", "not found"))) < 2:
            return Fit({}, left_out=left_out)
        void = () if BACKGROUND in classes else left_out
        subjects = tuple(name for name in having("everywhere") if name in kept and name not in by_name)
        fit = replace(trainer, classes=kept + void, subjects=subjects).run(records)
        if not fit.left_out:
            return replace(fit, state=fit.state | unidentified_state(void), left_out=left_out)
        left_out += fit.left_out


def _only_tagged(labels: Labels) -> frozenset[str]:
    """The classes that are in the scene, with nothing to say where."""
    if labels.mask is not None or not labels.tags:
        return frozenset()
    return labels.tags - {box.name for box in labels.boxes or ()}


def _on_most(records: Sequence[Record], names: Sequence[str]) -> list[str]:
    """Those that nearly every scene is tagged with, which may be one list for all scenes."""
    return [n for n in names if sum(n in (r.labels.tags or ()) for r in records) >= COMMON * len(records)]
