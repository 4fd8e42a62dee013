"""Decides what becomes of pytest's fixtures and folders between one round of the tests and the next."""

from __future__ import annotations

import os
import shutil
import time
from typing import Any, Generator, NamedTuple

import pytest

from ..seeding import RandomState, Seeder

_MAX_CHEAP_SECONDS = 0.1  # to set up and tear down the shared fixtures of one round


class _RandomFixture(NamedTuple):
    """A shared fixture whose set-up used randomness."""

    definition: Any
    request: Any
    random_state: RandomState  # as its set-up left it


class SharedFixtures:
    """A plugin that watches the fixtures of classes, modules and the session.

    They are torn down after each round, like a session's. Only if that is costly are they kept for the next round,
    and even then not one that failed or used randomness: that belongs to its seed.
    """

    def __init__(self, seeder: Seeder) -> None:
        self.costly = False
        self._seeder = seeder
        self._seconds = 0.0  # spent on them in this round
        self._random: list[_RandomFixture] = []
        self._failed: list[tuple[Any, Any]] = []  # the definition and the request of each
        self._tmp_paths: list[Any] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            outcome = yield
            if fixturedef.argname == "tmp_path" and not outcome.excinfo:
                self._tmp_paths.append(outcome.get_result())
            return
        usage_before = self._seeder.usage()
        started = time.perf_counter()
        outcome = yield
        self.add_cost(time.perf_counter() - started)
        if outcome.excinfo:
            self._failed.append((fixturedef, request))
        elif self._seeder.usage() != usage_before:
            self._random = [fixture for fixture in self._random if fixture.definition is not fixturedef]
            self._random.append(_RandomFixture(fixturedef, request, self._seeder.snapshot()))

    def add_cost(self, seconds: float) -> None:
        self._seconds += seconds
        if self._seconds > _MAX_CHEAP_SECONDS:
            self.costly = True

    def resume_generators(self, item: Any) -> None:
        """Gives a test the random numbers that it would get alone, when its fixtures would be set up just for it."""
        parameter_indices = item.callspec.indices if hasattr(item, "callspec") else {}
        for fixture in reversed(self._random):
            name = fixture.definition.argname
            is_set_up = fixture.definition.cached_result is not None
            is_used = name in getattr(item, "fixturenames", ())
            if is_set_up and is_used and parameter_indices.get(name, 0) == fixture.request.param_index:
                self._seeder.restore(fixture.random_state)
                return

    def tear_down_those_of_this_seed(self) -> None:
        """Tears down the fixtures that used randomness or failed, where the others are kept."""
        while self._random:
            fixture = self._random.pop()
            fixture.definition.finish(fixture.request)
        while self._failed:
            definition, request = self._failed.pop()
            definition.finish(request)

    def end_round(self, config: Any, scratch: str, *, all_torn_down: bool) -> None:
        """Empties the folders that a new CI machine would not have."""
        self._seconds = 0.0
        for path in self._tmp_paths:
            if str(path).startswith(scratch):  # a project may have a fixture of its own by that name
                shutil.rmtree(path, ignore_errors=True)
        self._tmp_paths = []
        if not all_torn_down:  # the fixtures that are kept may need the rest
            return
        self._random = []
        self._failed = []
        if hasattr(config, "_tmp_path_factory"):
            config._tmp_path_factory._basetemp = None  # pytest empties it when it is next asked for
        shutil.rmtree(os.path.join(scratch, "cache"), ignore_errors=True)
