"""A trial's runs, added up for each test. These values are the JSON of `stress`."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.stress.patterns import Finding, Pattern
from bot.tolerances.jumps import with_jumps_marked
from bot.trials.model import Reading, Run, Site, Status
from bot.verdicts.statistics import rate_interval
from collectors.records import Failure, Signature
from collectors.signatures import diagnose, fingerprint, severity

EXPECTED = "expected to fail"


@dataclass(frozen=True, slots=True)
class Cause:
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
class Stressed:
    test: str
    runs: int  # that passed or failed
    failures: int
    failing_seeds: tuple[int, ...]
    crashes: int
    hangs: int
    skipped: int  # expected failures too
    skip_reason: str | None
    rate: float | None
    interval: tuple[float, float] | None
    pattern: Pattern | None
    after: tuple[str, ...]
    repeat: str | None
    own_seed: bool
    identical: bool  # every run gave the same errors, so they are one sample
    causes: tuple[Cause, ...]
    assertions: tuple[Nearness, ...]


@dataclass(frozen=True, slots=True)
class Repeater:
    """Writes the command that repeats a failure."""

    options: Sequence[str] = ()  # those of this call that it needs too
    whole_command: str | None = None  # a name that stands for all of a --command

    def command(self, test: str, seed: int, finding: Finding | None = None) -> str:
        tests, how = [test] * (test != self.whole_command), ["-n", "1"]
        if finding and finding.pattern is Pattern.REPEATED:
            how, seed = ["-n", str(finding.repeats), "-j", "1"], max(seed - finding.repeats + 1, 0)
        elif finding and finding.pattern is Pattern.AFTER_OTHERS:
            tests, how = [*finding.after, test], ["-n", "2", "-j", "1"]
        return shlex.join(["flakewarden", "stress", *tests, *how, "--seed", str(seed), *self.options])


def summarize(test: str, runs: Sequence[Run], finding: Finding | None, repeater: Repeater) -> Stressed:
    real = [run for run in runs if run.passed or run.failed]
    failing = [run.seed for run in real if run.failed]
    skipped = [run for run in runs if not run.passed and not run.failed]
    return Stressed(
        test=test,
        runs=len(real),
        failures=len(failing),
        failing_seeds=tuple(failing),
        crashes=sum(run.status is Status.CRASHED for run in runs),
        hangs=sum(run.status is Status.HUNG for run in runs),
        skipped=len(skipped),
        skip_reason=_skip_reason(skipped[0]) if skipped else None,
        rate=len(failing) / len(real) if real else None,
        interval=rate_interval(len(failing), len(real)) if real else None,
        pattern=finding.pattern if finding else None,
        after=finding.after if finding else (),
        repeat=repeater.command(test, failing[0], finding) if failing else None,
        own_seed=any(run.own_seed for run in real),
        identical=_identical(real),
        causes=_causes(with_jumps_marked(real), finding, repeater),
        assertions=_nearness(real),
    )


def _skip_reason(run: Run) -> str:
    return f"{EXPECTED}: {run.reason}".rstrip(": ") if run.status is Status.XFAILED else run.reason


def _identical(runs: Sequence[Run]) -> bool:
    samples = {(run.failed, *((each.max_abs, each.scale) for each in run.readings)) for run in runs}
    return len(runs) > 1 and len(samples) == 1 and bool(runs[0].readings)


def _causes(runs: Sequence[Run], finding: Finding | None, repeater: Repeater) -> tuple[Cause, ...]:
    groups: dict[object, list[tuple[Run, Failure]]] = defaultdict(list)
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
            Cause(
                len(group), run.seed, repeat, failure.signature, diagnosis.text if diagnosis else None, failure.excerpt
            )
        )
    return tuple(causes)


def _nearness(runs: Sequence[Run]) -> tuple[Nearness, ...]:
    """Nearest first. A tolerance that is worked out from the data differs in each run, so it is no part of the key."""
    groups: dict[tuple[Site, str], list[tuple[Run, Reading]]] = defaultdict(list)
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
