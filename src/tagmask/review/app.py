"""The page's HTTP interface."""

import mimetypes

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from tagmask.errors import TagmaskError
from tagmask.io.annotations.exporting import FORMATS, check_formats
from tagmask.report.page import ASSETS
from tagmask.review.correcting import Correcting
from tagmask.review.crops.grids import add_grids
from tagmask.review.editing import embeddings
from tagmask.review.editing.editor import add_editor
from tagmask.review.failures import explained
from tagmask.review.fields import NOTHING, field, items, known
from tagmask.review.guard import guard
from tagmask.review.retraining import Retraining
from tagmask.review.routing import Routes, picture_response
from tagmask.review.tagging import Tagging
from tagmask.review.workspace import Json, Workspace

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(workspace: Workspace, secret: str) -> Flask:
    """The page for a workspace, for those who know the secret."""
    # Windows takes media types from its registry, which often calls scripts text/plain.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = Flask(__name__)
    guard(app, secret)
    routes = Routes(app, workspace)
    _add_viewing(routes, workspace)
    _add_common_edits(routes, workspace)
    if isinstance(workspace, Tagging):
        routes.edit("tags")(lambda scene_id: workspace.set_tags(scene_id, items("tags", str)))
        routes.change("folders")(lambda: workspace.use_folders(field("wanted", bool)))
    if isinstance(workspace, Correcting):
        sam, why_not = embeddings.open_sam()
        add_editor(routes, workspace, sam, why_not)
        add_grids(routes, workspace, sam)
        _add_retraining(routes, workspace)

    @app.errorhandler(TagmaskError)
    def refused(error: TagmaskError) -> tuple[Json, int]:
        return {"error": str(error)}, 422

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(Exception)
    def broke(error: Exception) -> tuple[Json, int]:
        return {"error": explained(error)}, 500

    return app


def _add_viewing(routes: Routes, workspace: Workspace) -> None:
    app, filters = routes.app, ("name", "subset", "search")
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/theme.css", "theme", lambda: send_file(ASSETS / "theme.css"))
    routes.query("overview")(lambda: workspace.overview() | {"formats": list(FORMATS)})
    routes.query("scenes")(lambda: workspace.scene_ids(*(request.args.get(name, "") for name in filters)))
    routes.query("cards", "POST")(lambda: [workspace.card(known(workspace, i)) for i in items("ids", str)])
    routes.query("scene")(lambda: routes.details(known(workspace, request.args["id"])))

    @app.get("/picture/<layer>")
    def picture(layer: str) -> Response:
        scene_id = known(workspace, request.args["id"])
        if layer != "part":
            return picture_response(routes.picture(scene_id, layer))
        x0, y0, x1, y1 = (request.args.get(name, -1, int) for name in ("x0", "y0", "x1", "y1"))
        if not (0 <= x0 < x1 and 0 <= y0 < y1):
            abort(400, "the part is empty")
        return picture_response(workspace.opened(scene_id).part((x0, y0, x1, y1)))


def _add_common_edits(routes: Routes, workspace: Workspace) -> None:
    routes.edit("tag")(lambda scene_id: workspace.tag(scene_id, field("name", str), field("present", bool)))
    routes.edit("done")(workspace.finish)
    routes.change("undo")(lambda: routes.details(workspace.undo()))
    routes.change("redo")(lambda: routes.details(workspace.undo(redo=True)))
    routes.change("classes")(lambda: {"name": workspace.add_class(field("name", str))})

    @routes.change("rename-class")
    def rename_class() -> Json:
        return {"name": workspace.rename_class(field("name", str), field("to", str, NOTHING))}


def _add_retraining(routes: Routes, workspace: Correcting) -> None:
    runs: list[Retraining] = []
    routes.is_busy = lambda: any(run.outcome is None and not run.is_writing for run in runs)

    @routes.app.get("/api/retrain")
    def status() -> Json:
        outcome = runs[0].outcome if runs else {}
        return {"running": outcome is None, "writing": outcome is None and runs[0].is_writing} | (
            outcome or {}
        )

    @routes.query("retrain", "POST")
    def retrain() -> Json:
        formats = check_formats(items("formats", str) if field("formats", list, NOTHING) else ())
        if all(run.outcome is not None for run in runs):
            workspace.classes.save()
            runs[:] = [Retraining(workspace, formats)]
        return status()
