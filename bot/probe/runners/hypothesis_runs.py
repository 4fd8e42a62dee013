"""Makes each run of a Hypothesis test draw afresh from the run's seed, as it would on a new CI machine."""

from __future__ import annotations

import functools
import random
import sys
from typing import Any

from ..loading import when_imported


class HypothesisRuns:
    """Patches Hypothesis if the tests import it."""

    def __init__(self) -> None:
        self._seed = 0
        when_imported("hypothesis.core", self._seed_examples)
        when_imported("hypothesis.internal.conjecture.engine", _forget_examples)

    def begin_run(self, seed: int, method: Any) -> None:
        """Seeds the next run. `method` is the test, if it is in a class."""
        self._seed = seed
        if "hypothesis.core" in sys.modules:
            self._seed_examples(sys.modules["hypothesis.core"])
            _allow_new_instances(method)

    def _seed_examples(self, core: Any) -> None:
        """Seeds Hypothesis' own generator. `@seed`, `derandomize` and `--hypothesis-seed` still come first."""
        holder = getattr(core, "threadlocal", core)  # newer versions keep a generator for each thread
        holder._hypothesis_global_random = random.Random(self._seed)


def _forget_examples(engine: Any) -> None:
    """Turns the database of examples off. Otherwise one failing example would fail every later run."""
    original = engine.ConjectureRunner.__init__

    @functools.wraps(original)
    def without_database(runner: Any, *args: Any, **keywords: Any) -> None:
        keywords["database_key"] = None  # with no key, nothing is read or written
        original(runner, *args, **keywords)

    engine.ConjectureRunner.__init__ = without_database


def _allow_new_instances(method: Any) -> None:
    """Turns off the check that fails a method on a second instance of its class, which every run here has."""
    settings = getattr(method, "_hypothesis_internal_use_settings", None)
    if not settings:  # it is no Hypothesis test
        return
    check = getattr(sys.modules["hypothesis"].HealthCheck, "differing_executors", None)  # older versions have none
    if check and check not in settings.suppress_health_check:
        suppressed = [*settings.suppress_health_check, check]
        method._hypothesis_internal_use_settings = type(settings)(settings, suppress_health_check=suppressed)
