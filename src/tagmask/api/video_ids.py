"""Following the objects in the results of a video's frames, once those are written."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from tagmask.dataset import Record
from tagmask.fusion.video_tracker import Track, VideoTracker
from tagmask.io.media.ros.bags import BAG_SUFFIXES
from tagmask.io.media.video import VIDEO_SUFFIXES
from tagmask.prediction import Object
from tagmask.results.tables import Tracks
from tagmask.run.runner import Runner
from tagmask.run.threads import map_in_threads, serial_libraries

Reader = Callable[[str], tuple[np.ndarray, list[Object]]]

_LEAST_FRAMES = 3  # an object that lasts fewer is a flicker, and is not counted


def follow_videos(records: Sequence[Record], read: Reader, runner: Runner) -> dict[str, Tracks]:
    """By ID, the tracks of each frame of a video or a bag. `read` gives its instances and objects."""
    videos = defaultdict(list)
    for record in records:
        file = record.files[0] if record.files else None
        if file and (file.suffix.lower() in VIDEO_SUFFIXES | BAG_SUFFIXES or file.is_dir()):
            videos[record.id.rpartition("/")[0]].append(record)
    return {id: tracks for frames in videos.values() for id, tracks in _follow(frames, read, runner).items()}


def _follow(frames: list[Record], read: Reader, runner: Runner) -> dict[str, Tracks]:
    tracker, followed = VideoTracker(), list[dict[int, Track]]()
    loaded = map_in_threads(lambda record: (record.read(), read(record.id)), frames, min(runner.jobs, 2))
    with serial_libraries:
        for scene, found in runner.shown(loaded, len(frames), "Tracking"):
            followed.append(tracker.update(scene.rgb, *found))

    least = min(_LEAST_FRAMES, (len(frames) + 1) // 2)
    numbers: dict[Track, int] = {}
    distinct, results = Counter[str](), {}
    for record, tracks in zip(frames, followed, strict=True):
        for track in tracks.values():
            if track.frames >= least and track not in numbers:
                numbers[track] = len(numbers) + 1
                distinct[track.name] += 1
        results[record.id] = Tracks({id: numbers.get(track) for id, track in tracks.items()}, dict(distinct))
    return results
