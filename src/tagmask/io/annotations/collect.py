"""Reading all the label files of a data set, and settling which of them speaks for each scene."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagmask.dataset import Record
from tagmask.errors import InputError, Problem
from tagmask.io.annotations.assembly import Gathered
from tagmask.io.annotations.class_folders import read_class_folders
from tagmask.io.annotations.formats import READERS
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legend_files import CLASSES_FILE, read_class_order
from tagmask.io.annotations.legends import IGNORE
from tagmask.io.annotations.masks.mask_files import cloud_masks, names_for
from tagmask.io.annotations.registration import place_shapes
from tagmask.io.annotations.scene_claims import Claim, Claims
from tagmask.io.annotations.unread import note_unread
from tagmask.io.discovery.scene_finding import Source
from tagmask.io.media.clouds.cloud_files import CLOUD_SUFFIXES
from tagmask.io.tag_table import table_finding as tag_table
from tagmask.util.wording import counted


@dataclass
class _Given:
    """Which kinds of files a source of labels has. Its shapes are `detected` if they have scores."""

    table: bool = False
    shapes: bool = False
    outlines: bool = False
    detected: bool = False
    masks: bool = False

    def __bool__(self) -> bool:
        return self.table or self.shapes or self.masks


def collect(survey: Survey, elsewhere: Source | None, use: Collection[str]) -> Gathered:
    """Read the kinds of labels in `use`. Those kept `elsewhere` replace the data's own of the same kind."""
    collector = _Collector(survey)
    for source in [*survey.sources, *filter(None, [elsewhere])]:
        collector.read_class_lists(source)
    named = collector.read_named(elsewhere, use) if elsewhere else _Given()
    scenes = collector.gathered.scenes

    # A detector's outlines stand in only where the data has no true masks, which `evaluate` scores against.
    guesses = {record: said.outlines for record, said in scenes.items()} if named.detected else {}
    for record in guesses:
        scenes[record].outlines = None
    for source in survey.sources:
        collector.read_own(source, use, named)
    if guesses and not any(said.outlines or said.mask_file for said in scenes.values()):
        for record, outlines in guesses.items():
            scenes[record].outlines = outlines
    return collector.gathered


@dataclass
class _Collector:
    survey: Survey
    gathered: Gathered = field(default_factory=Gathered)

    def read_class_lists(self, source: Source) -> None:
        """A classes.txt gives the order and spelling of the classes, whatever kind the labels are."""
        for path in source.others:
            if path.name.lower() == CLASSES_FILE:
                try:
                    self.gathered.listed |= dict.fromkeys(
                        read_class_order(path, self.survey.options.encoding)
                    )
                except InputError as error:
                    self.survey.problems += error.problems
        self.survey.declare(self.gathered.listed)

    def read_named(self, source: Source, use: Collection[str]) -> _Given:
        faults = len(self.survey.problems)
        source.partial = any(data.partial for data in self.survey.sources)
        given = self._read(source, use, use, named=True)
        if not given and len(self.survey.problems) == faults:
            known = ", ".join(["a tag table", *READERS])
            message = f"holds no {' or '.join(use)} as {known} or mask images"
            self.survey.problems.append(Problem(message, source.folder))
        return given

    def read_own(self, source: Source, use: Collection[str], named: _Given) -> None:
        """Read the labels that lie with the scenes, less the kinds that `named` has replaced."""
        kinds = set(use)
        if named.table or named.detected:
            kinds.discard("tags")
        if named.masks or (named.outlines and not named.detected):
            kinds.discard("masks")
        from_shapes = kinds
        if named.shapes:
            from_shapes = kinds & {"masks"} if named.detected else set()
        given = self._read(source, kinds, from_shapes, named=False)
        if "masks" in kinds:
            clouds = [r for i in source.items if i.path.suffix.lower() in CLOUD_SUFFIXES for r in i.records]
            for record, mask in cloud_masks(clouds, self.survey):
                self.gathered.of(record).mask = mask
        if "tags" in kinds and not (given or named):
            for item, tags in read_class_folders([item for item in source.items if item.records]).items():
                for record in item.records:
                    self.gathered.of(record).tags = tags

    def _read(
        self, source: Source, kinds: Collection[str], from_shapes: Collection[str], named: bool
    ) -> _Given:
        alone = named and not source.folder.is_dir()
        given, in_tables = _Given(), set[Path]()

        def label_files() -> Iterator[LabelFile]:
            return (LabelFile(path, named, alone, self.survey.options.encoding) for path in source.others)

        if "tags" in kinds:
            tagged: set[Record] = set()
            for files in tag_table.in_order(label_files(), self.survey):
                in_tables.update(file.path for file in files)
                tables = Claims(self.survey, source.partial)
                tables.read(files, {"tags": tag_table})
                given.table |= bool(tables.entries) or any(map(tag_table.is_own, files))
                rows = {record: rows for record, rows in tables.by_record().items() if record not in tagged}
                self._take_rows(rows)
                tagged.update(rows)
        wanted = set(from_shapes) - ({"tags"} if given.table else set())
        # COCO's panoptic pictures hold the ids of segments, not classes.
        masks = [path for path in source.masks if not path.parent.name.startswith("panoptic_")]
        if wanted - ({"masks"} if masks else set()):
            shapes = Claims(self.survey, source.partial)
            shapes.read(label_files(), READERS)
            if not alone:
                note_unread((path for path in shapes.unread if path not in in_tables), self.survey)
            given.shapes = bool(shapes.entries)
            self._take_shapes(shapes, wanted, given, named)
        if "masks" in kinds:
            given.masks = bool(masks)
            self._take_masks(Claims(self.survey, source.partial), masks)
            if not masks and (maps := source.folder / "instances").is_dir():
                self.survey.note("is not read, as there is no masks/ beside it to give the classes", maps)
        return given

    def _take_rows(self, by_record: dict[Record, list[Claim]]) -> None:
        for record, rows in by_record.items():
            by_table: dict[Path, set[str]] = {}
            for row in rows:
                by_table.setdefault(row.path, set()).update(row.entry.tags or ())
                for tag in row.entry.tags or ():
                    self.gathered.first_use.setdefault(tag, row)
            tags = by_table[rows[0].path]
            if any(other != tags for other in by_table.values()):
                self._conflict(record, rows)
            elif len(rows) > 1 and any(1 < len(set(row.entry.tags or ())) < len(tags) for row in rows):
                message = f"{record.id} has an earlier row with other tags; it gets the tags of both"
                self.survey.problems.append(rows[-1].problem(message, fatal=False))
            said = self.gathered.of(record)
            said.tags = said.tags or tags - {IGNORE}  # shapes that were named outrank the data's table

    def _take_shapes(self, claims: Claims, kinds: Collection[str], given: _Given, named: bool) -> None:
        chosen = {
            r: found[0] if len(found) == 1 else self._agreed(r, found)
            for r, found in claims.by_record().items()
        }
        given.detected = named and any(_has_scores(claim.entry) for claim in chosen.values())
        self._close_folders(chosen, given.detected)
        outlined = {record for record, claim in chosen.items() if _has_outlines(claim.entry)}
        given.outlines = bool(outlined)
        drawings = place_shapes(chosen, self.survey, for_tags=set(kinds) == {"tags"})
        for record, claim in chosen.items():
            entry, said = claim.entry, self.gathered.of(record)
            said.claim = said.claim or claim
            drawing = drawings.get(record)
            if "boxes" in kinds:
                said.boxes = drawing
            if "masks" in kinds and (record in outlined or (outlined and not entry.shapes)):
                said.outlines = drawing
            if "tags" in kinds:
                said.tags = {*(entry.tags or ()), *(drawing.classes() if drawing else ())}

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

    def _close_folders(self, chosen: dict[Record, Claim], detected: bool) -> None:
        """Take omitted images to hold no objects, unless most are omitted, which means unfinished labels."""
        closed = {
            record.files[0].parent: claim
            for record, claim in chosen.items()
            if detected or claim.entry.closes_folder
        }
        in_folder: dict[Path, list[Record]] = defaultdict(list)
        for item in (item for source in self.survey.sources for item in source.items) if closed else ():
            in_folder[item.path.parent] += item.records
        if detected:
            closed = dict.fromkeys(in_folder, next(iter(closed.values())))
        for folder, claim in closed.items():
            omitted = [record for record in in_folder[folder] if record not in chosen]
            empty = detected or 2 * len(omitted) <= len(in_folder[folder])
            if empty:
                chosen |= {record: claim._replace(entry=Entry([record.id], shapes=[])) for record in omitted}
            if omitted:
                fate = "hold no objects" if empty else "be unlabelled; give an empty one an empty text file"
                self.survey.note(f"the labels omit {counted(len(omitted), 'image')}, taken to {fate}", folder)

    def _take_masks(self, claims: Claims, paths: Sequence[Path]) -> None:
        for path in paths:
            claims.add([Entry(names_for(path), required=False)], path)
        self.gathered.mask_files += paths
        for record, found in claims.by_record().items():
            self.gathered.of(record).mask_file = found[0].path
            if len(found) > 1:
                message = f"is a second mask of {record.source}, after {found[0].path}; remove one"
                self.survey.problems.append(found[1].problem(message))


def _has_outlines(entry: Entry) -> bool:
    return any(shape.outline is not None for shape in entry.shapes or ())


def _has_scores(entry: Entry) -> bool:
    return entry.detected or any(shape.score < 1 for shape in entry.shapes or ())
