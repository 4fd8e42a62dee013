"""The one place where environment variables become credentials for GitHub and Jenkins."""

import base64
import os
import re
import threading
import time
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from collectors.errors import UserError
from collectors.sources.http import Gone, HttpClient, JsonObject, Unauthorized, expected_shape, origin

PUBLIC_API = "https://api.github.com"
MIN_TOKEN_SECONDS = 300  # an App's token with less time left is renewed


class GitHubAccess:
    """A GitHub server, with the token that was given for it, if any."""

    def __init__(self, api_url: str, token: str | None = None) -> None:
        self.api_url = api_url
        self._token = token

    def token(self) -> str | None:
        return self._token

    def app_slug(self) -> str | None:
        """Gives an App's name. It writes as `<slug>[bot]`."""
        return None

    def permissions(self) -> dict[str, str] | None:
        """Gives what an App's installation may do. GitHub does not tell this of other tokens."""
        return None


class AppAccess(GitHubAccess):
    """A GitHub App's installation, whose tokens last an hour."""

    def __init__(self, api_url: str, repository: str, app_id: str, key: str, installation_id: str | None) -> None:
        super().__init__(api_url)
        self._repository = repository
        self._app_id = app_id
        self._key = key
        self._installation_id = installation_id
        self._known_installation: JsonObject | None = None
        self._expires = 0.0
        self._lock = threading.RLock()
        self._client = HttpClient(api_url, lambda: f"Bearer {self._signed_claim()}")
        self._client.advice = "Check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this machine's clock."

    def token(self) -> str | None:
        with self._lock, expected_shape("the GitHub App's token"):
            if self._expires - time.time() < MIN_TOKEN_SECONDS:
                self._renew_token()
            return self._token

    def app_slug(self) -> str | None:
        return self._installation().get("app_slug")

    def permissions(self) -> dict[str, str] | None:
        return self._installation().get("permissions")

    def _renew_token(self) -> None:
        permissions = self.permissions()
        body = {"permissions": permissions} if permissions else {}
        url = f"/app/installations/{self._installation()['id']}/access_tokens"
        answer = self._client.decode(self._client.post(url, json=body))
        self._token = answer["token"]
        self._expires = datetime.fromisoformat(answer["expires_at"]).timestamp()

    def _installation(self) -> JsonObject:
        with self._lock, expected_shape("the GitHub App's installation"):
            if self._known_installation is None:
                self._known_installation = self._look_up_installation()
            return self._known_installation

    def _look_up_installation(self) -> JsonObject:
        if self._installation_id:
            installation = self._client.optional_json(f"/app/installations/{self._installation_id}") or {}
            return {**installation, "id": self._installation_id}
        try:
            return dict(self._client.json(f"/repos/{self._repository}/installation"))
        except Gone as error:
            raise Unauthorized(f"GitHub App {self._app_id} is not installed on {self._repository}") from error

    def _signed_claim(self) -> str:
        from github import Auth  # slow to import, and `parse` needs it only for a link that is read as an App
        from jwt import PyJWTError

        try:
            return Auth.AppAuth(self._app_id, self._key).token
        except (PyJWTError, ValueError, TypeError, AttributeError):
            raise Unauthorized("GITHUB_APP_PRIVATE_KEY is no RSA private key: use the App's .pem file") from None


_shared_app_access = cache(AppAccess)  # one token for all parts of a cycle


def github_api_url() -> str:
    return _url_variable("GITHUB_API_URL") or PUBLIC_API


def github_access(repository: str) -> GitHubAccess:
    """Gives the environment's credentials. An App wins, since Actions offers its own GITHUB_TOKEN to every job."""
    app_id = _variable("GITHUB_APP_ID")
    key = os.environ.get("GITHUB_APP_PRIVATE_KEY", "").strip()
    if not app_id and not key:
        return GitHubAccess(github_api_url(), _variable("GITHUB_TOKEN"))
    if not app_id or not key:
        raise UserError("to act as a GitHub App, set both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
    installation_id = _variable("GITHUB_APP_INSTALLATION_ID")
    return _shared_app_access(github_api_url(), repository, app_id, _private_key(key), installation_id)


def jenkins_authorization(url: str, own_jobs: Sequence[str] = ()) -> str | None:
    """Gives the Authorization header for a Jenkins, if the credentials are for that server.

    They are for JENKINS_URL, or else for the only server of `own_jobs`. Those must come from the command line: a
    stranger's branch can bring its own settings.
    """
    user = os.environ.get("JENKINS_USER", "").strip()
    token = _variable("JENKINS_TOKEN")
    if not user and not token:
        return None
    if not user or not token:
        raise UserError("set both JENKINS_USER and JENKINS_TOKEN, or neither")
    named_server = _url_variable("JENKINS_URL")
    own_urls = [named_server] if named_server else own_jobs
    if set(map(origin, own_urls)) != {origin(url)}:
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
    """Reads a variable that must be fit for a header or a URL."""
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", value):
        raise UserError(f"{name} holds a space or a character that is not ASCII: set it again")
    return value or None


def _url_variable(name: str) -> str | None:
    url = _variable(name)
    if url is None:
        return None
    if not re.fullmatch(r"https?://[^/@]+(/.*)?", url):
        raise UserError(f"{name} must be an http or https URL with no password in it")
    return url.rstrip("/")
