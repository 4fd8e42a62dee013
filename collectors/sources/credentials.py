"""The one place where the environment becomes credentials."""

import base64
import os
import re
import threading
import time
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from collectors.errors import UserError
from collectors.sources.http import Gone, HttpClient, Unauthorized, expected_shape, origin

PUBLIC_API = "https://api.github.com"


class GitHubAccess:
    """A token that was given, or none."""

    def __init__(self, api_url: str, token: str | None = None) -> None:
        self.api_url = api_url
        self._token = token

    def token(self) -> str | None:
        return self._token

    def app_slug(self) -> str | None:
        """An App writes as `<slug>[bot]`."""
        return None

    def permissions(self) -> dict[str, str] | None:
        """What an App's installation may do. GitHub does not tell this of other tokens."""
        return None


class AppAccess(GitHubAccess):
    """A GitHub App's installation, whose tokens last an hour."""

    def __init__(self, api_url: str, repository: str, app_id: str, key: str, installation_id: str | None) -> None:
        super().__init__(api_url)
        self._repository, self._app_id, self._key, self._installation_id = repository, app_id, key, installation_id
        self._installation: dict[str, Any] | None = None
        self._expires = 0.0
        self._lock = threading.RLock()
        self._client = HttpClient(api_url, lambda: f"Bearer {self._signed_claim()}")
        self._client.advice = "Check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this machine's clock."

    def token(self) -> str | None:
        with self._lock, expected_shape("the GitHub App's token"):
            if time.time() > self._expires - 300:
                granted = self.permissions()
                url = f"/app/installations/{self._found()['id']}/access_tokens"
                minted = self._client.decode(self._client.post(url, json={"permissions": granted} if granted else {}))
                self._token, self._expires = minted["token"], datetime.fromisoformat(minted["expires_at"]).timestamp()
            return self._token

    def app_slug(self) -> str | None:
        return self._found().get("app_slug")

    def permissions(self) -> dict[str, str] | None:
        return self._found().get("permissions")

    def _found(self) -> dict[str, Any]:
        with self._lock:
            if self._installation is None:
                self._installation = self._look_up()
            return self._installation

    def _look_up(self) -> dict[str, Any]:
        with expected_shape("the GitHub App's installation"):
            if self._installation_id:
                about = self._client.optional_json(f"/app/installations/{self._installation_id}") or {}
                return {**about, "id": self._installation_id}
            try:
                return dict(self._client.json(f"/repos/{self._repository}/installation"))
            except Gone as error:
                raise Unauthorized(f"GitHub App {self._app_id} is not installed on {self._repository}") from error

    def _signed_claim(self) -> str:
        from github import Auth  # slow to import, and only an App needs it here
        from jwt import PyJWTError

        try:
            return Auth.AppAuth(self._app_id, self._key).token
        except (PyJWTError, ValueError, TypeError, AttributeError):
            raise Unauthorized("GITHUB_APP_PRIVATE_KEY is no RSA private key: use the App's .pem file") from None


def github_api_url() -> str:
    return _url_variable("GITHUB_API_URL") or PUBLIC_API


def github_access(repository: str) -> GitHubAccess:
    """An App if one is set, since Actions offers its own GITHUB_TOKEN to every job."""
    app_id, key = _variable("GITHUB_APP_ID"), os.environ.get("GITHUB_APP_PRIVATE_KEY", "").strip()
    if not app_id and not key:
        return GitHubAccess(github_api_url(), _variable("GITHUB_TOKEN"))
    if not app_id or not key:
        raise UserError("to act as a GitHub App, set both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
    return _app(github_api_url(), repository, app_id, _private_key(key), _variable("GITHUB_APP_INSTALLATION_ID"))


_app = cache(AppAccess)  # one token for all parts of a cycle


def jenkins_authorization(url: str, own_jobs: Sequence[str] = ()) -> str | None:
    """The header for a Jenkins, if the credentials are for it: for JENKINS_URL, or else the only server of
    `own_jobs`. Those must come from the command line: a stranger's branch can bring its own settings."""
    user, token = os.environ.get("JENKINS_USER", "").strip(), _variable("JENKINS_TOKEN")
    if not user and not token:
        return None
    if not user or not token:
        raise UserError("set both JENKINS_USER and JENKINS_TOKEN, or neither")
    server = _url_variable("JENKINS_URL")
    if {origin(home) for home in ([server] if server else own_jobs)} != {origin(url)}:
        return None
    return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode()


def _private_key(text_or_path: str) -> str:
    if "PRIVATE KEY" in text_or_path:
        return text_or_path.replace("\\n", "\n")  # an env file has it on one line
    try:
        return Path(text_or_path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, ValueError):  # whose message would quote the value, which may be a mangled key
        raise UserError("GITHUB_APP_PRIVATE_KEY is neither a PEM key nor the path of a readable file") from None


def _variable(name: str) -> str | None:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", value):
        raise UserError(f"{name} holds a space or a character that is not ASCII: set it again")
    return value or None


def _url_variable(name: str) -> str | None:
    url = _variable(name)
    if url and not re.fullmatch(r"https?://[^/@]+(/.*)?", url):
        raise UserError(f"{name} must be an http or https URL with no password in it")
    return url and url.rstrip("/")
