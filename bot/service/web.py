"""The web application: the report's pages, /healthz and the webhook, with the access check and the error pages."""

import logging
from pathlib import PurePosixPath

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, Unauthorized
from werkzeug.routing import PathConverter
from werkzeug.wrappers import Response as BaseResponse

from bot.report.site import POLICY
from bot.service.access import CHALLENGE, Access
from bot.service.api import api_routes, json_response
from bot.service.health import CollectionState
from bot.service.live import LiveReport, NotReady
from bot.service.webhooks import MAX_BYTES, Webhooks
from bot.support.strict_json import plain
from collectors.errors import UserError

log = logging.getLogger(__name__)

_OPEN_ENDPOINTS = ("healthz", "webhook")  # a health check has no password, and a webhook has its signature
_JSON_FOLDERS = ("api", "webhooks")  # programs read these, so their errors are JSON too
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".csv": "text/csv"}
_HEADERS = {
    "Content-Security-Policy": POLICY.format("'self'") + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",  # or any site could load tests.js as a script, and read it
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}
_RETRY_SECONDS = "5"


class _PageName(PathConverter):
    """Any path outside the API, so that the API's unknown routes are not taken for missing pages."""

    regex = r"(?!api(?:/|$))[^/].*?"
    part_isolating = False


def create_app(live: LiveReport, access: Access, webhooks: Webhooks) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    app.url_map.converters["page"] = _PageName
    app.url_map.merge_slashes = False  # its redirect is a web page, and loses a proxy's path prefix
    app.register_blueprint(api_routes(live))
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(NotReady, _not_ready)
    app.register_error_handler(UserError, _failed)

    @app.before_request
    def check_access() -> None:
        if request.endpoint not in _OPEN_ENDPOINTS:
            access.check_reader(request)

    @app.get("/")
    @app.get("/<page:name>")
    def page(name: str = "index.html") -> BaseResponse:
        site = live.site_with_skips() if name == "skips.html" else live.site()
        content = site.file(name)
        if content is None:
            way_to_root = "../" * name.count("/")  # links are relative, so that a proxy's path prefix works
            return Response(site.render("missing.html", root=way_to_root), 404)
        response = Response(content, mimetype=_MEDIA_TYPES[PurePosixPath(name).suffix])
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
        event = request.headers.get("X-GitHub-Event", "")
        signature = request.headers.get("X-Hub-Signature-256", "")
        status, message = webhooks.receive(event, signature, request.get_data())
        return json_response({"message": message}, status)

    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _error(message: str, status: int) -> Response:
    folder = request.path.split("/")[1]
    if folder in _JSON_FOLDERS:
        return json_response({"error": message}, status)
    return Response(f"{message}\n", status, mimetype="text/plain")


def _refused(error: HTTPException) -> Response:
    response = _error(error.description or error.name, error.code or 500)
    for name, value in error.get_headers():
        if name == "Allow":  # a 405 must say which methods would do
            response.headers.add(name, value)
    if isinstance(error, Unauthorized):
        response.headers["WWW-Authenticate"] = CHALLENGE
    return response


def _unavailable(message: str) -> Response:
    response = _error(message, 503)
    response.headers.update({"Retry-After": _RETRY_SECONDS, "Refresh": _RETRY_SECONDS})
    return response


def _not_ready(error: NotReady) -> Response:
    return _unavailable(str(error))


def _failed(error: UserError) -> Response:
    """Logs the reason and does not show it. It names the database or a file, which is not every reader's business."""
    log.error("%s", error)
    return _unavailable("This page cannot be made just now. The service's log says why.")
