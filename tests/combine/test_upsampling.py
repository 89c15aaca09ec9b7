import numpy as np
from skimage.measure import label

from tagmask.combine.upsampling import upsample_labels
from tagmask.regions import resample

DISC = np.hypot(*(np.indices((240, 240)) - 119.5)) < 80
COARSE = resample(DISC, (30, 30)).astype(np.int32)


def test_a_blocky_edge_moves_to_the_edge_in_the_photo():
    rgb = np.where(DISC[..., None], (200, 40, 40), (30, 90, 30)).astype(np.uint8)
    assert (upsample_labels(COARSE, rgb) != DISC).sum() < 0.05 * (resample(COARSE, DISC.shape) != DISC).sum()


def test_noise_in_the_photo_makes_no_islands():
    rgb = np.random.default_rng(0).integers(0, 256, (240, 240, 3), np.uint8)
    fine = upsample_labels(COARSE, rgb)
    assert label(fine + 1, connectivity=1).max() == 2
    assert (fine == DISC).mean() > 0.97


def test_labels_of_the_photos_own_size_are_unchanged():
    labels = np.eye(5, dtype=np.int32)
    assert (upsample_labels(labels, np.zeros((5, 5, 3), np.uint8)) == np.eye(5)).all()
