"""Ends a worker early, in such a way that its fixtures are still torn down.

flakewarden first asks with one signal, which interrupts only a test's own body: a fixture that is being set up or torn
down gets to finish. If that is not enough, or if the run has hung, it insists with another, which interrupts anything.
"""

from __future__ import annotations

import faulthandler
import os
import signal
from types import FrameType
from typing import Callable


class Stopped(BaseException):
    """Ends a test. Unlike KeyboardInterrupt, unittest treats it as an error, and so runs `tearDown` and clean-ups."""


class Stopper:
    """Handles the two signals. The worker keeps it told of what is running."""

    def __init__(self, *, ask: int, insist: int, log: int, on_insist: Callable[[], None]) -> None:
        self.wanted = False  # whether the worker has been told to stop
        self.collecting = True  # whether it is still importing the tests
        self.test_function: str | None = None  # the name of the one that is running
        self._pid = os.getpid()
        self._on_insist = on_insist
        signal.signal(ask, self._asked)
        signal.signal(insist, self._insisted)
        # The stack is written at once, even if native code never lets the handler run.
        faulthandler.register(insist, log, chain=True)

    def _asked(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._pid:  # a child that a test forked
            return
        self.wanted = True
        if self.collecting:
            self.collecting = False
            raise KeyboardInterrupt  # anything else would be taken for one file's import error
        if self._is_in_test(frame):
            self.test_function = None  # so that asking again spares the test's own `finally`
            raise Stopped

    def _insisted(self, number: int, frame: FrameType | None) -> None:
        self.wanted = True
        self._on_insist()
        if self.collecting:
            raise KeyboardInterrupt
        raise Stopped

    def _is_in_test(self, frame: FrameType | None) -> bool:
        while frame is not None:
            if frame.f_code.co_name == self.test_function:
                return True
            frame = frame.f_back
        return False
