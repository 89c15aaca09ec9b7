"""How well each form of C3-HLAC recognises an object from its other views, by the nearest neighbour.

python -m benchmarks.kanezaki.views DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from benchmarks.common import print_table
from tagmask.describe.otsu import otsu_thresholds
from tagmask.describe.voxel_correlation import FORMS, SCALINGS, c3hlac, voxel_histograms

METRES = 1e-4


def rows(folder: Path) -> Iterator[list[object]]:
    with np.load(folder / "object_views.npz") as file:
        cuts, names, angles = file["count"].cumsum()[:-1], file["object"], file["angle"]
        clouds, colours = np.split(file["xyz"] * METRES, cuts), np.split(file["rgb"], cuts)
    thresholds = otsu_thresholds(sum(map(voxel_histograms, clouds, colours)))
    turns = Rotation.random(len(clouds), random_state=0).as_matrix()
    turned = [cloud @ turn for cloud, turn in zip(clouds, turns, strict=True)]
    apart = np.abs((angles[:, None] - angles + 180) % 360 - 180)

    def accuracy(queries: list[np.ndarray], gallery: list[np.ndarray], least_angle: int) -> float:
        distances = np.where(apart >= least_angle, cdist(queries, gallery), np.inf)
        return 100 * np.mean(names[distances.argmin(axis=1)] == names)

    for form, scaling in product(FORMS, SCALINGS):
        options = {"scaling": scaling, "thresholds": thresholds}
        upright, tumbled = (
            [c3hlac(xyz, rgb, form, **options) for xyz, rgb in zip(views, colours, strict=True)]
            for views in (clouds, turned)
        )
        tests = [(upright, 30), (upright, 90), (tumbled, 30)]
        yield [form, scaling, *(accuracy(queries, upright, angle) for queries, angle in tests)]


if __name__ == "__main__":
    header = ["form", "scaling", "any other view", "views 90° or more away", "query turned at random"]
    print_table(header, rows(Path(sys.argv[1])))
