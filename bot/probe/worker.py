"""What a worker does whatever its test runner: it takes requests, prepares each run, and reports what happened.

A runner's `run(worker)` imports each file of tests inside `worker.importing`, hands the tests to `worker.rounds`, and
runs each test that it is given inside `worker.run`.
"""

from __future__ import annotations

import inspect
import json
import os
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Callable, Iterator, NamedTuple

from .edited_sources import EditedSources
from .file_journal import FileJournal
from .frames import ProjectCode
from .import_state import ImportState, ReplayedState
from .measuring import assertions
from .measuring.recorder import Recorder
from .module_data import may_read_module_data
from .observers import ObservedTest, start_observers
from .protocol import Event, Instructions, RoundsRequest
from .runners.hypothesis_runs import HypothesisRuns
from .seeding import Seeder
from .stopping import Stopped, Stopper
from .withheld import WithheldVariables


class FoundTest(NamedTuple):
    """A test that the runner has collected."""

    id: str
    path: str  # of its file
    item: Any  # the runner's own object for it
    parts: Callable[[], list[Any]]  # gives its function, its class, its fixtures and its parameters


class RunOutcome:
    """What the runner made of one run. The first failure stands."""

    def __init__(self) -> None:
        self.status = "passed"
        self.reason = ""
        self.failure: str | None = None
        self.error: BaseException | None = None

    def fail(self, text: str, error: BaseException | None = None, status: str = "failed") -> None:
        if self.failure is None:
            self.status = status
            self.failure = text
            self.error = error

    def excuse(self, status: str, reason: str) -> None:
        """Notes that the test was skipped, or is marked as expected to fail."""
        if self.failure is None:
            self.status = status
            self.reason = reason


class Worker:
    """Holds all of the probe's hooks, and its end of the pipes to flakewarden."""

    def __init__(self, instructions: Instructions, log: int) -> None:
        self.instructions = instructions
        self._pid = os.getpid()
        os.set_inheritable(instructions["requests_pipe"], False)
        os.set_inheritable(instructions["events_pipe"], False)
        self._requests = os.fdopen(instructions["requests_pipe"], "rb")
        self._events = os.fdopen(instructions["events_pipe"], "wb")
        self._log = os.fdopen(log, "ab", buffering=0, closefd=False)
        self.stopper = Stopper(
            ask=instructions["ask_signal"],
            insist=instructions["insist_signal"],
            log=log,
            on_insist=lambda: self.send({"event": "stopping"}),
        )
        self.project = ProjectCode(instructions["root"])
        self.seeder = Seeder(self.project, instructions["offset_seeds"])
        self._imports: ImportState | ReplayedState
        if instructions["in_order"]:
            self._imports = ReplayedState(self.seeder, instructions["import_seed"])
            self._journal = FileJournal(instructions["scratch"], instructions["root"])
            self._journal.start()
        else:
            self._imports = ImportState(self.seeder, instructions["import_seed"])
        self._withheld = WithheldVariables(self.project, instructions["withheld"])
        self._hypothesis = HypothesisRuns()
        self._recorder = Recorder(self.project, instructions)
        self.sources = EditedSources(self.project, instructions, self._report_loaded_edit)
        if instructions["probe"]:
            assertions.install(self._recorder)
        self._observers = start_observers(instructions["observers"], self.project, self.seeder)

    def send(self, event: Event) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a test forked, and its child fell through to here
        try:
            self._events.write(json.dumps(event).encode() + b"\n")
            self._events.flush()
        except BrokenPipeError:  # flakewarden was killed
            self.stopper.wanted = True

    def _report_loaded_edit(self, path: str) -> None:
        self.send({"event": "loaded", "path": path})

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        """Brackets the import of a file of tests, so that flakewarden knows which file to blame for a crash."""
        self.project.adopt(path)
        if self.instructions["in_order"]:
            self._journal.expect_files_named_in(path)
        self.send({"event": "importing", "file": self.project.relative(path)})
        with self._imports.importing(path), ExitStack() as watching:
            for observer in self._observers.values():
                if hasattr(observer, "importing"):  # few observers look at imports
                    watching.enter_context(observer.importing(self.project.relative(path)))
            yield
        self.send({"event": "importing", "file": None})

    def _rests_on_imported_draws(self, test: FoundTest) -> bool:
        return self._imports.draws(test.path, lambda: may_read_module_data(test.parts(), self.project))

    def rounds(self, tests: list[FoundTest]) -> Iterator[tuple[list[Any], int]]:
        """Announces the tests that were found. Then yields the items and the seed of each round that is asked for."""
        self._imports.close()
        _parse_absl_flags()
        self.stopper.collecting = False
        folder = os.getcwd()
        ids = [test.id for test in tests]
        drawing = [test.id for test in tests if self._rests_on_imported_draws(test)]
        self.send({"event": "collected", "tests": ids, "drawing": drawing})
        for line in self._requests:
            request: RoundsRequest = json.loads(line)
            items = [tests[position].item for position in request["positions"]]
            for seed in request["seeds"]:
                if isinstance(self._imports, ReplayedState):
                    self._imports.begin_round(request["positions"])
                yield items, seed
                with suppress(OSError):
                    os.chdir(folder)  # a test may have left it

    @contextmanager
    def run(self, test: ObservedTest, seed: int) -> Iterator[RunOutcome]:
        """Brackets one run of a test. The runner fills in the outcome, which is then reported.

        Once the worker has been told to stop, this raises Stopped and reports nothing.
        """
        if self.stopper.wanted:
            raise Stopped
        self._prepare_run(test, seed)
        outcome = RunOutcome()
        started = time.perf_counter()
        self.stopper.test_function = test.function
        yield outcome
        self.stopper.test_function = None
        if self.stopper.wanted:
            raise Stopped
        self._report_run(outcome, time.perf_counter() - started)

    def _prepare_run(self, test: ObservedTest, seed: int) -> None:
        os.environ["FLAKEWARDEN_SEED"] = str(seed)
        self._log.truncate(0)  # it is only read after a crash, for the last run's output
        if self.instructions["probe"] and test.test_class is not None:
            assertions.watch_methods(self._recorder, test.test_class)
        self._hypothesis.begin_run(seed, inspect.getattr_static(test.test_class, test.function, None))
        self._withheld.begin_run()
        self._imports.begin_run(test.path, seed)
        self._recorder.begin(test.function)
        for observer in self._observers.values():
            observer.begin(test)

    def _report_run(self, outcome: RunOutcome, seconds: float) -> None:
        observed = {name: observer.end(outcome.error) for name, observer in self._observers.items()}
        recording = self._recorder.end(outcome.error)
        ended_by = recording.ended_by
        carried = recording.carried
        # The runner never saw a failure that the test was carried past, yet the run has failed.
        if carried and outcome.failure is None and outcome.status != "xfailed":
            ended_by = carried.site_number
            outcome.fail(carried.traceback)
        self.send(
            {
                "event": "run",
                "status": outcome.status,
                "failure": outcome.failure,
                "reason": outcome.reason,
                "seconds": seconds,
                "own_seed": self.seeder.own_seed,
                "withheld": self._withheld.asked_for(),
                "sites": recording.new_sites,
                "readings": recording.readings,
                "bounds": recording.bounds,
                "ended_by": ended_by,
                "observed": observed,
            }
        )


def _parse_absl_flags() -> None:
    """Marks absl's flags as parsed, as `absltest.main` would. `create_tempdir` and the like fail until that is done."""
    flags = sys.modules.get("absl.flags")
    if flags and not flags.FLAGS.is_parsed():
        flags.FLAGS.mark_as_parsed()
