import numpy as np

from tagmask.describe.texton_map import textons


def test_stripes_of_two_directions_share_no_texton():
    rows, columns = np.indices((48, 96))
    found = textons((128 + 80 * np.sin(np.where(columns < 48, rows, columns))).astype(np.uint8), 12)
    assert not set(found[8:-8, 8:40].ravel()) & set(found[8:-8, 56:-8].ravel())
    assert found.max() < 12


def test_a_flat_photo_has_one_texton():
    assert not textons(np.full((9, 7, 3), 90, np.uint8)).any()
