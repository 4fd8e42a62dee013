"""Runs the changed test as the base was run, and judges those runs by their counts."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.support.formatting import counted, cut_end
from bot.trials.model import RunStatus, TrialRun
from bot.trials.spread import count_processes, in_processes
from bot.verify.baseline import Baseline, Sampling
from bot.verify.bench import Bench, Side
from bot.verify.model import FixVerdict, Objection, RunCounts, hidden, unknown
from collectors.masking.text import mask

_MAX_REPLAYED_SEEDS = 200
_MAX_REPLAYED_PROCESSES = 10
_MAX_FRESH_RUNS = 200_000
_MIN_RUNS_WITH_NO_RATE = 299  # which rule out 1%
_MAX_QUICK_SECONDS = 10  # for all of the runs at the base
_MORE_FOR_A_QUICK_TEST = 2
_MAX_QUOTED_LENGTH = 200

# Shares of the budget that is left, and the seconds that stand for them where there is none.
_REPLAY = 0.3, 300
_FRESH_TRIAL = 0.6, 600


@dataclass(frozen=True, kw_only=True)
class Rerun:
    """The runs with the change."""

    replayed: Sequence[TrialRun] = ()  # with the seeds that failed at the base
    fresh: Sequence[TrialRun] = ()
    of_other_tests: Sequence[TrialRun] = ()  # those that run first, or another program as a whole
    set_aside: str = ""

    @property
    def runs(self) -> list[TrialRun]:
        return [*self.replayed, *self.fresh]

    @property
    def failures(self) -> list[TrialRun]:
        return [run for run in self.runs if run.failed]


def rerun(bench: Bench, side: Side, baseline: Baseline, cases: Sequence[str]) -> Rerun:
    """Replays the seeds that failed, and adds enough fresh ones to rule the old rate out."""
    known_seeds = [run.seed for run in (*baseline.replayed, *baseline.failures)]
    old_seeds = list(dict.fromkeys(known_seeds))[:_MAX_REPLAYED_SEEDS]
    if baseline.sampling is not Sampling.SEEDS or baseline.fresh:  # each needs a process
        old_seeds = old_seeds[:_MAX_REPLAYED_PROCESSES]
    replayed = bench.run(side, baseline.replay(cases, old_seeds, bench.seconds_for(*_REPLAY))).runs

    rounds = baseline.usual_rounds(bench.runs)
    if all(run.passed for run in replayed if run.test in cases):
        needed = min(baseline.clean_runs_needed or _MIN_RUNS_WITH_NO_RATE, _MAX_FRESH_RUNS)
        # Too small a step may leave a fraction of the old rate, which only more runs show.
        is_quick = sum(run.seconds for run in baseline.runs) < _MAX_QUICK_SECONDS
        if bench.patient and is_quick and baseline.sampling is Sampling.SEEDS and not baseline.fresh:
            rounds *= _MORE_FOR_A_QUICK_TEST
        rounds = max(rounds, math.ceil(needed / len(cases)))
    seeds = baseline.new_seeds(rounds + len(baseline.replayed), side.project.settings.hash_seeds)
    new_seeds = [seed for seed in seeds if seed not in old_seeds][:rounds]
    fresh = bench.run(side, baseline.trial(cases, new_seeds, bench.seconds_for(*_FRESH_TRIAL)))
    return Rerun(
        replayed=[run for run in replayed if run.test in cases],
        fresh=[run for run in fresh.runs if run.test in cases],
        of_other_tests=[run for run in fresh.runs if run.test not in cases],
        set_aside=next(iter(fresh.unsettled.values()), ""),
    )


def counts_of(runs: Sequence[TrialRun]) -> RunCounts:
    return RunCounts(runs=sum(run.conclusive for run in runs), failures=sum(run.failed for run in runs))


def find_excused_runs(before: Sequence[TrialRun], after: Sequence[TrialRun]) -> Objection | None:
    """Looks for runs of one case that are skipped or expected to fail, where those at the base were not."""
    was_excused = [run for run in before if _is_excused(run)]
    excused = [run for run in after if _is_excused(run)]
    failed_seeds = {run.seed for run in before if run.failed}
    if was_excused:  # it always passed some inputs over, but not those that failed
        excused = [run for run in excused if run.seed in failed_seeds]
    if not excused:
        return None
    how = "skipped" if excused[0].status is RunStatus.SKIPPED else "marked as expected to fail"
    reason = f"With the change, {excused[0].test} is {how} in {len(excused):,} of {counted(len(after), 'run')}."
    return hidden(reason, "Let it run and count again, and fix what makes it fail.")


def _is_excused(run: TrialRun) -> bool:
    return run.status is RunStatus.SKIPPED or run.marked_xfail


def find_failures(runs: Sequence[TrialRun]) -> Objection | None:
    counts = counts_of(runs)
    if not counts.failures:
        return None
    message = message_of(next(run for run in runs if run.failed))
    if counts.failures == counts.runs:
        reason = f"With the change it fails in all {counted(counts.runs, 'run')}: {message}"
        return Objection(FixVerdict.STILL_FLAKY, reason, "Repeat a failure, and mend the test or the code.")
    reason = f"With the change it still fails in {counts.failures:,} of {counted(counts.runs, 'run')}: {message}"
    return Objection(FixVerdict.STILL_FLAKY, reason, "Repeat a failure, or let `flakewarden fix` find its cause.")


def find_lack_of_runs(baseline: Baseline, runs: Rerun) -> Objection | None:
    """Checks that the clean runs rule the old failure rate out."""
    if runs.set_aside:
        return unknown(f"The runs with the change prove nothing. {runs.set_aside}", "")
    clean = sum(run.passed for run in runs.fresh)
    needed = baseline.clean_runs_needed
    if needed is None:
        reason = "At the base it failed only with known seeds, so there is no failure rate to rule out."
        return unknown(reason, "Raise --runs, so that the base fails with fresh seeds too.")
    if clean >= needed:
        return None
    reason = f"It passed {counted(clean, 'fresh run')}, but it takes {needed:,} to rule out its old failure rate."
    return unknown(reason, "Give it more time with --budget, or more runs at the base with --runs.")


def message_of(run: TrialRun) -> str:
    signature = run.failure.signature if run.failure else None
    message = run.reason if signature is None else signature.message or signature.exception or signature.kind.value
    return cut_end(mask(message), _MAX_QUOTED_LENGTH)


def describe_baseline(baseline: Baseline) -> str:
    counts = counts_of(baseline.all_runs)
    how = ""
    if baseline.after:
        how = f" after {', '.join(baseline.after)}"
    elif baseline.sampling is Sampling.HASH_SEEDS:
        how = ", each with a hash seed of its own"
    elif baseline.offset_seeds:
        how = ", with its own seed varied"
    return f"At the base it failed {counts.failures:,} of {counted(counts.runs, 'run')}{how}."


def describe_passes(runs: Rerun) -> str:
    fresh = f"{counted(len(runs.fresh), 'fresh run')} {in_processes(count_processes(runs.fresh))}"
    return f"With the change it passed {counted(len(runs.replayed), 'replayed run')} and {fresh}."


def repeat_command(baseline: Baseline, run: TrialRun, options: Sequence[str]) -> str:
    """Returns the command that repeats a run. `options` are those that the person gave."""
    words = ["flakewarden", "stress", *baseline.after, run.test, "-n", "1", "--seed", str(run.seed)]
    if baseline.after:
        words.append("--in-order")
    if baseline.offset_seeds:
        words.append("--offset-seeds")
    return shlex.join([*words, *options])
