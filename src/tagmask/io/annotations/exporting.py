"""One pass over the results, which writes every format that was asked for."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.annotations.export.pictures import picture_of
from tagmask.io.annotations.formats import WRITERS
from tagmask.labels import BACKGROUND
from tagmask.util.wording import counted

if TYPE_CHECKING:  # it imports numba, which reading labels must not wait for
    from tagmask.prediction import Segmentation

FORMATS = tuple(WRITERS)


def check_formats(formats: str | Iterable[str] | None) -> tuple[str, ...]:
    """The formats named in "coco,yolo" or in a list, each once."""
    listed = formats if isinstance(formats, str) else ",".join(formats or ())
    names = tuple(dict.fromkeys(listed.lower().replace(",", " ").split()))
    for name in names:
        if name not in WRITERS:
            raise InputError(f"there is no format {name!r}; the formats are {', '.join(WRITERS)}")
    return names


def export(
    formats: str | Iterable[str],
    out: Path | str,
    classes: Sequence[str],
    category_ids: Mapping[str, int],
    results: Iterable[tuple[Record, Segmentation]],
) -> None:
    """Write `out`/FORMAT for each format, with the images. Only one result is held at a time.

    `category_ids` are the input's own ids, which are kept. Other classes get the next free ones.
    """
    if not (names := check_formats(formats)):
        return
    categories = _numbered(classes, category_ids)
    skipped = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(WRITERS[name](Path(out) / name, categories)) for name in names]
        for record, outline in results:
            if (picture := picture_of(record, outline)) is None:
                skipped += 1
                continue
            for write in writers:
                write(picture)
    if skipped:
        logging.getLogger("tagmask").warning(
            "the export leaves out %s with no image; see clouds/ for the labels", counted(skipped, "cloud")
        )


def _numbered(classes: Sequence[str], given: Mapping[str, int]) -> dict[str, int]:
    """An id for each class, in the order of the ids. Of two classes with one id, the first keeps it."""
    name_of: dict[int, str] = {}
    for name, number in given.items():
        name_of.setdefault(int(number), name)
    for name in (*classes, *given):
        if name != BACKGROUND and name not in name_of.values():
            name_of[max(name_of, default=0) + 1] = name
    return {name_of[number]: number for number in sorted(name_of)}
