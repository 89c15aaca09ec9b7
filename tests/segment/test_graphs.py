import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tagmask.segment.graphs import components


@pytest.mark.parametrize("edges", [0, 20, 45, 200])
def test_components_are_numbered_as_scipy_numbers_them(edges):
    first, second = np.random.default_rng(edges).integers(60, size=(2, edges))
    graph = coo_array((np.ones(edges), (first, second)), shape=(60, 60))
    assert (components(60, first, second) == connected_components(graph, directed=False)[1]).all()


def test_an_edge_to_no_node_is_refused():
    with pytest.raises(ValueError, match="outside"):
        components(3, np.array([0]), np.array([3]))
