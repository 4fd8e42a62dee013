"""Randomness that is set up when the tests are imported.

A module is imported once and its tests run many times, yet each run must start as it would in a process of its own.
So the seeds that a module sets, and the generators that it makes, are put back before every run. Numbers that it has
already drawn cannot be: if they ought to differ from run to run, the module `draws`, and needs a process for each seed.
"""

from __future__ import annotations

import os
import random
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from .frames import caller
from .seeding import Seeder, comparable

_APART = 0x9E3779B9  # a module's numbers must not be the same as its test's


class _Scope:
    """One file of tests, or all that is imported outside them, such as conftest.py."""

    def __init__(self) -> None:
        self.seeds: dict[str, Any] = {}
        self.states: dict[str, Any] = {}  # of the streams that it seeded and then drew from
        self.own_seed = False
        self.draws = False


class _Generator:
    def __init__(self, made: Any, make: Callable[[Any], Any], seed: Any) -> None:
        self.made, self.make, self.seed = made, make, seed
        place = caller()
        self.place = f"{os.path.basename(place.f_code.co_filename)}:{place.f_lineno}"
        self.state = _get_state(made)
        self.drawn = False


class ImportState:
    def __init__(self, seeder: Seeder, seed: int) -> None:
        self._seeder = seeder
        self._seed = seed
        self._shared = self._scope = _Scope()
        self._scopes: dict[str, _Scope] = {}
        self._marks: dict[str, Any] = {}  # each stream's state when it was last seeded
        self._new: list[_Generator] = []
        self._generators: list[_Generator] = []
        seeder.on_stream, seeder.on_seed, seeder.on_generator = self._mark, self._seeded, self._made
        self._enter(self._shared)

    @contextmanager
    def of(self, path: str) -> Iterator[None]:
        self._leave()
        self._enter(self._scopes.setdefault(path, _Scope()))
        try:
            yield
        finally:
            self._leave()
            self._enter(self._shared)

    def close(self) -> None:
        self._leave()
        self._seeder.importing = False

    def draws(self, path: str) -> bool:
        return self._shared.draws or self._scopes.get(path, self._shared).draws

    def begin_run(self, path: str, seed: int) -> None:
        seeder = self._seeder
        seeder.begin(seed, shift=seed)
        for scope in (self._shared, self._scopes.get(path, _Scope())):
            self._restore(scope)
            seeder.own_seed |= scope.own_seed
        for each in self._generators:
            if each.drawn:
                _set_state(each.made, each.state)
            else:
                value = seeder.entropy(each.place, 32) if each.seed is None else seeder.shifted(each.seed)
                _set_state(each.made, _get_state(each.make(value)))

    def _restore(self, scope: _Scope) -> None:
        for name, value in scope.seeds.items():
            stream = self._seeder.streams[name]
            stream.seed(self._seeder.shifted(value))  # which reaches torch's GPUs too
            if name in scope.states:
                stream.set_state(scope.states[name])

    def _enter(self, scope: _Scope) -> None:
        self._scope = scope
        self._seeder.begin(self._seed ^ _APART, shift=self._seed)
        self._restore(self._shared)
        for name in self._seeder.streams:
            self._mark(name)

    def _leave(self) -> None:
        self._scope.own_seed |= self._seeder.own_seed
        for name in self._seeder.streams:
            self._note_draws(name)
        for each in self._new:
            before, each.state = each.state, _get_state(each.made)
            each.drawn = comparable(before) != comparable(each.state)
            self._scope.draws |= each.drawn and (each.seed is None or self._seeder.offset)
            if sys.getrefcount(each.made) > 2:  # else only we still hold it
                self._generators.append(each)
        self._new = []

    def _note_draws(self, name: str) -> None:
        state = self._seeder.streams[name].get_state()
        if comparable(state) != self._marks[name]:
            fixed = name in self._scope.seeds or name in self._shared.seeds
            self._scope.draws |= self._seeder.offset or not fixed
            if fixed:
                self._scope.seeds.setdefault(name, self._shared.seeds.get(name))
                self._scope.states[name] = state

    def _mark(self, name: str) -> None:
        if self._seeder.importing:
            self._marks[name] = comparable(self._seeder.streams[name].get_state())

    def _seeded(self, name: str, value: Any, apply: Callable[[], Any]) -> Any:
        if not self._seeder.importing:
            return apply()
        self._note_draws(name)
        result = apply()
        self._mark(name)
        self._scope.states.pop(name, None)
        self._scope.seeds.pop(name, None)
        if value is not None:
            self._scope.seeds[name] = value
        return result

    def _made(self, made: Any, make: Callable[[Any], Any], value: Any) -> None:
        if self._seeder.importing:
            self._new.append(_Generator(made, make, value))


def _get_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return generator.get_state()
    return getattr(generator, "bit_generator", generator).state


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif hasattr(generator, "set_state"):
        generator.set_state(state)
    else:
        getattr(generator, "bit_generator", generator).state = state
