"""HTTP as both CI services need it: retries, timeouts, size caps, and credentials that stay on their own host.

Credentials go only to the scheme, host and port that they were set for, and never along a redirect.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from collectors.errors import UserError
from collectors.masking.text import mask_link
from collectors.sources.selection import MAX_MEGABYTES
from collectors.streams import stream_of

Result = TypeVar("Result")
Tap = Callable[[bytes], object]  # is shown each block of a download
JsonObject = dict[str, Any]

BACKOFF_SECONDS = 0.3
MAX_RETRIES = 2
MAX_DOWNLOAD_SECONDS = 1800
MAX_REDIRECTS = 5
MAX_CONNECTIONS = 33  # to one host: the most downloads that the settings allow, and one for listing
MAX_JSON_MEGABYTES = 256  # it is held in memory, unlike a log
_BLOCK_BYTES = 64 * 1024
_WEB_PAGE = re.compile(rb"\s*(?:<!doctype html|<html)", re.IGNORECASE)


class ServiceError(UserError):
    """A request failed. It may work another time."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Gone(ServiceError):
    """The thing is not there: 404 or 410."""


class TooLarge(ServiceError):
    """The reply is over a size cap."""


class Unauthorized(ServiceError):
    """The credentials are refused, so no other request will work either."""


class OutOfQuota(ServiceError):
    """A rate limit is reached, so the rest is left for the next collection."""


class Server(NamedTuple):
    scheme: str
    host: str | None
    port: int


def origin(url: str) -> Server:
    """Gives the server that a URL names, and refuses a URL that cannot be split."""
    try:
        parts = urlsplit(url)
        usual_port = 443 if parts.scheme == "https" else 80
        return Server(parts.scheme, parts.hostname, parts.port or usual_port)
    except ValueError as error:
        raise ServiceError(f"not a valid URL: {error}") from error


def shown(url: str) -> str:
    """Makes a URL fit for a message. A download link's query is a credential."""
    return mask_link(url.partition("?")[0])


@contextmanager
def expected_shape(what: str) -> Iterator[None]:
    """Goes around code that picks a reply apart, so that an odd reply is the service's error and not a traceback."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ServiceError(f"{what}: the reply is not what this API should give ({error!r:.100})") from error


class HttpClient:
    """A client for one service. A URL that starts with `/` lies under `base`. Every failure is a `ServiceError`."""

    advice = ""  # what the user can do about a refusal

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
        self._session = _new_session()
        self._redirect_session = _new_session()  # it has none of the service's cookies

    def close(self) -> None:
        """Closes the connections. Downloads in other threads stop at their next block."""
        self.closed = True
        self._session.close()
        self._redirect_session.close()

    def json(self, url: str, **query: str | int) -> Any:
        return self.decode(self.get(url, query))

    def optional_json(self, url: str, **query: str | int) -> Any:
        """Like `json`, but gives None for what is not there."""
        try:
            return self.json(url, **query)
        except Gone:
            return None

    def decode(self, reply: requests.Response) -> Any:
        """Reads a reply's body as JSON, and closes the reply."""
        with reply:
            content = b"".join(self._blocks(reply, min(self.max_megabytes, MAX_JSON_MEGABYTES)))
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise ServiceError(f"{shown(reply.url)} did not answer in JSON: check the URL") from error

    def download(self, url: str, read: Callable[[BinaryIO], Result], *taps: Tap) -> Result:
        """Hands the body to `read` as it arrives, and gives its result. Each tap sees each block too."""
        with self.get(url) as reply:
            if reply.headers.get("X-More-Data") == "true":  # Jenkins' word for a log that is not complete
                raise ServiceError(f"{shown(url)} is still being written")
            blocks = self._blocks(reply, self.max_megabytes)
            return read(stream_of(_tapped(blocks, taps)))

    def get(
        self, url: str, query: Mapping[str, str | int] | None = None, headers: Mapping[str, str] | None = None
    ) -> requests.Response:
        url = self._absolute(url)
        reply = self._send("GET", url, params=query, headers=headers)
        if reply.is_redirect:
            return self._follow_redirects(url, reply)
        return self._checked(reply)

    def post(self, url: str, **options: Any) -> requests.Response:
        """Sends a write once, and never along a redirect. The caller finds out whether one that failed took effect."""
        reply = self._checked(self._send("POST", self._absolute(url), **options))
        if reply.status_code in (301, 307, 308):  # nothing was done
            reply.close()
            raise ServiceError(f"{shown(reply.url)} has moved: give the new name or URL", reply.status_code)
        return reply

    def _follow_redirects(self, url: str, reply: requests.Response) -> requests.Response:
        for _ in range(MAX_REDIRECTS):
            reply.close()
            target = urljoin(reply.url, reply.headers["Location"])
            reply = self._request(self._redirect_session, None, "GET", target)
            if not reply.is_redirect:
                break
        status = reply.status_code
        if status == 200:
            return reply
        reply.close()
        message = f"{shown(url)} led to {shown(target)}, which answered {status}"
        if status in (404, 410):
            raise Gone(message, status)
        raise ServiceError(message, status)

    def _checked(self, reply: requests.Response) -> requests.Response:
        status = reply.status_code
        if status < 400:
            return reply
        message = f"{shown(reply.url)} answered {status}{self._complaint(reply)}"
        match status:
            case 401:
                raise Unauthorized(self._with_advice(message), status)
            case 403:
                raise ServiceError(self._with_advice(message), status)
            case 404 | 410:
                raise Gone(message, status)
            case 429:
                raise OutOfQuota(message, status)
            case _:
                raise ServiceError(message, status)

    def _complaint(self, reply: requests.Response) -> str:
        """Gives the service's own words for a refusal, in brackets, or nothing."""
        try:
            return f" ({self.decode(reply)['message']:.200})"
        except (ServiceError, LookupError, TypeError, ValueError):
            return ""

    def _with_advice(self, message: str) -> str:
        return f"{message}. {self.advice}".strip()

    def _absolute(self, url: str) -> str:
        return self.base + url if url.startswith("/") else url

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        is_own_server = origin(url) == origin(self.base)
        authorization = self._authorization() if is_own_server else None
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
            raise ServiceError(f"cannot reach {shown(url)}: {_root_cause(error)}") from error

    def _blocks(self, reply: requests.Response, max_megabytes: int) -> Iterator[bytes]:
        """Yields a reply's body, within the limits of size and time."""
        url = shown(reply.url)
        max_bytes = max_megabytes * 2**20
        too_large = TooLarge(f"{url} is over the limit of {max_megabytes} MB (see collect.max_megabytes)")
        stated_size = reply.headers.get("Content-Length", "")
        if stated_size.isdecimal() and int(stated_size) > max_bytes:
            raise too_large

        deadline = time.monotonic() + MAX_DOWNLOAD_SECONDS
        size = 0
        try:
            for block in reply.iter_content(_BLOCK_BYTES):
                if size == 0 and _WEB_PAGE.match(block):
                    raise ServiceError(self._with_advice(f"{url} answered with a web page, probably to log in"))
                size += len(block)
                if size > max_bytes:
                    raise too_large
                if self.closed or time.monotonic() > deadline:
                    raise ServiceError(f"{url} took too long")
                yield block
        except requests.RequestException as error:
            raise ServiceError(f"the reply from {url} was cut short: {_root_cause(error)}") from error


def _tapped(blocks: Iterable[bytes], taps: tuple[Tap, ...]) -> Iterator[bytes]:
    for block in blocks:
        for tap in taps:
            tap(block)
        yield block


def _new_session() -> requests.Session:
    retry = Retry(
        total=MAX_RETRIES,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(500, 502, 503, 504),
        allowed_methods=("GET",),
        raise_on_status=False,
        respect_retry_after_header=False,  # it would sleep for as long as it was told
    )
    session = requests.Session()
    session.headers["User-Agent"] = "flakewarden"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry, pool_maxsize=MAX_CONNECTIONS))
    return session


def _root_cause(error: BaseException) -> str:
    """Gives the innermost error's words. Those around it repeat the URL, query and all."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return shown(str(error))[:200] or type(error).__name__
