"""Finds the cases of a test that differ only in a seed, as where a fixture runs it with a hundred.

Such cases are one test with a hundred samples. One of them is measured, with other seeds, and a patch serves them all.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.fix.measure.session import MeasuringSession
from bot.trials.model import Trial, TrialRun
from collectors.test_ids import file_of, without_parameters

OBSERVERS = {"seeds": None}  # that the first runs must have had
_SURVEY_SHARE = 0.25  # of the time that is left
_SEED_NAME = re.compile(r"(?:^|_)(?:seed|random_state)(?:$|_)")


@dataclass(frozen=True, kw_only=True)
class SeedCases:
    """The cases that are alike but for their seed."""

    parameter: str
    chosen: str  # the one that stands for them
    tests: tuple[str, ...]
    failures: int  # among them, each with its own seed


def find_seed_cases(session: MeasuringSession, first_runs: Sequence[TrialRun]) -> list[SeedCases]:
    """Groups all the cases of these runs' functions, where they have a seed for a parameter."""
    by_function = defaultdict(list)
    for run in first_runs:
        by_function[without_parameters(run.test)].append(run)

    found = []
    for function, named_runs in by_function.items():
        if not _seed_parameter(named_runs):
            continue
        named = {run.test for run in named_runs}
        cases = [test for test in session.tests_in(file_of(function)) if without_parameters(test) == function]
        runs = named_runs
        if set(cases) != named:
            runs = list(session.run("Telling cases apart", Trial(cases, observers=OBSERVERS), _SURVEY_SHARE).runs)
        if parameter := _seed_parameter(runs):
            found += _group(runs, parameter, named)
    return found


def _seed_parameter(runs: Sequence[TrialRun]) -> str | None:
    """The integer parameter that is named as a seed is, or that each case gives to a generator."""
    reports = [run.observed["seeds"] for run in runs if run.own_seed]
    if not reports:
        return None
    integers = [name for name, value in reports[0]["parameters"].items() if isinstance(value, int)]
    for name in integers:
        if _SEED_NAME.search(name):
            return str(name)
    for name in integers:
        if all(report["parameters"].get(name) in report["seeds"] for report in reports):
            return str(name)
    return None


def _group(runs: Sequence[TrialRun], parameter: str, named: set[str]) -> list[SeedCases]:
    by_other_parameters = defaultdict(list)
    for run in runs:
        if not run.observed:  # it crashed
            continue
        others = [item for item in run.observed["seeds"]["parameters"].items() if item[0] != parameter]
        by_other_parameters[tuple(others)].append(run)

    groups = []
    for alike in by_other_parameters.values():
        if len(alike) == 1:
            continue
        candidates = [run for run in alike if run.test in named] or alike
        cases = SeedCases(
            parameter=parameter,
            chosen=max(candidates, key=_badness).test,
            tests=tuple(run.test for run in alike),
            failures=sum(run.failed for run in alike),
        )
        groups.append(cases)
    return groups


def _badness(run: TrialRun) -> tuple[bool, bool, bool, float]:
    """Ranks first the run that a patch could most wrongly cover."""
    is_no_noise = any(reading.non_finite or reading.shape_mismatch for reading in run.readings)
    fails_elsewhere = run.failed and not run.ended_by
    largest_error = max((reading.max_abs for reading in run.readings if reading.failures), default=0)
    return run.conclusive, is_no_noise or fails_elsewhere, run.failed, largest_error
