import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from tagmask.learn.pseudo_labels.label_noise import RIDGE, held_out_auc, label_noise, leave_one_out
from tagmask.util.arrays import unit


def scenes(noise):
    rng = np.random.default_rng(0)
    truth = rng.random((120, 4)) < 0.3
    summaries = unit(np.pad(truth, ((0, 0), (0, 8))) - 0.1 + rng.normal(0, noise, (120, 12)))
    return truth + rng.normal(0, noise, (2, *truth.shape)), summaries, truth


def test_just_the_altered_tags_get_high_scores():
    signs, summaries, truth = scenes(0.1)
    altered = np.arange(truth.size).reshape(truth.shape) % 37 == 0
    assert ((label_noise(signs, summaries, truth ^ altered) > 0.25) == altered).all()


def test_wrong_tags_are_found_though_true_ones_vary_in_strength():
    signs, summaries, truth = scenes(0.1)
    signs *= np.where(truth, np.random.default_rng(1).uniform(0.4, 1.8, truth.shape), 1)
    altered = np.arange(truth.size).reshape(truth.shape) % 37 == 0
    assert (label_noise(signs, summaries, truth ^ altered)[altered] > 0.25).mean() > 0.8


def test_weak_evidence_or_too_few_scenes_give_low_scores():
    assert label_noise(*scenes(3)).max() < 0.2
    assert not label_noise(*(array[..., :7, :] for array in scenes(0.1))).any()


def test_leaving_one_out_equals_fitting_again():
    _, summaries, truth = (array[:15] for array in scenes(0.5))
    ridge = Ridge(RIDGE, fit_intercept=False)
    expected = cross_val_predict(ridge, summaries, truth - truth.mean(axis=0), cv=LeaveOneOut())
    assert_allclose(leave_one_out(summaries, truth), expected, atol=1e-9)


def test_the_auc_counts_ties_as_half_and_needs_two_of_each_kind():
    signs, _, truth = scenes(1)
    evidence = signs[0, :, 0].round()
    assert held_out_auc(evidence, truth[:, 0]) == pytest.approx(roc_auc_score(truth[:, 0], evidence))
    assert held_out_auc(evidence, np.arange(120) > 0) is None


def test_a_sign_that_says_nothing_of_a_class_cannot_outvote_the_others():
    signs, summaries, truth = scenes(0.1)
    blank = np.zeros((1, *truth.shape))
    blank[0, :2] = 0.5
    assert label_noise(np.vstack([signs, blank]), summaries, truth).max() < 0.25
