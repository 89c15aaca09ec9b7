import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import label

from tagmask.combine.specks import connected_patches, remove_specks

CLASSES = np.array([0, 1, 2, 255], np.uint8)


def cleaned(labels, sure=0.9):
    probabilities = np.where(np.eye(4, 3), sure, (1 - sure) / 2).astype(np.float32)
    return remove_specks(labels, CLASSES, labels, probabilities, background=0)


@pytest.fixture
def labels():
    image = np.zeros((200, 200), np.int32)
    image[20:120, 20:120] = 1
    return image


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(1, 3)))
def test_patches_are_those_of_scikit_image(values):
    for corners in (False, True):
        assert (connected_patches(values, corners).atoms + 1 == label(values, connectivity=1 + corners)).all()


def test_specks_pinholes_and_specks_within_those_go(labels):
    dirty = labels.copy()
    dirty[150:155, 150:155], dirty[50:55, 50:55], dirty[52, 52] = 1, 0, 2
    assert (cleaned(dirty) == labels).all()


def test_a_pinhole_that_touches_the_outside_by_a_corner_goes(labels):
    labels[20, 20] = 0
    dirty = labels.copy()
    dirty[21, 21] = 0
    assert (cleaned(dirty) == labels).all()


def test_a_small_object_stays_if_it_is_the_only_one_of_its_class(labels):
    labels[150:154, 150:154] = 2
    assert (cleaned(labels) == labels).all()


def test_a_small_object_beside_a_large_one_stays_only_if_it_is_sure(labels):
    labels[20:120, 60:120] = 0
    labels[150:162, 150:162] = 1
    assert (cleaned(labels, sure=0.9)[155, 155], cleaned(labels, sure=0.5)[155, 155]) == (1, 0)


def test_void_stays_and_no_class_spreads_where_it_is_ruled_out(labels):
    labels[50, 50] = 3
    assert (cleaned(labels) == labels).all()
    labels[60, 60] = 0
    assert (cleaned(labels, sure=1) == labels).all()
