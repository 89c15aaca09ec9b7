import numpy as np

from tagmask.learn import EMDD
from tagmask.recipes.state import as_part, fitted_arrays, part_of, restored


def test_a_learner_comes_back_from_its_own_part_of_a_state():
    bags, y = np.random.default_rng(0).normal(size=(8, 4, 2)), np.arange(8) % 2
    learner = EMDD(1).fit(bags, y)
    state = as_part("detector1", fitted_arrays(learner)) | as_part("detector10", {"concept_": np.zeros(2)})
    again = restored(EMDD(1), part_of(state, "detector1"))
    np.testing.assert_array_equal(again.decision_function(bags), learner.decision_function(bags))
    assert part_of(state, "detector") == {}
