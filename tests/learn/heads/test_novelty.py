import numpy as np

from tagmask.learn.heads.novelty import fit_exemplars


def test_a_thing_unlike_every_member_is_unfamiliar_however_sure_the_classifier():
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((4, 60))
    labels = np.arange(90) % 3
    features = centres[labels] + 0.3 * rng.standard_normal((90, 60))
    exemplars = fit_exemplars(features, labels, np.arange(90) // 3, np.ones(90), np.ones(60))
    sure_of_one = np.tile([0.05, 0.85, 0.1], (3, 1))
    member, other_class, stranger = exemplars.familiarity(centres[[1, 2, 3]], sure_of_one)
    assert member > 0.99
    assert max(other_class, stranger) < 0.5


def test_with_only_background_nothing_is_familiar():
    features = np.random.default_rng(0).standard_normal((5, 8))
    exemplars = fit_exemplars(features, np.zeros(5, int), np.arange(5), np.ones(5), np.ones(8))
    assert exemplars.familiarity(features, np.full((5, 2), 0.5)).max() < 0.01
