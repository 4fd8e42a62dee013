"""One process of the tests' interpreter with the probe in it, as flakewarden sees it."""

import json
import os
import select
import shutil
import signal
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bot.trials.model import (
    AssertionSample,
    AssertionSite,
    Element,
    PlantedFault,
    RunStatus,
    StackFrame,
    ToleranceRule,
    TrialRun,
)
from bot.trials.project import Project
from bot.trials.sandbox import POLL, TEARDOWN_SECONDS, Sandbox, TrialOver, death, tail
from bot.trials.spread import pinned_hash_seed
from collectors.masking.text import mask
from collectors.records import Failure, Kind
from collectors.signatures import read_failure

_LAUNCHER = Path(__file__).parent.parent / "probe" / "launch.py"
_ASK, _INSIST = signal.SIGUSR1, signal.SIGUSR2  # that it stop: see bot/probe/stopping.py
_ASKING_SECONDS = 10  # for a set-up or a teardown to finish, before it is interrupted too
_ANSWER_SECONDS = 2  # a hung process that takes longer is stuck in native code
_EXIT_SECONDS = 5


@dataclass(slots=True)
class WorkerReports:
    """What a trial's workers report besides their runs."""

    errors: dict[str, Failure] = field(default_factory=dict)
    skipped_files: dict[str, str] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)
    failed_teardowns: set[str] = field(default_factory=set)  # tests after which a kept fixture could not be torn down
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set


class WorkerLost(Exception):
    """The worker crashed or hung."""

    def __init__(self, status: RunStatus, text: str) -> None:
        self.status, self.text = status, text

    def failure(self, seed: int | None = None) -> Failure:
        return replace(
            read_failure(self.text, Kind.TIMEOUT if self.status is RunStatus.HUNG else Kind.CRASH), seed=seed
        )


class WorkerProcess:
    def __init__(
        self, sandbox: Sandbox, project: Project, orders: Mapping[str, Any], hash_seed: int, findings: WorkerReports
    ) -> None:
        self.number, self._folder = sandbox.new_folder()
        self.importing: str | None = None  # the file that it is in the middle of
        self._sandbox, self._findings = sandbox, findings
        self._log = self._folder / "log"
        self._captured = [self._folder / "stdout", self._folder / "stderr"]
        self._hash_seed = None if pinned_hash_seed() else hash_seed
        self._rounds = 0  # that it has finished
        self._lost = False
        self._said: set[str] = set()  # of the events that mark its end
        self._sites: list[AssertionSite] = []
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._idle = False
        their_input, self._requests = os.pipe()
        self._events, their_output = os.pipe()
        pipes = (their_input, their_output)
        orders_file = self._folder / "orders.json"
        own_orders = {
            "pipes": pipes,
            "captured": list(map(str, self._captured)),
            "scratch": str(self._folder),
            "ask_signal": _ASK,
            "insist_signal": _INSIST,
            "withheld": sandbox.withheld,
        }
        orders_file.write_text(json.dumps({**orders, **own_orders}))
        variables = sandbox.thread_settings | {
            "PYTHONHASHSEED": pinned_hash_seed() or str(hash_seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._folder / "hypothesis"),
            "COVERAGE_FILE": str(self._folder / "coverage"),
            "TEST_TMPDIR": str(self._folder / "absl"),
        }
        try:
            command = [project.python, str(_LAUNCHER), str(orders_file)]
            self._process = sandbox.start(command, project.folder, self._log, variables, pipes, _ASK)
        finally:
            os.close(their_input)
            os.close(their_output)

    def collect(self, timeout: float) -> tuple[list[str], list[str]]:
        """Its tests, and those of them whose module draws random numbers when imported."""
        event = self._await("collected", timeout)
        self._idle = True
        return event["tests"], event["drawing"]

    def run(self, positions: Mapping[str, int], seeds: Sequence[int], timeout: float) -> Iterator[TrialRun]:
        """A round of these tests for each seed. A crash or a hang is the worker's last run."""
        self._idle = False
        request = {"positions": list(positions.values()), "seeds": list(seeds)}
        with suppress(BrokenPipeError), open(self._requests, "wb", closefd=False) as requests:
            requests.write(json.dumps(request).encode() + b"\n")
        for seed in seeds:
            for test in positions:
                started = time.monotonic()
                try:
                    run = self._read_run(test, seed, self._await("run", timeout))
                except WorkerLost as lost:
                    run = self._new_run(test, seed, lost.status, lost.failure(seed), time.monotonic() - started)
                yield run
                if self._lost:
                    return
            self._rounds += 1
        self._idle = True

    @property
    def ready(self) -> bool:
        return self._idle

    def close(self) -> None:
        """Lets it tear its fixtures down first, whatever it is in the middle of."""
        os.close(self._requests)
        if not self._idle and not self._lost:
            self._ask_to_stop()
        if self._wait_for("done", TEARDOWN_SECONDS):
            self._sandbox.wait_for_clean_up(self._process, _EXIT_SECONDS)
        self._sandbox.end(self._process)
        os.close(self._events)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _ask_to_stop(self) -> None:
        """Again and again, since it may not have reached the test's body yet."""
        deadline = time.monotonic() + _ASKING_SECONDS
        while time.monotonic() < deadline:
            self._process.send_signal(_ASK)
            if self._wait_for("done", POLL) or self._process.poll() is not None or self._sandbox.hurried:
                return
        self._process.send_signal(_INSIST)

    def _wait_for(self, wanted: str, seconds: float) -> bool:
        """Whether that event has come. This also waits after the trial's end."""
        deadline = time.monotonic() + seconds
        with suppress(WorkerLost):
            while True:
                while self._lines:
                    self._note(json.loads(self._lines.popleft()))
                if wanted in self._said or self._sandbox.hurried or time.monotonic() > deadline:
                    break
                self._receive()
        return wanted in self._said

    def _await(self, wanted: str, timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while True:
            while self._lines:
                event: dict[str, Any] = json.loads(self._lines.popleft())
                if event["event"] == wanted:
                    return event
                if event["event"] == "importing":
                    deadline = time.monotonic() + timeout
                self._note(event)
            if self._sandbox.over:
                raise TrialOver
            if not self._receive() and time.monotonic() > deadline:
                raise self._give_up(timeout)

    def _give_up(self, timeout: float) -> WorkerLost:
        """It prints its stack. If it can still run Python, it then tears its fixtures down."""
        self._lost = True
        importing, output = self.importing, self._output()
        self._process.send_signal(_INSIST)
        if not self._wait_for("stopping", _ANSWER_SECONDS):
            self._process.kill()
        self.importing = importing
        return WorkerLost(RunStatus.HUNG, f"Timeout: no result after {timeout:g} seconds\n{self._last_words(output)}")

    def _receive(self) -> bool:
        # A child of the test's may hold the pipe open after the worker has died.
        dead = self._process.poll() is not None
        poller = select.poll()
        poller.register(self._events, select.POLLIN)
        if poller.poll(0 if dead else POLL * 1000):
            if chunk := os.read(self._events, 1 << 16):
                self._partial += chunk
                if b"\n" in chunk:
                    *lines, self._partial = self._partial.split(b"\n")
                    self._lines.extend(map(bytes, lines))
                return True
            self._sandbox.wait_for_clean_up(self._process, POLL)
            dead = self._process.poll() is not None
        if dead:
            self._lost = True
            words = self._last_words(self._output())
            raise WorkerLost(RunStatus.CRASHED, f"{words}\nThe test's process {death(self._process.returncode)}")
        return False

    def _output(self) -> str:
        """What pytest has captured of the present test."""
        return "\n".join(tail(file, 5000) for file in self._captured if file.exists())

    def _last_words(self, output: str) -> str:
        lines = [*output.splitlines(), *tail(self._log).splitlines()]
        noise = (str(_LAUNCHER.parent), "/_pytest/", "/pluggy/", "Extension modules:")
        return "\n".join(line for line in lines if not any(part in line for part in noise)).strip()

    def _note(self, event: Mapping[str, Any]) -> None:
        findings = self._findings
        match event["event"]:
            case "importing":
                self.importing = event["file"]
            case "stopping" | "done":
                self._said.add(event["event"])
            case "loaded":
                findings.loaded.add(event["path"])
            case "error":
                findings.errors[event["file"]] = read_failure(event["text"])
            case "skipped":
                findings.skipped_files[event["file"]] = mask(event["reason"])
            case "note":
                findings.notes[event["text"]] = None
            case "teardown":
                findings.failed_teardowns.add(event["test"])
                message = mask(event["text"]).strip().splitlines()[-1]
                findings.notes[f"A shared fixture failed to tear down after {event['test']}: {message}"] = None

    def _read_run(self, test: str, seed: int, event: Mapping[str, Any]) -> TrialRun:
        for family, frames, rule in event["sites"]:
            self._sites.append(
                AssertionSite(family, tuple(StackFrame(*frame) for frame in frames), ToleranceRule(rule))
            )
        failure = None if event["failure"] is None else replace(read_failure(event["failure"]), seed=seed)
        return replace(
            self._new_run(test, seed, RunStatus(event["status"]), failure, event["seconds"]),
            readings=tuple(map(self._read_reading, event["readings"])),
            ended_by=None if event["ended_by"] is None else self._sites[event["ended_by"]],
            own_seed=event["own_seed"],
            reason=event["reason"] and mask(event["reason"]),
            withheld=tuple(event["withheld"]),
        )

    def _new_run(self, test: str, seed: int, status: RunStatus, failure: Failure | None, seconds: float) -> TrialRun:
        repeated = self._rounds > 0
        return TrialRun(test, seed, status, failure, self.number, seconds, hash_seed=self._hash_seed, repeated=repeated)

    def _read_reading(self, facts: dict[str, Any]) -> AssertionSample:
        facts["site"] = self._sites[facts["site"]]
        if worst := facts["worst"]:
            facts["worst"] = Element(tuple(worst[0]), worst[1], worst[2])
        for key in facts.keys() & {"caught", "missed"}:
            facts[key] = frozenset(map(PlantedFault, facts[key]))
        facts["locals"] = tuple(facts.get("locals", ()))
        return AssertionSample(**facts)
