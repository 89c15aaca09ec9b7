"""Tags from names alone, for classes that no label mentions."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.labels import BACKGROUND
from tagmask.nn.siglip2 import TOKENIZER, WEIGHTS
from tagmask.nn.weights import WeightsUnavailableError
from tagmask.recipes.default.features import Encoder
from tagmask.recipes.default.names.name_evidence import NameEvidence
from tagmask.recipes.default.names.params import NameParams
from tagmask.recipes.default.names.texts import class_text
from tagmask.run.runner import Runner
from tagmask.util.wording import listing


def infer_tags(
    records: Sequence[Record],
    classes: Sequence[str],
    wanted: Collection[str],
    descriptions: Mapping[str, str],
    encoder: Encoder,
    params: NameParams,
    runner: Runner,
) -> dict[str, frozenset[str]]:
    """As `Recipe.infer_tags`. Tags are complete, so a scene with none needs every class to be sought."""
    labelled = {name for record in records for name in record.labels.listed or ()}
    if mute := [name for name in wanted if name not in labelled and not class_text(name, descriptions)]:
        raise InputError(
            f"nothing can be found by a name such as {listing(mute, 'or')}; "
            "say what it looks like in descriptions.csv, or tag the scenes"
        )
    try:
        WEIGHTS.find(), TOKENIZER.find()
    except WeightsUnavailableError as error:
        raise WeightsUnavailableError(f"--classes needs SigLIP 2, but {error}") from None
    if not any(class_text(name, descriptions) for name in classes):
        return {}
    if (evidence := NameEvidence.of(records, classes, descriptions, encoder, params, runner)) is None:
        raise InputError("--classes needs pictures, and these scenes are clouds; tag them")
    peaks = evidence.scene_peaks(records, runner)
    best = np.nanmax(peaks, axis=0)
    present = (peaks >= params.present) & ((best >= params.found) | np.isin(classes, [*labelled]))
    if BACKGROUND not in classes:  # each scene is of something
        present |= peaks == peaks.max(axis=1, keepdims=True)
    all_sought = all(
        name == BACKGROUND or evidence.identifies(name) or (name in wanted and class_text(name, descriptions))
        for name in classes
    )
    tags = {}
    for record, row, is_cloud in zip(records, present, np.isnan(peaks[:, 0]), strict=True):
        found = frozenset(compress(classes, row))
        if is_cloud or record.labels.mask is not None:
            continue
        if record.labels.listed is not None:
            tags[record.id] = found.intersection(wanted) - labelled
        elif all_sought:
            tags[record.id] = found
    return tags
