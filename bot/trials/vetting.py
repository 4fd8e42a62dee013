"""Tells a test's own failures from those that only a trial brings about.

CI runs a test once, in a new process, with no copy of it beside it. For speed, a trial runs several processes at once
and many rounds in each. So failures are checked, in this order:

1. A test whose first runs passed, and that now fails whatever the seed, has left something behind in its folder.
2. A failure that its seed brings back in a lone, new process is the test's own. Most end here.
3. Otherwise the runs are made again, one process at a time. If that cures it, those runs count instead.
4. If a process's later rounds differ from its first, or only echo it, the runs are made again with a process for each.

Where none of this settles the matter, the test is set aside and the trial says nothing of it: it has no runs, is not
stored, gives `fix` nothing to measure, re-enables nothing, and fails `audit --check`.
"""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from bot.trials.model import TrialEffect, TrialOutcome, TrialRun, UnreliableRuns
from bot.trials.runner import Batch, TrialRunner
from bot.trials.sandbox import Sandbox
from bot.verdicts.statistics import DOUBT, chance_of_so_many
from collectors.test_ids import file_of

MIN_SECONDS = 60  # for the checks, however little of a budget is left
_REPLAYS = 3
_HISTORY_REPLAYS = 2  # of all of a process's rounds up to a failure
_MAX_CAUSES_REPLAYED = 3  # of each test
_PROVOKING_ROUNDS = 500
_PROVOKING_SECONDS = 10
_COLD_DOUBT = 0.001  # stricter: one failure in a thousand runs falls in a first round about once in a hundred trials


def vet(outcome: TrialOutcome, batch: Batch, runner: TrialRunner, sandbox: Sandbox) -> TrialOutcome:
    """Returns the outcome with its unreliable runs made again or set aside. `batch` is the one that gave it."""
    vetting = _Vetting(outcome, batch, runner, sandbox)
    try:
        vetting.perform()
    except _CutShort:
        vetting.give_up()
    return outcome.with_unreliable_runs(vetting.unreliable, vetting.redone)


class _CutShort(Exception):
    """The time ran out, or the user interrupted."""


class _Vetting:
    """The checks of one trial's failures, and what they have found so far."""

    def __init__(self, outcome: TrialOutcome, batch: Batch, runner: TrialRunner, sandbox: Sandbox) -> None:
        self.unreliable: dict[str, UnreliableRuns] = {}
        self.redone: dict[str, list[TrialRun]] = {}
        self._batch = batch
        self._runner = runner
        self._sandbox = sandbox
        self._tests = outcome.tests
        self._runs = outcome.by_test()
        self._failing = {test: runs for test, runs in self._runs.items() if _failures(runs)}
        processes = sorted({run.process for run in outcome.runs})
        self._first_processes = set(processes[: batch.workers])
        self._side_by_side = batch.workers > 1
        self._unchecked = set(self._failing)  # tests whose checks are not done yet
        self._confirmed: set[str] = set()  # tests with at least one failure that is known to be their own
        self._trial_seconds = sandbox.seconds_used
        self._deadline: float | None = None
        seconds_left = sandbox.seconds_left_of_budget
        if seconds_left is not None:
            self._deadline = time.monotonic() + max(seconds_left, MIN_SECONDS)

    def perform(self) -> None:
        for test, runs in self._failing.items():
            if any(self._ran_as_in_ci(run) for run in _failures(runs)):
                self._confirmed.add(test)
        self._set_aside_leftovers()
        unexplained = self._replay_failures()
        if unexplained and self._side_by_side:
            lone_runs = self._run_one_at_a_time(unexplained)
        else:
            lone_runs = {test: self._failing[test] for test in unexplained}
        stateful = self._find_stateful_tests(lone_runs)
        self._unchecked = set(stateful)
        if stateful:
            self._run_in_new_processes(stateful, lone_runs)

    def give_up(self) -> None:
        """Sets aside each failing test for which no failure has been confirmed yet."""
        for test in self._unchecked.intersection(self._failing) - self._confirmed:
            reason = (
                f"{_tally(self._failing[test])}, "
                "and there was no time left to check that it would fail under its own runner too."
            )
            self._set_aside(test, TrialEffect.UNCHECKED, reason)

    def _ran_as_in_ci(self, run: TrialRun) -> bool:
        return not run.repeated and not self._side_by_side

    # Step 1.

    def _set_aside_leftovers(self) -> None:
        for test, runs in self._failing.items():
            passes = [run for run in runs if run.passed]
            if not passes or not all(self._ran_at_the_start(run) for run in passes):
                continue
            if all(self._fails_alone(test, passes[0].seed) for _ in range(_REPLAYS)):
                reason = (
                    "It passed at first, and has failed ever since, in new processes and with that seed too: "
                    "it seems to leave a file or the like behind. Make it clean up after itself."
                )
                self._set_aside(test, TrialEffect.LEFTOVERS, reason)

    def _ran_at_the_start(self, run: TrialRun) -> bool:
        return not run.repeated and run.process in self._first_processes

    # Step 2.

    def _replay_failures(self) -> list[str]:
        """Runs failed seeds again, and returns the tests with a kind of failure that did not come back."""
        to_replay = []
        for test in self._failing:
            if test in self._unchecked:
                to_replay += self._worth_replaying(test)
        self._unchecked = {run.test for run in to_replay}

        # Tests that failed with one seed share a process.
        by_seed: dict[int, list[TrialRun]] = defaultdict(list)
        for run in to_replay:
            by_seed[run.seed].append(run)
        unexplained = set()
        for seed, failed_runs in by_seed.items():
            replays = self._run_whole(Batch([seed], [run.test for run in failed_runs]))
            came_back = {(run.test, run.rough_cause) for run in _failures(replays)}
            for run in failed_runs:
                if (run.test, run.rough_cause) in came_back:
                    self._confirmed.add(run.test)
                else:
                    unexplained.add(run.test)
        self._unchecked = unexplained
        return [test for test in self._tests if test in unexplained]

    def _worth_replaying(self, test: str) -> list[TrialRun]:
        """Returns the last failure of each of its commonest causes: the one with the most runs before it."""
        by_cause: dict[Hashable, list[TrialRun]] = defaultdict(list)
        for run in _failures(self._failing[test]):
            by_cause[run.rough_cause].append(run)
        commonest = sorted(by_cause.values(), key=len, reverse=True)[:_MAX_CAUSES_REPLAYED]
        last_failures = [runs[-1] for runs in commonest]
        return [run for run in last_failures if not self._ran_as_in_ci(run)]

    # Step 3.

    def _run_one_at_a_time(self, tests: list[str]) -> dict[str, list[TrialRun]]:
        """Makes the runs again in one process at a time, and returns those of the tests that still fail."""
        batch = Batch(self._batch.seeds, self._with_all_before(tests))
        again = self._run(batch, self._half_of_the_time())
        self._require_time()
        still_failing = {}
        for test, lone_runs in _runs_by_test(again, tests).items():
            self._compare_with_lone_runs(test, lone_runs)
            if _failures(lone_runs):
                still_failing[test] = lone_runs
            else:
                self._unchecked.discard(test)
        return still_failing

    def _compare_with_lone_runs(self, test: str, lone_runs: list[TrialRun]) -> None:
        side_by_side = self._failing[test]
        never_failed_alone = not _failures(lone_runs) and test not in self._confirmed
        clashes = _fails_more(side_by_side, lone_runs, DOUBT)
        if never_failed_alone and not clashes:
            clashes = self._clashes_when_provoked(test)
        if clashes:
            reason = (
                f"{_tally(side_by_side)} beside other processes of the trial, so its runs were made again one at a "
                "time. It may share a file, a port or a device with its own copy: --workers 1 avoids that."
            )
            self._replace_runs(test, TrialEffect.SIDE_BY_SIDE, reason, lone_runs)
        elif never_failed_alone:
            reason = (
                f"{_tally(side_by_side)} beside other processes of the trial, and none of {len(lone_runs):,} alone. "
                "That may be a rare flake, or a clash with its own copy: try more runs with --workers 1."
            )
            self._set_aside(test, TrialEffect.SIDE_BY_SIDE, reason)

    def _clashes_when_provoked(self, test: str) -> bool:
        """Has two processes run nothing but this test. Brief runs otherwise meet too seldom to tell by."""
        seed = _failures(self._failing[test])[0].seed
        neighbour = seed - 1 if seed > 1 else seed + 1
        seeds = [seed, neighbour] * _PROVOKING_ROUNDS
        together = self._run(Batch(seeds, [test], workers=2), _PROVOKING_SECONDS)
        if not _failures(together):
            return False
        alone = self._run(Batch(seeds[: len(together)], [test]), _PROVOKING_SECONDS)
        return _fails_more(together, alone, DOUBT)

    # Step 4.

    def _find_stateful_tests(self, lone_runs: dict[str, list[TrialRun]]) -> list[str]:
        """Returns the tests whose state carries over from one run to the next."""
        stateful = [test for test, runs in lone_runs.items() if self._fails_by_repetition(test, runs)]
        for test in self._tests:
            if test in stateful or test in self.unreliable:
                continue
            if self._passes_by_repetition(test) or self._echoes_first_round(test):
                stateful.append(test)
        return stateful

    def _fails_by_repetition(self, test: str, runs: Sequence[TrialRun]) -> bool:
        first, later = _first_and_later_rounds(runs)
        if _fails_more(later, first, DOUBT):
            return True
        if _failures(first):
            return False
        # It may fail only now and then, as when a leak fills something up. Then it fails at the same place each time.
        failed = _failures(later)[0]
        seeds_so_far = [run.seed for run in runs if run.process == failed.process and run.seed <= failed.seed]
        for _ in range(_HISTORY_REPLAYS):
            again = self._run_whole(Batch(seeds_so_far, self._with_its_file(test)))
            failing_seeds = [run.seed for run in _failures(again) if run.test == test]
            if failing_seeds != [failed.seed]:
                return False
        return not self._fails_alone(test, failed.seed)

    def _passes_by_repetition(self, test: str) -> bool:
        """Says whether it fails only while a cache is cold. That fails in CI always, however often it passes here."""
        if test not in self._failing:
            return False
        first, later = _first_and_later_rounds(self._failing[test])
        if _fails_more(first, later, _COLD_DOUBT):
            return True
        later_passes = [run for run in later if run.passed]
        if not later_passes or any(run.passed for run in first):
            return False
        return self._fails_alone(test, later_passes[0].seed)

    def _echoes_first_round(self, test: str) -> bool:
        """Says whether it caches its random inputs, and so gives one sample in each process, however many rounds."""
        by_process: dict[int, Hashable] = {}
        for run in self._runs[test]:
            trace = run.input_trace
            if by_process.setdefault(run.process, trace) != trace:
                return False
        if len(set(by_process.values())) < 2:  # nothing shows that its inputs are random at all
            return False
        # If the hash seed is what decides, a new process gives the same again.
        _, later = _first_and_later_rounds(self._runs[test])
        suspects = _failures(later) or later
        for run in suspects[:_REPLAYS]:
            if any(again.input_trace != run.input_trace for again in self._run_alone(test, run.seed)):
                return True
        return False

    def _run_in_new_processes(self, tests: list[str], lone_runs: dict[str, list[TrialRun]]) -> None:
        """Makes the runs again with a process for each seed."""
        # That is slow, so it gets what is left of the budget, or else as long as the trial took.
        seconds = None if self._deadline else max(self._trial_seconds, MIN_SECONDS)
        batch = Batch(self._batch.seeds, self._with_all_before(tests), process_for_each_seed=True)
        again = self._run(batch, seconds)
        for test, new_runs in _runs_by_test(again, tests).items():
            old_runs = lone_runs.get(test, self._runs[test])
            first, later = _first_and_later_rounds(old_runs)
            # A first round was in a new process too, so it stands for a seed that there was no time for.
            new_seeds = {run.seed for run in new_runs}
            new_runs += [run for run in first if run.seed not in new_seeds]
            reason = "State carries over from one of its runs to the next, so only runs in new processes are counted."
            if _failures(old_runs):
                first_failures = len(_failures(first))
                reason += f" {_tally(later)} that were repeats, and {first_failures:,} of the other {len(first):,}."
            self._replace_runs(test, TrialEffect.REPEATED, reason, new_runs)

    # What the steps share.

    def _replace_runs(self, test: str, effect: TrialEffect, reason: str, runs: list[TrialRun]) -> None:
        self.unreliable[test] = UnreliableRuns(effect, reason, tuple(self._runs[test]), settled=True)
        self.redone[test] = runs

    def _set_aside(self, test: str, effect: TrialEffect, reason: str) -> None:
        self.unreliable[test] = UnreliableRuns(effect, reason, tuple(self._failing[test]))
        self.redone.pop(test, None)
        self._unchecked.discard(test)

    def _with_all_before(self, tests: Sequence[str]) -> Sequence[str]:
        """Returns these tests and all that their runner would run before them, which they may need or suffer from."""
        last = max(self._tests.index(test) for test in tests)
        return self._tests[: last + 1]

    def _with_its_file(self, test: str) -> list[str]:
        file = file_of(test)
        return [other for other in self._tests if file_of(other) == file]

    def _run_alone(self, test: str, seed: int) -> list[TrialRun]:
        """Runs a test in a lone, new process, after only the tests that come before it in its file."""
        in_its_file = self._with_its_file(test)
        runs = self._run_whole(Batch([seed], in_its_file[: in_its_file.index(test) + 1]))
        return [run for run in runs if run.test == test]

    def _fails_alone(self, test: str, seed: int) -> bool:
        return any(run.failed for run in self._run_alone(test, seed))

    def _run_whole(self, batch: Batch) -> list[TrialRun]:
        """Runs all of a batch, or raises _CutShort."""
        runs = self._run(batch, seconds=None)
        self._require_time()
        return runs

    def _run(self, batch: Batch, seconds: float | None) -> list[TrialRun]:
        """Runs as much of a batch as fits in these seconds, and in the time that is left."""
        self._require_time()
        deadlines = []
        if self._deadline is not None:
            deadlines.append(self._deadline)
        if seconds is not None:
            deadlines.append(time.monotonic() + seconds)
        self._sandbox.run_until(min(deadlines, default=None))
        return self._runner.run(batch)

    def _half_of_the_time(self) -> float | None:
        if self._deadline is None:
            return None
        return (self._deadline - time.monotonic()) / 2

    def _require_time(self) -> None:
        out_of_time = self._deadline is not None and time.monotonic() >= self._deadline
        if out_of_time or self._sandbox.interrupted:
            raise _CutShort


def _failures(runs: Iterable[TrialRun]) -> list[TrialRun]:
    return [run for run in runs if run.failed]


def _runs_by_test(runs: Iterable[TrialRun], tests: Sequence[str]) -> dict[str, list[TrialRun]]:
    """Groups the runs of these tests, and drops those of any other."""
    grouped: dict[str, list[TrialRun]] = {test: [] for test in tests}
    for run in runs:
        if run.test in grouped:
            grouped[run.test].append(run)
    return grouped


def _first_and_later_rounds(runs: Sequence[TrialRun]) -> tuple[list[TrialRun], list[TrialRun]]:
    first = [run for run in runs if not run.repeated]
    later = [run for run in runs if run.repeated]
    return first, later


def _fails_more(these: Sequence[TrialRun], those: Sequence[TrialRun], doubt: float) -> bool:
    """Says whether these runs fail so much more often than those that chance is an unlikely reason."""
    return chance_of_so_many(len(_failures(these)), len(these), len(_failures(those)), len(those)) < doubt


def _tally(runs: Sequence[TrialRun]) -> str:
    return f"It failed {len(_failures(runs)):,} of {len(runs):,} runs"
