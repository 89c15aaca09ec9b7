"""Video files through PyAV, as one lazily read scene for each frame."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError, blame
from tagmask.io.media.exif import TURNS, turn_pixels
from tagmask.io.media.images import check_size
from tagmask.io.media.recordings import check_frame_count, file_version, frame_id
from tagmask.scene import Scene

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"})

_RECENT_FRAMES = 64
_RECENT_PIXELS = 2**27
_SEEK_BEYOND = 100  # frames: a nearer key frame is played to, as other threads want the frames between


def video_records(path: Path, id: str, step: int = 1) -> list[Record]:
    """A record for frames 0, `step`, 2 * `step` and so on, upright. Listing them decodes the video once."""
    with blame(path):
        length, frames = file_version(path)[0], []
        key, turn = None, 1
        times: list[float] = []
        with _open(path) as video:
            for number, frame in enumerate(_decode(video)):
                check_frame_count(number + 1)
                turn = turn if number else _orientation(frame)
                # Times find a frame again only for as long as they rise.
                rising = (
                    frame.pts is not None and len(times) == number and (not times or frame.time > times[-1])
                )
                if rising:
                    times.append(frame.time)
                    key = _Key(number, frame.pts) if frame.key_frame else key
                if number % step == 0:
                    frames.append(_Frame(path.absolute(), length, step, turn, number, key))
            stream = video.streams.best("video")
            seconds = max(
                stream.frames / (stream.average_rate or np.inf), (stream.duration or 0) * stream.time_base
            )
        if not frames:
            raise InputError("no frame of the video can be decoded; convert it to H.264 MP4")
    if len(times) > number and (read := times[-1] - times[0]) + 1 < 0.9 * seconds:
        message = "%s: only %.0f of its %.0f seconds could be read; it may be cut off"
        logging.getLogger("tagmask").warning(message, path, read, seconds)
    return [Record(frame_id(id, frame.number), frame, files=(path,)) for frame in frames]


class _Key(NamedTuple):
    """A key frame, from which decoding can start."""

    number: int
    pts: int


@dataclass(frozen=True)
class _Frame:
    path: Path
    length: int
    step: int
    orientation: int
    number: int
    key: _Key | None

    def __call__(self) -> Scene:
        if (version := file_version(self.path))[0] != self.length:
            raise InputError("the video has changed since it was listed; run again")
        with _opening:
            player = _player(self.path, version)
        return Scene(turn_pixels(player.read(self), self.orientation))


class _Player:
    """Serves threads that ask for frames nearly in order, from one decoder and the frames just passed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._recent: OrderedDict[int, Any] = OrderedDict()
        self._lock = threading.Lock()
        self._rewind()

    def read(self, wanted: _Frame) -> np.ndarray:
        with self._lock:
            if wanted.number not in self._recent:
                if wanted.number < self._next or (
                    wanted.key and wanted.key.number > self._next + _SEEK_BEYOND
                ):
                    self._seek(wanted.key)
                self._play_to(wanted)
            return np.array(self._recent[wanted.number].to_ndarray(format="rgb24"))

    def _rewind(self) -> None:
        self._video = _open(self._path)
        self._frames, self._next = _decode(self._video), 0

    def _seek(self, key: _Key | None) -> None:
        """Make the key frame the next one. Failing that, go back to the start."""
        import av

        if key is not None and key.number:
            stream = self._video.streams.best("video")
            # MPEG streams have no index, and a seek in them lands late.
            early = round(1 / stream.time_base) if self._video.format.name.startswith("mpeg") else 0
            with suppress(av.FFmpegError):
                self._video.seek(key.pts - early, stream=stream)
                frames = _decode(self._video)
                found = next((f for f in frames if f.pts is None or f.pts >= key.pts), None)
                if found is not None and found.pts == key.pts and found.key_frame:
                    self._frames, self._next = chain([found], frames), key.number
                    return
        self._rewind()

    def _play_to(self, wanted: _Frame) -> None:
        for frame in self._frames:
            number, self._next = self._next, self._next + 1
            if number % wanted.step == 0:
                self._recent[number] = frame
                self._recent.move_to_end(number)
                while len(self._recent) > min(
                    _RECENT_FRAMES, 1 + _RECENT_PIXELS // (frame.width * frame.height)
                ):
                    self._recent.popitem(last=False)
            if number == wanted.number:
                return
        raise InputError("the video has changed since it was listed; run again")


def _open(path: Path) -> Any:
    import av

    try:
        # A playlist under a video's name must not reach the network.
        video = av.open(path.absolute(), options={"protocol_whitelist": "file"})
    except av.FFmpegError:
        video = None
    if video is None or (stream := video.streams.best("video")) is None or stream.codec_context is None:
        raise InputError("cannot be read as a video: it is cut off, or needs converting to H.264 MP4")
    check_size(stream.codec_context.width, stream.codec_context.height)  # type: ignore[attr-defined]
    return video


def _decode(video: Any) -> Iterator[Any]:
    """The frames from here on. Damaged packets are passed over, as players do."""
    import av

    with suppress(av.FFmpegError):
        for packet in video.demux(video.streams.best("video")):
            with suppress(av.FFmpegError):
                yield from packet.decode()


def _orientation(frame: Any) -> int:
    """The EXIF orientation that does what the display matrix says, mirrors included."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    steps = (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
    return next(turn for turn in TURNS if TURNS[turn] == steps)


_opening = threading.Lock()


@lru_cache(maxsize=4)
def _player(path: Path, version: tuple[int, int]) -> _Player:
    return _Player(path)
