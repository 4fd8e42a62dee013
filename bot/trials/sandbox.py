"""A trial's processes and scratch files, none of which outlives it, and the environment that the tests see."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.environment import without_secrets
from bot.settings.trials import TrialSettings
from collectors.errors import UserError

POLL = 0.1  # seconds between looks at the clock and at a request to stop

_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")


class Sandbox:
    def __init__(self, scratch: Path, reaper: int, settings: TrialSettings, budget: float | None) -> None:
        self.scratch = scratch
        self.stop = threading.Event()
        self._reaper = reaper
        self._deadline = None if budget is None else time.monotonic() + budget
        self._numbers = itertools.count(1)
        self.environment = without_secrets(settings.keep_env) | {"PYTHONDONTWRITEBYTECODE": "1"}
        # The same however many workers there are: the number of threads changes how sums are rounded.
        names = [f"{library}_NUM_THREADS" for library in _THREADS] + ["VECLIB_MAXIMUM_THREADS"]
        chosen = not settings.threads or any(name in os.environ for name in names)
        self.thread_limits = {} if chosen else dict.fromkeys(names, str(settings.threads))

    @property
    def out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    @property
    def over(self) -> bool:
        return self.stop.is_set() or self.out_of_time

    def new_folder(self) -> tuple[int, Path]:
        """A process's number, and a folder of its own."""
        number = next(self._numbers)
        folder = self.scratch / str(number)
        folder.mkdir()
        return number, folder

    def start(
        self, command: Sequence[str], folder: Path, log: Path, variables: Mapping[str, str], pipes: Sequence[int] = ()
    ) -> subprocess.Popen[bytes]:
        with log.open("ab") as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=self.environment | dict(variables),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=pipes,
                    start_new_session=True,
                )
            except OSError as error:
                raise UserError(f"cannot run {command[0]}: {error.strerror}. Check its path") from error
        os.write(self._reaper, b"+%d\n" % process.pid)
        return process

    def wait(self, process: subprocess.Popen[bytes], seconds: float) -> bool:
        """Whether it ended within that time, and before the trial did."""
        deadline = time.monotonic() + seconds
        while not self.over and (left := deadline - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(POLL, left))
                return True
        return process.poll() is not None

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """Kills it, with whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.write(self._reaper, b"-%d\n" % process.pid)


@contextmanager
def open_sandbox(settings: TrialSettings, budget: float | None) -> Iterator[Sandbox]:
    scratch = Path(tempfile.mkdtemp(prefix="flakewarden-")).resolve()
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py")), str(scratch)]
    # In a session of its own, so that a signal to our whole group leaves it to do its work.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=without_secrets(()), start_new_session=True
    ) as reaper:
        assert reaper.stdin
        yield Sandbox(scratch, reaper.stdin.fileno(), settings, budget)


def tail(log: Path, size: int = 20_000) -> str:
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - size))
        return stream.read(size).decode(errors="replace")


def death(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
