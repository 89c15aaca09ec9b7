import json
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tagmask.assess.ranking import RankedScene, Ranking, judge_candidates
from tagmask.regions import Regions


def ranked(scores, hits, present=True):
    scores, hits = np.array(scores, np.float32)[:, None], np.array(hits, bool)[:, None]
    return RankedScene(scores, hits, np.array([present]), np.arange(len(scores)))


@pytest.mark.parametrize(
    ("on", "off", "hit"), [(5, 5, False), (6, 5, True), (4, 0, False), (5, 0, True), (3, 2, True)]
)
def test_a_hit_is_over_half_on_the_object_and_over_two_percent_of_its_size(on, off, hit):
    truth = np.repeat(np.uint8([1, 0]), 200)
    partition = np.full(400, -1)
    partition[200 - on : 200 + off] = 0
    assert judge_candidates(Regions.from_partitions([partition]), np.zeros((1, 2)), truth).hits[0, 1] == hit


def test_void_and_invalid_sites_do_not_count_and_regions_may_be_coarser():
    truth = np.uint8([[1, 255, 255, 255], [0, 0, 255, 255]])
    valid = np.array([[True] * 4, [False] * 4])
    judged = judge_candidates(Regions.from_partitions([np.array([[1, 0]])]), np.eye(2), truth, valid)
    assert (judged.candidates.tolist(), judged.hits.tolist()) == ([1], [[False, True]])


def test_rates_count_only_scenes_that_hold_the_object():
    scenes = [
        ranked([3, 2, 1], [1, 0, 0]),
        ranked([3, 1, 2], [0, 1, 0]),
        ranked([], []),
        ranked([9], [0], False),
    ]
    assert np.allclose(Ranking(["cup"], scenes).rates[0, :4], np.array([1, 1, 2, 2]) * 100 / 3)


def test_chance_is_the_mean_over_all_orders():
    hits = [1, 0, 0, 1, 0]
    every = Ranking(["cup"], [ranked(order, hits) for order in permutations(range(5))])
    assert np.allclose(every.rates, every.chances) and every.chance(1) == pytest.approx(40)


def test_roc_pools_the_candidates_of_all_scenes_and_shares_ties():
    rng = np.random.default_rng(0)
    hits = rng.random((6, 30)) < 0.3
    scores = rng.integers(0, 4, hits.shape) + hits
    assert Ranking(["cup"], map(ranked, scores, hits)).auc == pytest.approx(
        roc_auc_score(hits.ravel(), scores.ravel())
    )
    assert (Ranking(["cup"], map(ranked, hits, hits)).curve == 1).all()


def test_undefined_figures_are_null():
    assert not Ranking(["background"], [ranked([1], [1])])
    figures = json.loads(json.dumps(Ranking(["cup"], [ranked([1], [0])]).to_json(), allow_nan=False))
    assert figures["auc"] is None and figures["classes"]["cup"]["q_rank_rates"] == [0] * 10
