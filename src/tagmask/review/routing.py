"""Routes: how an action on a workspace is reached over HTTP."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flask import Flask, Response, abort, jsonify, request

from tagmask.report.layers import encode
from tagmask.review.fields import NOTHING, field, known
from tagmask.review.workspace import Json, Workspace

Action = Callable[[], Any]
Edit = Callable[[str], Any]


class Routes:
    """Decorators that add `/api/NAME`. Each action has the workspace to itself, brought up to date.

    Attributes
    ----------
    details : what the page shows of a scene.
    is_busy : whether changes must wait.
    """

    def __init__(self, app: Flask, workspace: Workspace) -> None:
        self.app, self.workspace = app, workspace
        self.details: Callable[[str], Json] = workspace.details
        self.picture: Callable[[str, str], np.ndarray] = workspace.picture
        self.is_busy: Callable[[], bool] = lambda: False

    def query(self, name: str, method: str = "GET") -> Callable[[Action], None]:
        def add(action: Action) -> None:
            def answer() -> Response:
                with self.workspace.lock:
                    self.workspace.refresh()
                    return jsonify(action())

            self.app.add_url_rule(f"/api/{name}", f"{method} {name}", answer, methods=[method])

        return add

    def change(self, name: str) -> Callable[[Action], None]:
        def add(action: Action) -> None:
            @self.query(name, "POST")
            def unless_busy() -> Any:
                if self.is_busy():
                    abort(409, "retraining is under way; try again when it ends")
                return action()

        return add

    def edit(self, name: str) -> Callable[[Edit], None]:
        """For an edit of the scene `id`, which may give an object to select. The answer is the scene.

        If the request has the `version` that its page shows, the scene must still be that.
        """

        def add(action: Edit) -> None:
            @self.change(name)
            def edited() -> Json:
                scene_id = known(self.workspace, field("id", str))
                if field("version", str, NOTHING) not in (None, self.workspace.digest_of(scene_id)):
                    abort(412, "this scene was changed elsewhere, and is now shown as it is; try again")
                selected = action(scene_id)
                return self.details(scene_id) | {"selected": selected or 0}

        return add


def picture_response(picture: np.ndarray) -> Response:
    content, media_type = encode(picture)
    lasting = {"Cache-Control": "private, max-age=3600"} if "version" in request.args else {}
    return Response(content, mimetype=media_type, headers=lasting)
