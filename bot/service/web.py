"""The routes."""

import logging
from pathlib import PurePosixPath

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as BaseResponse

from bot.report.site import POLICY
from bot.service.access import Access
from bot.service.api import api, json_response
from bot.service.health import CollectionState
from bot.service.live import LiveReport, NotReady
from bot.service.webhooks import MAX_BYTES, Webhooks
from bot.support.strict_json import plain
from collectors.errors import UserError

log = logging.getLogger(__name__)

_OPEN = ("healthz", "webhook")  # a probe has no password, and a webhook has its signature
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".csv": "text/csv"}
_HEADERS = {
    "Content-Security-Policy": POLICY.format("'self'") + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site could load tests.js as a script, and read it
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}
_RETRY_SECONDS = "5"


def create_app(live: LiveReport, access: Access, webhooks: Webhooks) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    app.register_blueprint(api(live))
    app.before_request(lambda: None if request.endpoint in _OPEN else access.refusal(request))
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(NotReady, lambda error: _unavailable(str(error)))
    app.register_error_handler(UserError, _failed)

    @app.get("/")
    @app.get("/<path:name>")
    def page(name: str = "index.html") -> BaseResponse:
        if name.startswith("api/"):
            return _error("No such route.", 404)
        site = live.site_with_skips() if name == "skips.html" else live.site()
        if (content := site.file(name)) is None:
            return Response(site.render("missing.html", root="../" * name.count("/")), 404)
        response = Response(content, mimetype=_TYPES[PurePosixPath(name).suffix])
        response.add_etag()
        return response.make_conditional(request)

    @app.get("/healthz")
    def healthz() -> Response:
        try:
            health = live.health()
        except UserError as error:
            log.warning("%s", error)
            return json_response({"ok": False, "database": "unreachable"}, 503)
        ok = health.collection is not CollectionState.STALLED
        return json_response({"ok": ok, "database": "ok", **plain(health)}, 200 if ok else 503)

    @app.post("/webhooks/github")
    def webhook() -> Response:
        event, signature = (request.headers.get(name, "") for name in ("X-GitHub-Event", "X-Hub-Signature-256"))
        status, message = webhooks.receive(event, signature, request.get_data())
        return json_response({"message": message}, status)

    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _error(message: str, status: int) -> Response:
    if request.path.startswith(("/api/", "/webhooks/")):
        return json_response({"error": message}, status)
    return Response(f"{message}\n", status, mimetype="text/plain")


def _refused(error: HTTPException) -> Response:
    response = _error(error.description or error.name, error.code or 500)
    response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
    return response


def _unavailable(message: str) -> Response:
    response = _error(message, 503)
    response.headers.update({"Retry-After": _RETRY_SECONDS, "Refresh": _RETRY_SECONDS})
    return response


def _failed(error: UserError) -> Response:
    """The reason names the database or a file, which is not every reader's business."""
    log.error("%s", error)
    return _unavailable("This page cannot be made just now. The service's log says why.")
