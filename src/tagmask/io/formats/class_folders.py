"""A folder for each class: the name of the folder that a scene lies in is its one tag."""

from collections.abc import Sequence

from tagmask.io.discovery import Item
from tagmask.io.legends import class_name
from tagmask.labels import BACKGROUND

_SPLITS = frozenset({"train", "training", "val", "valid", "validation", "test", "testing"})
_EMPTY = frozenset({BACKGROUND, "none", "empty", "negative", "negatives"})
_UNKNOWN = frozenset({"unlabeled", "unlabelled", "unsorted"})


def read_class_folders(items: Sequence[Item]) -> dict[Item, list[str]]:
    """The tags of the items, or nothing unless they lie in two or more such folders."""
    folders = {
        item: name for item in items if (name := _class_folder(item.id)) and name.lower() not in _UNKNOWN
    }
    if len(set(folders.values())) < 2:
        return {}
    return {item: [] if name.lower() in _EMPTY else [name] for item, name in folders.items()}


def _class_folder(id: str) -> str | None:
    folders = id.split("/")[:-1]
    if folders and folders[0].lower() in _SPLITS:
        del folders[0]
    return class_name(folders[0]) if folders else None
