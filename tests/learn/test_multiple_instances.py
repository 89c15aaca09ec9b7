import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

from tagmask.errors import InputError
from tagmask.learn import mi_svm
from tagmask.learn.diverse_density import EMDD, _loss
from tagmask.learn.linear_svm import fit_linear_svm
from tagmask.learn.mi_svm import MISVM

LEARNERS = [EMDD(3), *(MISVM(level, kernel) for level in ("instance", "bag") for kernel in ("linear", "rbf"))]


def planted(count=40, seed=0):
    """The first instance of every other bag has (4, -4) in its first two features. The rest is noise."""
    rng = np.random.default_rng(seed)
    bags = [rng.normal(size=(rng.integers(2, 7), 5)) for _ in range(count)]
    for bag in bags[::2]:
        bag[0, :2] = rng.normal((4, -4), 0.2)
    return bags, np.arange(count) % 2 == 0


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_they_find_the_planted_instance(learner):
    (bags, y), (unseen, truth) = planted(), planted(seed=1)
    model = pickle.loads(pickle.dumps(clone(learner).fit(bags, np.where(y, "yes", "no"))))
    assert np.mean(model.predict(unseen) == np.where(truth, "yes", "no")) >= 0.9
    assert all(model.score_instances(bag).argmax() == 0 for bag in unseen[::2])
    assert np.allclose(model.decision_function(unseen), [model.score_instances(b).max() for b in unseen])
    assert model.converged_ and np.array_equal(bags[0], planted()[0][0])

    restored = clone(learner)
    vars(restored).update({name: np.asarray(getattr(model, name)) for name in model.fitted_names})
    assert np.array_equal(restored.decision_function(unseen), model.decision_function(unseen))


@pytest.mark.parametrize(("learner", "grid"), [(EMDD(2), {"alpha": [0.1, 1]}), (MISVM(), {"C": [1e-5, 1]})])
def test_they_work_in_model_selection(learner, grid):
    search = GridSearchCV(learner, grid, cv=2, error_score="raise")
    assert cross_val_score(search, *planted(), cv=2, scoring="roc_auc").mean() > 0.95


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_units_and_constant_features_make_no_difference(learner):
    bags, y = planted()
    odd = [np.c_[bag * [1e6, 1e-6, 1, 1, 1] + [0, 0, 50, 0, 0], np.full(len(bag), 0.1)] for bag in bags]
    assert clone(learner).fit(odd, y).score(odd, y) >= 0.95


def test_emdd_learns_the_concept_and_which_features_matter():
    bags, y = planted(80)
    model = EMDD().fit(bags, y)
    assert np.allclose(model.concept_[:2], (4, -4), atol=0.3)
    assert model.scales_[:2].min() > 3 * model.scales_[2:].max()
    assert len(model.restart_losses_) == 10 and model.loss_ == model.restart_losses_.min()
    assert np.array_equal(model.predict_proba(bags)[:, 1] > 0.5, model.predict(bags))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_emdd_s_gradient_is_exact_and_finite_at_the_extremes(noise):
    rng = np.random.default_rng(0)
    parameters, nearest, positive = rng.normal(-1, 0.5, 8), rng.normal(size=(6, 4)), np.arange(6) < 3
    expected = approx_fprime(parameters, lambda p: _loss(p, nearest, positive, 0.3, noise)[0])
    assert np.allclose(_loss(parameters, nearest, positive, 0.3, noise)[1], expected, atol=1e-5)
    nearest[0], nearest[3] = 1e6, parameters[:4]
    assert np.isfinite(np.append(*_loss(parameters, nearest, positive, 0.3, noise))).all()


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_the_linear_solver_reaches_libsvm_s_optimum(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8)).astype(np.float32)
    signs, costs = np.sign(X[:, 0] + rng.normal(0.5, 0.7, 300)), C * rng.uniform(0.5, 2, 300)
    peer = SVC(kernel="linear").fit(X, signs, costs)

    def objective(solution):
        w, b = solution[:-1], solution[-1]
        return w @ w / 2 + costs @ np.maximum(1 - signs * (X @ w + b), 0)

    for start in (None, rng.normal(size=9)):
        found = objective(fit_linear_svm(X, signs, costs, start))
        assert found == pytest.approx(objective(np.append(peer.coef_, peer.intercept_)), rel=0.005)


@pytest.mark.parametrize("level", ["instance", "bag"])
def test_svm_labels_obey_the_bags(level):
    bags, y = planted()
    y[1] = True
    counts = np.array([labels.sum() for labels in MISVM(level).fit(bags, y).instance_labels_])
    assert np.array_equal(counts > 0, y) and (level == "instance" or counts.max() == 1)


def test_rbf_gives_the_same_without_a_stored_kernel(monkeypatch):
    bags, y = planted()
    stored = MISVM("bag", "rbf", class_weight="balanced").fit(bags, y)
    monkeypatch.setattr(mi_svm, "_MAX_GRAM", 0)
    assert np.allclose(
        clone(stored).fit(bags, y).decision_function(bags), stored.decision_function(bags), atol=0.01
    )


@pytest.mark.parametrize(
    ("learner", "bags", "y", "message"),
    [
        (EMDD(), [np.ones((1, 2)), np.ones((0, 2))], [0, 1], "bag 1 has the shape"),
        (EMDD(), [np.ones((1, 2)), np.ones((1, 3))], [0, 1], "same features"),
        (MISVM(), [[[1.0]], [[np.nan]]], [0, 1], "bag 1 holds NaN"),
        (MISVM(), [[[1]], [[2]]], [1, 1], "two labels"),
        (MISVM(), [[[1]], [[2]]], [0, 1, 1], "2 bags"),
        (MISVM(C=-1), *planted(), "C must be a number above 0, not -1"),
        (MISVM(kernel="poly"), *planted(), "kernel must be"),
        (EMDD(0), *planted(), "restarts must be"),
    ],
)
def test_bad_input(learner, bags, y, message):
    with pytest.raises(InputError, match=message):
        learner.fit(bags, y)


def test_scoring_needs_a_fit_with_the_same_features():
    with pytest.raises(NotFittedError):
        EMDD().predict(planted()[0])
    with pytest.raises(InputError, match=r"\(N, 5\)"):
        MISVM().fit(*planted()).predict([np.ones((2, 4))])
