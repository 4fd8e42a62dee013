"""Makes the test fail at the base, and says how many clean runs would rule that failure rate out."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.trials.model import Trial, TrialEffect, TrialOutcome, TrialRun
from bot.trials.polluters import OrderFinding, PolluterSearch
from bot.trials.replays import Replays
from bot.trials.spread import BLOCK, pinned_hash_seed, spread_seeds
from bot.verdicts.statistics import lowest_rate, runs_to_rule_out
from bot.verify.bench import Bench, Side
from bot.verify.observed import observation_of, watching

_ENOUGH_FAILURES = 5  # with fewer, the rate is so uncertain that far more clean runs are needed
_MAX_GROWTH = 10  # times the first runs, while nothing has failed; once something has, that again
_MIN_ROUNDS = 10  # of a name that stands for many cases
_FIRST_PROCESSES = 20  # where each run needs its own

# Shares of the budget that is left, and the seconds that stand for them where there is none.
_FIRST_TRIAL = 0.25, 300
_LATER_TRIAL = 0.15, 60


class Sampling(Enum):
    """What makes one run of a test a new sample."""

    SEEDS = auto()
    HASH_SEEDS = auto()  # only a new process does
    ORDER = auto()  # a new process, in which other tests run first


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The runs at the base, and the way in which they were made."""

    cases: tuple[str, ...]
    sampling: Sampling = Sampling.SEEDS
    after: tuple[str, ...] = ()  # the tests that run first
    offset_seeds: bool = False
    fresh: bool = False  # its state carries over, so each run needs a process
    runs: tuple[TrialRun, ...] = ()  # a fair sample
    replayed: tuple[TrialRun, ...] = ()  # with seeds that were known to fail, or with its own
    set_aside: str = ""  # why the trial makes no claim
    is_broken: bool = False  # it always fails, and neither the hash seed nor other tests have a say

    @property
    def all_runs(self) -> list[TrialRun]:
        return [run for run in (*self.runs, *self.replayed) if run.conclusive]

    @property
    def failures(self) -> list[TrialRun]:
        return [run for run in self.all_runs if run.failed]

    @property
    def sample_failures(self) -> int:
        return sum(run.failed for run in self.runs)

    @property
    def clean_runs_needed(self) -> int | None:
        """To rule the failure rate out. None if the fair sample has no failure, so that no rate is known."""
        if not self.sample_failures:
            return None
        return runs_to_rule_out(lowest_rate(self.sample_failures, sum(run.conclusive for run in self.runs)))

    def usual_rounds(self, runs: int) -> int:
        """Returns how many seeds to start with, where `runs` are asked for."""
        if self.sampling is not Sampling.SEEDS:
            return min(runs, _FIRST_PROCESSES)
        return max(math.ceil(runs / len(self.cases)), min(runs, _MIN_ROUNDS))

    def new_seeds(self, count: int, per_block: int) -> list[int]:
        """Returns seeds that come after all of the sample's. `per_block` is the setting `hash_seeds`."""
        last_seed = max((run.seed for run in self.runs), default=0)
        if self.sampling is Sampling.HASH_SEEDS:
            return spread_seeds(count, count, per_block, first_block=last_seed // BLOCK + 1)
        return list(range(last_seed + 1, last_seed + 1 + count))

    def trial(self, cases: Sequence[str], seeds: Sequence[int], seconds: float | None = None) -> Trial:
        """Returns a trial that runs these cases in the same way."""
        return Trial(
            [*self.after, *cases],
            seeds=seeds,
            in_order=bool(self.after),
            offset_seeds=self.offset_seeds,
            fresh=self.fresh,
            budget=seconds,
            observers=watching(),
        )

    def replay(self, cases: Sequence[str], seeds: Sequence[int], seconds: float) -> Trial:
        """Returns a trial of seeds that once failed. They are no fair sample, which vetting would take them for."""
        return replace(self.trial(cases, seeds, seconds), vetted=False, workers=1)


class FailureSearch:
    """Tries one way after another to make the test fail at the base, the likeliest first."""

    def __init__(self, bench: Bench, base: Side, known_seeds: Sequence[int]) -> None:
        self.notes: list[str] = []  # what else was tried
        self._bench = bench
        self._base = base
        self._known_seeds = known_seeds
        self._is_python = not base.template.command

    def find(self, start: Baseline, draws: bool) -> Baseline:
        """`start` has no runs yet. `draws` says whether the test draws random numbers."""
        first = self._sample(start)
        if not first.all_runs or not self._is_python or first.after:
            return self._with_more_runs(first)
        sets_own_seed = not first.offset_seeds and any(run.own_seed for run in first.runs)
        if first.failures and len(first.failures) < len(first.all_runs):
            return self._with_more_runs(self._by_hash_seed(first) if _follows_hash_seed(first.runs) else first)
        if sets_own_seed:
            varied = self._sample(replace(start, offset_seeds=True))
            if 2 * len(varied.failures) >= len(varied.all_runs):
                self.notes.append("It fails with most other seeds, so its expected values were made for its own.")
            elif varied.failures or first.failures:
                return self._with_more_runs(varied)
            else:
                first = varied
        if first.failures:
            return self._explain_steady_failure(first)

        ways = [self._by_order, self._by_hash_seed]
        ways.insert(0 if draws else len(ways), self._with_more_runs)
        for way in ways:
            found = way(first)
            if found.failures:
                return self._with_more_runs(found)
            if found.sampling is Sampling.SEEDS:
                first = found
        return first

    def _sample(self, start: Baseline) -> Baseline:
        baseline = self._extend(start, start.usual_rounds(self._bench.runs), _FIRST_TRIAL)
        tried = {run.seed for run in baseline.runs}
        own_seed = [0] if start.offset_seeds else []  # this one shifts nothing
        seeds = [seed for seed in (*own_seed, *self._known_seeds) if seed not in tried]
        if not seeds or not baseline.all_runs:
            return baseline
        trial = baseline.replay(baseline.cases, seeds, self._bench.seconds_for(*_LATER_TRIAL))
        return replace(baseline, replayed=self._runs_of(baseline, self._bench.run(self._base, trial)))

    def _extend(self, baseline: Baseline, rounds: int, time: tuple[float, float]) -> Baseline:
        seeds = baseline.new_seeds(rounds, self._base.project.settings.hash_seeds)
        outcome = self._bench.run(self._base, baseline.trial(baseline.cases, seeds, self._bench.seconds_for(*time)))
        effects = [unreliable.effect for unreliable in outcome.unreliable.values()]
        return replace(
            baseline,
            runs=(*baseline.runs, *self._runs_of(baseline, outcome)),
            fresh=baseline.fresh or TrialEffect.REPEATED in effects,
            set_aside=next(iter(outcome.unsettled.values()), baseline.set_aside),
        )

    def _runs_of(self, baseline: Baseline, outcome: TrialOutcome) -> tuple[TrialRun, ...]:
        return tuple(run for run in outcome.runs if run.test in baseline.cases)

    def _with_more_runs(self, baseline: Baseline) -> Baseline:
        """Adds runs until there are enough failures to know the rate, or the time for that is spent."""
        max_rounds = _MAX_GROWTH * baseline.usual_rounds(self._bench.runs)
        while self._bench.patient and baseline.all_runs and baseline.sample_failures < _ENOUGH_FAILURES:
            rounds = len(baseline.runs) // len(baseline.cases)
            limit = max_rounds * _MAX_GROWTH if baseline.sample_failures else max_rounds
            wanted = min(max(3 * rounds, 1), limit - rounds)
            if wanted <= 0:
                break
            baseline = self._extend(baseline, wanted, _LATER_TRIAL)
            if len(baseline.runs) < (rounds + wanted) * len(baseline.cases):
                break
        return baseline

    def _by_hash_seed(self, baseline: Baseline) -> Baseline:
        if pinned_hash_seed() or not (self._bench.patient or baseline.failures):
            return baseline
        # One run stands for each process so far.
        samples = {(run.test, run.hash_seed): run for run in baseline.runs}
        start = replace(baseline, sampling=Sampling.HASH_SEEDS, runs=tuple(samples.values()))
        found = self._extend(start, start.usual_rounds(self._bench.runs), _LATER_TRIAL)
        if not found.failures:
            self.notes.append(f"It passed with {len({run.hash_seed for run in found.runs})} hash seeds.")
        return found

    def _by_order(self, baseline: Baseline) -> Baseline:
        finding = self._search_order(baseline.cases[0], fails_alone=False)
        if finding is None:
            return baseline
        return self._sample(Baseline(cases=baseline.cases, sampling=Sampling.ORDER, after=finding.after))

    def _explain_steady_failure(self, baseline: Baseline) -> Baseline:
        """A test may fail in every run here and still be flaky in CI, with a rare hash seed or after another test."""
        values = defaultdict(set)
        for run in baseline.runs:
            digests = tuple(target.digest for target in observation_of(run).targets.values())
            values[run.test, run.hash_seed].add(digests)
        is_steady_in_a_process = all(len(digests) == 1 for digests in values.values())
        if is_steady_in_a_process and len(set().union(*values.values())) > len(baseline.cases):
            return self._by_hash_seed(baseline)
        return replace(baseline, is_broken=self._search_order(baseline.cases[0], fails_alone=True) is None)

    def _search_order(self, test: str, fails_alone: bool) -> OrderFinding | None:
        seconds = self._bench.seconds_for(*_LATER_TRIAL)
        template = replace(self._base.template, timeout=self._bench.timeout)
        search = PolluterSearch(Replays(self._base.project, test, seconds, template), fails_alone=fails_alone)
        with self._bench.progress("Looking for a test that has to run first"):
            finding = search.find(seconds_once_seen=seconds)
        if finding is None:
            self.notes.append(search.extent)
        return finding


def _follows_hash_seed(runs: Sequence[TrialRun]) -> bool:
    """Says whether each hash seed gives only passes or only failures, and some case has both."""
    endings = defaultdict(list)
    for run in runs:
        endings[run.test, run.hash_seed].append(run.failed)
    if any(len(set(failed)) > 1 or len(failed) == 1 for failed in endings.values()):
        return False
    failing_cases = {run.test for run in runs if run.failed}
    return any(run.passed and run.test in failing_cases for run in runs)
