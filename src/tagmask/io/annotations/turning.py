"""Whether the labels of a photo that EXIF turns were drawn on it upright, or on its pixels as stored."""

from collections.abc import Iterable
from pathlib import Path

from tagmask.errors import InputError
from tagmask.io.media.exif import Size
from tagmask.io.media.image_header import Header


def is_in_doubt(header: Header, size: Size | None) -> bool:
    """Whether labels that state this size, or none, fit the photo both ways."""
    return header.orientation != 1 and (size is None or size == header.size == header.stored_size)


def way_shown(sizes: Iterable[tuple[Header, Size | None]]) -> str | None:
    """Either "upright" or "stored", if all of one tool's labels whose sizes can tell agree."""
    ways = {
        "upright" if size == header.size else "stored"
        for header, size in sizes
        if size and header.stored_size != header.size
    }
    return ways.pop() if len(ways) == 1 else None


def unsettled(photo: Path | str, labels: Path) -> InputError:
    return InputError(
        f"EXIF turns {photo}, and some tools show such a photo upright while others do not; "
        "say which way the labels were drawn with --drawn-on upright or --drawn-on stored",
        labels,
    )
