"""Listing a data folder, and telling scenes from masks and other labels by where they lie."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tagmask.errors import Problem
from tagmask.io.clouds import CLOUD_SUFFIXES
from tagmask.io.images import IMAGE_SUFFIXES
from tagmask.io.output import CORRECTIONS, RUN, is_output_folder
from tagmask.io.video import VIDEO_SUFFIXES

SCENE_SUFFIXES = IMAGE_SUFFIXES | CLOUD_SUFFIXES | VIDEO_SUFFIXES
SCENE_FOLDERS = frozenset({"images", "image", "imgs", "img", "jpegimages", "clouds"})
COLOUR_FOLDERS = SCENE_FOLDERS | {"color", "colour", "rgb"}
LABEL_FOLDERS = frozenset({"masks", "segmentationclass", "annotations", "labels", "gt", "ground_truth"})

_OTHER_PICTURES = frozenset({"instances", "confidence", "depth", "segmentationobject"})
_NEVER_ENTERED = frozenset({CORRECTIONS, "__macosx", "__pycache__", "@eadir", "$recycle.bin"})


@dataclass
class Listing:
    """The files below `folder`, in order, by what they can be."""

    folder: Path
    files: list[Path] = field(default_factory=list)
    scenes: list[tuple[Path, str, str]] = field(default_factory=list)  # with the ID, and suffix in lower case
    masks: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def list_folder(folder: Path, only: Collection[str] | None = None) -> Listing:
    """List all but hidden files and tagmask's own outputs. `only` names the subfolders to enter."""
    listing = Listing(folder)
    _visit(listing, folder, "", "scenes", only, frozenset())
    return listing


def split_suffix(name: str) -> tuple[str, str]:
    """A file name's stem, and its suffix in lower case."""
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem else (name, "")


def _visit(
    listing: Listing,
    folder: Path,
    prefix: str,
    role: str,
    only: Collection[str] | None,
    above: frozenset[Path],
) -> None:
    """`role` is what the pictures here are: "scenes", "masks", "other", or "stray" beside an image folder."""
    if (real := folder.resolve()) in above:
        return
    try:
        names, subfolders = _entries(folder)
    except OSError as error:
        listing.problems.append(Problem(f"cannot be listed: {error.strerror}", folder))
        return
    if above and RUN in names and is_output_folder(folder):
        return
    _sort_files(listing, folder, names, prefix, role)

    homes = {name for name in subfolders if _is_scene_folder(folder / name)}
    # Elsewhere, a folder called `mask` is a class.
    beside_scenes = not COLOUR_FOLDERS.isdisjoint(map(str.lower, subfolders))
    for name in subfolders:
        lower = name.lower()
        if lower in _NEVER_ENTERED or (only is not None and lower not in only):
            continue
        inner = role
        if lower in LABEL_FOLDERS or (lower == "mask" and beside_scenes):
            inner = "masks"
        elif lower in _OTHER_PICTURES or lower.startswith(("segmentationclass", "segmentationobject")):
            inner = "other"
        elif role in ("scenes", "stray") and homes:
            inner = "scenes" if name in homes else "stray"
        _visit(
            listing,
            folder / name,
            prefix if name in homes else f"{prefix}{name}/",
            inner,
            None,
            above | {real},
        )


def _entries(folder: Path) -> tuple[list[str], list[str]]:
    names: list[str] = []
    subfolders: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            # Office keeps a "~$" file beside each open workbook. Reading a pipe or a device could hang.
            if not entry.name.startswith((".", "~$")):
                if entry.is_dir():
                    subfolders.append(entry.name)
                elif entry.is_file() or not os.path.exists(entry):  # noqa: PTH110
                    names.append(entry.name)
    return sorted(names), sorted(subfolders)


def _sort_files(listing: Listing, folder: Path, names: list[str], prefix: str, role: str) -> None:
    split = [split_suffix(name) for name in names]
    stems = {stem for stem, suffix in split if suffix in IMAGE_SUFFIXES}
    for name, (stem, suffix) in zip(names, split, strict=True):
        path = folder / name
        listing.files.append(path)
        if suffix not in SCENE_SUFFIXES:
            listing.others.append(path)
        elif suffix in IMAGE_SUFFIXES and (
            role == "masks" or (stem.endswith("_mask") and stem[:-5] in stems)
        ):
            listing.masks.append(path)
        elif role == "scenes":
            listing.scenes.append((path, prefix + stem, suffix))
    if role == "stray" and stems:
        listing.problems.append(
            Problem("is left out, as it lies beside the image folder", folder, fatal=False)
        )


def _is_scene_folder(folder: Path) -> bool:
    """A folder called `clouds` could also be a class of photos of the sky."""
    if folder.name.lower() != "clouds":
        return folder.name.lower() in SCENE_FOLDERS
    return any(split_suffix(name)[1] in CLOUD_SUFFIXES for name in _names_below(folder))


def _names_below(folder: Path) -> Iterator[str]:
    return (name for _, _, names in os.walk(folder) for name in names)
