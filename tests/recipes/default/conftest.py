import pytest

import tagmask
from tagmask.demo import render_scenes


@pytest.fixture(scope="package")
def frames():
    """Depth frames with tags, boxes and masks: twelve to learn from, then three to test on."""
    return render_scenes(15, 1, objects=3, per_scene=2, distractors=0, width=128)


@pytest.fixture(scope="package")
def train(tiny_backbone):
    def trained(scenes, **options):
        return tagmask.train(scenes, **{"backbone": tiny_backbone, "quality": "fast", "jobs": 1} | options)

    return trained


@pytest.fixture(scope="package")
def photo_model(train, frames):
    return train([tagmask.Scene(frame.rgb, labels=frame.labels) for frame in frames[:12]], use="masks")


@pytest.fixture(scope="package")
def depth_model(train, frames):
    return train(frames[:12], use="masks")
