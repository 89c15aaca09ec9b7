"""`classes=`: classes that are known only by their names, and the tags that are inferred for them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from tagmask.api.problems import raise_fatal
from tagmask.assess.teachability import Gap
from tagmask.dataset import Dataset, Record
from tagmask.errors import InputError
from tagmask.io.annotations.legends import class_name
from tagmask.io.discovery.scene_index import fold
from tagmask.io.tag_table.tag_lists import encode_tags, split_tags
from tagmask.io.text import NOT_UTF8, UNREADABLE, read_text
from tagmask.labels import BACKGROUND
from tagmask.limits import MAX_CLASSES
from tagmask.recipes.base import Recipe
from tagmask.results.corrections.reconciling import own_labels
from tagmask.run.runner import Runner
from tagmask.util.wording import counted, listing

Classes = str | PathLike[str] | Iterable[str] | None


def parse_classes(classes: Classes) -> tuple[str, ...]:
    """Names, from a list, from "cup,soda can", or from a text file with one on each line."""
    if classes is None:
        return ()
    if isinstance(classes, PathLike) or (isinstance(classes, str) and _names_a_file(classes)):
        lines = list(filter(str.strip, read_text(Path(classes)).splitlines()))
        if any(UNREADABLE in line for line in lines):
            raise InputError(NOT_UTF8, Path(classes))
        given = split_tags(lines[0]) if len(lines) == 1 else lines
    else:
        given = split_tags(classes) if isinstance(classes, str) else list(classes)
    if odd := [name for name in given if not isinstance(name, str)]:
        raise InputError(f"a class's name must be text, not {odd[0]!r}")
    distinct: dict[str, str] = {}
    for name in map(class_name, given):
        if name not in ("", BACKGROUND):
            distinct.setdefault(fold(name), name)
    if not 0 < len(distinct) < MAX_CLASSES:
        raise InputError(
            f'--classes takes 1 to {MAX_CLASSES - 1} names, such as "cup,plate", or a text file of them'
        )
    return tuple(distinct.values())


def _names_a_file(text: str) -> bool:
    return text.lower().endswith((".txt", ".names", ".csv")) or (
        "," not in text and len(text) < 250 and Path(text).is_file()
    )


@dataclass(frozen=True)
class InferredTags:
    """What the names found.

    Attributes
    ----------
    tags : those that were added to each scene, by its ID.
    untagged, not_found : the classes that no label mentions, and that some picture shows, or none.
    """

    tags: Mapping[str, frozenset[str]] = field(default_factory=dict)
    untagged: tuple[str, ...] = ()
    not_found: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.untagged, *self.not_found)

    def to_csv(self) -> bytes:
        """A tag table, with a row for each scene that was looked at."""
        return encode_tags(self.tags)

    @property
    def gaps(self) -> tuple[Gap, ...]:
        gaps = []
        if self.not_found:
            finding = f"{listing(self.not_found)}: not found in any picture."
            cure = "If that is wrong, use plainer words, or tag the scenes that show it."
            gaps.append(Gap("not found", self.not_found, finding, cure))
        if self.untagged:
            finding = f"The tags for {listing(self.untagged)} are inferred."
            gaps.append(Gap("untagged", self.untagged, finding, "Check them with `tagmask tag`."))
        return tuple(gaps)


def with_inferred_tags(
    data: Dataset, wanted: Sequence[str], recipe_of: Callable[..., Recipe], background: bool, runner: Runner
) -> tuple[Dataset, InferredTags]:
    """The data with the `wanted` classes, and with the tags that the recipe infers from the names."""
    from tagmask.assess.checks import check

    spelling = {fold(name): name for name in data.names}
    wanted = [spelling.get(fold(name), name) for name in wanted]
    described = {fold(name): text for name, text in data.descriptions.items()}
    descriptions = {name: described[fold(name)] for name in wanted if fold(name) in described}
    data = replace(
        data,
        names=tuple(dict.fromkeys([*data.names, *wanted])),
        descriptions=data.descriptions | descriptions,
    )
    # Bad files are found before the slow work. A lack of labels is no fault here.
    findings = check(
        replace(data, records=[_tagged(r, frozenset()) for r in data.records]),
        jobs=runner.jobs,
        background=False,
    )
    raise_fatal(findings.errors)
    counts = findings.classes
    labelled = [name for name in data.names if any(counts[name])]
    new = [name for name in wanted if name not in labelled]
    sought = [name for name in wanted if name in new or counts[name].tags or counts[name].boxes]
    classes = [BACKGROUND] * background + labelled + new
    tags = recipe_of(classes, descriptions=data.descriptions).infer_tags(data.records, sought, runner)
    retagged = {r.id for r in data.records if r.labels.tags != own_labels(r).tags}  # in the review page
    tags = {key: frozenset() if key in retagged else found for key, found in tags.items()}
    if passed_over := [r for r in data.records if not r.labels and r.id not in tags]:
        logging.getLogger("tagmask").warning(
            "no tags are inferred for %s without labels: not every class can be found there by its name",
            counted(len(passed_over), "scene"),
        )
    found = set().union(*tags.values())
    inferred = InferredTags(
        tags, tuple(n for n in new if n in found), tuple(n for n in new if n not in found)
    )
    records = [_tagged(r, tags[r.id]) if r.id in tags else r for r in data.records]
    return replace(data, records=records), inferred


def _tagged(record: Record, tags: frozenset[str]) -> Record:
    labels = record.labels
    if not tags and labels.kinds:
        return record
    return replace(record, labels=replace(labels, tags=(labels.tags or frozenset()) | tags))
