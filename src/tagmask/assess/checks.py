"""What was understood of a data set and what is wrong with it, found before any slow work."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tagmask.assess.inspection import Inspection, inspect_all
from tagmask.assess.teachability import Gap, find_gaps
from tagmask.dataset import Dataset, Record
from tagmask.errors import Problem
from tagmask.io.annotations.legends import IGNORE
from tagmask.io.media.contrast import Contrast
from tagmask.io.media.photos import contrast_of
from tagmask.labels import BACKGROUND, KINDS
from tagmask.limits import MAX_CLASSES
from tagmask.run.threads import usable_cores
from tagmask.util.wording import counted


class ClassCount(NamedTuple):
    """How many scenes have a class's tag, how many boxes it has, and in how many masks it appears."""

    tags: int
    boxes: int
    masks: int


@dataclass(frozen=True)
class Findings:
    """The result of `check`.

    Attributes
    ----------
    scenes : how many there are of each kind: "photo", "rgbd" or "cloud". Unreadable ones are not counted.
    labelled : how many scenes have each of "tags", "boxes" and "masks".
    unlabelled_ids : the scenes that have no labels. `unlabelled` is their number.
    problems : all that is wrong, including what was found while the labels were read.
    gaps : what the labels cannot teach, or teach badly. They are not sought while there are errors.
    distances : for each depth scale in use (units in a metre), the median distance in metres.
    contrast : how pictures that are not 8-bit RGB are shown.
    """

    scenes: dict[str, int]
    labelled: dict[str, int]
    unlabelled_ids: tuple[str, ...]
    classes: dict[str, ClassCount]
    problems: tuple[Problem, ...]
    gaps: tuple[Gap, ...] = ()
    distances: dict[float, float] = field(default_factory=dict)
    contrast: Contrast = field(default_factory=Contrast)

    @property
    def unlabelled(self) -> int:
        return len(self.unlabelled_ids)

    @property
    def errors(self) -> tuple[Problem, ...]:
        """The problems that stop training."""
        return tuple(problem for problem in self.problems if problem.fatal)


def check(data: Dataset, *, background: bool = True, jobs: int | None = None) -> Findings:
    """Count the scenes and labels, and list the problems.

    Of a JPEG, PNG or TIFF photo, only the header and the end are read, unless those leave a doubt. Other
    scenes and mask files are decoded; of a recording, only the first frame.
    """
    records = data.records
    inspections = inspect_all(records, jobs or usable_cores())
    problems = [*data.problems, *(problem for found in inspections for problem in found.problems)]
    problems += _copies(records, inspections)
    problems += _identical_boxes(records)
    problems += _untagged_classes(records, inspections)
    problems += _class_problems(data, background)

    labels = [record.labels for record in records]
    tags = Counter([tag for given in labels for tag in given.tags or ()])
    boxes = Counter([box.name for given in labels for box in given.boxes or ()])
    masks = Counter([name for found in inspections for name in found.painted])
    failed = any(problem.fatal for problem in problems)
    if any(labels) and not (masks or failed or any(g.listed is not None or g.corrections for g in labels)):
        message = "every mask is void (255) all over, so there is nothing to learn"
        problems.append(Problem(message, data.source))
    combinations = Counter([given.kinds for given in labels])
    return Findings(
        scenes=dict(Counter(found.kind for found in inspections if found.kind)),
        labelled={kind: sum(n for kinds, n in combinations.items() if kind in kinds) for kind in KINDS},
        unlabelled_ids=tuple(record.id for record in records if not record.labels),
        classes={name: ClassCount(tags[name], boxes[name], masks[name]) for name in data.names},
        problems=tuple(dict.fromkeys(problems)),
        gaps=() if failed else find_gaps(data, masks, background),
        distances=_distances(inspections),
        contrast=contrast_of(records),
    )


def _distances(inspections: Sequence[Inspection]) -> dict[float, float]:
    medians = defaultdict(list)
    for scale, median in (inspection.depth for inspection in inspections if inspection.depth):
        medians[scale].append(median)
    return {scale: float(np.median(found)) for scale, found in medians.items()}


def _copies(records: Sequence[Record], inspections: Sequence[Inspection]) -> Iterator[Problem]:
    counts = Counter([inspection.sample for inspection in inspections])
    alike = defaultdict(list)
    for record, inspection in zip(records, inspections, strict=True):
        if inspection.sample is not None and counts[inspection.sample] > 1:
            alike[record.fingerprint].append(record)
    for first, *others in alike.values():
        for record in others:
            differ = first.labels and record.labels and first.labels.listed != record.labels.listed
            message = f"is a duplicate of {first.source}" + (", but has other labels" if differ else "")
            yield Problem(message, record.source, fatal=False)


def _identical_boxes(records: Sequence[Record]) -> Iterator[Problem]:
    for record in records:
        boxes = record.labels.boxes or ()
        if len({tuple(box.xyxy) for box in boxes}) == len(boxes):
            continue
        names = defaultdict(list)
        for box in boxes:
            if box.score == 1:  # a detector repeats itself as a matter of course
                names[tuple(box.xyxy)].append(box.name)
        for xyxy, same in names.items():
            if len(same) > 1:
                place = ", ".join(f"{corner:g}" for corner in xyxy)
                result = "they give one object" if len(set(same)) == 1 else "each class gets a part of it"
                message = (
                    f"has {len(same)} identical boxes ({', '.join(sorted(set(same)))}) at {place}; {result}"
                )
                yield Problem(message, record.source, fatal=False)


def _untagged_classes(records: Sequence[Record], inspections: Sequence[Inspection]) -> Iterator[Problem]:
    """Many of these suggest that classes.txt is in another order than the masks' values."""
    found = [
        (record, min(extra))
        for record, inspection in zip(records, inspections, strict=True)
        if inspection.painted
        and record.labels.tags is not None
        and (extra := set(inspection.painted) - record.labels.tags - {BACKGROUND, IGNORE})
    ]
    if found:
        record, name = found[0]
        message = (
            f"its mask shows {name!r}, which its tags omit; they differ in {counted(len(found), 'scene')}, "
            "and masks win"
        )
        yield Problem(message, record.source, fatal=False)


def _class_problems(data: Dataset, background: bool) -> Iterator[Problem]:
    source = data.source
    if not any(record.labels for record in data.records):
        if not any(problem.fatal for problem in data.problems):
            yield Problem(
                "has no labels of the kinds in use; add a tags.csv with the columns `image,tags` "
                "(`tagmask tag` makes one), or name labels kept elsewhere with --labels. "
                "--classes finds things by name, with no labels",
                source,
            )
    elif (count := len(data.names) + background) > MAX_CLASSES:
        yield Problem(
            f"there are {count} classes, counting any background, and the limit is {MAX_CLASSES}", source
        )
    if background:
        yield from _first_values(data.records)


def _first_values(records: Sequence[Record]) -> Iterator[Problem]:
    """If 0 is a class, the masks show no background, so the background class could not be learned."""
    reported = {BACKGROUND, IGNORE}
    for record in records:
        if (mask := record.labels.mask) and mask.names and (name := mask.names[0]) not in reported:
            reported.add(name)
            legend = getattr(mask.values, "legend", None)
            yield Problem(
                f"the mask value 0 is named {name!r}, not background. If 0 means no object, make the first "
                "name `background`; if every pixel belongs to a class, pass --no-background",
                legend.source if legend else record.source,
            )
