"""GitHub's REST API for one repository: its rate limits, pages and ETags."""

import re
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests

from collectors.errors import UserError
from collectors.sources.credentials import GitHubAccess
from collectors.sources.http import HttpClient, OutOfQuota, ServiceError, expected_shape, shown
from collectors.sources.selection import MAX_MEGABYTES

PAGE_SIZE = 100
MAX_PAGES = 100
LONGEST_WAIT = 60  # seconds; for a longer one, stop and go on next time


class GitHubApi(HttpClient):
    def __init__(
        self, access: GitHubAccess, repository: str, timeout: float = 60, max_megabytes: int = MAX_MEGABYTES
    ) -> None:
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", repository):
            raise UserError(f"{shown(repository)!r} is not a repository's name: write OWNER/NAME")
        super().__init__(
            access.api_url, lambda: (token := access.token()) and f"Bearer {token}", timeout, max_megabytes
        )
        self.access, self.repository = access, repository
        self.path = f"/repos/{repository}"
        self.advice = f"Set GITHUB_TOKEN to a token that may use the Actions of {repository}."
        self.remaining: int | None = None  # None on a server without limits
        self.first_remaining: int | None = None
        self._refusal: OutOfQuota | None = None
        self._turn = threading.Lock()
        self._session.headers.update({"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"})

    def items(self, url: str, key: str, **query: str | int) -> Iterator[dict[str, Any]]:
        """A list's items, from all its pages."""
        page: dict[str, str | int] | None = {**query, "per_page": PAGE_SIZE}
        for _ in range(MAX_PAGES):
            reply = self.get(url, page)
            with expected_shape(url):
                found = [dict(item) for item in self.decode(reply)[key]]
            yield from found
            if not (page := next_page(reply)):
                return

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        """One at a time, as GitHub asks. The downloads that it redirects to do run side by side."""
        with self._turn:
            for tries_left in (2, 1, 0):
                if self._refusal:  # asking on while limited can get a token banned
                    raise self._refusal
                reply = super()._send(method, url, **options)
                self._count(reply)
                if (wait := self._wait(reply)) is None:
                    break
                reply.close()
                if wait >= LONGEST_WAIT or not tries_left:
                    until = datetime.fromtimestamp(time.time() + min(wait, 86400), UTC)
                    self._refusal = OutOfQuota(f"GitHub's rate limit is reached until {until:%H:%M} UTC", 429)
                    raise self._refusal
                time.sleep(wait)
            return reply

    def _count(self, reply: requests.Response) -> None:
        if (remaining := _number(reply, "x-ratelimit-remaining")) is not None:
            self.remaining = remaining
            self.first_remaining = max(self.first_remaining or 0, remaining)

    def _wait(self, reply: requests.Response) -> float | None:
        """Seconds until the request may be sent again, if it was a rate limit that refused it."""
        if reply.status_code not in (403, 429):
            return None
        if (seconds := _number(reply, "retry-after")) is not None:
            return seconds
        if _number(reply, "x-ratelimit-remaining") == 0 and (reset := _number(reply, "x-ratelimit-reset")):
            return max(reset - time.time(), 0) + 1
        complaint = self._complaint(reply)
        if reply.status_code == 429 or "rate limit" in complaint.lower():
            return LONGEST_WAIT
        raise ServiceError(f"{shown(reply.url)} answered 403{complaint}. {self.advice}", 403)


def next_page(reply: requests.Response) -> dict[str, str | int] | None:
    """Only the link's query is taken: behind a proxy, it names a host that has no claim to the token."""
    link = reply.links.get("next")
    return dict(parse_qsl(urlsplit(link["url"]).query)) if link else None


def _number(reply: requests.Response, header: str) -> int | None:
    value = reply.headers.get(header, "")
    return int(value) if value.isdecimal() else None
