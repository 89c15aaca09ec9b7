"""The fields of a request's JSON body, checked. Scenes are named by ID; no field names a file."""

from typing import Any

import numpy as np
from flask import abort, request

from tagmask.review.workspace import Workspace

NOTHING = type(None)
_FARTHEST = 1e6


def field(name: str, *kinds: type) -> Any:
    """A field that may be `NOTHING` may also be left out."""
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kinds):
        abort(400, f"the request's {name} is missing, or of the wrong type")
    return body.get(name)


def items(name: str, kind: type) -> list[Any]:
    found = field(name, list)
    if not all(isinstance(item, kind) for item in found):
        abort(400, f"the request's {name} must each be a {kind.__name__}")
    return found


def numbers(name: str, *shape: int) -> Any:
    """Finite numbers in nested tuples of this shape, in which -1 is any length; or `None` if left out."""
    if (given := field(name, list, int, float, NOTHING)) is None:
        return None
    try:
        values = np.array(given, float).reshape(shape)
    except ValueError, TypeError, OverflowError:
        abort(400, f"the request's {name} has the wrong shape")
    if not (np.abs(values) < _FARTHEST).all():
        abort(400, f"the request's {name} is out of range")
    return values.tolist() if values.ndim != 1 else tuple(values.tolist())


def required(value: Any, name: str) -> Any:
    return abort(400, f"the request's {name} is missing") if value is None or value == [] else value


def known(workspace: Workspace, scene_id: str) -> str:
    if scene_id not in workspace.records:
        abort(404, f"there is no scene {scene_id!r}")
    return scene_id
