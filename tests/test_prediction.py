import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tagmask import InputError, Object, Regions, Scene
from tagmask.combine.outlining import outline
from tagmask.prediction import Box3D

TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
BOX = Box3D(np.array([0.0, 0, 5]), np.array([4.0, 2, 1]), TURN)


def test_a_box_is_longest_along_the_first_column_of_its_rotation():
    assert_allclose(BOX.corners[[0, 4, 7]], [[1, -2, 4.5], [1, 2, 4.5], [-1, 2, 5.5]])


@pytest.mark.parametrize(
    ("found", "extra"),
    [
        (Object(1, "cup", 0.5, 9, (0, 1, 3, 4)), {"box"}),
        (Object(1, "cup", 0.5, 9, None, BOX.center, BOX), {"centroid", "box3d"}),
    ],
)
def test_an_object_round_trips_through_json(found, extra):
    fields = json.loads(json.dumps(found.to_json()))
    assert fields.keys() == {"id", "class", "score", "area"} | extra
    assert Object.from_json(fields).to_json() == fields


def test_candidates_rank_the_whole_object_above_its_parts_and_its_surroundings():
    regions = Regions.from_partitions([np.array([[0, 1, 2]]), np.array([[0, 1, 1]]), np.array([[0, 0, 0]])])
    scene = Scene(np.zeros((1, 3), np.uint8))
    prediction = outline(scene, regions, np.eye(2)[[0, 1, 1]], ["background", "cup"])
    assert prediction.region_mask(prediction.candidates("cup")[0]).tolist() == [[False, True, True]]
    with pytest.raises(InputError, match="no class 'mug'"):
        prediction.candidates("mug")
