import numpy as np
from numpy.testing import assert_allclose

from tagmask import Regions
from tagmask.combine.voting import vote

# Three regions on four atoms; the last atom is in none.
REGIONS = Regions.from_table(np.arange(4), np.array([[0, 0, 1, -1], [-1, 0, 0, -1]]))
OPINIONS = np.array([[1, 0], [0.5, 0.5], [0, 1]])


def test_an_atom_averages_the_regions_that_hold_it():
    assert_allclose(vote(REGIONS, OPINIONS), [[1, 0], [0.5, 0.5], [0.25, 0.75], [0, 0]])


def test_weights_say_how_far_a_region_is_trusted():
    assert_allclose(vote(REGIONS, OPINIONS, np.array([3, 0, 1])), [[1, 0], [0.75, 0.25], [0, 1], [0, 0]])
