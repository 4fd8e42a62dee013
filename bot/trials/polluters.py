"""Finds the tests after which another one ends otherwise than it does alone. `stress`, `fix` and `verify` share it."""

import math
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.support.formatting import counted
from bot.trials.model import TrialRun
from bot.trials.replays import OutOfReplayTime, Replays
from bot.verdicts.statistics import DOUBT, chance_of_so_many
from collectors.test_ids import file_of, holder_of

_MIN_PAIRS = 3  # of runs with and without the others
_MAX_PAIRS = 20
_SHARE_FOR_REPEATS = 0.25  # of the time that is left, for the test's own runs between the others
_MAX_TRIED_SINGLY = 30
_MAX_SEEDS_ALONE = 3

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class OrderFinding:
    """The tests that change how another one ends, if they run first."""

    after: tuple[str, ...]
    run: TrialRun  # of the test, after them
    pairs: int  # of replays with and without them, which confirmed it
    changed: int  # of those, how often it ended otherwise after them
    changed_alone: int = 0  # and how often it did so without them


def narrow(items: Sequence[Item], is_enough: Callable[[Sequence[Item]], bool]) -> list[Item]:
    """Returns as few of the items as are still enough, in their order. All of them together must be enough."""

    def search(before: list[Item], rest: list[Item], behind: list[Item]) -> list[Item]:
        if len(rest) <= 1:
            return rest
        middle = len(rest) // 2
        early, late = rest[:middle], rest[middle:]
        for half in (late, early):
            if is_enough([*before, *half, *behind]):
                return search(before, half, behind)
        # Something from each half is needed.
        late = search([*before, *early], late, behind)
        early = search(before, early, [*late, *behind])
        return [*early, *late]

    return search([], list(items), [])


class PolluterSearch:
    """One search, nearest tests first. For a test that fails alone, it looks for those that make it pass."""

    def __init__(self, replays: Replays, seed: int = 1, *, fails_alone: bool = False, more_seeds: int = 0) -> None:
        """`more_seeds` are tried at the end, for state that only makes a failure more likely."""
        self._replays = replays
        self._test = replays.test
        self._seed = seed
        self._fails_alone = fails_alone
        self._more_seeds = 0 if fails_alone else more_seeds
        self._alone: TrialRun | None = None
        self._can_repeat = not fails_alone  # whether it may run several times in one process
        self._tried: set[str] = set()
        self._is_complete = False
        self._false_alarms = 0  # changes that no other test was shown to cause

    @property
    def extent(self) -> str:
        """Says in one sentence how far a search got that found nothing."""
        if self._alone is None:
            return "There was no time to run it after other tests."
        if not self._is_as_usual(self._alone):
            return "It was not run after other tests, since its run alone did not end as the earlier ones had."
        if self._is_complete and not self._tried:
            return "There is no other test that could run before it."
        ending = "failed" if self._fails_alone else "passed"
        if self._is_complete:
            return f"It also {ending} after the suite's {counted(len(self._tried), 'other test')}."
        if not self._tried:
            return "There was no time to run it after other tests."
        return (
            f"It also {ending} after the {counted(len(self._tried), 'nearest test')}; there was no time for the rest."
        )

    def find(self, among: Sequence[str] | None = None, seconds_once_seen: float = 0) -> OrderFinding | None:
        """Searches these tests, or else the suite. Once a change is seen, it may take `seconds_once_seen` longer."""
        replays = self._replays
        try:
            if not self._find_usual_seed():
                return None
            for suspects in self._suspicious_orders(among):
                replays.deadline += seconds_once_seen
                if finding := self._pin_down(suspects):
                    return finding
                self._false_alarms += 1
                replays.deadline -= seconds_once_seen
        except OutOfReplayTime:
            return None
        return None

    def _find_usual_seed(self) -> bool:
        """Moves on to a seed with which it ends alone as it usually does, since it may be randomly flaky too."""
        for _ in range(_MAX_SEEDS_ALONE):
            self._alone = self._replays.after([], self._seed)
            if not self._is_changed(self._alone):
                return self._is_as_usual(self._alone)
            self._false_alarms += 1
            self._seed += 1
        return False

    def _is_as_usual(self, run: TrialRun) -> bool:
        return run.failed if self._fails_alone else run.passed

    def _is_changed(self, run: TrialRun) -> bool:
        return run.passed if self._fails_alone else run.failed

    def _changes(self, others: Sequence[str]) -> bool:
        return self._is_changed(self._replays.after(others, self._seed))

    # Step 1: find any order in which it ends otherwise.

    def _suspicious_orders(self, among: Sequence[str] | None) -> Iterator[Sequence[str]]:
        others: list[str] = []
        for circle in self._circles() if among is None else [among]:
            if self._tried.issuperset(set(circle) - {self._test}):
                continue
            others = self._ending_as_in_ci(circle)
            if self._can_repeat and len(others) > 1:
                yield from self._between_others([test for test in others if test not in self._tried])
            if self._changes(others):
                yield others
            # A later test may clean up after the one that matters, but not in both directions.
            if not self._can_repeat and len(others) > 1 and self._changes(others[::-1]):
                yield others[::-1]
            self._tried.update(others)
        self._is_complete = True
        if not self._can_repeat and not self._fails_alone:
            nearest_first = sorted(others, key=lambda test: -len(posixpath.commonprefix([test, self._test])))
            yield from ([test] for test in nearest_first[:_MAX_TRIED_SINGLY] if self._changes([test]))
        for _ in range(self._more_seeds if others else 0):
            self._seed += 1
            if self._changes(others) and not self._changes([]):
                yield others

    def _circles(self) -> Iterator[Sequence[str]]:
        """Yields the tests of its class, its file, its folder and the suite."""
        file = file_of(self._test)
        in_file = self._replays.tests_in([file])
        yield [test for test in in_file if test.startswith(f"{holder_of(self._test)}::")]
        yield in_file
        if folder := posixpath.dirname(file):
            yield self._replays.tests_in([folder])
        yield self._replays.tests_in([])

    def _ending_as_in_ci(self, circle: Sequence[str]) -> list[str]:
        """Puts the tests that usually follow it first. A shuffled or sharded CI may run those before it too."""
        if self._test not in circle:
            return list(circle)
        position = circle.index(self._test)
        return [*circle[position + 1 :], *circle[:position]]

    def _between_others(self, others: Sequence[str]) -> Iterator[Sequence[str]]:
        """Runs it after each of the others in one process, so that no later test can clean up unseen."""
        assert self._alone
        affordable_runs = _SHARE_FOR_REPEATS * self._replays.seconds_left / max(self._alone.seconds, 1e-3)
        step = math.ceil(len(others) / max(affordable_runs, 1))
        order = []
        for start in range(0, len(others), step):
            order += [*others[start : start + step], self._test]
        runs = self._replays.run(order, [self._seed], stop_at_failure=True).runs

        cleared: list[str] = []
        latest: list[str] = []
        for run in runs:
            if run.test != self._test:
                latest.append(run.test)
            elif not run.failed:
                cleared += latest
                self._tried.update(latest)
                latest = []
        if not any(run.failed for run in runs if run.test == self._test):
            return
        if self._changes(latest):
            yield latest
        elif cleared and self._changes([*cleared, *latest]):
            yield [*cleared, *latest]
        else:
            self._false_alarms += 1
        self._can_repeat = False  # its own earlier runs may have failed it

    # Step 2: narrow the order down, and rule chance out.

    def _pin_down(self, suspects: Sequence[str]) -> OrderFinding | None:
        if len(suspects) > 1 and not any(self._changes(suspects) for _ in range(2)):
            return None  # narrowing down a chance failure would end with the whole list, and take long
        return self._confirm(narrow(suspects, self._changes))

    def _confirm(self, after: Sequence[str]) -> OrderFinding | None:
        """Replays it with and without these tests. The runs that led to them are no evidence: they were picked."""
        changed: list[TrialRun] = []
        changed_alone = 0
        for pairs in range(1, _MAX_PAIRS + 1):
            run = self._replays.after(after, self._seed)
            if self._is_changed(run):
                changed.append(run)
            if self._changes([]):
                changed_alone += 1
            if pairs < _MIN_PAIRS:
                continue
            if len(changed) <= changed_alone:
                return None
            if self._is_beyond_chance(pairs, len(changed), changed_alone):
                return OrderFinding(tuple(after), changed[0], pairs, len(changed), changed_alone)
        return None

    def _is_beyond_chance(self, pairs: int, changed: int, changed_alone: int) -> bool:
        # Most victims leave nothing to chance, and are not worth more replays than these.
        if not self._false_alarms and changed == pairs and not changed_alone:
            return True
        # Each suspect is another opening for chance. These shares of the doubt add up to less than the whole.
        doubt = DOUBT / 2 / (1 + self._false_alarms) ** 2
        return chance_of_so_many(changed, pairs, changed_alone, pairs) < doubt
