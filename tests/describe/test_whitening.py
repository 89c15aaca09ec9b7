import numpy as np
from sklearn.decomposition import PCA

from tagmask.describe.whitening import learn_whitening

ROWS = np.random.default_rng(0).normal(size=(200, 6)) @ np.random.default_rng(1).normal(size=(6, 9)) + 5


def test_batches_give_scikit_learn_s_whitening():
    found = learn_whitening(np.array_split(ROWS, 7), 4)(ROWS)
    assert np.allclose(np.abs(found), np.abs(PCA(4, whiten=True).fit_transform(ROWS)) * (200 / 199) ** 0.5)


def test_damping_keeps_faint_components_faint_and_empty_ones_are_dropped():
    variances = PCA(6).fit(ROWS).explained_variance_
    found = learn_whitening([ROWS], damping=0.1)(ROWS)
    assert np.allclose(found.var(axis=0), variances / (variances + 0.1 * variances[0]))


def test_constant_features_stay_finite():
    assert not learn_whitening([np.ones((3, 2))])(np.ones((1, 2))).any()
