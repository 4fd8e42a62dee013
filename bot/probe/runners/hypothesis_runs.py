"""Making each run of a Hypothesis test draw afresh from the run's seed, as it would on a new CI machine."""

from __future__ import annotations

import functools
import random
import sys
from typing import Any

from ..loading import when_imported


class HypothesisRuns:
    def __init__(self) -> None:
        self._seed = 0
        when_imported("hypothesis.core", self._seed_examples)
        when_imported("hypothesis.internal.conjecture.engine", _forget_examples)

    def begin_run(self, seed: int, method: Any) -> None:
        self._seed = seed
        if "hypothesis.core" in sys.modules:
            self._seed_examples(sys.modules["hypothesis.core"])
            _allow_new_instances(method)

    def _seed_examples(self, core: Any) -> None:
        """`@seed`, `derandomize` and `--hypothesis-seed` still come first."""
        holder = getattr(core, "threadlocal", core)  # newer versions keep a generator for each thread
        holder._hypothesis_global_random = random.Random(self._seed)


def _forget_examples(engine: Any) -> None:
    """With no key, no database is read or written. Otherwise one failing example would fail every later run."""
    usual = engine.ConjectureRunner.__init__

    @functools.wraps(usual)
    def without_database(runner: Any, *args: Any, **keywords: Any) -> None:
        keywords["database_key"] = None
        usual(runner, *args, **keywords)

    engine.ConjectureRunner.__init__ = without_database


def _allow_new_instances(method: Any) -> None:
    """Hypothesis fails a method that is called on a second instance of its class, as it is in every run here."""
    settings = getattr(method, "_hypothesis_internal_use_settings", None)
    check = getattr(sys.modules["hypothesis"].HealthCheck, "differing_executors", None) if settings else None
    if settings and check and check not in settings.suppress_health_check:
        suppressed = [*settings.suppress_health_check, check]
        method._hypothesis_internal_use_settings = type(settings)(settings, suppress_health_check=suppressed)
