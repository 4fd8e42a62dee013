"""The result of `stress`, for people."""

import math
import shlex
import textwrap
from collections.abc import Iterator

from bot.stress.diagnose import DependenceKind
from bot.stress.running import Stress
from bot.stress.summary import EXPECTED, Nearness, StressCause, StressedTest
from bot.support.formatting import counted, percent
from bot.trials.spread import in_processes, what_is_ruled_out
from collectors.records import Kind
from collectors.signatures import looks_like_a_bug

_CAUSES = 3
_ASSERTIONS = 5
_SEEDS = 10
_FEW_TESTS = 10  # with more, a test that passed shows its assertions only if they came near
_NEAR = 0.5

_PATTERNS = {
    DependenceKind.ALWAYS: "It fails every time, in a new process too: it is broken, not flaky.",
    DependenceKind.SEED: "The seed decides: the same seeds fail again in a new process.",
    DependenceKind.UNSEEDED: "The same seed does not always fail: look for timing, threads or unseeded randomness.",
    DependenceKind.AFTER_OTHERS: "It passes alone, and fails after {after} in the same process.",
    DependenceKind.HASH_ORDER: (
        "The hash seed (PYTHONHASHSEED) decides: look for code that depends on the order of a set."
    ),
}


def describe(done: Stress) -> Iterator[str]:
    outcome = done.outcome
    for test in done.tests:
        yield f"{test.test}: {_headline(test)}"
        details = list(_details(test, brief=len(done.tests) > _FEW_TESTS, alone=len(outcome.runs) == 1))
        yield from (textwrap.indent(line, "  ") for line in details)
        if details:
            yield ""
    for file, failure in outcome.errors.items():
        yield f"{file} cannot be imported:\n{textwrap.indent(failure.excerpt, '  ')}"
    for file, reason in outcome.skipped_files.items():
        yield f"{file}: skipped, so nothing is known of it ({reason})"
    yield from outcome.notes
    if outcome.interrupted or outcome.out_of_time:
        yield f"{'Interrupted' if outcome.interrupted else 'The time ran out'} before all the runs were done."
    if done.tests:
        failed = sum(bool(test.failures) for test in done.tests)
        runs = counted(sum(test.runs for test in done.tests), "run")
        unsettled = f", and no claim is made about {len(outcome.unsettled):,}" if outcome.unsettled else ""
        yield f"{failed:,} of {counted(len(done.tests), 'test')} failed{unsettled}; {runs} in {outcome.seconds:.1f} s."


def _headline(test: StressedTest) -> str:
    if test.uncounted and not test.runs:
        return "no claim is made about it"
    if not test.interval:
        return (
            f"skipped, so nothing is known of it ({test.skip_reason or 'no reason given'})"
            if test.skipped
            else "not run"
        )
    counts = {"crashed": test.crashes, "hung": test.hangs, "more skipped": test.skipped}
    extra = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    if test.runs == 1:
        return "crashed" if test.crashes else "hung" if test.hangs else "failed" if test.failures else "passed"
    if test.skipped and not test.failures and (test.skip_reason or "").startswith(EXPECTED):
        return f"passed {test.runs:,} runs, and failed {test.skipped:,} more as its xfail mark expects"
    if test.failures:
        low, high = map(percent, test.interval)
        rate = f"{percent(test.failures / test.runs)} (95% interval {low} to {high})"
        return f"failed {test.failures:,} of {test.runs:,} runs {_spread(test)}, {rate}{extra}"
    return f"passed all {test.runs:,} runs {_spread(test)}, which {what_is_ruled_out(test.runs, test.processes)}{extra}"


def _spread(test: StressedTest) -> str:
    return f"{in_processes(test.processes)} with {counted(test.hash_seeds, 'hash seed')}"


def _details(test: StressedTest, brief: bool, alone: bool) -> Iterator[str]:
    if test.uncounted:
        yield test.uncounted.reason
        yield from (f"  Not counted: {_failures(cause)}" for cause in test.uncounted.causes[:_CAUSES])
    if test.hash_seeds == 1 and test.processes > 1 and not brief:
        yield "PYTHONHASHSEED is set, so nothing is known of other hash seeds."
    if isinstance(test.pattern, DependenceKind):
        yield _PATTERNS[test.pattern].format(after=", ".join(test.after))
    if test.identical and test.own_seed and (test.failures or not brief):
        yield "It sets its own seed, and every run gave the same error: these runs are one sample. Try --offset-seeds."
    for cause in test.causes[:_CAUSES]:
        yield from [cause.excerpt.rstrip()] if alone else _cause(cause)
    if len(test.causes) > _CAUSES:
        yield f"... and {counted(len(test.causes) - _CAUSES, 'other failure')}: see --json."
    if 1 < test.failures < test.runs:
        yield f"Failing seeds: {', '.join(map(str, test.failing_seeds[:_SEEDS]))}{' ...' * (test.failures > _SEEDS)}"
    near = [row for row in test.assertions if test.failures or not brief or row.used > _NEAR]
    yield from map(_assertion, near[:_ASSERTIONS])
    only_tolerances = {cause.signature.kind for cause in test.causes} == {Kind.TOLERANCE}
    suspected = any(looks_like_a_bug(cause.signature) for cause in test.causes)
    if only_tolerances and not suspected and test.pattern in (DependenceKind.SEED, DependenceKind.UNSEEDED):
        yield f"To measure a tolerance for it: flakewarden fix {shlex.quote(test.test)}"


def _failures(cause: StressCause) -> str:
    said = cause.signature
    place = f" at {said.file}:{said.line}" if said.file and said.line else ""
    what = ": ".join(filter(None, (said.exception, said.message))) or said.kind
    return f"{counted(cause.count, 'failure')}{place}: {what}"


def _cause(cause: StressCause) -> Iterator[str]:
    yield _failures(cause)
    if cause.diagnosis:
        yield f"  {cause.diagnosis}"
    yield f"  Repeat: {cause.repeat}"


def _assertion(row: Nearness) -> str:
    place = f"{row.file}:{row.line}" + (f" (from {row.called_from})" if row.called_from else "")
    if math.isinf(row.used):
        used = "had an error where it allows none"
    elif row.used < 1e-4:
        used = "used under 0.01% of its allowance"
    elif row.used < 2:
        used = f"used up to {percent(row.used)} of its allowance"
    else:
        used = f"used up to {row.used:.3g} times its allowance"
    return f"{place} {used} ({row.dtype}, rtol={row.rtol:g}, atol={row.atol:g}; largest error {row.max_abs:.2g})"
