import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose

from tagmask import Camera, Scene
from tagmask.combine.objects import measure_objects

CLASSES, CLASS_OF = ("background", "cup", "plate"), np.array([0, 255, 1, 1, 2], np.uint8)


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=8), elements=st.integers(0, 4)))
def test_each_piece_with_a_class_is_measured_and_the_largest_comes_first(pieces):
    confidence = np.random.default_rng(0).random(pieces.shape, np.float32)
    instances, objects = measure_objects(
        Scene(pieces.astype(np.uint8)), pieces, CLASS_OF, confidence, CLASSES
    )
    assert ((instances > 0) == (pieces > 1)).all()
    assert [found.area for found in objects] == sorted(np.unique_counts(pieces[pieces > 1]).counts)[::-1]
    for number, found in enumerate(objects, 1):
        y, x = np.nonzero(instances == number)
        assert (found.id, found.name) == (number, CLASSES[CLASS_OF[pieces[y[0], x[0]]]])
        assert found.box == (x.min(), y.min(), x.max() + 1, y.max() + 1)
        assert found.score == pytest.approx(confidence[y, x].mean())


def test_only_an_object_with_depth_is_placed():
    scene = Scene(np.zeros((1, 4), np.uint8), np.array([[2.0, 0, 2, 0]]), Camera(4, 1, 10, 10, 0, 0))
    pieces = np.array([[2, 2, 2, 4]], np.int32)
    _, (cup, plate) = measure_objects(scene, pieces, CLASS_OF, np.ones((1, 4), np.float32), CLASSES)
    assert_allclose(cup.centroid, [0.2, 0, 2], atol=1e-6)
    assert plate.centroid is None and plate.box3d is None
