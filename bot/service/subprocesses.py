"""Runs flakewarden's own commands for the service.

Each gets a process of its own: a cycle that hangs can be ended, its memory is given back, and it never holds up a page.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from bot.support.formatting import printable

log = logging.getLogger(__name__)

PASSWORD_VARIABLE = "FLAKEWARDEN_PASSWORD"
SECRET_VARIABLE = "FLAKEWARDEN_WEBHOOK_SECRET"
FLAKEWARDEN = (sys.executable, "-P", "-m", "bot")  # -P: the project's folder may have a `bot` of its own
_POLL_SECONDS = 0.2


class Subprocesses:
    """Safe to use from several threads. `act` is the only writer to GitHub, and is the only place to say `--apply`."""

    def __init__(self, *, apply: bool, timeout: float, grace: float = 7, program: Sequence[str] = FLAKEWARDEN) -> None:
        self.stopping = threading.Event()
        self._apply = apply
        self._timeout = timeout
        self._grace = grace  # the default is within the ten seconds that Docker allows
        self._program = program
        self._acting = threading.Lock()

    def collect(self, *options: str) -> bool:
        return self._run("collect", *options)

    def act(self, *options: str) -> bool:
        with self._acting:
            return self._run("act", *options, *(["--apply"] if self._apply else []))

    def _run(self, *arguments: str) -> bool:
        """Whether it succeeded. What it prints goes to the service's own output."""
        if self.stopping.is_set():
            return False
        name, began = printable(" ".join(arguments)), time.monotonic()
        log.info("%s: started", name)
        environment = {
            key: value for key, value in os.environ.items() if key not in (PASSWORD_VARIABLE, SECRET_VARIABLE)
        }
        with subprocess.Popen(
            [*self._program, *arguments], stdin=subprocess.DEVNULL, env=environment, start_new_session=True
        ) as child:
            while not _ended(child, _POLL_SECONDS):
                if self.stopping.is_set() or time.monotonic() - began > self._timeout:
                    why = "the service is stopping" if self.stopping.is_set() else "it ran past service.timeout_minutes"
                    log.warning("%s: interrupted, because %s", name, why)
                    self._end(child)
                    return False
        if child.returncode:
            log.warning("%s: failed with exit status %d", name, child.returncode)
        else:
            log.info("%s: done in %.1f s", name, time.monotonic() - began)
        return not child.returncode

    def _end(self, child: subprocess.Popen[bytes]) -> None:
        """An interrupt first, so that it rolls back and gives up its locks."""
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGINT)
            if not _ended(child, self._grace):
                os.killpg(child.pid, signal.SIGKILL)


def _ended(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None
