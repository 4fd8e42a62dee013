"""Adds up a trial's runs for each test. The fields of these classes are the keys in the JSON of `stress`."""

import shlex
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from bot.fix.tolerances.decide.jumps import with_jumps_marked
from bot.trials.dependence import Dependence, DependenceKind
from bot.trials.model import RunStatus, TrialEffect, TrialRun, UnreliableRuns
from bot.trials.readings import AssertionSample, AssertionSite
from bot.trials.spread import count_hash_seeds, count_processes
from bot.verdicts.statistics import rate_interval
from collectors.records import Failure, Signature
from collectors.signatures import diagnose, fingerprint, severity

EXPECTED = "expected to fail"  # begins the `skip_reason` of a test with an xfail mark


@dataclass(frozen=True, slots=True, kw_only=True)
class StressCause:
    """The failures of a test that have one fingerprint. All but `count` describe the worst of them."""

    count: int
    seed: int
    repeat: str  # the command that repeats it
    signature: Signature
    diagnosis: str | None
    excerpt: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Nearness:
    """How near one assertion came to its limit."""

    file: str
    line: int
    called_from: str | None  # the test's own FILE:LINE, where the assertion is in a helper
    function: str
    dtype: str
    rtol: float
    atol: float
    runs: int
    failures: int
    used: float  # the largest share of its allowance
    max_abs: float
    seed: int  # of the run that used it


@dataclass(frozen=True, slots=True, kw_only=True)
class UncountedRuns:
    """Runs whose ends the trial itself may have decided."""

    reason: str
    runs: int
    failures: int
    causes: tuple[StressCause, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class StressedTest:
    """All that `stress` says of one test."""

    test: str
    runs: int  # that passed or failed
    processes: int  # that those ran in
    hash_seeds: int
    failures: int
    failing_seeds: tuple[int, ...]
    crashes: int  # among the failures
    hangs: int
    skipped: int  # expected failures too
    skip_reason: str | None
    rate: float | None  # None with no runs
    interval: tuple[float, float] | None  # the rate's exact 95% interval
    pattern: DependenceKind | TrialEffect | None  # None if it was not looked into
    uncounted: UncountedRuns | None
    after: tuple[str, ...]  # the tests that must run first for it to fail
    repeat: str | None  # the command that repeats its first failure
    own_seed: bool
    identical: bool  # every run gave the same errors, so they are one sample
    causes: tuple[StressCause, ...]  # the commonest first
    assertions: tuple[Nearness, ...]  # the nearest to its limit first


@dataclass(frozen=True, slots=True)
class RepeatCommand:
    """Writes the command that repeats a failure."""

    options: Sequence[str] = ()  # those of this call that it needs too
    whole_command: str | None = None  # a name that stands for all of a --command
    replayed: Sequence[str] = ()  # the names that were given with --in-order

    def for_run(self, run: TrialRun, after: Sequence[str]) -> str:
        """`after` are the tests that have to run first."""
        tests = list(after)
        if run.test != self.whole_command:
            tests.append(run.test)
        if self.replayed:
            tests = list(self.replayed)
        options = ["--in-order", *self.options] if after or self.replayed else self.options
        return shlex.join(["flakewarden", "stress", *tests, "-n", "1", "--seed", str(run.seed), *options])


def summarize(
    test: str,
    runs: Sequence[TrialRun],
    dependence: Dependence | None,
    unreliable: UnreliableRuns | None,
    repeat: RepeatCommand,
) -> StressedTest:
    """Adds up one test's runs, which are in the order of their seeds."""
    counted = [run for run in runs if run.conclusive]
    failing = [run for run in counted if run.failed]
    skipped = [run for run in runs if not run.conclusive and run.status is not RunStatus.SET_ASIDE]
    after = dependence.after if dependence else ()
    rate = len(failing) / len(counted) if counted else None
    first_repeat = repeat.for_run(failing[0], after) if failing else None
    return StressedTest(
        test=test,
        runs=len(counted),
        processes=count_processes(counted),
        hash_seeds=count_hash_seeds(counted),
        failures=len(failing),
        failing_seeds=tuple(run.seed for run in failing),
        crashes=_count_status(runs, RunStatus.CRASHED),
        hangs=_count_status(runs, RunStatus.HUNG),
        skipped=len(skipped),
        skip_reason=_skip_reason(skipped),
        rate=rate,
        interval=_interval(counted),
        pattern=_pattern(dependence, unreliable),
        uncounted=_uncounted(unreliable, repeat),
        after=after,
        repeat=first_repeat,
        own_seed=any(run.own_seed for run in counted),
        identical=_are_identical(counted),
        causes=_causes(with_jumps_marked(counted), after, repeat),
        assertions=_assertions(counted),
    )


def _count_status(runs: Sequence[TrialRun], status: RunStatus) -> int:
    return sum(run.status is status for run in runs)


def _skip_reason(skipped: Sequence[TrialRun]) -> str | None:
    if not skipped:
        return None
    first = skipped[0]
    if first.status is RunStatus.XFAILED:
        return f"{EXPECTED}: {first.reason}".rstrip(": ")
    return first.reason


def _interval(runs: Sequence[TrialRun]) -> tuple[float, float] | None:
    if not runs:
        return None
    failing = [run for run in runs if run.failed]
    passing = [run for run in runs if run.passed]
    # Where each process either always failed or never did, the processes are the samples, and not the runs.
    decided_by_process = count_processes(failing) + count_processes(passing) == count_processes(runs)
    if failing and decided_by_process:
        return rate_interval(count_processes(failing), count_processes(runs))
    return rate_interval(len(failing), len(runs))


def _pattern(dependence: Dependence | None, unreliable: UnreliableRuns | None) -> DependenceKind | TrialEffect | None:
    if dependence:
        return dependence.kind
    if unreliable:
        return unreliable.effect
    return None


def _uncounted(unreliable: UnreliableRuns | None, repeat: RepeatCommand) -> UncountedRuns | None:
    if unreliable is None:
        return None
    return UncountedRuns(
        reason=unreliable.reason,
        runs=len(unreliable.runs),
        failures=sum(run.failed for run in unreliable.runs),
        causes=_causes(unreliable.runs, (), repeat),
    )


def _are_identical(runs: Sequence[TrialRun]) -> bool:
    if len(runs) < 2 or not runs[0].readings:  # with no assertion measured, nothing is known of the inputs
        return False
    return len({run.input_trace for run in runs}) == 1


def _causes(runs: Sequence[TrialRun], after: Sequence[str], repeat: RepeatCommand) -> tuple[StressCause, ...]:
    groups: dict[Hashable, list[tuple[TrialRun, Failure]]] = defaultdict(list)
    for run in runs:
        if run.failure:
            key = fingerprint(run.failure.signature) or run.rough_cause
            groups[key].append((run, run.failure))
    causes = []
    for group in sorted(groups.values(), key=len, reverse=True):
        worst_run, worst = max(group, key=lambda pair: severity(pair[1].signature))
        diagnosis = diagnose(worst.signature)
        cause = StressCause(
            count=len(group),
            seed=worst_run.seed,
            repeat=repeat.for_run(worst_run, after),
            signature=worst.signature,
            diagnosis=diagnosis.text if diagnosis else None,
            excerpt=worst.excerpt,
        )
        causes.append(cause)
    return tuple(causes)


def _assertions(runs: Sequence[TrialRun]) -> tuple[Nearness, ...]:
    # A tolerance that is worked out from the data differs in each run, so it is no part of the key.
    groups: dict[tuple[AssertionSite, str], list[tuple[TrialRun, AssertionSample]]] = defaultdict(list)
    for run in runs:
        for sample in run.readings:
            if sample.failures and not run.failed:  # the test expected this assertion to fail
                continue
            groups[sample.site, sample.dtype].append((run, sample))
    rows = [_nearness(group) for group in groups.values()]
    return tuple(sorted(rows, key=lambda row: (-row.failures, -row.used)))


def _nearness(samples: Sequence[tuple[TrialRun, AssertionSample]]) -> Nearness:
    """Adds up the samples of one site and dtype."""
    worst_run, worst = max(samples, key=lambda pair: pair[1].share)
    frame = worst.site.frame
    test_frame = worst.site.frames[0]
    called_from = None if frame is test_frame else f"{test_frame.file}:{test_frame.line}"
    seeds = {run.seed for run, _ in samples}
    failing_seeds = {run.seed for run, sample in samples if sample.failures}
    return Nearness(
        file=frame.file,
        line=frame.line,
        called_from=called_from,
        function=worst.site.family,
        dtype=worst.dtype,
        rtol=worst.rtol,
        atol=worst.atol,
        runs=len(seeds),
        failures=len(failing_seeds),
        used=worst.share,
        max_abs=max(sample.max_abs for _, sample in samples),
        seed=worst_run.seed,
    )
