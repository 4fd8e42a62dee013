"""Puts back, before each run, the randomness that was set up when the tests were imported.

A module is imported once and its tests run many times, yet each run must start as it would in a process of its own.
So the seeds that a module sets, and the generators that it makes, are put back before every run. Numbers that it has
already drawn cannot be: if they ought to differ from run to run, the module `draws`, and needs a process for each seed.
That price is not paid for what the code under test draws from generators of its own as it loads its inner modules.
"""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Sequence

from .frames import caller
from .generators import comparable, get_state, set_state
from .seeding import MadeGenerator, Seeder

_IMPORT_SALT = 0x9E3779B9  # a module's numbers must not be the same as its test's


class _Scope:
    """What one file of tests did when it was imported. One more scope has all else, such as conftest.py."""

    def __init__(self) -> None:
        self.seeds: dict[str, Any] = {}  # that it gave to global generators, by library
        self.states: dict[str, Any] = {}  # of the global generators that it seeded and then drew from
        self.own_seed = False
        self.draws = False  # what any of its tests may rest on
        self.draws_data = False  # from a seeded generator of its own, which only matters to a test that reads its data


class _ModuleGenerator:
    """A generator that the project made at import, such as `RNG = np.random.default_rng()`."""

    def __init__(self, made: MadeGenerator) -> None:
        self.generator, self.make, self.seed, self.is_internal = made
        frame = caller()
        self.made_at = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        self.state = get_state(self.generator)
        self.drawn = False  # whether the import drew from it


class ImportState:
    """Follows the seeder while the tests are imported, and starts each run from where their imports left off."""

    def __init__(self, seeder: Seeder, seed: int) -> None:
        self._seeder = seeder
        self._seed = seed
        self._shared = _Scope()
        self._current = self._shared
        self._scopes: dict[str, _Scope] = {}  # by the file's path
        self._seeded_states: dict[str, Any] = {}  # each global generator's state when it was last seeded
        self._new_generators: list[_ModuleGenerator] = []  # of the current scope
        self._generators: list[_ModuleGenerator] = []
        seeder.on_library_seed = self._remember_state
        seeder.on_seed = self._note_seed
        seeder.on_generator = self._note_generator
        self._enter(self._shared)

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        """Credits all that happens inside it to this file of tests."""
        self._leave()
        self._enter(self._scopes.setdefault(path, _Scope()))
        try:
            yield
        finally:
            self._leave()
            self._enter(self._shared)

    def close(self) -> None:
        """Ends the time of imports."""
        self._leave()
        self._seeder.importing = False

    def draws(self, path: str, may_read_module_data: Callable[[], bool]) -> bool:
        """Says whether a test of this file rests on numbers that were drawn at import, and differ with the seed."""
        scopes = (self._shared, self._scopes.get(path, self._shared))
        if any(scope.draws for scope in scopes):
            return True
        return any(scope.draws_data for scope in scopes) and may_read_module_data()

    def begin_run(self, path: str, seed: int) -> None:
        """Seeds everything for a run of a test in this file."""
        self._seeder.begin(seed, shift=seed)
        for scope in (self._shared, self._scopes.get(path, _Scope())):
            self._restore(scope)
            self._seeder.own_seed |= scope.own_seed
        for made in self._generators:
            set_state(made.generator, self._state_for_run(made))

    def _state_for_run(self, made: _ModuleGenerator) -> Any:
        if made.drawn:
            return made.state
        if made.seed is None:
            return get_state(made.make(self._seeder.entropy(made.made_at, bits=32)))
        return get_state(made.make(self._seeder.shifted(made.seed)))

    def _restore(self, scope: _Scope) -> None:
        for library, seed in scope.seeds.items():
            generator = self._seeder.global_generators[library]
            generator.seed(self._seeder.shifted(seed))  # which reaches torch's GPUs too
            if library in scope.states:
                generator.set_state(scope.states[library])

    def _enter(self, scope: _Scope) -> None:
        self._current = scope
        self._seeder.begin(self._seed ^ _IMPORT_SALT, shift=self._seed)
        self._restore(self._shared)
        for library in self._seeder.global_generators:
            self._remember_state(library)

    def _leave(self) -> None:
        self._current.own_seed |= self._seeder.own_seed
        for library in self._seeder.global_generators:
            self._note_global_draws(library)
        for made in self._new_generators:
            self._note_draws(made)
            if sys.getrefcount(made.generator) > 2:  # else only `made` and this call still hold it
                self._generators.append(made)
                self._current.own_seed |= made.seed is not None and not made.drawn
        self._new_generators = []

    def _note_draws(self, made: _ModuleGenerator) -> None:
        state = get_state(made.generator)
        made.drawn = comparable(state) != comparable(made.state)
        made.state = state
        if not made.drawn or made.is_internal:
            return
        if made.seed is None:
            self._current.draws = True
        elif self._seeder.offset:
            self._current.draws_data = True

    def _note_global_draws(self, library: str) -> None:
        state = self._seeder.global_generators[library].get_state()
        if comparable(state) == self._seeded_states[library]:
            return
        has_fixed_seed = library in self._current.seeds or library in self._shared.seeds
        if self._seeder.offset or not has_fixed_seed:
            self._current.draws = True
        if has_fixed_seed:
            self._current.seeds.setdefault(library, self._shared.seeds.get(library))
            self._current.states[library] = state

    def _remember_state(self, library: str) -> None:
        if self._seeder.importing:
            self._seeded_states[library] = comparable(self._seeder.global_generators[library].get_state())

    def _note_seed(self, library: str, seed: Any, apply_seed: Callable[[], Any]) -> Any:
        if not self._seeder.importing:
            return apply_seed()
        self._note_global_draws(library)  # the new seed is about to hide them
        result = apply_seed()
        self._remember_state(library)
        self._current.states.pop(library, None)
        self._current.seeds.pop(library, None)
        if seed is not None:
            self._current.seeds[library] = seed
        return result

    def _note_generator(self, made: MadeGenerator) -> None:
        if self._seeder.importing:
            self._new_generators.append(_ModuleGenerator(made))


class ReplayedState:
    """Takes the place of `ImportState` in a replay, where each test starts from what the one before it left.

    A global generator that nobody has given a fixed seed could be in any state. So the replay's last test, which is
    the one in question, finds it as it would alone. Chance is then the same with the other tests and without them.
    """

    def __init__(self, seeder: Seeder, seed: int) -> None:
        self._seeder = seeder
        self._fixed: set[str] = set()  # the libraries whose global generator the project has seeded
        self._is_in_question: Iterator[bool] = iter(())  # for each run that is still to come
        seeder.on_seed = self._note_seed
        seeder.begin(seed ^ _IMPORT_SALT, shift=seed)

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        yield

    def close(self) -> None:
        self._seeder.importing = False

    def draws(self, path: str, may_read_module_data: Callable[[], bool]) -> bool:
        return False  # each seed has a process of its own anyway

    def begin_round(self, positions: Sequence[int]) -> None:
        self._is_in_question = (position == positions[-1] for position in positions)

    def begin_run(self, path: str, seed: int) -> None:
        if not next(self._is_in_question):
            return
        generators = self._seeder.global_generators
        left_behind = {library: generators[library].get_state() for library in self._fixed}
        self._seeder.begin(seed, shift=seed)
        for library, state in left_behind.items():
            generators[library].set_state(state)

    def _note_seed(self, library: str, seed: Any, apply_seed: Callable[[], Any]) -> Any:
        if seed is None:
            self._fixed.discard(library)
        else:
            self._fixed.add(library)
        return apply_seed()
