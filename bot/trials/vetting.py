"""Telling a test's own failures from those that only a trial brings about.

CI runs a test once, in a new process, with no copy of it beside it. For speed, a trial runs several processes at once
and many rounds in each. So failures are checked, in this order:

1. A test whose first runs passed, and that now fails whatever the seed, has left something behind in its folder.
2. A failure that its seed brings back in a lone, new process is the test's own. Most end here.
3. Otherwise the runs are made again, one process at a time. If that cures it, those runs count instead.
4. If a process's later rounds differ from its first, or only echo it, the runs are made again with a process for each.

Where none of this settles the matter, the test is set aside and the trial says nothing of it.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bot.trials.model import TrialEffect, TrialOutcome, TrialRun, UnreliableRuns
from bot.trials.runner import Batch, TrialRunner
from bot.trials.sandbox import Sandbox
from bot.verdicts.statistics import DOUBT, chance_of_so_many

MIN_SECONDS = 60  # for the checks, however little of a budget is left
_REPLAYS = 3
_CAUSES_REPLAYED = 3  # of each test
_PROVOKING_ROUNDS = 500
_PROVOKING_SECONDS = 10
_COLD_DOUBT = 0.001  # stricter: one failure in a thousand runs falls in a first round about once in a hundred trials

Cause = tuple[object, ...]
Sample = tuple[object, ...]


def vet(outcome: TrialOutcome, batch: Batch, runner: TrialRunner, sandbox: Sandbox) -> TrialOutcome:
    """`batch` is the one that gave this outcome."""
    vetting = _Vetting(outcome, batch, runner, sandbox)
    try:
        vetting.perform()
    except _CutShort:
        vetting.give_up()
    return outcome.with_doubts(vetting.doubts, vetting.redone)


class _CutShort(Exception):
    """The time ran out, or the user interrupted."""


class _Vetting:
    def __init__(self, outcome: TrialOutcome, batch: Batch, runner: TrialRunner, sandbox: Sandbox) -> None:
        self.doubts: dict[str, UnreliableRuns] = {}
        self.redone: dict[str, list[TrialRun]] = {}
        self._tests = outcome.tests
        self._batch, self._runner, self._sandbox = batch, runner, sandbox
        self._runs = outcome.by_test()
        self._failing = {test: runs for test, runs in self._runs.items() if _failures(runs)}
        processes = sorted({run.process for run in outcome.runs})
        self._first_processes = set(processes[: batch.workers])
        self._side_by_side = batch.workers > 1
        self._unsettled = set(self._failing)
        self._confirmed: set[str] = set()  # tests with at least one failure that is known to be their own
        self._trial_seconds = sandbox.seconds_used
        left = sandbox.seconds_left_of_budget
        self._deadline = None if left is None else time.monotonic() + max(left, MIN_SECONDS)

    def perform(self) -> None:
        for test, runs in self._failing.items():
            if any(map(self._is_plain, _failures(runs))):
                self._confirmed.add(test)
        self._set_aside_leftovers()
        unexplained = self._replay_failures()
        serial = {test: self._failing[test] for test in unexplained}
        if unexplained and self._side_by_side:
            serial = self._run_one_at_a_time(unexplained)
        repeated = [test for test, runs in serial.items() if self._fails_by_repetition(test, runs)]
        for test in self._tests:
            if test not in repeated and (self._passes_by_repetition(test) or self._echoes_first_round(test)):
                repeated.append(test)
        self._unsettled = set(repeated)
        if repeated:
            self._run_in_new_processes(repeated, serial)

    def give_up(self) -> None:
        for test in self._unsettled.intersection(self._failing) - self._confirmed:
            why = "and there was no time left to check that it would fail under its own runner too"
            self._set_aside(test, TrialEffect.UNCHECKED, f"{_tally(self._failing[test])}, {why}.")

    def _is_plain(self, run: TrialRun) -> bool:
        return not (run.repeated or self._side_by_side)

    def _set_aside_leftovers(self) -> None:
        for test, runs in self._failing.items():
            passes = [run for run in runs if run.passed]
            if not passes or any(run.repeated or run.process not in self._first_processes for run in passes):
                continue
            if all(self._fails_alone(test, passes[0].seed) for _ in range(_REPLAYS)):
                reason = (
                    "It passed at first, and has failed ever since, in new processes and with that seed too: "
                    "it seems to leave a file or the like behind. Make it clean up after itself."
                )
                self._set_aside(test, TrialEffect.LEFTOVERS, reason)

    def _replay_failures(self) -> list[str]:
        """The tests with a kind of failure that did not come back. Tests that failed with one seed share a process."""
        by_seed: dict[int, list[TrialRun]] = defaultdict(list)
        for test in self._failing:
            if test in self._unsettled:
                for run in self._worth_replaying(test):
                    by_seed[run.seed].append(run)
        waiting = [run for runs in by_seed.values() for run in runs]
        self._unsettled = {run.test for run in waiting}
        unexplained = set()
        for seed, failed in by_seed.items():
            again = self._whole(Batch([seed], [run.test for run in failed]))
            seen = {(run.test, _cause(run)) for run in _failures(again)}
            for run in failed:
                if (run.test, _cause(run)) in seen:
                    self._confirmed.add(run.test)
                else:
                    unexplained.add(run.test)
        self._unsettled = unexplained
        return [test for test in self._tests if test in unexplained]

    def _worth_replaying(self, test: str) -> list[TrialRun]:
        """Of each of its commonest causes, the last failure: the one with the most runs before it."""
        by_cause: dict[Cause, list[TrialRun]] = defaultdict(list)
        for run in _failures(self._failing[test]):
            by_cause[_cause(run)].append(run)
        commonest = sorted(by_cause.values(), key=len, reverse=True)[:_CAUSES_REPLAYED]
        return [runs[-1] for runs in commonest if not self._is_plain(runs[-1])]

    def _run_one_at_a_time(self, tests: list[str]) -> dict[str, list[TrialRun]]:
        """Returns the runs of those tests that still fail."""
        again = self._run(Batch(self._batch.seeds, self._up_to(tests)), self._half_of_the_time())
        self._require_time()
        still_failing = {}
        for test, runs in _of_tests(again, tests).items():
            before = self._failing[test]
            if _fails_more(before, runs, DOUBT) or (not _failures(runs) and self._collides(test)):
                reason = (
                    f"{_tally(before)} beside other processes of the trial, so its runs were made again one at a "
                    "time. It may share a file, a port or a device with its own copy: --workers 1 avoids that."
                )
                self._replace(test, TrialEffect.SIDE_BY_SIDE, reason, runs)
            elif not _failures(runs) and test not in self._confirmed:
                reason = (
                    f"{_tally(before)} beside other processes of the trial, and none of {len(runs):,} alone. "
                    "That may be a rare flake, or a clash with its own copy: try more runs with --workers 1."
                )
                self._set_aside(test, TrialEffect.SIDE_BY_SIDE, reason)
            if _failures(runs):
                still_failing[test] = runs
            else:
                self._unsettled.discard(test)
        return still_failing

    def _collides(self, test: str) -> bool:
        """Brief runs seldom meet, which leaves too few failures to tell by. Here two processes run nothing else."""
        if test in self._confirmed:
            return False
        seed = _failures(self._failing[test])[0].seed
        seeds = [seed, seed - 1 if seed > 1 else seed + 1] * _PROVOKING_ROUNDS
        together = self._run(Batch(seeds, [test], workers=2), _PROVOKING_SECONDS)
        if not _failures(together):
            return False
        alone = self._run(Batch(seeds[: len(together)], [test]), _PROVOKING_SECONDS)
        return _fails_more(together, alone, DOUBT)

    def _fails_by_repetition(self, test: str, runs: Sequence[TrialRun]) -> bool:
        first, later = _first_and_later_rounds(runs)
        if _fails_more(later, first, DOUBT):
            return True
        if _failures(first):
            return False
        # It may fail only now and then, as when a leak fills something up. Then it fails at the same place each time.
        failed = _failures(later)[0]
        history = [run.seed for run in runs if run.process == failed.process and run.seed <= failed.seed]
        for _ in range(2):
            again = _of_tests(self._whole(Batch(history, self._with_its_file(test))), [test])[test]
            if [run.seed for run in _failures(again)] != [failed.seed]:
                return False
        return not self._fails_alone(test, failed.seed)

    def _passes_by_repetition(self, test: str) -> bool:
        """What fails only while a cache is cold fails in CI every time, however often it passes here."""
        if test in self.doubts or test not in self._failing:
            return False
        first, later = _first_and_later_rounds(self._failing[test])
        if _fails_more(first, later, _COLD_DOUBT):
            return True
        passes = [run for run in later if run.passed]
        if not passes or any(run.passed for run in first):
            return False
        return self._fails_alone(test, passes[0].seed)

    def _echoes_first_round(self, test: str) -> bool:
        """A test that caches its random inputs gives one sample in each process, however many rounds that runs."""
        if test in self.doubts:
            return False
        by_process: dict[int, Sample] = {}
        for run in self._runs[test]:
            sample = _sample(run)
            if by_process.setdefault(run.process, sample) != sample:
                return False
        if len(set(by_process.values())) < 2:
            return False
        _, later = _first_and_later_rounds(self._runs[test])
        # If the hash seed is what decides, a new process gives the same again.
        suspects = (_failures(later) or later)[:_REPLAYS]
        return any(_sample(again) != _sample(run) for run in suspects for again in self._run_alone(test, run.seed))

    def _run_in_new_processes(self, tests: list[str], serial: dict[str, list[TrialRun]]) -> None:
        """That is slow, so it gets as long as the trial took, or what is left of the budget."""
        seconds = None if self._deadline else max(self._trial_seconds, MIN_SECONDS)
        batch = Batch(self._batch.seeds, self._up_to(tests), process_for_each_seed=True)
        for test, runs in _of_tests(self._run(batch, seconds), tests).items():
            before = serial.get(test, self._runs[test])
            first, later = _first_and_later_rounds(before)
            seeds = {run.seed for run in runs}
            runs += [run for run in first if run.seed not in seeds]
            reason = "State carries over from one of its runs to the next, so only runs in new processes are counted."
            if _failures(before):
                reason += (
                    f" {_tally(later)} that were repeats, and {len(_failures(first)):,} of the other {len(first):,}."
                )
            self._replace(test, TrialEffect.REPEATED, reason, runs)

    def _up_to(self, tests: Sequence[str]) -> Sequence[str]:
        """These tests and all that their runner would run before them, which they may need or suffer from."""
        return self._tests[: max(map(self._tests.index, tests)) + 1]

    def _with_its_file(self, test: str) -> list[str]:
        file = test.partition("::")[0]
        return [other for other in self._tests if other.partition("::")[0] == file]

    def _run_alone(self, test: str, seed: int) -> list[TrialRun]:
        """In a lone, new process, after only the tests that come before it in its file."""
        in_its_file = self._with_its_file(test)
        runs = self._whole(Batch([seed], in_its_file[: in_its_file.index(test) + 1]))
        return [run for run in runs if run.test == test]

    def _fails_alone(self, test: str, seed: int) -> bool:
        return bool(_failures(self._run_alone(test, seed)))

    def _replace(self, test: str, artifact: TrialEffect, reason: str, runs: list[TrialRun]) -> None:
        self.doubts[test] = UnreliableRuns(artifact, reason, tuple(self._runs[test]), settled=True)
        self.redone[test] = runs

    def _set_aside(self, test: str, artifact: TrialEffect, reason: str) -> None:
        self.doubts[test] = UnreliableRuns(artifact, reason, tuple(self._failing[test]))
        self.redone.pop(test, None)
        self._unsettled.discard(test)

    def _whole(self, batch: Batch) -> list[TrialRun]:
        runs = self._run(batch, None)
        self._require_time()
        return runs

    def _run(self, batch: Batch, seconds: float | None) -> list[TrialRun]:
        self._require_time()
        deadlines = [self._deadline, None if seconds is None else time.monotonic() + seconds]
        self._sandbox.run_until(min(filter(None, deadlines), default=None))
        return self._runner.run(batch)

    def _half_of_the_time(self) -> float | None:
        return None if self._deadline is None else (self._deadline - time.monotonic()) / 2

    def _require_time(self) -> None:
        if self._sandbox.interrupted or (self._deadline is not None and time.monotonic() >= self._deadline):
            raise _CutShort


def _failures(runs: Iterable[TrialRun]) -> list[TrialRun]:
    return [run for run in runs if run.failed]


def _cause(run: TrialRun) -> Cause:
    assert run.failure
    signature = run.failure.signature
    return signature.kind, signature.exception, signature.file, signature.line


def _sample(run: TrialRun) -> Sample:
    """All that is known of a run's inputs."""
    return run.failed, *((reading.max_abs, reading.scale) for reading in run.readings)


def _of_tests(runs: Iterable[TrialRun], tests: Sequence[str]) -> dict[str, list[TrialRun]]:
    grouped: dict[str, list[TrialRun]] = {test: [] for test in tests}
    for run in runs:
        if run.test in grouped:
            grouped[run.test].append(run)
    return grouped


def _first_and_later_rounds(runs: Sequence[TrialRun]) -> tuple[list[TrialRun], list[TrialRun]]:
    return [run for run in runs if not run.repeated], [run for run in runs if run.repeated]


def _fails_more(these: Sequence[TrialRun], those: Sequence[TrialRun], doubt: float) -> bool:
    """Whether chance is an unlikely reason for the difference."""
    return chance_of_so_many(len(_failures(these)), len(these), len(_failures(those)), len(those)) < doubt


def _tally(runs: Sequence[TrialRun]) -> str:
    return f"It failed {len(_failures(runs)):,} of {len(runs):,} runs"
