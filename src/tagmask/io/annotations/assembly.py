"""From all that the label files say of each scene to its `Labels`, with one spelling for each class."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.annotations.drawing import Drawing
from tagmask.io.annotations.label_files import Survey
from tagmask.io.annotations.legends import IGNORE, void_names
from tagmask.io.annotations.masks.mask_files import MaskSet, way_of_masks
from tagmask.io.annotations.scene_claims import Claim
from tagmask.io.annotations.spelling import likely_typos, one_spelling
from tagmask.io.text import NOT_UTF8, UNREADABLE
from tagmask.labels import BACKGROUND, Labels, Mask


@dataclass(slots=True)
class Said:
    """What is said of one scene. `claim` is where its shapes came from."""

    claim: Claim | None = None
    tags: Collection[str] | None = None
    boxes: Drawing | None = None
    outlines: Drawing | None = None
    mask_file: Path | None = None
    mask: Mask | None = None

    def names(self) -> set[str]:
        names = {*(self.tags or ())}
        for drawing in {self.boxes, self.outlines}:
            names.update([shape.name for shape in drawing.shapes] if drawing else ())
        return names


@dataclass
class Gathered:
    """All that was read.

    Attributes
    ----------
    listed : the names in each classes.txt, in order.
    mask_files : every mask image, also those of scenes that were not asked for.
    first_use : where each name was first met.
    """

    scenes: dict[Record, Said] = field(default_factory=dict)
    listed: dict[str, None] = field(default_factory=dict)
    mask_files: list[Path] = field(default_factory=list)
    first_use: dict[str, Claim] = field(default_factory=dict)

    def of(self, record: Record) -> Said:
        return self.scenes.setdefault(record, Said())


def assemble(gathered: Gathered, survey: Survey) -> tuple[dict[Record, Labels], tuple[str, ...]]:
    """The labels of each scene that has any, and the names of the classes."""
    counts = Counter[str]()
    for said in gathered.scenes.values():
        counts.update(names := said.names())
        if said.claim and not names <= gathered.first_use.keys():
            gathered.first_use = dict.fromkeys(names, said.claim) | gathered.first_use
    spelling = one_spelling(counts, survey.declared)
    _attach_masks(gathered, spelling, survey)
    labels = {record: _labels(record, said, spelling, survey) for record, said in gathered.scenes.items()}

    usual = Counter[str]()
    for name, count in counts.items():
        usual[spelling[name]] += count
    if nameless := gathered.first_use.get(""):
        survey.problems.append(nameless.problem("a class has no name"))
    if garbled := next((claim for name, claim in gathered.first_use.items() if UNREADABLE in name), None):
        survey.problems.append(garbled.problem(NOT_UTF8))
    for name, meant in likely_typos(dict(sorted(usual.items())), survey.declared):
        if claim := gathered.first_use.get(name):
            survey.problems.append(claim.problem(f"{name!r} may be a typo for {meant!r}", fatal=False))

    legends = {id(s.mask.names): s.mask.names for s in gathered.scenes.values() if s.mask}.values()
    in_masks = dict.fromkeys(name for names in legends for name in names)
    declared = (name for name in survey.declared if name in usual)
    classes = dict.fromkeys([*gathered.listed, *in_masks, *declared, *sorted(usual)])
    void = void_names(classes) - usual.keys() - in_masks.keys()
    for name in sorted(void):
        survey.note_void(name)
    return labels, tuple(name for name in classes if name not in (BACKGROUND, IGNORE, *void))


def _attach_masks(gathered: Gathered, spelling: Mapping[str, str], survey: Survey) -> None:
    def objects(tags: Collection[str]) -> Sequence[str]:
        return sorted({spelling[tag] for tag in tags} - {BACKGROUND})

    files = {record: said.mask_file for record, said in gathered.scenes.items() if said.mask_file}
    if not files:
        return
    way = way_of_masks(files, survey)
    all_tags = objects({tag for said in gathered.scenes.values() for tag in said.tags or ()})
    masks = MaskSet(gathered.mask_files, all_tags, survey)
    for record, said in gathered.scenes.items():
        if said.mask_file:
            try:
                said.mask = masks.mask(
                    said.mask_file, record, None if said.tags is None else objects(said.tags), way
                )
            except InputError as error:
                survey.problems += error.problems


def _labels(record: Record, said: Said, spelling: Mapping[str, str], survey: Survey) -> Labels:
    tags = None if said.tags is None else [spelling[tag] for tag in said.tags]
    boxes, mask = None, said.mask
    drawing = said.boxes or said.outlines
    if drawing and not drawing.shapes and said.claim and set(tags or ()) - {BACKGROUND}:
        # Tools export every image of a task, also those that nobody has drawn on yet.
        survey.note("scenes that have tags but no shapes count as not yet drawn", said.claim.path.parent)
        return Labels(tags, None, mask)
    if said.boxes and said.claim:
        boxes, faults = said.boxes.boxes(spelling)
        survey.problems += [said.claim.problem(f"{record.id}: {f.message}", f.fatal) for f in faults]
        if said.boxes.shapes and not boxes:
            boxes = None
    if said.outlines and mask is None:
        mask = said.outlines.mask(spelling)
    return Labels(tags, boxes, mask)
