"""Finds the failures whose test also passed on the same code."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from pyroaring import BitMap

from bot.verdicts.weekly.runs import FailedTest, Run, command_of, suite_size


def flips_among(runs: Sequence[Run]) -> list[FailedTest]:
    """Return such failures, given all of a platform's runs of one version of the code."""
    flips = []
    for workflow in {run.workflow for run in runs}:
        failures = [failure for run in runs if run.workflow == workflow for failure in run.failures]
        # Another workflow's machines may differ.
        comparable = [run for run in runs if None in (workflow, run.workflow) or run.workflow == workflow]
        passed = _passed_in(comparable, failures) if len(comparable) > 1 else BitMap()
        flips += [failure for failure in failures if failure.result.passes or failure.test in passed]
    return flips


def _passed_in(runs: Sequence[Run], failures: Sequence[FailedTest]) -> BitMap:
    """Return the failures' tests that one of the runs passed, by name or in a repeat of the job that failed."""
    tests = BitMap([failure.test for failure in failures])
    by_suite: dict[Hashable, BitMap] = defaultdict(BitMap)
    for failure in failures:
        by_suite[command_of(failure.merged), suite_size(failure.merged)].add(failure.test)

    passed = BitMap()
    for run in runs:
        passed |= run.named_passes(tests)
        for merged in run.jobs_that_imply_passes:
            passed |= run.unnamed(by_suite[command_of(merged), suite_size(merged)])
    return passed
