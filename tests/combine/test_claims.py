import numpy as np
from scipy import sparse

from tagmask.combine.claims import claim_objects
from tagmask.regions import Regions
from tagmask.supervision import Group

# Four pieces; 0 and 1 are one body, and 2 only touches it.
MEMBERS = sparse.csr_array(np.vstack([np.eye(4), [1, 1, 0, 0], [1, 1, 1, 0]]))
REGIONS = Regions(np.arange(4), MEMBERS, np.zeros(6, np.int32))


def claimed(given, groups=(), joined=(4,)):
    scores = np.full((6, 2), -5.0)
    for place, score in given.items():
        scores[place] = score
    claims = claim_objects(REGIONS, scores, np.isin(np.arange(6), joined), groups)
    return claims.labels.tolist(), claims.seeds.tolist()


def test_a_face_claims_its_body_and_no_more():
    assert claimed({(1, 0): 2, (0, 1): 1, (3, 0): 1}) == ([0, 0, -1, 0], [1, 1, -1, 3])


def test_the_whole_body_outranks_a_surer_face():
    assert claimed({(1, 0): 4, (4, 1): 1}) == ([1, 1, -1, -1], [4, 4, -1, -1])


def test_growth_stops_at_a_surer_object_or_a_forbidden_region():
    assert claimed({(2, 1): 3, (0, 0): 1}, joined=(4, 5))[0] == [1, 1, 1, -1]
    assert claimed({(2, 1): 3, (5, 1): -np.inf, (0, 0): 1}, joined=(4, 5))[0] == [0, 0, 1, -1]


def test_a_required_class_takes_its_best_free_candidate_once():
    scores = {(0, 0): 2, (1, 1): -1, (3, 1): -2, (2, 1): -3}
    assert claimed(scores)[0] == [0, 0, -1, -1]
    assert claimed(scores, [Group(1, np.arange(6))])[0] == [0, 0, -1, 1]
