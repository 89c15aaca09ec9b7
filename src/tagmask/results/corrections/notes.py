"""What the corrections were made on: the JSON files that format 2 adds. A new field needs a default."""

from dataclasses import dataclass, field
from typing import Any

from tagmask.errors import InputError
from tagmask.results.corrections.renames import LabelSample
from tagmask.results.corrections.signatures import Signature

FORMAT = 2


@dataclass(frozen=True)
class Header:
    """`corrections.json`.

    Attributes
    ----------
    labels : a sample of the data's own labels, when the corrections were last brought in step with them.
    renamed : the present name of each class that has had another.
    aliases : the classes that were renamed, merged or deleted in the page; see `relabelling`.
    order : the classes in the order that gives them their keys and colours. A deleted one leaves "".
    """

    format: int = FORMAT
    labels: LabelSample | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: Any) -> Header:
        try:
            if fields["format"] > FORMAT:
                raise InputError(
                    f"these corrections have the newer format {fields['format']}; update tagmask"
                )
            return cls(**fields | {"labels": fields["labels"] and LabelSample(**fields["labels"])})
        except KeyError, TypeError:
            raise InputError("is damaged; remove it, and it is made again") from None


@dataclass(frozen=True)
class SceneNote:
    """`scenes/ID.json`. `None` means unknown, as everything is in format 1.

    Attributes
    ----------
    own_tags : the scene's tags in the data when it was last corrected, which show a later edit there.
    done : the values in the scene's mask in `done/`, if that is its truth.
    """

    picture: Signature | None = None
    own_tags: list[str] | None = None
    done: list[int] | None = None

    @classmethod
    def from_json(cls, fields: Any) -> SceneNote:
        try:
            return cls(**fields | {"picture": fields["picture"] and Signature(**fields["picture"])})
        except KeyError, TypeError:
            raise InputError("is damaged; remove it, and it is made again") from None
