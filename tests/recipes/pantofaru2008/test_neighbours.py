import numpy as np
from scipy.special import logit

from tagmask.recipes.pantofaru2008.neighbours import parting_costs
from tagmask.regions import Regions


def test_costs_follow_equations_4_and_5():
    regions = Regions.from_partitions([[[0, 0, 1, 2]], [[0, 1, 2, 3]]])
    same = {(0, 1): 0.9, (1, 2): 0.1, (3, 4): 0.6, (4, 5): 0.5, (5, 6): 0.2}
    edges, costs = parting_costs(regions, lambda pairs: np.array([same[tuple(pair)] for pair in pairs]))
    assert edges.tolist() == [[0, 1], [1, 2], [2, 3]]
    assert np.allclose(costs, [logit((1 + 0.6) / 2), logit((0.9 + 0.5) / 2), 0])
