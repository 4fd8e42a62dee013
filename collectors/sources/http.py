"""HTTP as both services need it: retries, timeouts, size caps, and credentials that stay on their own host."""

import io
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from collectors.errors import UserError
from collectors.masking.text import mask_link
from collectors.sources.selection import MAX_MEGABYTES

T = TypeVar("T")
Tap = Callable[[bytes], object]

BACKOFF_SECONDS = 0.3
DOWNLOAD_SECONDS = 1800
MAX_REDIRECTS = 5
MAX_JSON_MEGABYTES = 256  # it is held in memory, unlike a log
_WEB_PAGE = re.compile(rb"\s*(?:<!doctype html|<html)", re.IGNORECASE)


class ServiceError(UserError):
    """A request failed. It may work another time."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Gone(ServiceError):
    """It is not there: 404 or 410."""


class TooLarge(ServiceError):
    pass


class Unauthorized(ServiceError):
    """The credentials are refused, so no other request will work either."""


class OutOfQuota(ServiceError):
    pass


def origin(url: str) -> tuple[str, str | None, int]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise ServiceError(f"not a valid URL: {error}") from error


def shown(url: str) -> str:
    """A URL for messages: a download link's query is a credential."""
    return mask_link(url.partition("?")[0])


@contextmanager
def expected_shape(what: str) -> Iterator[None]:
    """Around code that picks a reply apart, so that an odd reply is the service's error and not a traceback."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ServiceError(f"{what}: the reply is not what this API should give ({error!r:.100})") from error


class HttpClient:
    advice = ""  # what to do about a refusal

    def __init__(
        self,
        base: str,
        authorization: Callable[[], str | None] = lambda: None,
        timeout: float = 60,
        max_megabytes: int = MAX_MEGABYTES,
    ) -> None:
        self.base = base.rstrip("/")
        self.timeout = timeout
        self.max_megabytes = max_megabytes
        self.closed = False
        self._authorization = authorization
        self._session = _session()
        self._stranger = _session()  # for wherever a redirect leads: it has none of the service's cookies

    def close(self) -> None:
        """Downloads in other threads stop at their next block."""
        self.closed = True
        self._session.close()
        self._stranger.close()

    def json(self, url: str, **query: str | int) -> Any:
        return self.decode(self.get(url, query))

    def optional_json(self, url: str, **query: str | int) -> Any:
        try:
            return self.json(url, **query)
        except Gone:
            return None

    def decode(self, reply: requests.Response) -> Any:
        with reply:
            content = b"".join(self._blocks(reply, min(self.max_megabytes, MAX_JSON_MEGABYTES)))
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise ServiceError(f"{shown(reply.url)} did not answer in JSON: check the URL") from error

    def download(self, url: str, read: Callable[[BinaryIO], T], *taps: Tap) -> T:
        """What `read` makes of the body, which it gets as it arrives. Each tap sees each block too."""
        with self.get(url) as reply:
            if reply.headers.get("X-More-Data") == "true":
                raise ServiceError(f"{shown(url)} is still being written")
            return read(io.BufferedReader(_Body(self._blocks(reply, self.max_megabytes), taps)))

    def get(
        self, url: str, query: Mapping[str, str | int] | None = None, headers: Mapping[str, str] | None = None
    ) -> requests.Response:
        url = self._whole(url)
        reply = self._send("GET", url, params=query, headers=headers)
        if not reply.is_redirect:
            return self.checked(reply)
        for _ in range(MAX_REDIRECTS):
            reply.close()
            target = urljoin(reply.url, reply.headers["Location"])
            reply = self._request(self._stranger, None, "GET", target)
            if not reply.is_redirect:
                break
        if reply.status_code == 200:
            return reply
        reply.close()
        kind = Gone if reply.status_code in (404, 410) else ServiceError
        raise kind(f"{shown(url)} led to {shown(target)}, which answered {reply.status_code}", reply.status_code)

    def post(self, url: str, **options: Any) -> requests.Response:
        """Sent once, and never along a redirect: the caller finds out whether a write that failed took effect."""
        reply = self.checked(self._send("POST", self._whole(url), **options))
        if reply.status_code in (301, 307, 308):  # nothing was done
            reply.close()
            raise ServiceError(f"{shown(reply.url)} has moved: give the new name or URL", reply.status_code)
        return reply

    def checked(self, reply: requests.Response) -> requests.Response:
        status = reply.status_code
        if status < 400:
            return reply
        message = f"{shown(reply.url)} answered {status}{self._complaint(reply)}"
        if status in (401, 403):
            raise (Unauthorized if status == 401 else ServiceError)(f"{message}. {self.advice}".strip(), status)
        raise {404: Gone, 410: Gone, 429: OutOfQuota}.get(status, ServiceError)(message, status)

    def _complaint(self, reply: requests.Response) -> str:
        try:
            return f" ({self.decode(reply)['message']:.200})"
        except (ServiceError, LookupError, TypeError, ValueError):
            return ""

    def _whole(self, url: str) -> str:
        return self.base + url if url.startswith("/") else url

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        authorization = self._authorization() if origin(url) == origin(self.base) else None
        return self._request(self._session, authorization, method, url, **options)

    def _request(
        self, session: requests.Session, authorization: str | None, method: str, url: str, **options: Any
    ) -> requests.Response:
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        if self.closed:
            raise ServiceError("the collection was stopped")
        try:  # with no `auth`, requests would look in ~/.netrc
            return session.request(
                method, url, auth=sign, allow_redirects=False, stream=True, timeout=self.timeout, **options
            )
        except (requests.RequestException, ValueError) as error:
            raise ServiceError(f"cannot reach {shown(url)}: {_cause(error)}") from error

    def _blocks(self, reply: requests.Response, megabytes: int) -> Iterator[bytes]:
        limit, size, deadline = megabytes << 20, 0, time.monotonic() + DOWNLOAD_SECONDS
        too_large = TooLarge(f"{shown(reply.url)} is over the limit of {megabytes} MB (see collect.max_megabytes)")
        if (stated := reply.headers.get("Content-Length", "")).isdecimal() and int(stated) > limit:
            raise too_large
        try:
            for block in reply.iter_content(1 << 16):
                if not size and _WEB_PAGE.match(block):
                    page = f"{shown(reply.url)} answered with a web page, probably to log in. {self.advice}"
                    raise ServiceError(page.strip())
                if (size := size + len(block)) > limit:
                    raise too_large
                if self.closed or time.monotonic() > deadline:
                    raise ServiceError(f"{shown(reply.url)} took too long")
                yield block
        except requests.RequestException as error:
            raise ServiceError(f"the reply from {shown(reply.url)} was cut short: {_cause(error)}") from error


class _Body(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes], taps: tuple[Tap, ...]) -> None:
        self._blocks, self._taps, self._rest = blocks, taps, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            block = next(self._blocks, b"")
            for tap in self._taps:
                tap(block)
            self._rest = memoryview(block)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class MatchCollector:
    """A tap that keeps the first matches of a short pattern, also those that straddle two blocks."""

    def __init__(self, pattern: re.Pattern[bytes], limit: int = 1000) -> None:
        self.found: list[tuple[str, ...]] = []
        self._pattern, self._limit, self._tail = pattern, limit, b""

    def __call__(self, block: bytes) -> None:
        text, end = self._tail + block, 0
        for match in self._pattern.finditer(text):
            end = match.end()
            if len(self.found) < self._limit:
                self.found.append(tuple(group.decode(errors="replace") for group in match.groups(b"")))
        self._tail = text[max(end, len(text) - 512) :]


def _session() -> requests.Session:
    retry = Retry(
        total=2,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(500, 502, 503, 504),
        allowed_methods=("GET",),
        raise_on_status=False,
        respect_retry_after_header=False,  # it would sleep for as long as it was told
    )
    session = requests.Session()
    session.headers["User-Agent"] = "flakewarden"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry, pool_maxsize=33))
    return session


def _cause(error: BaseException) -> str:
    """The innermost error's words. Those around it repeat the URL, query and all."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return shown(str(error))[:200] or type(error).__name__
