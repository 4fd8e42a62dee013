"""Writes the result of `stress` for people."""

import math
import shlex
import textwrap
from collections.abc import Iterator

from bot.stress.running import Stress
from bot.stress.summary import EXPECTED, Nearness, StressCause, StressedTest
from bot.support.formatting import counted, percent
from bot.trials.dependence import DependenceKind
from bot.trials.model import TrialOutcome
from bot.trials.python_tests import INTERPRETER_ADVICE
from bot.trials.spread import in_processes, what_is_ruled_out
from collectors.records import Kind
from collectors.signatures import looks_like_a_bug

_MAX_CAUSES = 3
_MAX_ASSERTIONS = 5
_MAX_SEEDS = 10
_MAX_TESTS_IN_FULL = 10  # with more, a test that passed shows its assertions only if they came near
_NEAR = 0.5  # of the allowance

_DEPENDENCES = {
    DependenceKind.ALWAYS: "It fails every time, in a new process too: it is broken, not flaky.",
    DependenceKind.SEED: "The seed decides: the same seeds fail again in a new process.",
    DependenceKind.UNSEEDED: "The same seed does not always fail: look for timing, threads or unseeded randomness.",
    DependenceKind.AFTER_OTHERS: "It passes alone, and fails after {after} in the same process.",
    DependenceKind.HASH_ORDER: (
        "The hash seed (PYTHONHASHSEED) decides: look for code that depends on the order of a set."
    ),
}


def describe(result: Stress) -> Iterator[str]:
    """Yields the lines to print: each test, then the files that had no tests to run, the notes, and a total."""
    yield from describe_tests(result)
    for file, failure in result.outcome.errors.items():
        yield f"{file} cannot be imported:\n{textwrap.indent(failure.excerpt, '  ')}"
    if result.outcome.errors:
        yield f"The interpreter was {result.python}. {INTERPRETER_ADVICE}"
    yield from remarks(result)


def headline(result: Stress) -> str:
    """Says in a few words how it ended."""
    parts = []
    if result.outcome.errors:
        parts.append(f"{counted(len(result.outcome.errors), 'file')} cannot be imported")
    if failed := sum(bool(test.failures) for test in result.tests):
        parts.append(f"{counted(failed, 'test')} failed")
    if passed := sum(test.runs > 0 and not test.failures for test in result.tests):
        parts.append(f"{counted(passed, 'test')} passed")
    if unknown := sum(test.runs == 0 for test in result.tests):
        parts.append(f"nothing is known of {counted(unknown, 'test')}")
    return ", ".join(parts) or "no test was run"


def describe_tests(result: Stress) -> Iterator[str]:
    """Yields a paragraph for each test."""
    outcome = result.outcome
    brief = len(result.tests) > _MAX_TESTS_IN_FULL
    is_single_run = len({run.seed for run in outcome.runs}) == 1 and sum(run.failed for run in outcome.runs) <= 1
    for test in result.tests:
        lines = [f"{test.test}: {_how_it_ended(test)}"]
        details = list(_details(test, brief=brief, is_single_run=is_single_run))
        lines += [textwrap.indent(line, "  ") for line in details]
        if details:
            lines.append("")
        yield "\n".join(lines)


def remarks(result: Stress) -> Iterator[str]:
    """Yields the files that skipped themselves, the notes, and a total."""
    outcome = result.outcome
    for file, reason in outcome.skipped_files.items():
        yield f"{file}: skipped, so nothing is known of it ({reason})"
    yield from outcome.notes
    if outcome.interrupted:
        yield "Interrupted before all the runs were done."
    elif outcome.out_of_time:
        yield "The time ran out before all the runs were done."
    if result.tests:
        yield _total(result)
    elif result.base is not None and _found_nothing(outcome):
        yield f"No test was added or changed since {result.base}."


def _found_nothing(outcome: TrialOutcome) -> bool:
    """Whether an empty list of tests is the whole truth, as every file was looked into."""
    return not (outcome.errors or outcome.skipped_files or outcome.interrupted or outcome.out_of_time)


def _total(result: Stress) -> str:
    failed_tests = [test for test in result.tests if test.failures]
    text = f"{len(failed_tests):,} of {counted(len(result.tests), 'test')} failed"
    if unsettled := result.outcome.unsettled:
        text += f", and no claim is made about {len(unsettled):,}"
    runs = sum(test.runs for test in result.tests)
    return f"{text}; {counted(runs, 'run')} in {result.outcome.seconds:.1f} s."


def _how_it_ended(test: StressedTest) -> str:
    if test.interval is None:
        return _why_no_runs(test)
    if test.runs == 1:
        return _ending_of_only_run(test)
    spread = f"{in_processes(test.processes)} with {counted(test.hash_seeds, 'hash seed')}"
    if test.failures:
        low, high = test.interval
        rate = f"{percent(test.failures / test.runs)} (95% interval {percent(low)} to {percent(high)})"
        return f"failed {test.failures:,} of {test.runs:,} runs {spread}, {rate}{_other_counts(test)}"
    if test.skip_reason and test.skip_reason.startswith(EXPECTED):
        return f"passed {test.runs:,} runs, and failed {test.skipped:,} more as its xfail mark expects"
    claim = what_is_ruled_out(test.runs, test.processes)
    return f"passed all {test.runs:,} runs {spread}, which {claim}{_other_counts(test)}"


def _why_no_runs(test: StressedTest) -> str:
    if test.uncounted:
        return "no claim is made about it"
    if test.skipped:
        return f"skipped, so nothing is known of it ({test.skip_reason or 'no reason given'})"
    return "not run"


def _ending_of_only_run(test: StressedTest) -> str:
    if test.crashes:
        return "crashed"
    if test.hangs:
        return "hung"
    if test.failures:
        return "failed"
    return "passed"


def _other_counts(test: StressedTest) -> str:
    counts = {"crashed": test.crashes, "hung": test.hangs, "more skipped": test.skipped}
    return "".join(f"; {count:,} {label}" for label, count in counts.items() if count)


def _details(test: StressedTest, *, brief: bool, is_single_run: bool) -> Iterator[str]:
    in_full = bool(test.failures) or not brief
    if test.uncounted:
        yield test.uncounted.reason
        for cause in test.uncounted.causes[:_MAX_CAUSES]:
            yield f"  Not counted: {_cause_in_a_line(cause)}"
    if test.hash_seeds == 1 and test.processes > 1 and not brief:
        yield "PYTHONHASHSEED is set, so nothing is known of other hash seeds."
    if isinstance(test.pattern, DependenceKind):
        yield _DEPENDENCES[test.pattern].format(after=", ".join(test.after))
    if test.identical and test.own_seed and in_full:
        yield "It sets its own seed, and every run gave the same error: these runs are one sample. Try --offset-seeds."
    yield from _describe_causes(test, is_single_run)
    if 1 < test.failures < test.runs:
        yield _failing_seeds(test)
    assertions = [row for row in test.assertions if in_full or row.used > _NEAR]
    for row in assertions[:_MAX_ASSERTIONS]:
        yield _describe_assertion(row)
    if _tolerance_may_help(test):
        yield f"To measure a tolerance for it: flakewarden fix {shlex.quote(test.test)}"


def _describe_causes(test: StressedTest, is_single_run: bool) -> Iterator[str]:
    for cause in test.causes[:_MAX_CAUSES]:
        if is_single_run:  # the user is repeating a failure, and wants to see all of it
            yield cause.excerpt.rstrip()
            continue
        yield _cause_in_a_line(cause)
        if cause.diagnosis:
            yield f"  {cause.diagnosis}"
        yield f"  Repeat: {cause.repeat}"
    left_out = len(test.causes) - _MAX_CAUSES
    if left_out > 0:
        yield f"... and {counted(left_out, 'other failure')}: see --json."


def _cause_in_a_line(cause: StressCause) -> str:
    signature = cause.signature
    text = counted(cause.count, "failure")
    if signature.file and signature.line:
        text += f" at {signature.file}:{signature.line}"
    parts = [part for part in (signature.exception, signature.message) if part]
    error = ": ".join(parts) or signature.kind
    return f"{text}: {error}"


def _failing_seeds(test: StressedTest) -> str:
    seeds = ", ".join(str(seed) for seed in test.failing_seeds[:_MAX_SEEDS])
    if test.failures > _MAX_SEEDS:
        seeds += " ..."
    return f"Failing seeds: {seeds}"


def _describe_assertion(row: Nearness) -> str:
    place = f"{row.file}:{row.line}"
    if row.called_from:
        place += f" (from {row.called_from})"
    if math.isinf(row.used):
        used = "had an error where it allows none"
    elif row.used < 1e-4:
        used = "used under 0.01% of its allowance"
    elif row.used < 2:
        used = f"used up to {percent(row.used)} of its allowance"
    else:
        used = f"used up to {row.used:.3g} times its allowance"
    return f"{place} {used} ({row.dtype}, rtol={row.rtol:g}, atol={row.atol:g}; largest error {row.max_abs:.2g})"


def _tolerance_may_help(test: StressedTest) -> bool:
    """Says whether all of its failures look like noise that has passed a tolerance."""
    if test.pattern not in (DependenceKind.SEED, DependenceKind.UNSEEDED):
        return False
    if any(looks_like_a_bug(cause.signature) for cause in test.causes):
        return False
    return {cause.signature.kind for cause in test.causes} == {Kind.TOLERANCE}
