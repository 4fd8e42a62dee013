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
GRACE_SECONDS = 7  # from the interrupt to the kill: within the ten seconds that Docker allows
_POLL_SECONDS = 0.2


class Subprocesses:
    """Runs `collect` and `act`, from any thread. Each method says whether its command succeeded.

    What a command prints goes to the service's own output. `act` is the only writer to GitHub, and the only command
    that gets `--apply`.
    """

    def __init__(
        self, *, apply: bool, timeout: float, grace: float = GRACE_SECONDS, program: Sequence[str] = FLAKEWARDEN
    ) -> None:
        self.stopping = threading.Event()  # set when the service is ending
        self._apply = apply
        self._timeout = timeout
        self._grace = grace
        self._program = program
        self._acting = threading.Lock()

    def collect(self, *options: str) -> bool:
        return self._run(["collect", *options])

    def act(self, *options: str) -> bool:
        arguments = ["act", *options]
        if self._apply:
            arguments.append("--apply")
        with self._acting:  # one at a time, so a webhook's `act` waits for a scheduled one
            return self._run(arguments)

    def _run(self, arguments: list[str]) -> bool:
        if self.stopping.is_set():
            return False
        name = printable(" ".join(arguments))
        began = time.monotonic()
        log.info("%s: started", name)
        with subprocess.Popen(
            [*self._program, *arguments], stdin=subprocess.DEVNULL, env=_child_environment(), start_new_session=True
        ) as child:
            while not _ends_within(child, _POLL_SECONDS):
                if reason := self._reason_to_interrupt(began):
                    log.warning("%s: interrupted, because %s", name, reason)
                    self._end(child)
                    return False
        if child.returncode:
            log.warning("%s: failed with exit status %d", name, child.returncode)
            return False
        log.info("%s: done in %.1f s", name, time.monotonic() - began)
        return True

    def _reason_to_interrupt(self, began: float) -> str | None:
        if self.stopping.is_set():
            return "the service is stopping"
        if time.monotonic() - began > self._timeout:
            return "it ran past service.timeout_minutes"
        return None

    def _end(self, child: subprocess.Popen[bytes]) -> None:
        """Ends a command. It gets an interrupt first, so that it rolls back and gives up its locks."""
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGINT)
            if not _ends_within(child, self._grace):
                os.killpg(child.pid, signal.SIGKILL)


def _child_environment() -> dict[str, str]:
    """Gives the environment less the two secrets that only the web server needs."""
    return {name: value for name, value in os.environ.items() if name not in (PASSWORD_VARIABLE, SECRET_VARIABLE)}


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None
