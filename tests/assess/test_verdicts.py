import pytest

from tagmask.assess.teachability import Gap
from tagmask.assess.verdicts import ClassEvidence, Evidence, judge

CLEAR = ClassEvidence(0.99, 0.9, 1.0, 0.2)


@pytest.mark.parametrize(
    ("found", "verdict", "score", "reason"),
    [
        (CLEAR, "good", 0.9, "recognised in held-out scenes (AUC 0.99); clearly outlined"),
        (ClassEvidence(0.82, 0.9, 1.0, 0.2), "good", 0.81, "mostly recognised"),
        (ClassEvidence(0.5, 0.9, 1.0, 0.2), "doubtful", 0.45, "often mistaken"),
        (ClassEvidence(0.95, 0.3, 0.25, 0.01), "poor", 0.15, "extent unclear; small in the picture"),
        (ClassEvidence(0.95, 1.0, 0.25, 0.2, drawn=9), "doubtful", 0.5, "does not reproduce"),
        (ClassEvidence(None, 0.9, 1.0, 0.2, drawn=1), "doubtful", 0.9, "too few scenes"),
        (ClassEvidence(None, 0.9, 1.0, 0.2, drawn=9), "good", 0.9, "clearly outlined"),
    ],
)
def test_the_verdict_follows_the_evidence(found, verdict, score, reason):
    trust = judge(Evidence({"cup": found}), (), ())
    judged = trust.classes["cup"]
    assert (judged.verdict, judged.score) == (verdict, score) and reason in judged.reason
    assert any("'cup'" in advice for advice in trust.advice) == (verdict != "good")


def test_gaps_are_advised_on_unless_the_class_was_learned_all_the_same():
    gaps = [
        Gap("together", ("cup", "plate"), "A pair.", "Part them."),
        Gap("everywhere", ("dog",), "Everywhere.", "Click it."),
        Gap("rare", ("cat",), "Rare.", "Add more."),
    ]
    trust = judge(Evidence({"cat": CLEAR, "dog": CLEAR}), gaps, ("cup", "plate"))
    verdicts = [(name, found.verdict) for name, found in trust.classes.items()]
    assert verdicts == [("cup", "left out"), ("plate", "left out"), ("cat", "good"), ("dog", "doubtful")]
    assert trust.advice == ("A pair. Part them.", "Everywhere. Click it.")
