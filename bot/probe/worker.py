"""What a worker does whatever its test runner: take orders, bracket each run, and report in lines of JSON."""

from __future__ import annotations

import inspect
import json
import os
import sys
import time
from contextlib import contextmanager
from typing import Any, Iterator

from . import assertions
from .import_state import ImportState
from .loading import Sources
from .places import Places
from .recorder import Recorder
from .seeding import Seeder


class Verdict:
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
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self._pid, self._folder = os.getpid(), os.getcwd()
        for descriptor in orders["pipes"]:
            os.set_inheritable(descriptor, False)
        self._requests = os.fdopen(orders["pipes"][0], "rb")
        self._events = os.fdopen(orders["pipes"][1], "wb")
        self.places = Places(orders["root"])
        self.seeder = Seeder(self.places, orders["offset_seeds"])
        self.imports = ImportState(self.seeder, orders["import_seed"])
        self.recorder = Recorder(self.places, orders)
        self.sources = Sources(self.places, orders, lambda path: self.send("loaded", path=path))
        if orders["probe"]:
            assertions.install(self.recorder)

    def send(self, event: str, **facts: Any) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a test forked, and its child fell through to here
        self._events.write(json.dumps({"event": event, **facts}).encode() + b"\n")
        self._events.flush()

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        self.places.adopt(path)
        self.send("importing", file=self.places.relative(path))
        with self.imports.of(path):
            yield
        self.send("importing", file=None)

    def requests(self, tests: list[tuple[str, str, Any]]) -> Iterator[tuple[Any, int]]:
        """Announces the (id, path, test) that were found, then yields each test and seed that is asked for."""
        self.imports.close()
        _parse_absl_flags()
        names = [name for name, _, _ in tests]
        self.send("collected", tests=names, bound=[name for name, path, _ in tests if self.imports.draws(path)])
        for line in self._requests:
            request = json.loads(line)
            for seed in request["seeds"]:
                yield tests[request["index"]][2], seed

    @contextmanager
    def run(self, path: str, function: str, case: type | None, seed: int) -> Iterator[Verdict]:
        verdict = Verdict()
        os.environ["FLAKEWARDEN_SEED"] = str(seed)
        os.truncate(self.orders["log"], 0)  # it is only read after a crash, for the last run's output
        try:
            os.getcwd()
        except FileNotFoundError:  # an earlier run went into its temporary folder, which is deleted when it passes
            os.chdir(self._folder)
        if self.orders["probe"] and case is not None:
            assertions.watch_methods(self.recorder, case)
        _allow_new_instances(inspect.getattr_static(case, function, None))
        self.imports.begin_run(path, seed)
        self.recorder.begin(function)
        started = time.perf_counter()
        yield verdict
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
            **facts,
        )


def _allow_new_instances(method: Any) -> None:
    """Hypothesis fails a method that is called on a second instance of its class, as it is in every run here."""
    settings = getattr(method, "_hypothesis_internal_use_settings", None)
    check = getattr(sys.modules["hypothesis"].HealthCheck, "differing_executors", None) if settings else None
    if settings and check and check not in settings.suppress_health_check:
        suppressed = [*settings.suppress_health_check, check]
        method._hypothesis_internal_use_settings = type(settings)(settings, suppress_health_check=suppressed)


def _parse_absl_flags() -> None:
    """`absltest.main` would have, and `create_tempdir` and the like fail until it is done."""
    flags = sys.modules.get("absl.flags")
    if flags and not flags.FLAGS.is_parsed():
        flags.FLAGS.mark_as_parsed()
