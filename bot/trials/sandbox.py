"""A trial's processes and scratch files, none of which outlives it, and the environment that the tests see.

Each process gets a session of its own, and is killed with all that it started. reaper.py does that even after
flakewarden has had `kill -9`. Only a child that starts its own session escapes. This needs a POSIX system.
"""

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

from bot.settings.trials import TrialSettings
from bot.support.environment import without_secrets
from collectors.errors import UserError

POLL_SECONDS = 0.1  # between looks at the clock and at a request to stop
TEARDOWN_SECONDS = 30  # that a process gets to clean up, once it has been told to stop

_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class TrialOver(Exception):
    """The trial ran out of time, or was stopped."""


class Sandbox:
    """Starts and ends the processes of one trial, and keeps its clock. `open_sandbox` makes one."""

    def __init__(self, scratch: Path, reaper_pipe: int, settings: TrialSettings, budget: float | None) -> None:
        self.scratch = scratch
        self.stop = threading.Event()  # set by an interruption, or by an error in any thread
        self.interrupted = False
        self.hurried = False  # interrupted twice: nothing is waited for
        self._reaper_pipe = reaper_pipe
        self._started = time.monotonic()
        self._end_of_budget = None if budget is None else self._started + budget
        self._deadline = self._end_of_budget  # of the present runs
        self._numbers = itertools.count(1)
        self.environment = without_secrets(settings.keep_env) | {"PYTHONDONTWRITEBYTECODE": "1"}
        self.withheld = sorted(os.environ.keys() - self.environment.keys())
        self.thread_settings = _thread_settings(settings.threads)

    @property
    def out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    @property
    def over(self) -> bool:
        """Whether the present runs have to end, for whatever reason."""
        return self.stop.is_set() or self.out_of_time

    @property
    def seconds_used(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    @property
    def seconds_left_of_budget(self) -> float | None:
        """The time that is left, with what was held back."""
        return None if self._end_of_budget is None else self._end_of_budget - time.monotonic()

    def hold_back(self, seconds: float) -> None:
        """Ends the present runs so long before the budget does."""
        if self._end_of_budget is not None:
            self._deadline = self._end_of_budget - seconds

    def run_until(self, deadline: float | None) -> None:
        """Gives the next runs a deadline of their own, whatever the budget."""
        self._deadline = deadline

    def resume(self) -> None:
        """Lets the trial go on after an error that stopped every process."""
        if not self.interrupted:
            self.stop.clear()

    def interrupt(self) -> None:
        if self.interrupted:
            self.hurried = True
        self.interrupted = True
        self.stop.set()

    def new_folder(self) -> tuple[int, Path]:
        """Returns a number for a new process, and a folder of its own."""
        number = next(self._numbers)
        folder = self.scratch / str(number)
        folder.mkdir()
        return number, folder

    def start(
        self,
        command: Sequence[str],
        *,
        folder: Path,
        log: Path,
        variables: Mapping[str, str],
        pipes: Sequence[int] = (),
        stop_signal: int = signal.SIGINT,
    ) -> subprocess.Popen[bytes]:
        """Starts a process. If flakewarden is killed, it is sent `stop_signal`, and then killed with all it started."""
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
        os.write(self._reaper_pipe, b"+%d %d\n" % (process.pid, stop_signal))
        return process

    def wait(self, process: subprocess.Popen[bytes], seconds: float) -> bool:
        """Waits for a process. Says whether it ended within that time, and before the trial did."""
        deadline = time.monotonic() + seconds
        while not self.over:
            left = deadline - time.monotonic()
            if left <= 0:
                break
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(POLL_SECONDS, left))
                return True
        return process.poll() is not None

    def wait_for_clean_up(self, process: subprocess.Popen[bytes], seconds: float) -> None:
        """Waits for a process even after the trial's end. Only a second interruption cuts that short."""
        deadline = time.monotonic() + seconds
        while process.poll() is None and not self.hurried and time.monotonic() < deadline:
            time.sleep(0.005)

    def interrupt_and_end(self, process: subprocess.Popen[bytes]) -> None:
        """Ends a program. If it is still running it gets a Ctrl-C first, and time to act on it."""
        if process.poll() is None:
            # A background job hands SIGINT down as ignored.
            ignored = signal.getsignal(signal.SIGINT) is signal.SIG_IGN
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM if ignored else signal.SIGINT)
            self.wait_for_clean_up(process, TEARDOWN_SECONDS)
        self.end(process)

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """Kills a process, with whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.write(self._reaper_pipe, b"-%d\n" % process.pid)


def _thread_settings(threads: int) -> dict[str, str]:
    """Returns the variables for BLAS and OpenMP. None of them overrides one that the user has set."""
    # Idle threads sleep at once, or they would spin on the cores that the trial's other processes need.
    variables = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
    # The number of threads changes how sums are rounded and which races occur, so it is left alone unless asked.
    user_sets_count = any(name in os.environ for name in _THREAD_COUNT_VARIABLES)
    if threads and not user_sets_count:
        variables |= dict.fromkeys(_THREAD_COUNT_VARIABLES, str(threads))
    return {name: value for name, value in variables.items() if name not in os.environ}


@contextmanager
def open_sandbox(settings: TrialSettings, budget: float | None) -> Iterator[Sandbox]:
    """Makes the scratch folder, and starts the reaper, which cleans up when the block is left."""
    scratch = Path(tempfile.mkdtemp(prefix="flakewarden-")).resolve()
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py")), str(scratch)]
    # In a session of its own, so that a signal to our whole group leaves it to do its work.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=without_secrets(()), start_new_session=True
    ) as reaper:
        assert reaper.stdin
        sandbox = Sandbox(scratch, reaper.stdin.fileno(), settings, budget)
        with _stopped_by_signals(sandbox):
            yield sandbox


@contextmanager
def _stopped_by_signals(sandbox: Sandbox) -> Iterator[None]:
    """Lets Ctrl-C, a cancelled CI job and a closed terminal all end a trial in good order.

    A signal that is ignored, or that the service handles itself, is left alone.
    """
    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                previous_handlers[number] = signal.signal(number, lambda *_: sandbox.interrupt())
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def tail(log: Path, size: int = 20_000) -> str:
    """Returns the text of a file's last bytes."""
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - size))
        return stream.read(size).decode(errors="replace")


def describe_exit(status: int) -> str:
    """Says how a process ended, as the end of a sentence."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
