"""Runs a failed test again in a fresh process, where its size alone cannot tell a flake from a bug."""

import math
from collections.abc import Sequence

from bot.quarantine.accounts import FailedTry, account_of, tests_that_passed
from bot.quarantine.checkout import Checkout
from bot.quarantine.entries import QuarantineEntry
from bot.quarantine.excusing import objection_to
from bot.quarantine.sizes import is_larger_than_rounding, size_of
from bot.quarantine.watching import WatchedRun, watch
from collectors.records import Kind, Outcome

MAX_RERUNS = 5
KNOWN_FLAKE_PASSES = 0.9  # how often a test that fails at its known rate is to pass all its reruns


def reruns_for(entry: QuarantineEntry) -> int:
    """As many as the known flake can be expected to pass. A test that now fails far more often seldom does."""
    affordable = math.log(KNOWN_FLAKE_PASSES) / math.log1p(-min(entry.known_rate, 0.5))
    return max(1, min(MAX_RERUNS, int(affordable)))


def objection_after_reruns(
    words: Sequence[str], first: WatchedRun, failure: FailedTry, entry: QuarantineEntry, checkout: Checkout
) -> str | None:
    if entry.retry:
        return _objection_unless_it_always_passes(words, first, failure, entry)
    if is_larger_than_rounding(failure.signature):
        return _objection_if_it_always_fails(words, first, failure, entry, checkout)
    return None


def _objection_if_it_always_fails(
    words: Sequence[str], first: WatchedRun, failure: FailedTry, entry: QuarantineEntry, checkout: Checkout
) -> str | None:
    """A steady bug can be as small as the known flake's bad luck. Unlike that, it fails whatever the test draws."""
    for _ in range(MAX_RERUNS):
        again = _run_again(words, first, failure, entry)
        if again is None:
            return None  # it cannot be run alone, so its size is all that there is to go by
        if again.status == 0:
            return None
        repeats = [repeat for repeat in account_of(again).failures if repeat.test == failure.test]
        if not repeats:
            return f"it did not come to an end when it was run alone{_what_failed(again)}"
        for repeat in repeats:
            if objection := objection_to(entry, repeat, checkout):
                return f"when it was run again alone, {objection}"
        if _is_the_same_run(repeats[-1], failure):
            return None  # it seeds itself, so more runs would show nothing new
        failure = repeats[-1]
    return f"it failed {MAX_RERUNS + 1} runs in a row, whatever it drew, so it is broken and not flaky"


def _is_the_same_run(failure: FailedTry, earlier: FailedTry) -> bool:
    if size_of(failure.signature) != size_of(earlier.signature):
        return False
    if failure.signature.kind is Kind.BOUND and failure.witnessed and earlier.witnessed:
        # A model that has collapsed to one answer gets the same score on any data.
        return failure.witnessed.draws == earlier.witnessed.draws
    return True


def _objection_unless_it_always_passes(
    words: Sequence[str], first: WatchedRun, failure: FailedTry, entry: QuarantineEntry
) -> str | None:
    for _ in range(reruns_for(entry)):
        again = _run_again(words, first, failure, entry)
        if again is None:
            return "gate can run a test again only with pytest, unittest, CTest or a GoogleTest program"
        if again.status != 0:
            return f"it failed again when it was run alone{_what_failed(again)}"
        if failure.test not in tests_that_passed(again):
            return "it was skipped, or not found, when it was run again"
    return None


def _run_again(
    words: Sequence[str], first: WatchedRun, failure: FailedTry, entry: QuarantineEntry
) -> WatchedRun | None:
    """The user's own command, so that the test has the environment that it had. Its reports are left as they are."""
    if failure.witnessed:
        return watch(words, [entry], only=failure.witnessed.runner_id, is_shown=False)
    if first.command.words != tuple(words):
        return None  # more arguments would go to a shell
    if first.command.harness == "ctest":
        return watch([*_without_ctest_reports(words), "--rerun-failed", "--verbose"], [entry], is_shown=False)
    if first.parsed.runners == ("gtest",) and not first.command.harness:
        options = [f"--gtest_filter={failure.test.replace('::', '.')}", "--gtest_output=", "--gtest_brief=0"]
        return watch([*words, *options], [entry], is_shown=False)
    return None


def _without_ctest_reports(words: Sequence[str]) -> list[str]:
    reports = ("--output-junit", "--output-log", "-O")
    return [word for before, word in zip(["", *words], words, strict=False) if {before, word}.isdisjoint(reports)]


def _what_failed(run: WatchedRun) -> str:
    for result in run.parsed.results:
        if result.outcome is Outcome.FAILED and result.failures:
            return f": {result.failures[-1].signature.message}"
    return f", with status {run.status}"
