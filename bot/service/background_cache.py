"""A costly value, made again in the background when its key changes. Meanwhile readers get the old one."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, TypeVar

from collectors.errors import UserError

log = logging.getLogger(__name__)
T = TypeVar("T")


class Freshness(StrEnum):
    CURRENT = "current"
    BEHIND = "behind"  # a newer one is being made
    UNREACHABLE = "unreachable"  # a newer one cannot be made


@dataclass(frozen=True)
class _Made(Generic[T]):
    key: Hashable
    value: T


@dataclass(kw_only=True)
class _Attempt:
    """One call of `make`, in a thread of its own."""

    key: Hashable
    began: float = field(default_factory=time.monotonic)
    done: threading.Event = field(default_factory=threading.Event)
    failed: bool = False


class BackgroundCache(Generic[T]):
    """Keeps what `make` gives, until `key` gives something new.

    Readers wait until `patience` seconds after the making began, so a quick one is never seen to lag. With no older
    value to give them, they wait for `first_patience`.
    """

    def __init__(
        self, key: Callable[[], Hashable], make: Callable[[], T], *, patience: float = 0.5, first_patience: float = 20
    ) -> None:
        self._key = key
        self._make = make
        self._patience = patience
        self._first_patience = first_patience
        self._made: _Made[T] | None = None
        self._attempt: _Attempt | None = None
        self._lock = threading.Lock()

    def get(self) -> tuple[T | None, Freshness]:
        """Gives the newest value that has been made, if any, and whether it is current."""
        freshness = self._refresh()
        if self._made is None:
            return None, freshness
        return self._made.value, freshness

    def _refresh(self) -> Freshness:
        try:
            key = self._key()
        except UserError as error:
            log.warning("%s", error)
            return Freshness.UNREACHABLE
        if self._holds(key):
            return Freshness.CURRENT
        for _ in range(2):  # the attempt under way may be for an older key
            attempt = self._attempt_for(key)
            if not self._wait_for(attempt):
                return Freshness.BEHIND
            if attempt.failed:
                return Freshness.UNREACHABLE
            if self._holds(key):
                return Freshness.CURRENT
        return Freshness.BEHIND

    def _holds(self, key: Hashable) -> bool:
        return self._made is not None and self._made.key == key

    def _wait_for(self, attempt: _Attempt) -> bool:
        """Waits as long as a reader should, and says whether the attempt has ended."""
        patience = self._patience if self._made else self._first_patience
        seconds_left = attempt.began + patience - time.monotonic()
        return attempt.done.wait(max(seconds_left, 0))

    def _attempt_for(self, key: Hashable) -> _Attempt:
        with self._lock:
            last = self._attempt
            if last and not last.done.is_set():  # only one runs at a time, whatever its key
                return last
            if last and last.key == key and not last.failed:  # it ended just now, for another reader
                return last
            self._attempt = _Attempt(key=key)
            threading.Thread(target=self._run, args=[self._attempt], daemon=True).start()
            return self._attempt

    def _run(self, attempt: _Attempt) -> None:
        try:
            self._made = _Made(attempt.key, self._make())
        except Exception as error:  # there is no caller to raise it to
            attempt.failed = True
            is_expected = isinstance(error, UserError | OSError)
            log.error("%s", error, exc_info=not is_expected)
        finally:
            attempt.done.set()
