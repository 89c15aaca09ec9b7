"""Trust: how far a model can be relied on, as estimated without true masks."""

from dataclasses import asdict, dataclass, field
from typing import Any

VERDICTS = ("good", "unconfirmed", "doubtful", "poor", "left out")


@dataclass(frozen=True)
class Verdict:
    """`verdict` is one of `VERDICTS`. `score`, from 0 to 1, is the IoU that the class is expected to have."""

    verdict: str
    score: float
    reason: str

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS or not 0 <= self.score <= 1 or not isinstance(self.reason, str):
            raise ValueError(f"not a verdict: {self}")


@dataclass(frozen=True)
class SuspectTag:
    """A tag that may be "wrong" or "missing" (its `kind`); `score` is that probability."""

    scene: str
    name: str
    kind: str
    score: float

    def to_json(self) -> dict[str, Any]:
        """An entry of `suspect_tags` in `trust.json`."""
        return {"scene": self.scene, "class": self.name, "kind": self.kind, "score": self.score}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> SuspectTag:
        """The inverse of `to_json`."""
        return cls(fields["scene"], fields["class"], fields["kind"], fields["score"])


@dataclass(frozen=True)
class Trust:
    """What training found out about its own result.

    Attributes
    ----------
    classes : a verdict for each class that was left out or that the recipe has evidence on, worst first.
    advice : what further labels would help most.
    suspect_tags : the likeliest first. They name the training scenes, so a model file does not keep them.
    """

    classes: dict[str, Verdict] = field(default_factory=dict)
    advice: tuple[str, ...] = ()
    suspect_tags: tuple[SuspectTag, ...] = ()

    def __post_init__(self) -> None:
        worst_first = sorted(self.classes.items(), key=lambda entry: (entry[1].score, entry[0]))
        object.__setattr__(self, "classes", dict(worst_first))

    def to_json(self) -> dict[str, Any]:
        """The part that a model file keeps."""
        classes = {name: asdict(verdict) for name, verdict in self.classes.items()}
        return {"classes": classes, "advice": list(self.advice)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Trust:
        """The inverse of `to_json`."""
        classes = {name: Verdict(**verdict) for name, verdict in dict(fields["classes"]).items()}
        return cls(classes, tuple(map(str, fields["advice"])))
