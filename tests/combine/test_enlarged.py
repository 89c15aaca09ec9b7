import cv2
import numpy as np
import pytest

from tagmask import Regions
from tagmask.combine.enlarged import Enlarged


@pytest.mark.parametrize("shape", [(37, 50), (9, 11), (4, 5), (1, 30)])
@pytest.mark.parametrize("channels", [1, 5])
def test_it_reads_what_opencv_builds(shape, channels):
    rng = np.random.default_rng(0)
    values = rng.random((9, 11, channels), np.float32)
    values[:5, :6, -1] += 1
    built = cv2.resize(values, shape[::-1]).reshape(*shape, -1)
    regions = Regions.of_atoms(rng.integers(-1, 3, shape), 3)
    enlarged = Enlarged(values, shape)
    assert (enlarged.argmax() == built.argmax(axis=2)).all()
    assert np.allclose(enlarged.sum_atoms(regions), regions.sum_atoms(built), rtol=1e-4)
