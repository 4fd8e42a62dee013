"""The collector's client for one repository on GitHub.

It is not PyGithub, which neither streams a log under a size cap nor asks for a list's pages by their ETags.
"""

import math
import re
import threading
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import requests

from collectors.errors import UserError
from collectors.sources.credentials import GitHubAccess
from collectors.sources.github_rest import (
    API_VERSION,
    MAX_WAIT_SECONDS,
    PAGE_SIZE,
    next_page_query,
    rate_limit_wait,
    requests_left,
)
from collectors.sources.http import HttpClient, OutOfQuota, ServiceError, expected_shape, shown
from collectors.sources.selection import MAX_MEGABYTES

MAX_PAGES = 100  # of the full size
PAGE_SIZES = (PAGE_SIZE, 25, 5)  # each divides the one before it, so a list can go on from any page in smaller ones
MAX_WAITS = 2  # for one request
_REPOSITORY_NAME = re.compile(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+")
_DAY_SECONDS = 86400


class GitHubApi(HttpClient):
    """An HTTP client that counts GitHub's quota, obeys its rate limits and follows its pages."""

    def __init__(
        self, access: GitHubAccess, repository: str, timeout: float = 60, max_megabytes: int = MAX_MEGABYTES
    ) -> None:
        if not _REPOSITORY_NAME.fullmatch(repository):
            raise UserError(f"{shown(repository)!r} is not a repository's name: write OWNER/NAME")
        super().__init__(access.api_url, self._bearer_token, timeout, max_megabytes)
        self.access = access
        self.repository = repository
        self.path = f"/repos/{repository}"
        self.advice = f"Set GITHUB_TOKEN to a token that may use the Actions of {repository}."
        self.remaining: int | None = None  # requests left this hour; None on a server without limits
        self.first_remaining: int | None = None  # the most that were ever seen left
        self._page_sizes: dict[str, int] = {}  # the one that last worked, by what the list holds
        self._refusal: OutOfQuota | None = None
        self._one_at_a_time = threading.Lock()
        self._session.headers.update({"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION})

    def items(self, url: str, key: str, **query: str | int) -> Iterator[Any]:
        """Yields a list's items from all its pages. Each reply holds them under `key`.

        GitHub answers 502, every time, to a page that is too much work, such as all the jobs of a large matrix.
        """
        size = self._page_sizes.get(key, PAGE_SIZE)
        page_query: Mapping[str, str | int] | None = {**query, "per_page": size}
        position = 0
        while page_query and position < MAX_PAGES * PAGE_SIZE:
            try:
                reply = self.get(url, page_query)
            except ServiceError as error:
                is_server_error = error.status is not None and error.status >= 500
                if not is_server_error or size == PAGE_SIZES[-1]:
                    raise
                size = PAGE_SIZES[PAGE_SIZES.index(size) + 1]
                page_query = {**query, "per_page": size, "page": position // size + 1}
                continue
            self._page_sizes[key] = size
            with expected_shape(url):
                page = [dict(item) for item in self.decode(reply)[key]]
            yield from page
            position += size
            page_query = next_page_query(reply.headers)

    def spare_requests(self, share: float) -> float:
        """Gives how many more requests fit in this share of the quota that was left when the client began."""
        if self.remaining is None or self.first_remaining is None:
            return math.inf
        spent = self.first_remaining - self.remaining
        return share * self.first_remaining - spent

    def _bearer_token(self) -> str | None:
        token = self.access.token()
        return f"Bearer {token}" if token else None

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        """Sends one request at a time, as GitHub asks. The downloads that it redirects to do run side by side."""
        with self._one_at_a_time:
            waits = 0
            while not self._refusal:  # asking on while limited can get a token banned
                reply = super()._send(method, url, **options)
                self._count_quota(reply)
                wait = self._rate_limit_wait(reply)
                if wait is None:
                    return reply
                if wait > MAX_WAIT_SECONDS or waits == MAX_WAITS:
                    self._refusal = _out_of_quota(wait)
                else:
                    time.sleep(wait)
                    waits += 1
            raise self._refusal

    def _count_quota(self, reply: requests.Response) -> None:
        remaining = requests_left(reply.headers)
        if remaining is not None:
            self.remaining = remaining
            self.first_remaining = max(self.first_remaining or 0, remaining)

    def _rate_limit_wait(self, reply: requests.Response) -> float | None:
        """Gives the seconds to wait, if a rate limit refused the request."""
        if reply.status_code not in (403, 429):
            return None
        complaint = self._complaint(reply)
        wait = rate_limit_wait(reply.status_code, reply.headers, complaint)
        if wait is None:  # raised here, since the reply's body can be read only once
            raise ServiceError(f"{shown(reply.url)} answered 403{complaint}. {self.advice}", 403)
        return wait


def _out_of_quota(wait: float) -> OutOfQuota:
    until = datetime.fromtimestamp(time.time() + min(wait, _DAY_SECONDS), UTC)
    return OutOfQuota(f"GitHub's rate limit is reached until {until:%H:%M} UTC", 429)
