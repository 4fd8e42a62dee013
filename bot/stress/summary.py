"""A trial's runs, added up for each test. These values are the JSON of `stress`."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.stress.diagnose import Dependence, DependenceKind
from bot.tolerances.decide.jumps import with_jumps_marked
from bot.trials.model import AssertionSample, AssertionSite, RunStatus, TrialEffect, TrialRun, UnreliableRuns
from bot.trials.spread import count_hash_seeds, count_processes
from bot.verdicts.statistics import rate_interval
from collectors.records import Failure, Signature
from collectors.signatures import diagnose, fingerprint, severity

EXPECTED = "expected to fail"


@dataclass(frozen=True, slots=True)
class StressCause:
    count: int
    seed: int  # of the worst such failure
    repeat: str
    signature: Signature
    diagnosis: str | None
    excerpt: str


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class UncountedRuns:
    """Runs whose ends the trial itself may have decided."""

    reason: str
    runs: int
    failures: int
    causes: tuple[StressCause, ...]


@dataclass(frozen=True, slots=True)
class StressedTest:
    test: str
    runs: int  # that passed or failed
    processes: int  # that those ran in
    hash_seeds: int
    failures: int
    failing_seeds: tuple[int, ...]
    crashes: int
    hangs: int
    skipped: int  # expected failures too
    skip_reason: str | None
    rate: float | None
    interval: tuple[float, float] | None
    pattern: DependenceKind | TrialEffect | None
    uncounted: UncountedRuns | None
    after: tuple[str, ...]
    repeat: str | None
    own_seed: bool
    identical: bool  # every run gave the same errors, so they are one sample
    causes: tuple[StressCause, ...]
    assertions: tuple[Nearness, ...]


@dataclass(frozen=True, slots=True)
class RepeatCommand:
    """Writes the command that repeats a failure."""

    options: Sequence[str] = ()  # those of this call that it needs too
    whole_command: str | None = None  # a name that stands for all of a --command

    def command(self, test: str, seed: int, finding: Dependence | None = None) -> str:
        tests = [] if test == self.whole_command else [test]
        if finding:
            tests = [*finding.after, *tests]
        return shlex.join(["flakewarden", "stress", *tests, "-n", "1", "--seed", str(seed), *self.options])


def summarize(
    test: str,
    runs: Sequence[TrialRun],
    finding: Dependence | None,
    doubt: UnreliableRuns | None,
    repeater: RepeatCommand,
) -> StressedTest:
    real = [run for run in runs if run.passed or run.failed]
    failing = [run.seed for run in real if run.failed]
    skipped = [run for run in runs if not (run.passed or run.failed or run.status is RunStatus.SET_ASIDE)]
    pattern = finding.pattern if finding else None
    return StressedTest(
        test=test,
        runs=len(real),
        processes=count_processes(real),
        hash_seeds=count_hash_seeds(real),
        failures=len(failing),
        failing_seeds=tuple(failing),
        crashes=sum(run.status is RunStatus.CRASHED for run in runs),
        hangs=sum(run.status is RunStatus.HUNG for run in runs),
        skipped=len(skipped),
        skip_reason=_skip_reason(skipped[0]) if skipped else None,
        rate=len(failing) / len(real) if real else None,
        interval=_interval(real) if real else None,
        pattern=pattern or (doubt.artifact if doubt else None),
        uncounted=_uncounted(doubt, repeater) if doubt else None,
        after=finding.after if finding else (),
        repeat=repeater.command(test, failing[0], finding) if failing else None,
        own_seed=any(run.own_seed for run in real),
        identical=_identical(real),
        causes=_causes(with_jumps_marked(real), finding, repeater),
        assertions=_nearness(real),
    )


def _interval(runs: Sequence[TrialRun]) -> tuple[float, float]:
    """Where each process either always failed or never did, the processes are the samples, and not the runs."""
    failing = [run for run in runs if run.failed]
    passing = [run for run in runs if run.passed]
    decided_by_process = count_processes(failing) + count_processes(passing) == count_processes(runs)
    if failing and decided_by_process:
        return rate_interval(count_processes(failing), count_processes(runs))
    return rate_interval(len(failing), len(runs))


def _uncounted(doubt: UnreliableRuns, repeater: RepeatCommand) -> UncountedRuns:
    failures = sum(run.failed for run in doubt.runs)
    return UncountedRuns(doubt.reason, len(doubt.runs), failures, _causes(doubt.runs, None, repeater))


def _skip_reason(run: TrialRun) -> str:
    return f"{EXPECTED}: {run.reason}".rstrip(": ") if run.status is RunStatus.XFAILED else run.reason


def _identical(runs: Sequence[TrialRun]) -> bool:
    samples = {(run.failed, *((each.max_abs, each.scale) for each in run.readings)) for run in runs}
    return len(runs) > 1 and len(samples) == 1 and bool(runs[0].readings)


def _causes(runs: Sequence[TrialRun], finding: Dependence | None, repeater: RepeatCommand) -> tuple[StressCause, ...]:
    groups: dict[object, list[tuple[TrialRun, Failure]]] = defaultdict(list)
    for run in runs:
        if run.failure:
            said = run.failure.signature
            groups[fingerprint(said) or (said.kind, said.exception, said.file, said.line)].append((run, run.failure))
    causes = []
    for group in sorted(groups.values(), key=len, reverse=True):
        run, failure = max(group, key=lambda pair: severity(pair[1].signature))
        diagnosis = diagnose(failure.signature)
        repeat = repeater.command(run.test, run.seed, finding)
        causes.append(
            StressCause(
                len(group), run.seed, repeat, failure.signature, diagnosis.text if diagnosis else None, failure.excerpt
            )
        )
    return tuple(causes)


def _nearness(runs: Sequence[TrialRun]) -> tuple[Nearness, ...]:
    """Nearest first. A tolerance that is worked out from the data differs in each run, so it is no part of the key."""
    groups: dict[tuple[AssertionSite, str], list[tuple[TrialRun, AssertionSample]]] = defaultdict(list)
    for run in runs:
        for reading in run.readings:
            if not reading.failures or run.failed:  # else the test wanted it to fail
                groups[reading.site, reading.dtype].append((run, reading))
    rows = []
    for (site, dtype), group in groups.items():
        run, worst = max(group, key=lambda pair: pair[1].share)
        first, last = site.frames[0], site.frame
        rows.append(
            Nearness(
                file=last.file,
                line=last.line,
                called_from=None if first is last else f"{first.file}:{first.line}",
                function=site.family,
                dtype=dtype,
                rtol=worst.rtol,
                atol=worst.atol,
                runs=len({run.seed for run, _ in group}),
                failures=len({run.seed for run, reading in group if reading.failures}),
                used=worst.share,
                max_abs=max(reading.max_abs for _, reading in group),
                seed=run.seed,
            )
        )
    return tuple(sorted(rows, key=lambda row: (-row.failures, -row.used)))
