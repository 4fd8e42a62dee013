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

from bot.trials.model import Element, Fault, Frame, Reading, Rule, Run, Site, Status
from bot.trials.project import Project
from bot.trials.sandbox import POLL, Sandbox, death, tail
from collectors.masking import mask
from collectors.records import Failure, Kind
from collectors.signatures import read_failure

_LAUNCHER = Path(__file__).parent.parent / "probe" / "launch.py"
_TEARDOWN_SECONDS = 30
_EXIT_SECONDS = 2


@dataclass(slots=True)
class Findings:
    """What a trial's workers report besides their runs."""

    errors: dict[str, Failure] = field(default_factory=dict)
    skipped_files: dict[str, str] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set


class Lost(Exception):
    """The worker crashed or hung."""

    def __init__(self, status: Status, text: str) -> None:
        self.status, self.text = status, text

    def failure(self, seed: int | None = None) -> Failure:
        return replace(read_failure(self.text, Kind.TIMEOUT if self.status is Status.HUNG else Kind.CRASH), seed=seed)


class Over(Exception):
    """The trial ran out of time, or was stopped."""


class Worker:
    def __init__(
        self, sandbox: Sandbox, project: Project, orders: Mapping[str, Any], hash_seed: int, findings: Findings
    ) -> None:
        self.number, self._folder = sandbox.new_folder()
        self.importing: str | None = None  # the file that it is in the middle of
        self._sandbox, self._findings = sandbox, findings
        self._log = self._folder / "log"
        self._sites: list[Site] = []
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._idle = False
        their_input, self._requests = os.pipe()
        self._events, their_output = os.pipe()
        pipes = (their_input, their_output)
        orders_file = self._folder / "orders.json"
        orders_file.write_text(
            json.dumps({**orders, "pipes": pipes, "log": str(self._log), "scratch": str(self._folder)})
        )
        variables = sandbox.thread_limits | {
            "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or str(hash_seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._folder / "hypothesis"),
            "COVERAGE_FILE": str(self._folder / "coverage"),
            "TEST_TMPDIR": str(self._folder / "absl"),
        }
        try:
            command = [project.python, str(_LAUNCHER), str(orders_file)]
            self._process = sandbox.start(command, project.folder, self._log, variables, pipes)
        finally:
            os.close(their_input)
            os.close(their_output)

    def collect(self, timeout: float) -> tuple[list[str], list[str]]:
        """Its tests, and those of them whose module draws random numbers when imported."""
        event = self._await("collected", timeout)
        self._idle = True
        return event["tests"], event["bound"]

    def run(self, test: str, index: int, seeds: Sequence[int], timeout: float) -> Iterator[Run]:
        """A run for each seed, but none after a crash or hang, which is the worker's last."""
        self._idle = False
        with suppress(BrokenPipeError):
            os.write(self._requests, json.dumps({"index": index, "seeds": list(seeds)}).encode() + b"\n")
        for seed in seeds:
            started = time.monotonic()
            try:
                event = self._await("run", timeout)
            except Lost as lost:
                yield Run(test, seed, lost.status, lost.failure(seed), self.number, time.monotonic() - started)
                return
            yield self._read_run(test, seed, event)
        self._idle = True

    @property
    def ready(self) -> bool:
        return self._idle

    def close(self) -> None:
        """Lets an idle worker tear its fixtures down first."""
        os.close(self._requests)
        if self._idle:
            with suppress(Lost):
                self._await("done", _TEARDOWN_SECONDS, even_if_over=True)
                self._sandbox.wait(self._process, _EXIT_SECONDS)
        self._sandbox.end(self._process)
        os.close(self._events)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _await(self, wanted: str, timeout: float, even_if_over: bool = False) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while True:
            while self._lines:
                event: dict[str, Any] = json.loads(self._lines.popleft())
                if event["event"] == wanted:
                    return event
                if event["event"] == "importing":
                    deadline = time.monotonic() + timeout
                self._note(event)
            if self._sandbox.over and not even_if_over:
                raise Over
            if not self._receive() and time.monotonic() > deadline:
                self._process.send_signal(signal.SIGUSR2)  # it prints its stack, and dies
                self._sandbox.wait(self._process, _EXIT_SECONDS)
                raise Lost(Status.HUNG, f"Timeout: no result after {timeout:g} seconds\n{self._last_words()}")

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
            dead = self._sandbox.wait(self._process, POLL)
        if dead:
            raise Lost(Status.CRASHED, f"{self._last_words()}\nThe test's process {death(self._process.returncode)}")
        return False

    def _last_words(self) -> str:
        lines = tail(self._log).splitlines()
        noise = (str(_LAUNCHER.parent), "/_pytest/", "/pluggy/", "Extension modules:")
        return "\n".join(line for line in lines if not any(part in line for part in noise)).strip()

    def _note(self, event: Mapping[str, Any]) -> None:
        findings = self._findings
        match event["event"]:
            case "importing":
                self.importing = event["file"]
            case "loaded":
                findings.loaded.add(event["path"])
            case "error":
                findings.errors[event["file"]] = read_failure(event["text"])
            case "skipped":
                findings.skipped_files[event["file"]] = mask(event["reason"])
            case "note":
                findings.notes[event["text"]] = None
            case "teardown":
                message = mask(event["text"]).strip().splitlines()[-1]
                findings.notes[f"A shared fixture failed to tear down after {event['test']}: {message}"] = None

    def _read_run(self, test: str, seed: int, event: Mapping[str, Any]) -> Run:
        for family, frames, rule in event["sites"]:
            self._sites.append(Site(family, tuple(Frame(*frame) for frame in frames), Rule(rule)))
        return Run(
            test,
            seed,
            Status(event["status"]),
            None if event["failure"] is None else replace(read_failure(event["failure"]), seed=seed),
            self.number,
            event["seconds"],
            tuple(map(self._read_reading, event["readings"])),
            None if event["ended_by"] is None else self._sites[event["ended_by"]],
            event["own_seed"],
            event["reason"] and mask(event["reason"]),
        )

    def _read_reading(self, facts: dict[str, Any]) -> Reading:
        facts["site"] = self._sites[facts["site"]]
        if worst := facts["worst"]:
            facts["worst"] = Element(tuple(worst[0]), worst[1], worst[2])
        for key in facts.keys() & {"caught", "missed"}:
            facts[key] = frozenset(map(Fault, facts[key]))
        facts["locals"] = tuple(facts.get("locals", ()))
        return Reading(**facts)
