import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as rle

from tagmask.io.annotations.export.tracing import polygons_around, polygons_through

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def refilled(tracer, mask, simplify=True):
    polygons = tracer(mask, simplify)
    assert all(len(polygon) >= 3 for polygon in polygons)
    if tracer is polygons_around:
        return rle.decode(rle.merge(rle.frPyObjects([p.ravel().tolist() for p in polygons], *mask.shape))) > 0
    filled = np.zeros(mask.shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(filled, [np.round(polygon).astype(np.int32)], 1)
    return filled > 0


def disc(radius, size=201):
    return np.hypot(*(np.indices((size, size)) - size // 2)) <= radius


@pytest.mark.parametrize("tracer", [polygons_around, polygons_through])
class TestEitherRule:
    @given(mask=arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any))
    def test_any_mask_fills_to_itself(self, tracer, mask):
        assert (refilled(tracer, mask) != mask).sum() <= 0.02 * mask.sum()

    def test_noise_fills_to_itself(self, tracer):
        mask = np.random.default_rng(0).random((40, 40)) < 0.7
        assert (refilled(tracer, mask) != mask).sum() <= 0.02 * mask.sum()

    def test_unsimplified_polygons_fill_exactly(self, tracer):
        rng = np.random.default_rng(0)
        blobs = [cv2.blur(rng.random((60, 80)), (size, size)) < 0.52 for size in (1, 3, 5, 9)]
        for mask in (*blobs, disc(100) & ~disc(30) | disc(10)):
            np.testing.assert_array_equal(refilled(tracer, mask, simplify=False), mask)

    def test_simple_shapes_have_few_vertices(self, tracer):
        assert [len(polygon) for polygon in tracer(np.ones((30, 50), bool))] == [4]
        assert len(tracer(disc(100))[0]) <= 32

    def test_a_small_hole_and_an_island_survive(self, tracer):
        mask = disc(100) & ~disc(30) | disc(10)
        mask[30:34, 98:102] = False
        filled = refilled(tracer, mask)
        assert len(tracer(mask)) == 2
        assert [filled[100, 100], filled[100, 120], filled[31, 99], filled[100, 150]] == [1, 0, 0, 1]
