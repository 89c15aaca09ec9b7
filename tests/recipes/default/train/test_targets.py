"""The targets of tokens, on a built picture: a red square whose features spill a token beyond its edge."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tagmask import Labels
from tagmask.describe.colour import COLOUR_BINS
from tagmask.learn.pseudo_labels.proposals import OwnClasses, Proposals
from tagmask.nn.dinov2 import MIDDLE_WIDTH
from tagmask.recipes.default.features import FINE, FeatureMap
from tagmask.recipes.default.params import TargetParams
from tagmask.recipes.default.proposals import propose
from tagmask.recipes.default.train.examples import Samples
from tagmask.recipes.default.train.targets import sample_targets
from tagmask.regions import Regions
from tagmask.supervision import project

CLASSES = ("background", "square")
SQUARE, WITH_HALO = (np.pad(np.ones((side, side), bool), (16 - side) // 2) for side in (4, 6))


def tagged(count):
    strip = Regions.of_atoms(np.arange(count)[None], count)
    return OwnClasses.of(project(Labels(["square"]), strip, CLASSES, (1, count)))


@pytest.fixture(scope="module")
def scene():
    features = np.eye(2, 8 + MIDDLE_WIDTH + COLOUR_BINS, dtype=np.float16)[1 * WITH_HALO.ravel()]
    fine = np.where(SQUARE[..., None], (200, 30, 30), 120).astype(np.uint8).repeat(FINE, 0).repeat(FINE, 1)
    encoded = FeatureMap(features, np.ones((16, 16), np.float32), fine, (224, 224))
    cut = propose(encoded, 2, 0.8)
    clusters, votes = cut.pop("clusters"), cut.pop("votes")
    assert_array_equal(clusters, WITH_HALO.ravel())
    samples = Samples(encoded.tokens, np.ones(256), votes, tagged(256), votes[votes.argmax(axis=0)])
    return samples, Proposals(**cut, whole=np.zeros(2, bool), supervision=tagged(2))


def test_the_vote_takes_the_halo_off_an_object(scene):
    targets = sample_targets(*scene, np.eye(2, dtype=np.float32), CLASSES, TargetParams()).toarray()
    assert_allclose(targets.sum(axis=1), 1, atol=1e-5)
    assert_allclose(targets[:, 1], SQUARE.ravel(), atol=0.05)


def test_a_faint_small_object_is_raised_above_background(scene):
    faint = np.array([[1, 0], [0.55, 0.45]], np.float32)
    plain, raised = (sample_targets(*scene, faint, CLASSES, TargetParams(least_peak=p)) for p in (1, 0.4))
    assert_array_equal(raised.toarray().argmax(axis=1), SQUARE.ravel())
    assert not plain.toarray().argmax(axis=1).any()


def test_tokens_of_a_scene_that_was_excluded_have_no_target(scene):
    assert not sample_targets(*scene, np.zeros((2, 2), np.float32), CLASSES, TargetParams()).toarray().any()
