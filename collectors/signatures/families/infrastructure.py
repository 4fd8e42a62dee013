"""Failures of the machine and not of a comparison: timeouts, crashes, exhausted resources, the network."""

from functools import lru_cache
from typing import NamedTuple

from collectors.records import Kind, Signature
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, match, search
from collectors.signatures.places import tidy_path


class _Signs(NamedTuple):
    kind: Kind
    exceptions: tuple[str, ...]  # endings of their names
    words: str  # a pattern, for the message in lower case


# In order, since a worker that ran out of memory also crashes, and a connection also times out.
_SIGNS = (
    _Signs(
        Kind.RESOURCE,
        ("MemoryError", "ResourceExhaustedError", "BindException"),
        r"out of memory|out_of_memory|outofmemory|bad_alloc|(?:cannot|can't|unable to|failed to|could not) allocate"
        r"|not enough memory|insufficient (?:shared )?memory|out of shared memory|resource[_ ]exhausted"
        r"|status_alloc_failed|cl_out_of_|cl_mem_object_allocation|no space left"
        r"|disk quota exceeded|too many open files"
        r"|not enough space on the disk|paging file is too small|can't start new thread"
        r"|unable to create (?:new )?native"
        r"|resource temporarily unavailable|address already in use|eaddrinuse|\boom[ -](?:kill|when)",
    ),
    _Signs(
        Kind.NETWORK,
        (
            "ConnectionError",
            "ConnectionResetError",
            "ConnectionRefusedError",
            "ConnectionAbortedError",
            "ConnectError",
            "ConnectTimeout",
            "ReadTimeout",
            "ConnectTimeoutError",
            "ReadTimeoutError",
            "URLError",
            "HTTPError",
            "HTTPStatusError",
            "SSLError",
            "SSLEOFError",
            "MaxRetryError",
            "ProxyError",
            "gaierror",
            "ChunkedEncodingError",
            "IncompleteRead",
            "RemoteDisconnected",
            "ContentTooShortError",
            "socket.timeout",
            "urllib3.exceptions.ProtocolError",
            "RemoteProtocolError",
            "ClientConnectorError",
            "DistNetworkError",
            "ServerDisconnectedError",
            "UnknownHostException",
            "ConnectException",
            "SocketException",
            "SocketTimeoutException",
            "NoRouteToHostException",
            "SSLHandshakeException",
        ),
        r"connection (?:reset|refused|aborted|timed out|broken|closed by)"
        r"|(?:read|handshake|connect)(?: operation)? timed out"
        r"|failure in name resolution|name or service not known|could not resolve host|getaddrinfo|no route to host"
        r"|failed (?:to download|downloading)|error downloading"
        r"|network is unreachable|max retries exceeded with url|econn(?:reset|refused)|url fetch failure|urlopen error"
        r"|http error (?:5\d\d|429)|\b(?:5\d\d server|429 client) error|couldn't connect to"
        r"|forcibly closed by the remote",
    ),
    _Signs(
        Kind.CRASH,
        ("BrokenProcessPool", "TerminatedWorkerError", "ProcessExitedException"),
        r"segmentation fault|\bsegfault|fatal python error|windows fatal exception|core dumped"
        r"|\bsig(?:segv|abrt|bus|ill|fpe|iot)\b"
        r"|crashed while running|\bcrashed with signal|killed by signal|fatal error condition"
        r"|seh exception|access violation"
        r"|illegal (?:memory access|instruction)|device-side assert|unspecified launch failure|memory access fault"
        r"|addresssanitizer|double free|terminate called|forked vm terminated|subprocess aborted",
    ),
    _Signs(
        Kind.TIMEOUT,
        ("TimeoutError", "TimeoutException", "TimeoutExpired", "TimedOutException", "Timeout", "DeadlineExceededError"),
        r"\btimeout \(?>|\+ timeout \+|timed out|\btime limit exceeded|deadline[ _]exceeded|exceeds the deadline"
        r"|timeout (?:of \S{1,20} )?(?:exceeded|expired)|exceeded timeout",
    ),
)
_STARTS_WITH_TIMEOUT = r"\W{0,3}timeout\b"
_NETWORK_MODULES = r"/(?:socket|ssl|http/client)\.py$"


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if raised.short_exception.startswith("Assertion"):
        message = message.partition("\n")[0]  # what follows is the values that were compared
    # The end too: a subprocess's own traceback is often quoted whole.
    if len(message) >= 2000:
        message = f"{message[:1000]}\n{message[-1000:]}"
    kind = _kind_of(raised.exception or "", message)
    if kind is Kind.TIMEOUT and _timed_out_on_a_socket(raised):
        return Signature(Kind.NETWORK)
    return Signature(kind) if kind else None


def _kind_of(exception: str, message: str) -> Kind | None:
    message = message.lower()
    in_words = set().union(*map(_kinds_in_line, message.split("\n")))
    if match(_STARTS_WITH_TIMEOUT, message):
        in_words.add(Kind.TIMEOUT)
    for signs in _SIGNS:
        if exception.endswith(signs.exceptions) or signs.kind in in_words:
            return signs.kind
    return None


@lru_cache(maxsize=4096)  # the patterns are slow, and the messages of one log share most of their lines
def _kinds_in_line(line: str) -> frozenset[Kind]:
    return frozenset(signs.kind for signs in _SIGNS if search(signs.words, line))


def _timed_out_on_a_socket(raised: RaisedError) -> bool:
    if raised.short_exception != "TimeoutError" or not raised.frames:
        return False
    return search(_NETWORK_MODULES, raised.frames[-1].file) is not None


def read_dump(text: str) -> RaisedError | None:
    """Reads faulthandler's account of a crash, which lists each thread's frames innermost first."""
    if "atal " not in text:  # far quicker than the pattern
        return None
    fatal = search(r"(?:Fatal Python error|Windows fatal exception): [^\n]{1,200}", text)
    if fatal is None:
        return None
    if search(r"^E  |^Traceback \(most", text[: fatal.start()]):
        return None  # an exception's message quotes it
    from_current_thread = text[fatal.end() :].rpartition("Current thread ")[2].strip()
    thread = from_current_thread.partition("\nThread 0x")[0]
    calls = compiled(r'File "([^"\n]{1,500})", line <count> in (\S{1,200})').findall(thread)
    frames = [TracebackFrame(tidy_path(path), int(line), function) for path, line, function in reversed(calls)]
    return RaisedError(fatal[0], frames=tuple(frames))
