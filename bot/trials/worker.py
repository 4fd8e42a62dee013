"""One process of the tests' interpreter with the probe in it, as flakewarden sees it.

A worker always gets the chance to tear its fixtures down: on Ctrl-C, when the budget ends, and when a run hangs. It is
first asked to stop, which interrupts only a test's body. After `_ASKING_SECONDS` a set-up or teardown is interrupted
too, and `TEARDOWN_SECONDS` after that, or at a second Ctrl-C, the process is killed. A run that hangs inside native
code cannot be interrupted, and is killed at once. bot/probe/stopping.py is the other side of this.
"""

import json
import os
import select
import shutil
import signal
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.probe import file_journal
from bot.probe.protocol import Assignment, CollectedEvent, Event, Instructions, RoundsRequest, TrialInstructions
from bot.trials.model import RunStatus, TrialRun
from bot.trials.project import Project
from bot.trials.sandbox import POLL_SECONDS, TEARDOWN_SECONDS, Sandbox, TrialOver, describe_exit, tail
from bot.trials.spread import pinned_hash_seed
from bot.trials.worker_events import EventReader, WorkerReports
from collectors.records import Failure, Kind
from collectors.signatures import read_failure

_LAUNCHER = Path(__file__).parent.parent / "probe" / "launch.py"
_ASK = signal.SIGUSR1
_INSIST = signal.SIGUSR2
_ASKING_SECONDS = 10  # for a set-up or a teardown to finish, before it is interrupted too
_ANSWER_SECONDS = 2  # a hung process that takes longer is stuck in native code
_EXIT_SECONDS = 5
_MAX_CAPTURED_BYTES = 5000  # of each of stdout and stderr, in the failure of a lost run
_MAX_READ_BYTES = 1 << 16
_NOISE_IN_STACKS = (str(_LAUNCHER.parent), "/_pytest/", "/pluggy/", "Extension modules:")


class WorkerLost(Exception):
    """The worker crashed or hung."""

    def __init__(self, status: RunStatus, text: str) -> None:
        self.status = status
        self.text = text

    def failure(self, seed: int | None = None) -> Failure:
        kind = Kind.TIMEOUT if self.status is RunStatus.HUNG else Kind.CRASH
        return replace(read_failure(self.text, kind), seed=seed)


class WorkerProcess:
    """Starts a worker. Call `collect` once, `run` for as long as it is `ready`, and `close` in any case."""

    def __init__(
        self,
        *,
        sandbox: Sandbox,
        project: Project,
        instructions: TrialInstructions,
        assignment: Assignment,
        hash_seed: int,
        reports: WorkerReports,
    ) -> None:
        self.importing: str | None = None  # the file that it is in the middle of
        self.ready = False  # it waits for a request
        self._lost = False
        self._sandbox = sandbox
        self._reports = reports
        self._is_replay = instructions["in_order"]
        number, self._folder = sandbox.new_folder()
        self._log = self._folder / "log"
        self._captured = [self._folder / "stdout", self._folder / "stderr"]
        self._reader = EventReader(process=number, hash_seed=None if pinned_hash_seed() else hash_seed)
        self._unread_lines: deque[bytes] = deque()
        self._partial_line = bytearray()
        self._closing_events: set[str] = set()  # "stopping" and "done", once they have come

        worker_requests, self._requests = os.pipe()
        self._events, worker_events = os.pipe()
        all_instructions: Instructions = {
            **instructions,
            **assignment,
            "requests_pipe": worker_requests,
            "events_pipe": worker_events,
            "scratch": str(self._folder),
            "captured": [str(file) for file in self._captured],
            "ask_signal": _ASK,
            "insist_signal": _INSIST,
            "withheld": sandbox.withheld,
        }
        instructions_file = self._folder / "instructions.json"
        instructions_file.write_text(json.dumps(all_instructions))
        try:
            self._process = sandbox.start(
                [project.python, str(_LAUNCHER), str(instructions_file)],
                folder=project.folder,
                log=self._log,
                variables=self._variables(hash_seed),
                pipes=(worker_requests, worker_events),
                stop_signal=_ASK,
            )
        finally:
            os.close(worker_requests)
            os.close(worker_events)

    def _variables(self, hash_seed: int) -> dict[str, str]:
        """Returns the variables that give the worker its hash seed, and keep its files out of the project."""
        variables = self._sandbox.thread_settings | {
            "PYTHONHASHSEED": pinned_hash_seed() or str(hash_seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._folder / "hypothesis"),
            "COVERAGE_FILE": str(self._folder / "coverage"),
            "TEST_TMPDIR": str(self._folder / "absl"),
        }
        if self._is_replay:  # the next replay must not find this one's temporary files
            temporary = self._folder / "temp"
            temporary.mkdir()
            variables["TMPDIR"] = str(temporary)
        return variables

    def collect(self, timeout: float) -> CollectedEvent:
        """Waits until it has imported the tests. The timeout is for each file. Raises WorkerLost or TrialOver."""
        event = self._await_answer("collected", timeout)
        assert event["event"] == "collected"
        self.ready = True
        return event

    def run(self, tests: Sequence[tuple[str, int]], seeds: Sequence[int], timeout: float) -> Iterator[TrialRun]:
        """Runs a round of these tests, given with their positions, for each seed.

        A crash or a hang is the worker's last run.
        """
        self.ready = False
        request = RoundsRequest(positions=[position for _, position in tests], seeds=list(seeds))
        # If the worker has died, the wait for its first run says how.
        with suppress(BrokenPipeError), open(self._requests, "wb", closefd=False) as requests:
            requests.write(json.dumps(request).encode() + b"\n")
        for seed in seeds:
            for test, _ in tests:
                yield self._await_run(test, seed, timeout)
                if self._lost:
                    return
            self._reader.end_round()
        self.ready = True

    def close(self) -> None:
        """Ends it, but lets it tear its fixtures down first, whatever it is in the middle of."""
        os.close(self._requests)
        if not self.ready and not self._lost:
            self._ask_to_stop()
        if self._await_closing_event("done", TEARDOWN_SECONDS):
            self._sandbox.wait_for_clean_up(self._process, _EXIT_SECONDS)
        self._sandbox.end(self._process)
        os.close(self._events)
        for problem in file_journal.undo_all(str(self._folder)):
            self._reports.add_note(problem)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _ask_to_stop(self) -> None:
        """Asks again and again, since it may not have reached the test's body yet. At last it insists."""
        deadline = time.monotonic() + _ASKING_SECONDS
        while time.monotonic() < deadline:
            self._process.send_signal(_ASK)
            if self._await_closing_event("done", POLL_SECONDS):
                return
            if self._has_exited() or self._sandbox.hurried:
                return
        self._process.send_signal(_INSIST)

    def _await_run(self, test: str, seed: int, timeout: float) -> TrialRun:
        started = time.monotonic()
        try:
            event = self._await_answer("run", timeout)
        except WorkerLost as lost:
            return self._reader.lost_run(test, seed, lost.status, lost.failure(seed), time.monotonic() - started)
        assert event["event"] == "run"
        return self._reader.read(test, seed, event)

    def _await_answer(self, wanted: str, timeout: float) -> Event:
        """Returns the next event of this kind, and notes all that come before it."""
        deadline = time.monotonic() + timeout
        while True:
            while self._unread_lines:
                event: Event = json.loads(self._unread_lines.popleft())
                if event["event"] == wanted:
                    return event
                if event["event"] == "importing":  # each file gets the whole time
                    deadline = time.monotonic() + timeout
                self._note(event)
            if self._sandbox.over:
                raise TrialOver
            has_news = self._receive()
            if not has_news and time.monotonic() > deadline:
                raise self._give_up(timeout)

    def _await_closing_event(self, wanted: str, seconds: float) -> bool:
        """Says whether that event has come. Unlike `_await_answer`, this also waits after the trial's end."""
        deadline = time.monotonic() + seconds
        with suppress(WorkerLost):
            while True:
                while self._unread_lines:
                    self._note(json.loads(self._unread_lines.popleft()))
                if wanted in self._closing_events or self._sandbox.hurried or time.monotonic() > deadline:
                    break
                self._receive()
        return wanted in self._closing_events

    def _note(self, event: Event) -> None:
        if event["event"] == "importing":
            self.importing = event["file"]
        elif event["event"] in ("stopping", "done"):
            self._closing_events.add(event["event"])
        else:
            self._reports.add_event(event)

    def _give_up(self, timeout: float) -> WorkerLost:
        """Interrupts a hung worker. It prints its stack and, if it can still run Python, tears its fixtures down."""
        self._lost = True
        # Both change once it is interrupted.
        importing = self.importing
        output = self._captured_output()
        self._process.send_signal(_INSIST)
        if not self._await_closing_event("stopping", _ANSWER_SECONDS):
            self._process.kill()
        self.importing = importing
        return WorkerLost(RunStatus.HUNG, f"Timeout: no result after {timeout:g} seconds\n{self._last_words(output)}")

    def _receive(self) -> bool:
        """Waits a moment for more events, and says whether anything came. Raises WorkerLost if the worker is dead."""
        # The end of the pipe is not enough to go by: a child of the test's may hold it open after the worker has died.
        has_exited = self._has_exited()
        poller = select.poll()
        poller.register(self._events, select.POLLIN)
        milliseconds = 0 if has_exited else POLL_SECONDS * 1000
        if poller.poll(milliseconds):
            if chunk := os.read(self._events, _MAX_READ_BYTES):
                self._add_chunk(chunk)
                return True
            # The pipe has closed, so the process is about to exit.
            self._sandbox.wait_for_clean_up(self._process, POLL_SECONDS)
            has_exited = self._has_exited()
        if has_exited:
            self._lost = True
            last_words = self._last_words(self._captured_output())
            ending = describe_exit(self._process.returncode)
            raise WorkerLost(RunStatus.CRASHED, f"{last_words}\nThe test's process {ending}")
        return False

    def _add_chunk(self, chunk: bytes) -> None:
        self._partial_line += chunk
        if b"\n" in chunk:  # so a very long line is not searched again for each of its chunks
            *lines, self._partial_line = self._partial_line.split(b"\n")
            self._unread_lines.extend(map(bytes, lines))

    def _has_exited(self) -> bool:
        return self._process.poll() is not None

    def _captured_output(self) -> str:
        """Returns what pytest has captured of the present test."""
        return "\n".join(tail(file, _MAX_CAPTURED_BYTES) for file in self._captured if file.exists())

    def _last_words(self, output: str) -> str:
        """Returns the test's output and the worker's log, which has its stack, without the runner's frames."""
        lines = [*output.splitlines(), *tail(self._log).splitlines()]
        kept = [line for line in lines if not any(noise in line for noise in _NOISE_IN_STACKS)]
        return "\n".join(kept).strip()
