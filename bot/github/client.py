"""Requests to one repository, through PyGithub, with its own retries off: it would send a POST eleven times."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import requests
from github import Auth, Github, GithubException
from requests.utils import parse_header_links

from bot.policy.actions import ForgeNoAnswer, ForgeRateLimited, ForgeRefused
from collectors.sources.github_rest import API_VERSION, MAX_WAIT_SECONDS, rate_limit_wait

PAGE = 100
PAUSES = (0.5, 2.0)  # before each new try


class _Token(Auth.Auth):
    """Asked for at each request, since an App's token lasts only an hour."""

    def __init__(self, fresh: Callable[[], str | None]) -> None:
        self._fresh = fresh

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        return self._fresh() or ""

    @property
    def _masked_token(self) -> str:
        return "token (removed)"


class GitHubClient:
    def __init__(self, api_url: str, repository: str, token: Callable[[], str | None]) -> None:
        self.repository = repository
        # GitHub asks for a second between writes. It is never reached over plain HTTP.
        paced = api_url.startswith("https:")
        self._api_url = api_url
        self._requester = Github(
            base_url=api_url.rstrip("/"),
            auth=_Token(token),
            retry=None,
            timeout=30,
            user_agent="flakewarden",
            seconds_between_requests=0,
            seconds_between_writes=1 if paced else 0,
        ).requester

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._requester.close()

    def get(self, path: str, **parameters: object) -> Any:
        return self._request("GET", path, parameters, None, repeatable=True)[1]

    def find(self, path: str, **parameters: object) -> Any:
        """None for what is not there."""
        try:
            return self.get(path, **parameters)
        except ForgeRefused as error:
            if error.status in (404, 410):
                return None
            raise

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        query: dict[str, object] = {**parameters, "per_page": PAGE}
        while True:
            headers, items = self._request("GET", path, query, None, True)
            yield from items
            links = (link for link in parse_header_links(headers.get("link", "")) if link.get("rel") == "next")
            if not items or not (following := next(links, None)):
                return
            # Long lists go by a cursor. Only the link's query is taken, so the token never goes to another address.
            query = {**parameters, "per_page": PAGE, **dict(parse_qsl(urlsplit(following["url"]).query))}

    def send(self, verb: str, path: str, body: object, *, repeatable: bool = False) -> Any:
        """`repeatable` is for a write that makes nothing twice, such as one of a git object."""
        return self._request(verb, path, {}, body, repeatable)[1]

    def login(self) -> str | None:
        """Whose token this is. An installation's token may not ask for /user, but GraphQL tells it."""
        with suppress(ForgeRefused):
            return str(self.get("/user")["login"])
        with suppress(ForgeRefused):
            answer = self.send("POST", self._requester.graphql_url, {"query": "{ viewer { login } }"}, repeatable=True)
            viewer = (answer.get("data") or {}).get("viewer") or {}
            return str(viewer["login"]) if viewer.get("login") else None
        return None

    def _request(
        self, verb: str, path: str, parameters: dict[str, object], body: object, repeatable: bool
    ) -> tuple[dict[str, str], Any]:
        is_absolute = path.startswith("/") or path == self._requester.graphql_url
        url = path if is_absolute else f"/repos/{self.repository}/{path}".rstrip("/")
        for pause in (*PAUSES, None):
            try:
                headers, answer = self._requester.requestJsonAndCheck(
                    verb, url, parameters, {"X-GitHub-Api-Version": API_VERSION}, body
                )
                # PyGithub hands over a body that is not JSON like this.
                is_text = isinstance(answer, dict) and answer.keys() - {"url"} == {"data"}
                is_text = is_text and isinstance(answer["data"], str)
                if answer is not None and not is_text:
                    return headers, answer
                problem = "not JSON, but perhaps a proxy's page to log in" if is_text else "an empty answer"
            except GithubException as error:
                problem = f"{error.status} {_message(error)}"
                if (wait := rate_limit_wait(error.status, error.headers or {}, _message(error))) is not None:
                    if pause is None or wait > MAX_WAIT_SECONDS:
                        raise ForgeRateLimited(
                            f"GitHub's rate limit is used up. Try again in {wait:.0f} seconds."
                        ) from None
                    time.sleep(wait)
                    continue
                if error.status < 500 and error.status != 408:
                    raise ForgeRefused(
                        f"GitHub refused {verb} {url}: {problem}{_advice(error)}", error.status
                    ) from None
            except (requests.RequestException, ValueError, RuntimeError) as error:
                problem = type(error).__name__  # its text can hold the request's headers
            if pause is None or not repeatable:
                break
            time.sleep(pause)
        raise ForgeNoAnswer(f"no clear answer from {self._api_url} to {verb} {url}: {problem}. The next cycle goes on.")


def _message(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = [one.get("message", "") if isinstance(one, dict) else str(one) for one in data.get("errors") or ()]
    return " ".join([str(data.get("message", "")), *details]).strip()[:300]


def _advice(error: GithubException) -> str:
    if error.status in (401, 403, 404):
        return ". Check the repository's name, and that the token may write its contents, issues and pull requests."
    return ""
