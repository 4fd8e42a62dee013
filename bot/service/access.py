"""Who may read the report."""

import hmac
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import Request, Response

from bot.service.subprocesses import PASSWORD_VARIABLE
from collectors.errors import UserError

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
_WAYS_OUT = f"Set {PASSWORD_VARIABLE}, or declare the report public with --public or `public = true` under [service]."


def secret_from(variable: str) -> str | None:
    """None if it is not set. An empty one is as a rule a secret that failed to arrive, and must not pass for that."""
    secret = os.environ.get(variable)
    if secret is not None and not secret.strip():
        raise UserError(f"{variable} is set, but empty or blank. Give it a value, or unset it to do without.")
    return secret


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    password: str | None = field(default=None, repr=False)  # once set, it is needed on every address
    public: bool = False

    def check_address(self, host: str) -> None:
        if not (self.password or self.public or is_loopback(host)):
            raise UserError(f"on {host}, other machines could read the report. {_WAYS_OUT}")

    def refusal(self, request: Request) -> Response | None:
        if self.password:
            if hmac.compare_digest(_offered(request), self.password.encode(errors="surrogateescape")):
                return None
            challenge = {"WWW-Authenticate": 'Basic realm="flakewarden", charset="UTF-8"'}
            return Response("This report needs its password. Any user name will do.\n", 401, challenge, "text/plain")
        is_relayed = any(header in request.headers for header in _PROXY_HEADERS)
        if self.public or (_names_loopback(request.host) and not is_relayed):
            return None
        # A web page can point its own domain at 127.0.0.1, and a proxy may have been put in front by mistake.
        return Response(f"This report answers only at localhost. {_WAYS_OUT}\n", 403, mimetype="text/plain")


def _offered(request: Request) -> bytes:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":  # Werkzeug would take a token with "=" in it for parameters
        return token.strip().encode("latin-1", errors="replace")
    given = request.authorization
    return (given.password or "").encode() if given and given.type == "basic" else b""


def _names_loopback(host_and_port: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_and_port}").hostname or "")
    except ValueError:
        return False
