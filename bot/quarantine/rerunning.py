"""Runs a failed test again in a fresh process, for an entry with `retry = true`."""

import math
from collections.abc import Sequence

from bot.quarantine.accounts import FailedTry, tests_that_passed
from bot.quarantine.entries import Entry
from bot.quarantine.watching import Watched, watch
from collectors.records import Outcome

MAX_RERUNS = 5
KNOWN_FLAKE_PASSES = 0.9  # how often a test that fails at its known rate is to pass all its reruns


def reruns_for(entry: Entry) -> int:
    """As many as the known flake can be expected to pass. A test that now fails far more often seldom does."""
    affordable = math.log(KNOWN_FLAKE_PASSES) / math.log1p(-min(entry.known_rate, 0.5))
    return max(1, min(MAX_RERUNS, int(affordable)))


def objection_after_reruns(words: Sequence[str], first: Watched, failure: FailedTry, entry: Entry) -> str | None:
    for _ in range(reruns_for(entry)):
        again = _run_again(words, first, failure, entry)
        if again is None:
            return "gate can run a test again only with pytest, unittest, CTest or a GoogleTest program"
        if again.status != 0:
            return f"it failed again when it was run alone{_what_failed(again)}"
        if failure.test not in tests_that_passed(again):
            return "it was skipped, or not found, when it was run again"
    return None


def _run_again(words: Sequence[str], first: Watched, failure: FailedTry, entry: Entry) -> Watched | None:
    """The user's own command, so that the test has the environment that it had. Its reports are left as they are."""
    if failure.witnessed:
        return watch(words, [entry], only=failure.witnessed.runner_id, is_shown=False)
    if first.command.words != tuple(words):
        return None  # more arguments would go to a shell
    if first.command.harness == "ctest":
        return watch([*_without_ctest_reports(words), "--rerun-failed", "--verbose"], [entry], is_shown=False)
    if first.report.runners == ("gtest",) and not first.command.harness:
        options = [f"--gtest_filter={failure.test.replace('::', '.')}", "--gtest_output=", "--gtest_brief=0"]
        return watch([*words, *options], [entry], is_shown=False)
    return None


def _without_ctest_reports(words: Sequence[str]) -> list[str]:
    reports = ("--output-junit", "--output-log", "-O")
    return [word for before, word in zip(["", *words], words, strict=False) if {before, word}.isdisjoint(reports)]


def _what_failed(run: Watched) -> str:
    for result in run.report.results:
        if result.outcome is Outcome.FAILED and result.failures:
            return f": {result.failures[-1].signature.message}"
    return f", with status {run.status}"
