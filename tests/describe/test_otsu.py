import numpy as np

from tagmask.describe import otsu_thresholds, voxel_histograms


def test_otsu_maximises_the_variance_between_classes():
    rng = np.random.default_rng(0)
    histograms = voxel_histograms(0.1 * rng.random((300, 3)), rng.integers(0, 256, (300, 3), np.uint8))
    for counts, found in zip(histograms, otsu_thresholds(histograms), strict=True):
        levels = np.arange(256).repeat(counts)
        cuts = np.unique(levels)[:-1]
        within = [sum(s.var() * len(s) for s in (levels[levels <= c], levels[levels > c])) for c in cuts]
        assert found == cuts[np.argmin(within)]
