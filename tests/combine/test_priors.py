import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tagmask import Box, Labels, Regions
from tagmask.combine.priors import apply_prior

CLASSES, SHAPE = ("background", "cup", "plate"), (6, 6)
REGIONS = Regions.from_partitions([np.arange(36).reshape(SHAPE) // 12])
names = st.sampled_from(["cup", "plate", "unknown"])
spans = st.lists(st.integers(0, 6), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.builds(
    lambda n, x, y, s: Box(n, (x[0], y[0], x[1], y[1]), s), names, spans, spans, st.floats(0, 1)
)


@given(st.sets(names), st.lists(boxes, max_size=5))
def test_each_pixel_is_weighted_by_its_tags_and_its_best_box(tags, boxes):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), 3).astype(np.float32)
    regions, found, parents = apply_prior(REGIONS, probabilities, CLASSES, Labels(tags, boxes), SHAPE)
    for y, x in np.ndindex(SHAPE):
        weights = [1]
        for name in CLASSES[1:]:
            own = [(*box.xyxy, box.score) for box in boxes if box.name == name]
            scores = [score * (x0 <= x < x1 and y0 <= y < y1) for x0, y0, x1, y1, score in own]
            weights.append(max(scores, default=name in tags))
        expected = probabilities[REGIONS.atoms[y, x]] * weights
        assert_allclose(found[regions.atoms[y, x]], expected / expected.sum(), atol=1e-6)
        assert parents[regions.atoms[y, x]] == REGIONS.atoms[y, x]


def test_an_allowed_class_wins_where_the_model_was_sure_of_another():
    probabilities = np.array([[1, 0], [0, 1], [0, 0]], np.float32)
    _, found, _ = apply_prior(REGIONS, probabilities, CLASSES[1:], Labels(["plate"]), SHAPE)
    assert found.tolist() == [[0, 1], [0, 1], [0, 0]]
