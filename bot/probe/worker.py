"""What a worker does whatever its test runner: take orders, bracket each run, and report in lines of JSON."""

from __future__ import annotations

import inspect
import json
import os
import sys
import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator

from .frames import Places
from .import_state import ImportState
from .loading import EditedSources
from .measuring import assertions
from .measuring.recorder import Recorder
from .runners.hypothesis_runs import HypothesisRuns
from .seeding import Seeder
from .stopping import Stopped, Stopper
from .withheld import WithheldVariables


class RunOutcome:
    """What the runner made of one run. The first failure stands."""

    def __init__(self) -> None:
        self.status = "passed"
        self.reason = ""
        self.failure: str | None = None
        self.error: BaseException | None = None

    def fail(self, text: str, error: BaseException | None = None, status: str = "failed") -> None:
        if self.failure is None:
            self.status, self.failure, self.error = status, text, error

    def excuse(self, status: str, reason: str) -> None:
        if self.failure is None:
            self.status, self.reason = status, reason


class Worker:
    def __init__(self, orders: dict[str, Any], log: int) -> None:
        self.orders = orders
        self._pid = os.getpid()
        for descriptor in orders["pipes"]:
            os.set_inheritable(descriptor, False)
        self._requests = os.fdopen(orders["pipes"][0], "rb")
        self._events = os.fdopen(orders["pipes"][1], "wb")
        self._log = os.fdopen(log, "ab", buffering=0, closefd=False)
        self.stopper = Stopper(orders["ask_signal"], orders["insist_signal"], log, lambda: self.send("stopping"))
        self.places = Places(orders["root"])
        self.seeder = Seeder(self.places, orders["offset_seeds"])
        self.imports = ImportState(self.seeder, orders["import_seed"])
        self.withheld = WithheldVariables(self.places, orders["withheld"])
        self.hypothesis = HypothesisRuns()
        self.recorder = Recorder(self.places, orders)
        self.sources = EditedSources(self.places, orders, lambda path: self.send("loaded", path=path))
        if orders["probe"]:
            assertions.install(self.recorder)

    def send(self, event: str, **facts: Any) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a test forked, and its child fell through to here
        try:
            self._events.write(json.dumps({"event": event, **facts}).encode() + b"\n")
            self._events.flush()
        except BrokenPipeError:  # flakewarden was killed
            self.stopper.wanted = True

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        self.places.adopt(path)
        self.send("importing", file=self.places.relative(path))
        with self.imports.of(path):
            yield
        self.send("importing", file=None)

    def rounds(self, tests: list[tuple[str, str, Any]]) -> Iterator[tuple[list[Any], int]]:
        """Announces the (id, path, test) that were found. Then yields the tests and the seed of each round."""
        self.imports.close()
        _parse_absl_flags()
        self.stopper.collecting = False
        folder = os.getcwd()
        names = [name for name, _, _ in tests]
        drawing = [name for name, path, _ in tests if self.imports.draws(path)]
        self.send("collected", tests=names, drawing=drawing)
        for line in self._requests:
            request = json.loads(line)
            chosen = [tests[position][2] for position in request["positions"]]
            for seed in request["seeds"]:
                yield chosen, seed
                with suppress(OSError):
                    os.chdir(folder)  # a test may have left it

    @contextmanager
    def run(self, path: str, function: str, case: type | None, seed: int) -> Iterator[RunOutcome]:
        """Raises Stopped, and reports nothing, once the worker has been told to stop."""
        if self.stopper.wanted:
            raise Stopped
        verdict = RunOutcome()
        os.environ["FLAKEWARDEN_SEED"] = str(seed)
        self._log.truncate(0)  # it is only read after a crash, for the last run's output
        if self.orders["probe"] and case is not None:
            assertions.watch_methods(self.recorder, case)
        self.hypothesis.begin_run(seed, inspect.getattr_static(case, function, None))
        self.withheld.begin_run()
        self.imports.begin_run(path, seed)
        self.recorder.begin(function)
        started = time.perf_counter()
        self.stopper.test_function = function
        yield verdict
        self.stopper.test_function = None
        if self.stopper.wanted:
            raise Stopped
        seconds = time.perf_counter() - started
        facts = self.recorder.end(verdict.error)
        if self.recorder.carried and verdict.failure is None and verdict.status != "xfailed":
            facts["ended_by"], text = self.recorder.carried
            verdict.fail(text)
        self.send(
            "run",
            status=verdict.status,
            failure=verdict.failure,
            reason=verdict.reason,
            seconds=seconds,
            own_seed=self.seeder.own_seed,
            withheld=self.withheld.asked_for(),
            **facts,
        )


def _parse_absl_flags() -> None:
    """`absltest.main` would have, and `create_tempdir` and the like fail until it is done."""
    flags = sys.modules.get("absl.flags")
    if flags and not flags.FLAGS.is_parsed():
        flags.FLAGS.mark_as_parsed()
