"""Phrases that many messages share."""

from collections.abc import Sequence

_NAMES_SHOWN = 8


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 scene" and "1,200 scenes"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], joint: str = "and", quoted: bool = True) -> str:
    """Such as "'cup', 'plate' and 'fork'". A long list ends in a count."""
    words = [repr(name) if quoted else name for name in names]
    if len(words) > _NAMES_SHOWN + 1:
        words[_NAMES_SHOWN:] = [f"{len(words) - _NAMES_SHOWN} more"]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def needs_extra(feature: str, extra: str) -> str:
    """How to install what an optional feature needs. Double quotes work in the shells of Windows too."""
    return f'{feature} needs an extra: pip install "tagmask[{extra}]"'
