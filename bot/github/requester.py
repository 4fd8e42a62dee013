"""What every request of PyGithub's objects goes through, so that the bot's rules hold for all of them.

- PyGithub's own retries are off: it would send a POST eleven times. Only what makes nothing twice is repeated.
- A reply that is empty, or not JSON, is no answer. PyGithub would take it for an empty list.
- A failure becomes a `ForgeError`, which says whether the request can have had an effect.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import requests
from github import Auth, GithubException
from github.Requester import Requester

from bot.policy.actions import ForgeNoAnswer, ForgeRateLimited, ForgeRefused
from bot.support.formatting import cut_end
from collectors.sources.github_rest import API_VERSION, MAX_WAIT_SECONDS, PAGE_SIZE, next_page_query, rate_limit_wait

TIMEOUT_SECONDS = 30
MAX_MESSAGE_LENGTH = 300
# Git objects are named by their content, and a branch can be created only once.
_REPEATABLE_POSTS = ("/git/blobs", "/git/trees", "/git/commits", "/git/refs")


class CarefulRequester(Requester):
    """PyGithub's requester, under the rules above. Its objects are lazy: making one costs no request."""

    def __init__(self, api_url: str, token: Callable[[], str | None], pauses: tuple[float, ...]) -> None:
        # GitHub asks for a second between writes. It is never reached over plain HTTP.
        seconds_between_writes = 1 if api_url.startswith("https:") else 0
        super().__init__(
            auth=_FreshToken(token),
            base_url=api_url.rstrip("/"),
            timeout=TIMEOUT_SECONDS,
            user_agent="flakewarden",
            per_page=PAGE_SIZE,
            verify=True,
            retry=None,
            pool_size=None,
            seconds_between_requests=0,
            seconds_between_writes=seconds_between_writes,
            lazy=True,
            api_version=API_VERSION,
        )
        self._pauses = pauses

    def requestJsonAndCheck(
        self,
        verb: str,
        url: str,
        parameters: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        input: Any | None = None,
        follow_302_redirect: bool = False,
    ) -> tuple[dict[str, Any], Any]:
        path = url.partition("?")[0]
        pauses_left = list(self._pauses)
        while True:
            try:
                # `follow_302_redirect` is not passed on: all that the bot reads comes from the API's own host.
                reply_headers, answer = super().requestJsonAndCheck(verb, url, parameters, headers, input)
            except GithubException as error:
                wait = rate_limit_wait(error.status, error.headers or {}, _message(error))
                if wait is not None:  # the request had no effect, so even a write can be sent again
                    _wait_out(wait, pauses_left)
                    continue
                problem = f"{error.status} {_message(error)}"
                if error.status < 500 and error.status != 408:
                    refusal = f"GitHub refused {verb} {path}: {problem}{_advice(error.status)}"
                    raise ForgeRefused(refusal, error.status) from None
            except (requests.RequestException, ValueError, RuntimeError) as error:
                problem = type(error).__name__  # its text can hold the request's headers
            else:
                if answer is None:
                    problem = "an empty answer"
                elif _is_plain_text(answer):
                    problem = "not JSON, but perhaps a proxy's page to log in"
                else:
                    return _with_own_next_link(reply_headers, url, parameters or {}), answer
            if not pauses_left or not self._may_repeat(verb, path, input):
                raise ForgeNoAnswer(
                    f"no clear answer from {self.base_url} to {verb} {path}: {problem}. The next cycle goes on."
                )
            time.sleep(pauses_left.pop(0))

    def _may_repeat(self, verb: str, path: str, body: Any) -> bool:
        """Whether a request can be sent again when it may already have had its effect."""
        if verb == "GET" or path == self.graphql_url:  # the bot sends GraphQL only a query
            return True
        if verb == "POST":
            return path.endswith(_REPEATABLE_POSTS)
        # A second forced move of a branch could undo what someone pushed after the first.
        return "/git/refs/" in path and not body["force"]


class _FreshToken(Auth.Auth):
    """A token that is asked for at each request, since an App's lasts only an hour.

    PyGithub's debug log leaves out the whole Authorization header of any `Auth`.
    """

    def __init__(self, current_token: Callable[[], str | None]) -> None:
        self._current_token = current_token

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        return self._current_token() or ""


def _wait_out(seconds: float, pauses_left: list[float]) -> None:
    """Sleeps through a short rate limit, which uses up one of the request's tries."""
    if seconds > MAX_WAIT_SECONDS or not pauses_left:
        raise ForgeRateLimited(f"GitHub's rate limit is used up. Try again in {seconds:.0f} seconds.") from None
    pauses_left.pop(0)
    time.sleep(seconds)


def _is_plain_text(answer: object) -> bool:
    """Whether the body was not JSON. PyGithub then hands it over as {"data": text}, and may add a "url"."""
    if not isinstance(answer, dict):
        return False
    return answer.keys() - {"url"} == {"data"} and isinstance(answer["data"], str)


def _with_own_next_link(headers: dict[str, Any], url: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Points the link to a list's next page at the path that was asked for. PyGithub follows it as it stands."""
    next_query = next_page_query(headers)
    if next_query is None:
        return headers
    path, _, query = url.partition("?")
    next_query = {**parameters, **dict(parse_qsl(query)), **next_query}
    return {**headers, "link": f'<{path}?{urlencode(next_query)}>; rel="next"'}


def _message(error: GithubException) -> str:
    """Gives GitHub's own words for a refusal."""
    data = error.data if isinstance(error.data, dict) else {}
    parts = [str(data.get("message", ""))]
    for detail in data.get("errors") or ():
        parts.append(detail.get("message", "") if isinstance(detail, dict) else str(detail))
    return cut_end(" ".join(parts).strip(), MAX_MESSAGE_LENGTH)


def _advice(status: int) -> str:
    if status in (401, 403, 404):
        return ". Check the repository's name, and that the token may write its contents, issues and pull requests."
    return ""
