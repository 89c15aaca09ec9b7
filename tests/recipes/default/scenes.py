"""Other forms of a rendered frame, and the score of a model on them."""

from copy import copy

import numpy as np

from tagmask import Labels, Mask, Scene
from tagmask.assess.metrics import Scores, confusion


def labelled(scene, labels):
    scene = copy(scene)
    scene.labels = labels
    return scene


def as_photo(frame):
    return Scene(frame.rgb, labels=frame.labels)


def as_cloud(frame):
    """The frame's points in no order, its invalid ones included."""
    order, mask = np.random.default_rng(0).permutation(frame.depth.size), frame.labels.mask
    labels = Labels(frame.labels.tags, mask=Mask(mask.read().ravel()[order], mask.names))
    return Scene(frame.rgb.reshape(-1, 3)[order], xyz=frame.points.reshape(-1, 3)[order], labels=labels)


def miou(model, scenes):
    """Over the sites of which the model says something."""
    total = 0
    for scene in scenes:
        mask = model.predict(scene).mask
        truth = np.where(mask == 255, mask, scene.labels.mask.indices(model.classes))
        total += confusion(truth, mask, len(model.classes))
    return Scores(model.classes, total).miou
