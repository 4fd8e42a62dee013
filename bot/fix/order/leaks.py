"""Finds by experiment which state a polluter leaks, and which other tests leak it too."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bot.fix.order.model import KIND_NAMES, Container, StateKind
from bot.probe.observers.state import StateOptions
from bot.support.formatting import cut_middle, printable
from bot.trials.model import TrialRun
from bot.trials.polluters import narrow
from bot.trials.replays import OutOfReplayTime, Replays
from collectors.masking.text import mask
from collectors.test_ids import file_of, without_parameters

_MAX_NAME_LENGTH = 120
_MAX_CASES = 2  # of one function, that are tried as polluters
_MAX_SUSPECTS = 60


@dataclass(frozen=True, kw_only=True)
class ChangedState:
    """One piece of state that a test left changed, as the probe reports it. Its value is never known here."""

    key: str
    kind: StateKind
    module: str = ""
    file: str | None = None  # of the module, if it is the project's
    path: Sequence[str] = ()  # to a variable; or the name of an environment variable, a file, a mock or a logger
    rebound: bool = False
    container: Container | None = None
    nested: bool = False
    added: bool = False  # the variable did not exist before
    descriptor: bool = False  # it was a static method or a class method
    seeded: bool = False  # a generator was given a fixed seed, and not only drawn from
    changed_in: tuple[str, int, str] | None = None  # the file, line and name of a function of the code under test

    @property
    def name(self) -> str:
        if self.container is Container.DEFAULTS:
            name = f"a default argument of {'.'.join([self.module, *self.path])}"
        elif self.kind is StateKind.VARIABLE:
            name = ".".join([self.module, *self.path])
        elif self.kind is StateKind.ENVIRONMENT:
            name = f"the environment variable {self.path[0]}"
        elif self.kind is StateKind.FILE:
            name = f'the file or folder "{self.path[0]}"'
        elif self.kind is StateKind.MOCK:
            name = f"the mocked attribute {self.path[0]}"
        elif self.kind in (StateKind.LOG_LEVEL, StateKind.LOGGER):
            logger = f'the logger "{".".join(self.path)}"' if self.path else "the root logger"
            name = KIND_NAMES[self.kind].replace("a logger", logger)
        elif self.kind.is_generator and not self.seeded:
            name = KIND_NAMES[self.kind].replace("the seed", "the position")
        else:
            name = KIND_NAMES[self.kind]
        return cut_middle(printable(mask(name)), _MAX_NAME_LENGTH)


@dataclass(frozen=True, kw_only=True)
class Leak:
    """Tests after which the victim fails, and the state whose putting back makes it pass again."""

    after: tuple[str, ...]
    states: tuple[ChangedState, ...] = ()  # none if no experiment found it
    polluter: str  # the one of them that changes this state
    is_unittest: bool = False
    at_import: bool = False  # importing the polluter's file is enough


def _changes_in(run: TrialRun) -> dict[str, ChangedState]:
    states = {}
    for facts in run.observed.get("state", {}).get("changed", ()):
        container = Container(facts["container"]) if facts.get("container") else None
        states[facts["key"]] = ChangedState(**facts | {"kind": StateKind(facts["kind"]), "container": container})
    return states


class LeakFinder:
    """Experiments with one victim and one seed."""

    def __init__(self, replays: Replays, seed: int) -> None:
        self._replays = replays
        self._seed = seed
        self._preload: list[str] = []

    def explain(self, after: Sequence[str], likely_keys: Sequence[str] = ()) -> Leak:
        """Finds the least state that has to be put back after these tests. `likely_keys` are tried first."""
        if likely_keys and self._passes_with(after, StateOptions(only=list(likely_keys)), likely_keys):
            return self._traced(after, likely_keys)
        if keys := [state.key for state in self._experiment(after, StateOptions())]:
            return self._traced(after, keys)

        file = file_of(after[-1])
        if file != file_of(self._replays.test) and self._replays.after([], self._seed, imported_first=[file]).failed:
            states = self._experiment([], StateOptions(around_import=file))
            return Leak(after=tuple(after), states=tuple(states), polluter=after[-1], at_import=True)
        return Leak(after=tuple(after), polluter=after[-1])

    def others_like(self, leaks: Sequence[Leak], tests: Sequence[str]) -> list[Leak]:
        """Finds more of these tests that change the same state, and after which the victim fails too."""
        keys = list(dict.fromkeys(state.key for leak in leaks for state in leak.states))
        known = {self._replays.test, *(test for leak in leaks for test in leak.after)}
        found = []
        with suppress(OutOfReplayTime):
            for test in self._changers(keys, [test for test in tests if test not in known]):
                if self._replays.after([test], self._seed).failed:
                    found.append(self.explain([test], keys))
                    keys += [state.key for state in found[-1].states if state.key not in keys]
        return found

    def _changers(self, keys: list[str], tests: Sequence[str]) -> list[str]:
        """Runs the tests in one process, each from a clean state, and returns those that leave it changed."""
        if not tests:
            return []
        options = StateOptions(only=keys, put_back=keys, preload=self._preload)
        with self._replays.within(self._replays.seconds_left / 2):
            runs = self._replays.run(tests, [self._seed], observers={"state": options}).runs
        cases: Counter[str] = Counter()
        changers = []
        for run in runs:
            function = without_parameters(run.test)
            is_leaking = any(state.seeded or not state.kind.is_generator for state in _changes_in(run).values())
            if is_leaking and cases[function] < _MAX_CASES:
                cases[function] += 1
                changers.append(run.test)
        return changers[:_MAX_SUSPECTS]

    def _experiment(self, after: Sequence[str], options: StateOptions) -> list[ChangedState]:
        """Watches the project's state first. If that is not it, also libraries and what the tests import late."""
        states, new_modules = self._narrow_changes(after, options)
        if states:
            return states
        earlier_preload = self._preload
        self._preload = list(dict.fromkeys([*earlier_preload, *new_modules]))
        states, _ = self._narrow_changes(after, options | StateOptions(libraries=True))
        if not states:
            self._preload = earlier_preload
        return states

    def _narrow_changes(self, after: Sequence[str], options: StateOptions) -> tuple[list[ChangedState], list[str]]:
        """Returns the state that matters, and the modules that were imported too late to be watched."""
        runs = self._observe(after, options)
        if len(runs) != len(after) + 1 or not runs[-1].failed:
            return [], []
        report = runs[-2] if after else runs[-1]
        changed = _changes_in(report)
        new_modules = report.observed.get("state", {}).get("new_modules", [])
        if not changed or not self._passes_with(after, options, list(changed)):
            return [], new_modules
        keys = narrow(list(changed), lambda keys: self._passes_with(after, options, keys))
        return [changed[key] for key in keys], new_modules

    def _traced(self, after: Sequence[str], keys: Sequence[str]) -> Leak:
        """Watches just this state, to see which test changes it, and in which function."""
        has_files = any(key.startswith("file:") for key in keys)
        options = StateOptions() if has_files else StateOptions(only=list(keys), trace=True)
        runs = self._observe(after, options)[: len(after)]
        changing = [run for run in runs if not _changes_in(run).keys().isdisjoint(keys)]
        if not changing:
            return Leak(after=tuple(after), polluter=after[-1])
        states = tuple(state for key, state in _changes_in(changing[-1]).items() if key in keys)
        leak = Leak(after=tuple(after), states=states, polluter=changing[0].test)
        return replace(leak, is_unittest=changing[0].observed["state"]["unittest"])

    def _passes_with(self, after: Sequence[str], options: StateOptions, keys: Sequence[str]) -> bool:
        runs = self._observe(after, options | StateOptions(put_back=list(keys), put_back_from=len(after)))
        return bool(runs) and runs[-1].test == self._replays.test and runs[-1].passed

    def _observe(self, after: Sequence[str], options: StateOptions) -> Sequence[TrialRun]:
        trial: dict[str, Any] = {"observers": {"state": options | StateOptions(preload=self._preload)}}
        if "around_import" in options:
            trial["imported_first"] = [options["around_import"]]
        return self._replays.run_whole([*after, self._replays.test], [self._seed], **trial).runs
