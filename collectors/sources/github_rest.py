"""The rules of GitHub's REST API that the collector and the bot both follow: its version, pages and rate limits."""

import time
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlsplit

from requests.utils import parse_header_links

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
MAX_WAIT_SECONDS = 65  # a rate limit that lasts longer is left to the next collection or cycle
_UNSTATED_WAIT_SECONDS = 120  # when a limit names no time, GitHub asks for a minute at least, and then for longer


def rate_limit_wait(status: int, headers: Mapping[str, str], message: str) -> float | None:
    """Gives the seconds until a refused request may be sent again, or None if no rate limit refused it."""
    if status not in (403, 429):
        return None
    retry_after = _number(headers, "retry-after")
    if retry_after is not None:
        return retry_after
    reset_time = _number(headers, "x-ratelimit-reset")
    if reset_time and requests_left(headers) == 0:
        return max(reset_time - time.time(), 0) + 1  # the header is rounded to a second
    if status == 429 or "rate limit" in message.lower():
        return _UNSTATED_WAIT_SECONDS
    return None


def requests_left(headers: Mapping[str, str]) -> int | None:
    """Gives what is left of the hour's quota, or None on a server without limits."""
    return _number(headers, "x-ratelimit-remaining")


def _number(headers: Mapping[str, str], name: str) -> int | None:
    value = headers.get(name, "")
    return int(value) if value.isdecimal() else None


def next_page_query(headers: Mapping[str, str]) -> dict[str, str] | None:
    """Gives the query that asks for a list's next page, by number or by cursor, or None on its last page.

    Only the query is taken from the link: behind a proxy, the link names a host that has no claim to the token.
    """
    for link in parse_header_links(headers.get("link", "")):
        if link.get("rel") == "next":
            return dict(parse_qsl(urlsplit(link["url"]).query))
    return None
