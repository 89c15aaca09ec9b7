import numpy as np
from scipy.spatial.distance import cdist

from tagmask.describe.vocabulary import learn_vocabulary, nearest_words

POINTS = np.random.default_rng(0).normal(size=(2500, 5)).astype(np.float32)


def test_each_descriptor_gets_its_nearest_word():
    found = nearest_words(POINTS.reshape(50, 50, 5), POINTS[:7])
    assert np.array_equal(found, cdist(POINTS, POINTS[:7]).argmin(axis=1).reshape(50, 50))


def test_words_are_the_means_of_their_descriptors():
    vocabulary = learn_vocabulary(POINTS[:200], 6, rounds=50)
    words = nearest_words(POINTS[:200], vocabulary)
    assert np.allclose(vocabulary, [POINTS[:200][words == word].mean(axis=0) for word in range(6)], atol=1e-5)


def test_few_distinct_descriptors_each_get_a_word():
    vocabulary = learn_vocabulary(POINTS[:3].repeat(9, axis=0), 10)
    assert vocabulary.shape == (10, 5)
    assert np.allclose(vocabulary[nearest_words(POINTS[:3], vocabulary)], POINTS[:3])
