from dataclasses import replace

import numpy as np
import pytest

from tagmask import Camera
from tagmask.fusion.object_map import ObjectMap
from tagmask.fusion.observation import NO_CLASS, Observation

CAMERA = Camera(80, 60, 80, 80, 39.5, 29.5)


def frame(label, score=0.9, top=20, screened=False):
    """A square before a wall. A nearer screen may hide all but its middle."""
    segments, depth = np.zeros((60, 80), np.int32), np.full((60, 80), 1.5, np.float32)
    square = np.s_[max(top, 0) : top + 20, 30:50]
    segments[square], depth[square] = 1, 1
    if screened:
        for screen in (np.s_[15:45, 22:33], np.s_[15:45, 47:58]):
            segments[screen], depth[screen] = 2, 0.7
    rgb, up = np.zeros((60, 80, 3), np.uint8), np.array([0, -1.0, 0])
    labels, scores = np.array([NO_CLASS, label, NO_CLASS]), np.array([1, score, 1])
    return Observation(segments, 1, CAMERA, rgb, depth, 0 * depth, segments, labels, scores, scores < 0, up)


def names(frames):
    objects = ObjectMap(("background", "cup"))
    for each in frames:
        objects.add(each, np.eye(4))
    return [objects.name(group) for group in objects.objects().values()]


@pytest.mark.parametrize(("screened", "expected"), [(True, ["cup"]), (False, [])])
def test_clear_views_outvote_more_that_are_half_hidden(screened, expected):
    assert names([frame(1)] * 3 + [frame(NO_CLASS, screened=screened)] * 6) == expected


@pytest.mark.parametrize(
    ("top", "score", "expected"), [(20, 0.6, ["cup"]), (-14, 0.6, []), (-14, 0.9, ["cup"])]
)
def test_a_doubtful_name_needs_more_than_glimpses_at_the_frames_edge(top, score, expected):
    blank = frame(1, top=-20)
    assert names([replace(blank, depth=0 * blank.depth)] * 3 + [frame(1, score, top)] * 3) == expected
