"""Who may read the report."""

import hmac
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import Request
from werkzeug.exceptions import Forbidden, Unauthorized

from bot.service.subprocesses import PASSWORD_VARIABLE
from collectors.errors import UserError

CHALLENGE = 'Basic realm="flakewarden", charset="UTF-8"'  # with this in a 401, a browser asks for the password
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
_WAYS_OUT = f"Set {PASSWORD_VARIABLE}, or declare the report public with --public or `public = true` under [service]."


def secret_from(variable: str) -> str | None:
    """Reads a secret from the environment, or gives None if the variable is not set."""
    secret = os.environ.get(variable)
    if secret is not None and not secret.strip():
        # As a rule this is a secret that failed to arrive, and it must not be taken for the choice to have none.
        raise UserError(f"{variable} is set, but empty or blank. Give it a value, or unset it to do without.")
    return secret


@dataclass(frozen=True)
class Access:
    """The rule for readers: the password if there is one, or else anyone if `public`, or else only this machine.

    Guesses at the password are not limited, and the service speaks plain HTTP.
    """

    password: str | None = field(default=None, repr=False)  # once set, it is needed on every address
    public: bool = False

    def check_address(self, host: str) -> None:
        """Refuses to listen where other machines could read the report, unless the user chose that."""
        if self.password or self.public:
            return
        if not _is_loopback(host):
            raise UserError(f"on {host}, other machines could read the report. {_WAYS_OUT}")

    def check_reader(self, request: Request) -> None:
        """Raises the HTTP error that turns a request away, unless it may read."""
        if self.password:
            expected = self.password.encode(errors="surrogateescape")
            if not hmac.compare_digest(_offered_password(request), expected):
                raise Unauthorized("This report needs its password. Any user name will do.")
        elif not self.public and not _is_local(request):
            raise Forbidden(f"This report answers only at localhost. {_WAYS_OUT}")


def _offered_password(request: Request) -> bytes:
    """Reads a bearer token, or the password of any user name."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":  # Werkzeug would take a token with "=" in it for parameters
        return token.strip().encode("latin-1", errors="replace")
    login = request.authorization
    if not login or login.type != "basic":
        return b""
    return (login.password or "").encode()


def _is_local(request: Request) -> bool:
    # A proxy may have been put in front by mistake. One that adds none of these headers cannot be noticed.
    if any(header in request.headers for header in _PROXY_HEADERS):
        return False
    # A web page can point its own domain at 127.0.0.1, so the name that was asked for must be loopback's too.
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        return False
    return _is_loopback(host or "")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
