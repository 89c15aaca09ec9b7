"""Naming the files that look like labels, but that no reader took."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tagmask.io.annotations.label_files import Survey
from tagmask.io.annotations.legend_files import LEGEND_FILES
from tagmask.io.tag_table.sheets import TABLE_SUFFIXES

_DOCUMENTS = frozenset({".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".odgt", ".manifest"})
_LABEL_WORDS = re.compile(
    rb"box|polygon|points|vertices|coordinates|segment|region|shapes|label|annot|categor|class|tags\b",
    re.IGNORECASE,
)
_NUMBERS = re.compile(rb"(?:-?[\d.]+[ \t,;]+){3}")
_LABEL_NAME = re.compile(
    r"annot|label(?!s?[-_]?map)|ground.?truth|(?<![a-z])(?:gt|roi|seg|masks?|rois?et|tags|via)(?![a-z])"
)
_LABEL_SUFFIXES = frozenset({".roi", ".tfrecord", ".shp", ".gpkg", ".qpdata", ".xcf", ".pts"})
_PICTURE = re.compile(rb"\.(?:jpe?g|png|tiff?|bmp|webp)\b", re.IGNORECASE)
_NEVER = TABLE_SUFFIXES | {".names", ".cache", ".md", ".py", ".ipynb", ".pdf", ".db", ".ini"}


def note_unread(paths: Iterable[Path], survey: Survey) -> None:
    """One note for the files of each folder and suffix."""
    alike = defaultdict(list)
    for path in paths:
        alike[path.parent, path.suffix.lower()].append(path)
    for (_, suffix), group in alike.items():
        found = [] if suffix in _NEVER else [path for path in group[:100] if _looks_like_labels(path, survey)]
        others = f" (as do others, such as {found[1].name})" if len(found) > 1 else ""
        cure = "if it is a detector's results, name it with --labels; else save it as COCO or tags.csv"
        if found:
            survey.note(f"looks like labels{others}, but is not read; {cure}", found[0])


def _looks_like_labels(path: Path, survey: Survey) -> bool:
    suffix = path.suffix.lower()
    if path.name.lower() in (*LEGEND_FILES, "labels.txt", "_darknet.labels"):
        return False
    is_named = bool(_LABEL_NAME.search(f"{path.parent.name}/{path.stem}".lower()))
    if suffix not in (*_DOCUMENTS, ".yaml", ".yml", ".txt"):
        return suffix in _LABEL_SUFFIXES or is_named
    try:
        with path.open("rb") as file:
            head = file.read(2**20).replace(b"\0", b"")
    except OSError:
        return True
    if suffix != ".txt":
        return bool(
            (is_named and _PICTURE.search(head)) or (suffix in _DOCUMENTS and _LABEL_WORDS.search(head))
        )
    is_beside = survey.index.knows(path.stem) and path.parent.name.lower() not in ("poses", "pose")
    return bool(is_named or (is_beside and not path.stem.endswith("pose") and _NUMBERS.search(head)))
