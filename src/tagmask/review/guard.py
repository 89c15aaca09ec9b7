"""Keeps other web sites away from the page, which a browser would otherwise let them call."""

from flask import Flask, Response, abort, request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask) -> None:
    """Answer only requests that are addressed to loopback, and that come from the page or from no page."""
    # A site can point its own name at this machine, but it cannot change the Host that the browser sends.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**20)

    @app.before_request
    def refuse_other_origins() -> None:
        own = f"http://{request.host}"
        foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        # A link to the page, as in a notebook, is harmless: it opens a tab that its source cannot read.
        followed_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
        if request.headers.get("Origin", own) != own or (foreign and not followed_link):
            abort(403, "requests from other sites are refused")
        if request.method == "POST" and not request.is_json:
            abort(415, "requests must be JSON")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
