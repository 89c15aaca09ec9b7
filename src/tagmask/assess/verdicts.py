"""From a recipe's evidence and the gaps in the labels to a verdict on each class, and its cure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tagmask.assess.class_evidence import ClassEvidence
from tagmask.assess.teachability import ENOUGH_SCENES, FEW_SCENES, Gap
from tagmask.trust import SuspectTag, Trust, Verdict
from tagmask.util.wording import counted, listing

POOR, GOOD = 0.35, 0.6  # expected IoUs
# From these values on, a measure confirms a class.
RELIABLE_AUC, NAME_FITS, SAM_AGREES = 0.9, 0.3, 0.4
# Under these, a measure is named as a cause of failure.
FAIR_AUC, NAME_MISFITS, CLEAR, REPRODUCED = 0.75, 0.15, 0.8, 0.5
SMALL_AREA = 0.04  # of the scene: about 30 tokens, most of them on the edge
MANY_SCENES = 10


@dataclass(frozen=True)
class Evidence:
    """What a recipe's `fit` measured."""

    classes: dict[str, ClassEvidence] = field(default_factory=dict)
    suspect_tags: tuple[SuspectTag, ...] = ()


def judge(evidence: Evidence, gaps: Sequence[Gap], left_out: Sequence[str]) -> Trust:
    """The verdicts and the advice."""
    gravest = {name: gap for gap in reversed(gaps) for name in gap.names}
    kinds = {name: gap.kind for name, gap in gravest.items()}
    learned = {name: found for name, found in evidence.classes.items() if name not in left_out}
    verdicts = {
        name: verdict_on(found, found.expected_iou(), kinds.get(name)) for name, found in learned.items()
    }
    verdicts |= {name: Verdict("left out", 0.0, _WHY_LEFT_OUT[kinds[name]]) for name in left_out}
    good = {name for name, found in verdicts.items() if found.verdict == "good"}
    advice = [str(gap) for gap in gaps if not good.issuperset(gap.names)]
    weak = {n: found for n, found in learned.items() if n not in good and kinds.get(n) in (None, "untagged")}
    return Trust(verdicts, (*advice, *_cures(weak, verdicts)), evidence.suspect_tags)


def verdict_on(found: ClassEvidence, score: float, gap: str | None = None, good: float = GOOD) -> Verdict:
    """The verdict on a class with the expected IoU `score`, whose gravest gap is of the kind `gap`.

    The score is the learner's own estimate, so *good* also needs drawn labels or two independent measures.
    """
    confirmations = _confirmations(found, gap)
    # Drawn labels are sharp even if they contradict each other.
    contradicted = found.drawn >= FEW_SCENES and found.held_out < REPRODUCED
    if score < good or contradicted:
        verdict, reasons = (
            "poor" if score < POOR else "doubtful",
            _faults(found) or ["no measure is bad, but few are high"],
        )
    elif found.drawn >= FEW_SCENES:
        verdict, reasons = "good", ["matches its drawn labels in held-out scenes"]
    elif len(confirmations) >= 2:
        verdict, reasons = "good", confirmations
    else:
        lack = "but nothing independent confirms it"
        verdict, reasons = "unconfirmed", [f"{next(iter(confirmations), 'learned consistently')}, {lack}"]
    if gap == "everywhere" and verdict != "good" and (found.name_fit or 0) < NAME_FITS:
        reasons.append("taken to be the subject of the scenes")
    return Verdict(verdict, round(score, 3), "; ".join(reasons))


_WHY_LEFT_OUT = {
    "together": "it always comes with another class",
    "not found": "not found in any picture",
    "unseen": "no scene is labelled with it",
    "everywhere": "it is on all or nearly all scenes, and was not found to be their subject",
}


def _confirmations(found: ClassEvidence, gap: str | None) -> list[str]:
    """The measures that confirm a class. The tags' AUC does not if they have a gap: it may be another's."""
    auc = found.tag_auc or 0
    said = {
        f"recognised in held-out scenes (AUC {auc:.2f})": auc >= RELIABLE_AUC and gap is None,
        "fits its name": (found.name_fit or 0) >= NAME_FITS,
        "SAM finds the same objects": (found.sam_iou or 0) >= SAM_AGREES,
    }
    return [words for words, holds in said.items() if holds]


def _faults(found: ClassEvidence) -> list[str]:
    auc = 1 if found.tag_auc is None else found.tag_auc
    faults = {
        f"learned from {counted(found.scenes, 'scene')}": found.scenes < MANY_SCENES,
        f"often mistaken in held-out scenes (AUC {auc:.2f})": auc < FAIR_AUC,
        "what is outlined does not fit its name": _misfits(found),
        "the labels leave its extent unclear": found.sharpness < CLEAR,
        "its outlines do not carry over to held-out scenes": found.held_out < REPRODUCED,
        "SAM finds other objects there": found.sam_iou is not None and found.sam_iou < SAM_AGREES,
        "small in the picture": found.area < SMALL_AREA,
    }
    return [words for words, holds in faults.items() if holds][:3]


def _misfits(found: ClassEvidence) -> bool:
    return found.name_fit is not None and found.name_fit < NAME_MISFITS


def _cures(weak: Mapping[str, ClassEvidence], verdicts: Mapping[str, Verdict]) -> list[str]:
    names = defaultdict(list)
    for name, found in weak.items():
        names[_cure(found, verdicts[name].verdict)].append(name)
    return [cure.format(listing(some)) for cure, some in names.items()]


def _cure(found: ClassEvidence, verdict: str) -> str:
    boxes = f"in {ENOUGH_SCENES} scenes"
    if verdict == "unconfirmed":
        return f"Look at the outlines of {{}}. Marking them {boxes} with `tagmask review` confirms them."
    if found.drawn >= FEW_SCENES:
        if found.area < SMALL_AREA and found.scenes >= MANY_SCENES:
            return "Closer pictures, or --quality best, would show more of {}."
        return "Draw or box {} in more, and more varied, scenes."
    if found.scenes < MANY_SCENES:
        return f"Add scenes with {{}}, up to {2 * MANY_SCENES} each, among different things."
    if _misfits(found):
        return (
            f"Check the tags of {{}}, and say what each looks like in descriptions.csv, or box each {boxes}."
        )
    return f"Tags do not say enough of {{}}: draw boxes {boxes} each, or correct them with `tagmask review`."
