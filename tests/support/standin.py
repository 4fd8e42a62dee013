"""A base for stand-in services: a real HTTP server on loopback, with routes, a log of requests, and faults."""

import json
import re
import socket
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

LOGIN_PAGE = "<!DOCTYPE html><html><body><form>Sign in</form></body></html>"


@dataclass
class Request:
    method: str
    path: str  # still percent-encoded
    query: dict
    headers: object  # looked up without regard to case
    body: bytes = b""
    status: int | None = None  # of the reply

    @property
    def json(self):
        return json.loads(self.body or b"{}")

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply:
    body: object = b""  # bytes, text, or else JSON
    status: int = 200
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        if isinstance(self.body, bytes):
            return self.body
        text = self.body if isinstance(self.body, str) else json.dumps(self.body)
        return text.encode()


@dataclass
class Fault:
    pattern: str
    how: object
    times: float
    method: str | None


def route(method, pattern):
    """Marks a method as the handler of a path. It gets the request and the pattern's groups, and returns a Reply,
    the body of one, or None for 404. A subclass's routes come before those of its bases."""

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, re.compile(pattern))]
        return handler

    return mark


class StandIn:
    """Use it in a `with`. Handlers run one at a time."""

    def __init__(self):
        self.requests = []
        self.faults = []
        self.bugs = []
        self.lock = threading.RLock()
        self.released = threading.Event()  # ends the "hang" fault
        self._server = _Server(("127.0.0.1", 0), type("Handler", (_Handler,), {"standin": self}))
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self._routes = [
            (method, pattern, getattr(self, name))
            for cls in type(self).__mro__
            for name, handler in vars(cls).items()
            for method, pattern in getattr(handler, "routes", ())
        ]

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *error):
        self.released.set()
        self._server.stop()
        assert not self.bugs, self.bugs[0]

    def fail(self, pattern, how, times=float("inf"), method=None):
        """Spoils the requests whose path has `pattern`. `how` is a status, a Reply, or one of these:

        "login": a web page with status 200. "cut": half of the body. "drop": no reply, and no effect.
        "lose": no reply, though the request took effect. "hang": no reply until `released` is set.
        """
        self.faults.append(Fault(pattern, how, times, method))

    def asked(self, pattern="", method=None):
        """The requests so far whose path has `pattern`."""
        with_method = [request for request in self.requests if method in (None, request.method)]
        return [request for request in with_method if re.search(pattern, request.path)]

    def answer(self, request):
        """Override it for what all routes share, such as authentication."""
        for method, pattern, handler in self._routes:
            found = pattern.fullmatch(request.path) if method == request.method else None
            if not found:
                continue
            reply = handler(request, *found.groups())
            if reply is None:
                break
            return reply if isinstance(reply, Reply) else Reply(reply)
        return self.not_found(request)

    def not_found(self, request):
        return Reply({"message": "Not Found"}, 404)

    def _fault(self, request):
        for fault in self.faults:
            if fault.times > 0 and fault.method in (None, request.method) and re.search(fault.pattern, request.path):
                fault.times -= 1
                return fault.how
        return None

    def _respond(self, request):
        with self.lock:
            self.requests.append(request)
            how = self._fault(request)
        if how == "hang":
            self.released.wait()
        if how in ("drop", "hang"):
            return None, how
        if how == "login":
            return Reply(LOGIN_PAGE, headers={"Content-Type": "text/html"}), how
        if isinstance(how, Reply):
            return how, how
        if isinstance(how, int):
            return Reply({"message": "Injected fault"}, how), how
        try:
            with self.lock:
                return self.answer(request), how
        except Exception:
            self.bugs.append(traceback.format_exc())
            return Reply("The stand-in has a bug", 500), how


class _Server(ThreadingHTTPServer):
    """It sleeps between connections. `serve_forever` polls, which slows a test that has dozens of stand-ins."""

    request_queue_size = 64

    def start(self):
        self._is_stopping = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self):
        if self._acceptor.is_alive():
            self._is_stopping = True
            socket.create_connection(self.server_address).close()  # which wakes it
            self._acceptor.join()
        self.server_close()

    def _accept(self):
        while not self._is_stopping:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def serve(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, target.path, dict(parse_qsl(target.query)), self.headers, body)
        reply, how = self.standin._respond(request)
        self.close_connection = how in ("drop", "hang", "lose", "cut")
        if reply is None or how == "lose":
            return
        request.status = reply.status
        content = reply.content
        kind = "text/plain; charset=utf-8" if isinstance(reply.body, bytes | str) else "application/json"
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if how == "cut" else content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass
