"""A costly value, made again in the background when its key changes. Meanwhile readers get the old one."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from collectors.errors import UserError

log = logging.getLogger(__name__)
T = TypeVar("T")


class Freshness(StrEnum):
    CURRENT = "current"
    BEHIND = "behind"  # a newer one is being made
    UNREACHABLE = "unreachable"  # a newer one cannot be made


@dataclass
class _Attempt:
    key: Hashable
    began: float
    done: threading.Event
    failed: bool = False


class BackgroundCache(Generic[T]):
    """Readers wait until `patience` seconds after the making began, so a quick one is never seen to lag."""

    def __init__(
        self, key: Callable[[], Hashable], make: Callable[[], T], *, patience: float = 0.5, first_patience: float = 20
    ) -> None:
        self._key, self._make = key, make
        self._patience, self._first_patience = patience, first_patience
        self._made: tuple[Hashable, T] | None = None
        self._attempt: _Attempt | None = None
        self._lock = threading.Lock()

    def get(self) -> tuple[T | None, Freshness]:
        freshness = self._refresh()
        return (self._made[1] if self._made else None), freshness

    def _refresh(self) -> Freshness:
        try:
            key = self._key()
        except UserError as error:
            log.warning("%s", error)
            return Freshness.UNREACHABLE
        for _ in range(2):  # the attempt under way may be for an older key
            if self._made and self._made[0] == key:
                break
            attempt = self._attempt_for(key)
            patience = self._patience if self._made else self._first_patience
            if not attempt.done.wait(max(attempt.began + patience - time.monotonic(), 0)):
                return Freshness.BEHIND
            if attempt.failed:
                return Freshness.UNREACHABLE
        return Freshness.CURRENT if self._made and self._made[0] == key else Freshness.BEHIND

    def _attempt_for(self, key: Hashable) -> _Attempt:
        with self._lock:
            last = self._attempt
            if last and (not last.done.is_set() or (last.key == key and not last.failed)):
                return last
            self._attempt = _Attempt(key, time.monotonic(), threading.Event())
            threading.Thread(target=self._run, args=[self._attempt], daemon=True).start()
            return self._attempt

    def _run(self, attempt: _Attempt) -> None:
        try:
            self._made = attempt.key, self._make()
        except Exception as error:  # there is no caller to raise it to
            attempt.failed = True
            log.error("%s", error, exc_info=not isinstance(error, UserError | OSError))
        finally:
            attempt.done.set()
