"""Counts the threads that a run has at once, which shows whether a test of a race still gives it a chance."""

from __future__ import annotations

import threading
from typing import Any


class ThreadCounter:
    """A thread counts from its start until it is joined. Unlike its life, that does not depend on the scheduler."""

    def __init__(self) -> None:
        self.started = 0
        self.peak = 0
        self._real_methods = threading.Thread.start, threading.Thread.join

    def begin(self) -> None:
        self.started = 0
        self.peak = 0
        self._real_methods = threading.Thread.start, threading.Thread.join
        real_start, real_join = self._real_methods
        unjoined: set[threading.Thread] = set()

        def start(thread: threading.Thread, *args: Any, **keywords: Any) -> None:
            unjoined.add(thread)
            self.started += 1
            self.peak = max(self.peak, len(unjoined))
            real_start(thread, *args, **keywords)

        def join(thread: threading.Thread, *args: Any, **keywords: Any) -> None:
            real_join(thread, *args, **keywords)
            unjoined.discard(thread)

        threading.Thread.start = start  # type: ignore[method-assign,assignment]
        threading.Thread.join = join  # type: ignore[method-assign,assignment]

    def end(self) -> None:
        threading.Thread.start, threading.Thread.join = self._real_methods  # type: ignore[method-assign]
