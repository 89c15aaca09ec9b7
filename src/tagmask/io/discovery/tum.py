"""The TUM RGB-D layout: `rgb.txt` and `depth.txt` list each image with its time."""

from pathlib import Path

from tagmask.errors import InputError
from tagmask.io.cameras.calibration import Calibration
from tagmask.io.text import read_text

# What the format's documentation recommends where a sequence has no calibration of its own.
DEFAULT_CAMERA = Calibration(640, 480, 525.0, 525.0, 319.5, 239.5, 5000.0)
MAX_SECONDS_APART = 0.02


def read_listing(path: Path) -> dict[Path, float]:
    """Each listed image, with its time in seconds."""
    times = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := line.partition("#")[0].strip().split(maxsplit=1):
            try:
                times[path.parent / words[1].replace("\\", "/")] = float(words[0])
            except ValueError, IndexError:
                raise InputError("a line must be a time in seconds, then a file name", path, number) from None
    return times
