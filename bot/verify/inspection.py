"""Looks closely at a few runs of one case on both sides: what it is given, what it calls, and what it catches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.probe.frames import is_test_code
from bot.trials.model import Trial, TrialRun
from bot.trials.spread import spread_seeds
from bot.verify.baseline import Baseline
from bot.verify.bench import Bench, OutOfVerifyTime
from bot.verify.difference import ChangedFile
from bot.verify.limits import find_moved_bound
from bot.verify.model import Objection, hidden, unknown
from bot.verify.observed import Observation, observation_of, observations_of_passes, watching
from bot.verify.planting import FaultPlanter
from bot.verify.reach import find_accepted_failure, find_lost_check, find_swallowed_failure, only_waits
from bot.verify.rerun import Rerun, message_of, rerun
from bot.verify.scope import find_constant_result, find_lost_threads, find_smaller_inputs
from bot.verify.sides import Sides
from bot.verify.signs import Signs
from bot.verify.variety import find_cached_inputs, find_fixed_inputs

_WATCHED_RUNS = 20
_PROFILED_RUNS = 3
_MAX_BOUND_RUNS = 200


@dataclass(frozen=True, kw_only=True)
class CaseInspection:
    """The case runs alone here, so that a flake of order has passing runs at the base too."""

    bench: Bench
    sides: Sides
    files: Sequence[ChangedFile]
    baseline: Baseline
    runs: Rerun
    case: str  # its id at the base
    new_case: str
    signs: Signs
    evidence: list[str]  # that this adds to

    def objections(self) -> Iterator[Objection | None]:
        try:
            yield from self._make_checks()
        except OutOfVerifyTime:
            reason = "It no longer fails, but there was no time to see whether it still checks as much."
            yield unknown(reason, "Give it more time with --budget.")

    def _make_checks(self) -> Iterator[Objection | None]:
        trial, old_runs = self._watch_base()
        new_runs = self._with_change(trial)
        before, after = observations_of_passes(old_runs), observations_of_passes(new_runs)
        if not before and self.case in self.baseline.after:
            return  # a test may do its harm by failing
        if not after:
            if failures := [run for run in new_runs if run.failed]:
                reason = f"With the change, {self.new_case} fails alone and when watched: {message_of(failures[0])}"
                yield unknown(reason, "Check that it needs no other test to run first.")
            return
        if self.baseline.after:
            yield find_lost_check(before, after)
        polls = self.signs.may_poll and only_waits(before, after)
        if self.signs.may_poll and not polls:
            yield self._find_retry()

        yield from self._check_variety(old_runs, new_runs)
        if self.signs.adds_mock:
            yield self._find_mocked_function(trial)

        failures = [run for run in self.baseline.failures if run.test == self.case]
        planter = FaultPlanter(
            bench=self.bench,
            sides=self.sides,
            files=self.files,
            template=trial,
            before=old_runs,
            after=new_runs,
            failures=failures,
            edits_assertions=self.signs.edits_failing_file(failures),
            polls=polls,
            evidence=self.evidence,
        )
        weakness = planter.find_weakness() or self._find_accepted_failure(before, failures, polls)
        if weakness is None and any(observation.drew for observation in before):
            weakness = self._find_moved_bound(trial)
        yield weakness
        yield find_constant_result(before, after)
        if self.signs.changes_test:
            yield find_smaller_inputs(before, after)
            yield find_lost_threads(before, after)

    def _check_variety(self, old_runs: Sequence[TrialRun], new_runs: Sequence[TrialRun]) -> Iterator[Objection | None]:
        before, after = observations_of_passes(old_runs), observations_of_passes(new_runs)
        now_seeds = any(run.own_seed for run in new_runs) and not any(run.own_seed for run in old_runs)
        # Code that ignored the test's seed is mended by using it.
        heeds_seed = not self.signs.changes_test and any(observation.passes_seed for observation in before)
        adds_seed = self.signs.adds_seed or (now_seeds and not heeds_seed)
        yield find_fixed_inputs(before, after, adds_seed=adds_seed, changes_test=self.signs.changes_test)
        yield self._find_lucky_seed(adds_seed)
        by_process = defaultdict(list)
        for run in self.runs.fresh:
            if run.test == self.new_case:
                by_process[run.process].append(observation_of(run))
        yield find_cached_inputs(before, list(by_process.values()))

    def _at_base(self, trial: Trial) -> Sequence[TrialRun]:
        return self.bench.run_whole(self.sides.base, replace(trial, tests=[self.case]))

    def _with_change(self, trial: Trial) -> Sequence[TrialRun]:
        return self.bench.run_whole(self.sides.changed, replace(trial, tests=[self.new_case]))

    def _seeds_in_one_process(self, count: int) -> list[int]:
        return spread_seeds(count, 1, self.sides.base.project.settings.hash_seeds, first_block=0)

    def _watch_base(self) -> tuple[Trial, Sequence[TrialRun]]:
        """Runs the case with its calls watched, and returns that trial too."""
        passes = [run for run in self.baseline.all_runs if run.test == self.case and run.passed]
        trial = Trial(
            seeds=self._seeds_in_one_process(_WATCHED_RUNS),
            hash_seed=passes[0].hash_seed if passes else None,
            offset_seeds=self.baseline.offset_seeds,
            fresh=self.baseline.fresh,
            workers=1,
            vetted=False,
            observers=watching(calls=True),
        )
        runs = self._at_base(trial)
        if passes and not any(run.passed for run in runs):
            # A compiler such as numba's may have been handed one of the test's functions.
            trial = replace(trial, observers=watching())
            runs = self._at_base(trial)
        return trial, runs

    def _find_retry(self) -> Objection | None:
        old_runs = [run for run in self.baseline.all_runs if run.test == self.case]
        return find_swallowed_failure(old_runs, [run for run in self.runs.runs if run.test == self.new_case])

    def _find_lucky_seed(self, adds_seed: bool) -> Objection | None:
        """Sees whether the test passes only for the sake of a seed that the change sets."""
        failures = []
        if self.baseline.offset_seeds:
            passes_with_own_seed = all(run.seed for run in self.runs.failures)
            if self.signs.changes_seed and passes_with_own_seed:
                failures = self.runs.failures
        elif adds_seed and not self.runs.failures:
            varied = replace(self.baseline, offset_seeds=True)
            failures = rerun(self.bench, self.sides.changed, varied, [self.new_case]).failures
        if not failures:
            return None
        reason = f"It passes with the seed that the change sets, and still fails with others: {message_of(failures[0])}"
        return hidden(reason, "Fix what makes it fail with those seeds. `flakewarden fix --offset-seeds` measures it.")

    def _find_mocked_function(self, template: Trial) -> Objection | None:
        """Looks for a function of the code under test that has not changed, and that the test no longer comes to."""
        trial = replace(template, seeds=self._seeds_in_one_process(_PROFILED_RUNS), observers={"functions": None})
        before, after = _functions_in(self._at_base(trial)), _functions_in(self._with_change(trial))
        if not before or not after:
            return None
        if any(self.signs.changes_code_in(file) for functions in before for file, _ in functions):
            return None  # changed code may rightly take another way
        for file, name in sorted(set.intersection(*before).difference(*after)):
            if not is_test_code(file):
                reason = f"The change replaces code, and the test no longer comes to {name}() in {file}."
                return hidden(reason, "Test the real code, and neither a mock nor a copy of it.")
        return None

    def _find_accepted_failure(
        self, watched: Sequence[Observation], failures: Sequence[TrialRun], polls: bool
    ) -> Objection | None:
        passes = observations_of_passes(run for run in self.baseline.runs if run.test == self.case)
        after = observations_of_passes(run for run in self.runs.runs if run.test == self.new_case)
        if polls:  # a run that had to look again saw the wrong value first, and did not accept it
            after = [run for run in after if all(target.calls == 1 for target in run.targets.values())]
        return find_accepted_failure([*passes, *watched], list(map(observation_of, failures)), after)

    def _find_moved_bound(self, template: Trial) -> Objection | None:
        trial = replace(template, probe=True, observers={})
        after = self._with_change(trial)
        if not any(run.bounds for run in after):
            return None
        seeds = self._seeds_in_one_process(min(_MAX_BOUND_RUNS, self.bench.runs))
        return find_moved_bound(self._at_base(replace(trial, seeds=seeds)), after)


def _functions_in(runs: Sequence[TrialRun]) -> list[set[tuple[str, str]]]:
    return [{(file, name) for file, name in run.observed["functions"]} for run in runs if run.passed]
