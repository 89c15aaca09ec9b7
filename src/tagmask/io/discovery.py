"""Finding the scenes in the folders and files that the user names."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagmask.dataset import Record
from tagmask.errors import InputError, Problem
from tagmask.io.bags import bag_records, find_bags
from tagmask.io.cameras import CameraLike
from tagmask.io.clouds import CLOUD_SUFFIXES, cloud_record
from tagmask.io.images import IMAGE_SUFFIXES
from tagmask.io.listing import COLOUR_FOLDERS, LABEL_FOLDERS, list_folder, split_suffix
from tagmask.io.photos import photo_record
from tagmask.io.rgbd_layouts import find_frame, find_frames
from tagmask.io.video import VIDEO_SUFFIXES, video_records


@dataclass(eq=False, slots=True)
class Item:
    """What a label file can name: one scene, or a recording with its frames.

    It has no records if it cannot be read, or if it only lies beside the files that were asked for.
    """

    path: Path
    id: str
    records: list[Record]
    recording: bool = False


@dataclass
class Source:
    """One folder's items, and its files that may hold labels. `partial`: only some files were asked for."""

    folder: Path
    partial: bool = False
    items: list[Item] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


def absolute(path: str | os.PathLike[str]) -> Path:
    """The full path, with links left as they are, since a link's own name is the scene's."""
    return Path(os.path.normpath(Path(path).absolute()))


def discover(
    paths: Sequence[Path], camera: CameraLike, step: int, with_labels: bool
) -> tuple[list[Source], list[Problem]]:
    """The scenes of absolute `paths`, with IDs that differ, and what is wrong."""
    finder = _Finder(camera, step)
    sources: dict[tuple[Path, bool], Source] = {}
    for path in paths:
        with finder.reporting():
            if path.is_dir():
                sources[path, False] = finder.folder(path)
            else:
                item, home = finder.file(path)
                sources.setdefault((home, True), Source(home, partial=True)).items.append(item)
    found = list(sources.values())
    _drop_repeats(found)
    wanted = (
        {item.path for source in found for item in source.items} if any(s.partial for s in found) else set()
    )
    for source in found:
        finder.drop_namesakes(source)
        if source.partial and with_labels:
            _add_surroundings(source, wanted)
    _tell_apart(found)
    return found, finder.problems


@dataclass
class _Finder:
    camera: CameraLike
    step: int
    problems: list[Problem] = field(default_factory=list)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += error.problems

    def folder(self, folder: Path) -> Source:
        listing = list_folder(folder)
        frames, claimed, problems = find_frames(folder, listing.files, self.camera, self.step)
        items = [Item(record.files[0], record.id, [record]) for record in frames]
        # The labels of a frame that was left out are not labels of a missing file.
        unread = claimed.difference(file for record in frames for file in record.files)
        for bag, files in find_bags(listing.others).items():
            claimed |= files
            items.append(self.recording(bag, _bag_id(bag, folder)))
        for path, id, suffix in listing.scenes:
            if not claimed or path not in claimed:
                items.append(self.item(path, id, suffix))
            elif path in unread and "depth" not in path.stem.lower():
                items.append(Item(path, id, []))
        self.problems += problems + [problem for problem in listing.problems if not _covers(problem, claimed)]
        if not items and not problems:
            self.problems.append(Problem("holds no images, clouds, videos or bags", folder))
        items.sort(key=lambda item: item.id)
        return Source(
            folder, False, items, *(_less(files, claimed) for files in (listing.masks, listing.others))
        )

    def file(self, path: Path) -> tuple[Item, Path]:
        """The item of one file, and the data folder that it lies in."""
        if not path.is_file():
            raise InputError("there is no such file or folder", path)
        home = path.parent.parent if path.parent.name.lower() in COLOUR_FOLDERS else path.parent
        stem, suffix = split_suffix(path.name)
        if suffix in IMAGE_SUFFIXES and (frame := find_frame(path, self.camera)):
            return Item(path, frame.id, [frame]), home
        if suffix not in IMAGE_SUFFIXES | CLOUD_SUFFIXES | VIDEO_SUFFIXES and not find_bags([path]):
            raise InputError(
                "is not an image, a cloud, a video or a bag; name a label file with --labels", path
            )
        return self.item(path, stem, suffix), home

    def item(self, path: Path, id: str, suffix: str) -> Item:
        if suffix in IMAGE_SUFFIXES:
            return Item(path, id, [photo_record(path, id)])
        if suffix in CLOUD_SUFFIXES:
            return Item(path, id, [cloud_record(path, id)])
        return self.recording(path, id)

    def recording(self, path: Path, id: str) -> Item:
        item = Item(path, id, [], recording=True)
        with self.reporting():
            if path.suffix.lower() in VIDEO_SUFFIXES:
                item.records = video_records(path, id, self.step)
            else:
                item.records = bag_records(path, id, self.step, self.camera)
        return item

    def drop_namesakes(self, source: Source) -> None:
        """Two scenes with one ID would overwrite each other's results."""
        firsts: dict[tuple[str, bool], Item] = {}
        for item in source.items:
            if item.records and (first := firsts.setdefault((item.id, item.recording), item)) is not item:
                self.problems.append(
                    Problem(f"has the same ID as {first.path}; rename one of them", item.path)
                )
                item.records = []


def _less(files: list[Path], claimed: set[Path]) -> list[Path]:
    return [path for path in files if path not in claimed] if claimed else files


def _covers(problem: Problem, claimed: set[Path]) -> bool:
    """Whether a remark on a folder is about one that another layout has taken."""
    return not problem.fatal and any(path.parent == problem.source for path in claimed)


def _bag_id(bag: Path, folder: Path) -> str:
    name = bag.relative_to(folder) if bag != folder else Path(bag.name)
    return (name if bag.is_dir() else name.with_suffix("")).as_posix()


def _add_surroundings(source: Source, wanted: set[Path]) -> None:
    """Add the labels that lie with single files, and the files beside them, which those labels also name."""
    listing = list_folder(source.folder, only=COLOUR_FOLDERS | LABEL_FOLDERS | {"mask"})
    source.items += [Item(path, id, []) for path, id, _ in listing.scenes if path not in wanted]
    unwanted = {item.path.stem for item in source.items} - {i.path.stem for i in source.items if i.records}
    source.masks = listing.masks
    source.others = [path for path in listing.others if path.stem not in unwanted]


def _drop_repeats(sources: list[Source]) -> None:
    """A file that several of the paths lead to is one scene."""
    seen: set[Path] = set()
    for source in sources if len(sources) > 1 else ():
        source.items = [item for item in source.items if item.path not in seen]
        seen.update(item.path for item in source.items if item.records)


def _tell_apart(sources: list[Source]) -> None:
    """Put its folder's name, or as much of the path as it takes, before each ID of sources that share one."""
    if len(sources) < 2:
        return
    own = [{record.id for item in source.items for record in item.records} for source in sources]
    depths = [0] * len(sources)
    while True:
        prefixes = [
            "".join(f"{part}/" for part in s.folder.parts[1:][::-1][:d][::-1])
            for s, d in zip(sources, depths, strict=True)
        ]
        ids = [{prefix + id for id in names} for prefix, names in zip(prefixes, own, strict=True)]
        counts = Counter(id for names in ids for id in names)
        clashing = [n for n, names in enumerate(ids) if any(counts[id] > 1 for id in names)]
        if not clashing:
            break
        if all(depths[n] >= len(sources[n].folder.parts) for n in clashing):
            raise InputError("has two scenes with one ID; rename one of them", sources[clashing[0]].folder)
        for n in clashing:
            depths[n] += 1
    for source, prefix in zip(sources, prefixes, strict=True):
        for item in source.items if prefix else ():
            item.records = [replace(record, id=prefix + record.id) for record in item.records]
