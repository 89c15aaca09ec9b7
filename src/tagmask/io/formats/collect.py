"""Gathering all the label files of a data set into one `Labels` for each scene."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagmask.dataset import Record
from tagmask.errors import InputError, Problem
from tagmask.io.clouds import CLOUD_SUFFIXES
from tagmask.io.discovery import Source
from tagmask.io.formats import tag_table
from tagmask.io.formats.base import Entry, LabelFile, Survey
from tagmask.io.formats.claims import Claim, Claims
from tagmask.io.formats.class_folders import read_class_folders
from tagmask.io.formats.drawing import Drawing
from tagmask.io.formats.mask_files import MaskSet, cloud_masks, names_for
from tagmask.io.formats.spelling import likely_typos, one_spelling
from tagmask.io.formats.table import FORMATS
from tagmask.io.legends import CLASSES_FILE, IGNORE, read_class_order
from tagmask.io.photos import header_of
from tagmask.labels import BACKGROUND, Labels, Mask


@dataclass(slots=True)
class _Said:
    """What is said of one scene, before the names have one spelling."""

    claim: Claim | None = None
    tags: Collection[str] | None = None
    drawing: Drawing | None = None
    outlined: bool = False
    mask: Mask | None = None


@dataclass
class Collector:
    """Reads the kinds of labels in `use`. Call `read` for each source of labels, then `finish`."""

    survey: Survey
    use: Collection[str]
    _said: dict[Record, _Said] = field(default_factory=dict)
    _mask_claims: dict[Record, Claim] = field(default_factory=dict)
    _mask_paths: list[Path] = field(default_factory=list)
    _listed: dict[str, None] = field(default_factory=dict)
    _first_use: dict[str, Claim] = field(default_factory=dict)

    def read(self, source: Source, named: bool = False) -> bool:
        """Read a source's label files, and say whether there were any."""
        partial = any(data.partial for data in self.survey.sources) if named else source.partial
        alone = named and not source.folder.is_dir()
        self.read_class_lists(source)
        tables, shapes, masks = (Claims(self.survey, partial) for _ in range(3))
        if "tags" in self.use:
            tables.read(
                self._tables([LabelFile(p, named, alone) for p in source.others]), {"tags": tag_table}
            )
            self._take_tables(tables)
        tabled = bool(tables.entries) or any(tag_table.is_own(LabelFile(path)) for path in source.others)
        implied = "tags" in self.use and not tabled
        if implied or "boxes" in self.use or ("masks" in self.use and not source.masks):
            shapes.read((LabelFile(path, named, alone) for path in source.others), FORMATS)
            self._take_shapes(shapes, implied)
        if "masks" in self.use:
            self._take_masks(masks, source.masks)
        found = bool(tabled or shapes.entries or masks.entries)
        if implied and not (found or named or partial):
            self._take_class_folders(source)
        return found

    def read_class_lists(self, source: Source) -> None:
        """A classes.txt gives the order and spelling of the classes, whatever kind the labels are."""
        for path in source.others:
            if path.name.lower() == CLASSES_FILE:
                try:
                    self._listed |= dict.fromkeys(read_class_order(path))
                except InputError as error:
                    self.survey.problems += error.problems
        self.survey.declare(self._listed)

    def read_cloud_fields(self, source: Source) -> None:
        clouds = [
            r for item in source.items if item.path.suffix.lower() in CLOUD_SUFFIXES for r in item.records
        ]
        for record, mask in cloud_masks(clouds if "masks" in self.use else [], self.survey):
            self._of(record).mask = mask

    def finish(self) -> tuple[dict[Record, Labels], tuple[str, ...]]:
        """The labels of each scene that has any, and the names of the classes."""
        counts = Counter(name for said in self._said.values() for name in self._names_in(said))
        spelling = one_spelling(counts, self.survey.declared)
        self._attach_masks(spelling)
        labels = {record: self._labels(record, said, spelling) for record, said in self._said.items()}

        usual = Counter[str]()
        for name, count in counts.items():
            usual[spelling[name]] += count
        if nameless := self._first_use.get(""):
            self.survey.problems.append(nameless.problem("a class has no name"))
        for name, meant in likely_typos(dict(sorted(usual.items())), self.survey.declared):
            if claim := self._first_use.get(name):
                self.survey.problems.append(
                    claim.problem(f"{name!r} may be a typo for {meant!r}", fatal=False)
                )

        legends = {id(s.mask.names): s.mask.names for s in self._said.values() if s.mask}.values()
        in_masks = dict.fromkeys(name for names in legends for name in names)
        declared = (name for name in self.survey.declared if name in usual)
        names = dict.fromkeys([*self._listed, *in_masks, *declared, *sorted(usual)])
        return labels, tuple(name for name in names if name not in (BACKGROUND, IGNORE))

    def _of(self, record: Record) -> _Said:
        return self._said.setdefault(record, _Said())

    def _names_in(self, said: _Said) -> set[str]:
        names = {*(said.tags or ())}
        if said.drawing and ("boxes" in self.use or ("masks" in self.use and said.outlined)):
            names.update([shape.name for shape in said.drawing.shapes])
        if said.claim and not names <= self._first_use.keys():
            self._first_use = dict.fromkeys(names, said.claim) | self._first_use
        return names

    def _tables(self, files: Sequence[LabelFile]) -> Iterator[LabelFile]:
        """A table called `tags` is the only one for its folder and those below."""
        tables = [file for file in files if tag_table.recognises(file, self.survey)]
        homes = {file.path.parent for file in tables if tag_table.is_own(file)}
        return (file for file in tables if tag_table.is_own(file) or homes.isdisjoint(file.path.parents))

    def _take_tables(self, claims: Claims) -> None:
        for record, rows in claims.by_record().items():
            by_table: dict[Path, set[str]] = {}
            for row in rows:
                by_table.setdefault(row.path, set()).update(row.entry.tags or ())
                for tag in row.entry.tags or ():
                    self._first_use.setdefault(tag, row)
            if any(tags != by_table[rows[0].path] for tags in by_table.values()):
                self._conflict(record, rows)
            self._of(record).tags = by_table[rows[0].path] - {IGNORE}

    def _take_shapes(self, claims: Claims, implied: bool) -> None:
        chosen = {
            r: found[0] if len(found) == 1 else self._agreed(r, found)
            for r, found in claims.by_record().items()
        }
        self._close_folders(chosen)
        outlined = {record for record, claim in chosen.items() if _has_outlines(claim.entry)}
        for record, claim in chosen.items():
            entry, said = claim.entry, self._of(record)
            said.claim = claim
            if entry.shapes is not None:
                said.drawing = self._drawing(record, claim)
                said.outlined = record in outlined or (bool(outlined) and not entry.shapes)
            if implied:
                said.tags = {*(entry.tags or ()), *(said.drawing.classes() if said.drawing else ())}

    def _agreed(self, record: Record, claims: Sequence[Claim]) -> Claim:
        """The same objects may come in several formats. Of those, outlines say the most."""
        drawn = [claim for claim in claims if claim.entry.shapes is not None] or claims
        contents = {frozenset([s.name for s in c.entry.shapes or ()] or c.entry.tags or ()) for c in drawn}
        if len(contents) > 1 or len({claim.path for claim in drawn}) < len(drawn):
            self._conflict(record, drawn)
        best = max(drawn, key=lambda claim: _has_outlines(claim.entry))
        tags = {tag for claim in claims for tag in claim.entry.tags or ()}
        return best._replace(entry=replace(best.entry, tags=tags))

    def _conflict(self, record: Record, claims: Sequence[Claim]) -> None:
        first, last = claims[0], claims[-1]
        message = f"its labels differ from those in {first.path}; remove one, or choose with --labels"
        if first.path == last.path:
            message = f"lists {record.source} twice"
        self.survey.problems.append(Problem(message, last.path))

    def _close_folders(self, chosen: dict[Record, Claim]) -> None:
        closed = {r.files[0].parent: claim for r, claim in chosen.items() if claim.entry.closes_folder}
        added = Counter[Path]()
        for item in (item for source in self.survey.sources for item in source.items) if closed else ():
            for record in item.records:
                if record not in chosen and (claim := closed.get(item.path.parent)):
                    chosen[record] = claim._replace(entry=Entry([item.id], shapes=[]))
                    added[item.path.parent] += 1
        for folder, count in added.items():
            self.survey.note(f"{count} image(s) that the labels omit are taken to hold no objects", folder)

    def _drawing(self, record: Record, claim: Claim) -> Drawing | None:
        entry = claim.entry
        try:
            header = header_of(record)
        except InputError as error:
            self.survey.problems += error.problems
            return None
        size, turn = entry.size or header.size, 1
        if size != header.size:
            try:
                turn = header.turn_for(size, f"what was labelled as {record.files[0].name}")
            except InputError as error:
                self.survey.problems.append(claim.problem(str(error)))
                return None
            message = "has labels for images as they are stored, which are turned upright with them"
            self.survey.note(message, claim.path)
        return Drawing(entry.shapes or (), size, turn, entry.layered)

    def _take_masks(self, claims: Claims, paths: Sequence[Path]) -> None:
        for path in paths:
            claims.add([Entry(names_for(path), required=False)], path)
        self._mask_paths += paths
        for record, found in claims.by_record().items():
            self._mask_claims[record] = found[0]
            if len(found) > 1:
                message = f"is a second mask of {record.source}, after {found[0].path}; remove one"
                self.survey.problems.append(found[1].problem(message))

    def _take_class_folders(self, source: Source) -> None:
        for item, tags in read_class_folders(source.items).items():
            for record in item.records:
                self._of(record).tags = tags

    def _attach_masks(self, spelling: dict[str, str]) -> None:
        masks = MaskSet(self._mask_paths, self.survey)
        for record, claim in self._mask_claims.items():
            said = self._of(record)
            tags = None if said.tags is None else sorted({spelling[tag] for tag in said.tags} - {BACKGROUND})
            try:
                said.mask = masks.mask(claim.path, record, tags)
            except InputError as error:
                self.survey.problems += error.problems

    def _labels(self, record: Record, said: _Said, spelling: dict[str, str]) -> Labels:
        tags = None if said.tags is None else [spelling[tag] for tag in said.tags]
        boxes, mask, drawing = None, said.mask, said.drawing
        if drawing and said.claim and "boxes" in self.use:
            boxes, faults = drawing.boxes(spelling)
            for fault in faults:
                self.survey.problems.append(said.claim.problem(f"{record.id}: {fault.message}", fault.fatal))
            if drawing.shapes and not boxes:
                boxes = None
        if drawing and said.outlined and mask is None and "masks" in self.use:
            mask = drawing.mask(spelling)
        return Labels(tags, boxes, mask)


def _has_outlines(entry: Entry) -> bool:
    return any(shape.outline is not None for shape in entry.shapes or ())
