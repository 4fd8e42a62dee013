"""Tries a patch to the polluters: it must cure the victim, leave its assertions at work, and break no other test."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.fix.order.leaks import Leak
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.readings import SourcePlace
from bot.trials.replays import OutOfReplayTime, Replays
from collectors.test_ids import file_of

_FRESH_SEEDS = 5
_MAX_SECONDS_FOR_SUITE = 120  # for its runs with and without the patch


class PatchFailed(Exception):
    """The patch did not hold. The message says how."""


class RestoreVerifier:
    """Replays tests with the patched `texts` in place of their files. Each check gives its evidence, or raises."""

    def __init__(self, replays: Replays, seed: int, texts: Mapping[str, bytes]) -> None:
        self._replays = replays
        self._victim = replays.test
        self._seed = seed
        self._texts = texts

    def check_cure(self, leaks: Sequence[Leak]) -> None:
        """Checks that the victim passes after each of these leaks' tests, and that they still pass themselves."""
        for leak in leaks:
            outcome = self._patched([*leak.after, self._victim], [self._seed])
            if file_of(leak.polluter) in outcome.unloaded:
                raise PatchFailed(f"the tests never loaded the patched {file_of(leak.polluter)}")
            if not _passes(outcome.runs, self._victim):
                raise PatchFailed(f"it still fails after {leak.polluter}")
            for test in leak.after:
                if _passes(outcome.runs, test):
                    continue
                if _passes(self._replays.run_whole(leak.after, [self._seed]).runs, test):
                    raise PatchFailed(f"{test} no longer passes")

    def check_victim(self, leak: Leak) -> list[str]:
        """Checks with fresh seeds that the victim does after its polluter just what it did alone without the patch."""
        seeds = range(self._seed + 1, self._seed + 1 + _FRESH_SEEDS)
        faults = {"probe": True, "faults_at": [SourcePlace(file_of(self._victim))]}
        alone = self._replays.run_whole([self._victim], seeds, **faults).runs
        patched = self._patched([*leak.after, self._victim], seeds, **faults).runs
        passed_alone = {run.seed: run for run in alone if run.passed}
        compared = [run for run in patched if run.test == self._victim and run.seed in passed_alone]
        if not compared:
            raise PatchFailed("it did not pass with any fresh seed")
        for run in compared:
            if not run.passed:
                raise PatchFailed(f"it still fails after {leak.polluter} with seed {run.seed}")
        before = list(passed_alone.values())
        if _count_assertions(compared) < _count_assertions(before):
            raise PatchFailed("it reaches fewer of its assertions than it does alone")
        # Inputs can differ between the two, so only a fault that was caught every time has to be caught again.
        if set.intersection(*map(_faults_caught, before)) - set.union(*map(_faults_caught, compared)):
            raise PatchFailed("it misses a planted fault that it catches alone")

        evidence = [f"With the patch, it passed after {leak.polluter} in {len(compared) + 1} new processes."]
        if any(map(_faults_caught, before)):
            evidence.append("Its assertions caught the planted faults that they catch when it runs alone.")
        return evidence

    def check_suite(self) -> str:
        """Checks the other tests of the suite, or where that is not affordable, those of the files concerned."""
        seconds = min(_MAX_SECONDS_FOR_SUITE, self._replays.seconds_left / 2)
        with suppress(OutOfReplayTime), self._replays.within(seconds):
            return f"No test that passed in the suite ({self.check_tests_in([]):,} of them) fails with the patch."
        passed = self.check_tests_in(sorted({*self._texts, file_of(self._victim)}))
        return (
            f"No test that passed in the files concerned ({passed:,} of them) fails with the patch; the suite is slow."
        )

    def check_tests_in(self, names: Sequence[str]) -> int:
        """Checks that all the tests which pass there without the patch pass with it, and counts them."""
        tests = self._replays.tests_in(names)
        passed = self._passing(tests, edits={})
        lost = passed - self._passing(tests, self._texts)
        if lost:  # a test that is flaky itself gets a second run on both sides
            lost -= self._passing(tests, self._texts)
        if lost:
            lost &= self._passing(tests, edits={})
        if lost:
            raise PatchFailed(f"{min(lost)} no longer passes, so it may rely on the leak")
        return len(passed)

    def _passing(self, tests: Sequence[str], edits: Mapping[str, bytes]) -> set[str]:
        return {run.test for run in self._replays.run_whole(tests, [self._seed], edits=edits).runs if run.passed}

    def _patched(self, tests: Sequence[str], seeds: Sequence[int], **options: object) -> TrialOutcome:
        outcome = self._replays.run_whole(tests, seeds, edits=self._texts, **options)
        for file in self._texts.keys() & outcome.errors.keys():
            raise PatchFailed(f"{file} cannot be imported: {outcome.errors[file].signature.message}")
        return outcome


def _passes(runs: Sequence[TrialRun], test: str) -> bool:
    return any(run.passed for run in runs if run.test == test)


def _count_assertions(runs: Sequence[TrialRun]) -> int:
    sites = {sample.site for run in runs for sample in run.readings}
    return len(sites | {sample.site for run in runs for sample in run.bounds})


def _faults_caught(run: TrialRun) -> set[str]:
    return {fault for sample in run.readings for fault in sample.caught}
