"""The checks of a change to a Python test, or to the code under it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.trials.model import Trial, TrialRun
from bot.trials.python_tests import RunnerDidNotStart
from bot.trials.spread import spread_seeds
from bot.verify.baseline import Baseline
from bot.verify.bench import Bench
from bot.verify.cases import collected_unasked, find_replaced_case, pair_cases
from bot.verify.difference import ChangedFile
from bot.verify.limits import find_moved_bound
from bot.verify.model import FixVerdict, Objection, hidden
from bot.verify.observed import observation_of, observations_of_passes, watching
from bot.verify.planting import FaultPlanter
from bot.verify.reach import find_lost_check, find_swallowed_failure
from bot.verify.rerun import Rerun, find_excused_runs, find_failures, find_lack_of_runs, message_of, rerun
from bot.verify.sides import Sides
from bot.verify.signs import Signs
from bot.verify.variety import arguments_in, find_cached_inputs, find_fixed_inputs
from collectors.test_ids import without_parameters

_WATCHED_RUNS = 20
_MAX_WATCHED_CASES = 6
_MAX_BOUND_RUNS = 200
_MIN_RUNS_FOR_SAME_INPUTS = 299
_PUT_IT_BACK = "Put it back under its old name, and fix what makes it fail. Rename or move it in another change."


@dataclass(kw_only=True)
class PythonJudge:
    """Judges one change. It keeps the runs that it makes, for the answer's counts."""

    bench: Bench
    sides: Sides
    files: Sequence[ChangedFile]
    baseline: Baseline
    runs: Rerun = field(default_factory=Rerun)
    evidence: list[str] = field(default_factory=list)
    _pairs: dict[str, str] = field(default_factory=dict)  # each case's id at the base, and with the change

    def objections(self) -> Iterator[Objection | None]:
        """Makes one check after another, so that the first objection saves the trials of the rest."""
        yield self._find_missing_case()
        self.runs = rerun(self.bench, self.sides.changed, self.baseline, self._new_cases)
        for case in self._pairs:
            yield from self._objections_to_runs(case)
        yield self._find_silenced_earlier_test()
        folder = self.sides.changed.project.folder
        signs = {function: Signs(self.files, folder, function) for function in map(without_parameters, self._pairs)}
        for sign in signs.values():
            yield sign.find_cover_up()
        yield self._find_ignored_case()
        if not any(run.passed for run in self.runs.runs):
            yield find_failures(self.runs.runs) or find_lack_of_runs(self.baseline, self.runs)

        # A change that hides the failure may still fail now and then, and is told of the worse fault.
        weaknesses = []
        for case in self._cases_to_watch():
            for objection in self._objections_to_watched_runs(case, signs[without_parameters(case)]):
                if objection and objection.verdict is FixVerdict.HIDDEN:
                    yield objection
                weaknesses.append(objection)
        yield find_failures(self.runs.runs)
        yield from weaknesses
        if self.baseline.is_broken and any(sign.changes_test for sign in signs.values()):
            reason = "At the base it always fails, so it is broken and not flaky, and the change is to the test itself."
            yield Objection(FixVerdict.UNKNOWN, reason, "Have a person check that what it now expects is right.")
        lack_of_runs = find_lack_of_runs(self.baseline, self.runs)
        if lack_of_runs and not self._passes_on_same_inputs():
            yield lack_of_runs

    @property
    def _new_cases(self) -> list[str]:
        return list(self._pairs.values())

    # Is it still there?

    def _find_missing_case(self) -> Objection | None:
        cases = self.baseline.cases
        functions = list(dict.fromkeys(map(without_parameters, cases)))
        try:
            outcome = self.bench.run(self.sides.changed, Trial([*self.baseline.after, *functions], runs=0))
        except RunnerDidNotStart as error:
            return Objection(FixVerdict.STILL_FLAKY, f"With the change, {error}", "Mend the change.")
        for file, failure in outcome.errors.items():
            reason = f"With the change, {file} cannot be imported: {failure.signature.message}"
            return Objection(FixVerdict.STILL_FLAKY, reason, "Mend the change.")
        for file in outcome.skipped_files:
            return hidden(f"With the change, all of {file} is skipped.", "Let it run, and fix what makes it fail.")

        pairs = pair_cases(cases, outcome.tests)
        if any(pairs.get(case) != case for case in cases):
            # Its other cases at the base show which of the ids are new.
            pairs = pair_cases(self.bench.run(self.sides.base, Trial(functions, runs=0)).tests, outcome.tests)
        gone = [case for case in cases if case not in pairs]
        gone += [test for test in self.baseline.after if test in outcome.missing]
        if gone:
            return hidden(f"With the change, {gone[0]} is deleted, renamed or deselected.", _PUT_IT_BACK)
        self._pairs = {case: pairs[case] for case in cases}
        return None

    def _find_ignored_case(self) -> Objection | None:
        if not any(file.configures_pytest or file.path.name == "conftest.py" for file in self.files):
            return None
        case = self.baseline.failures[0].test
        if self._pairs[case] in collected_unasked(self.bench, self.sides.changed, case):
            return None
        if case not in collected_unasked(self.bench, self.sides.base, case):
            return None
        return hidden(f"With the change, pytest runs {case} only if it is named.", "Let pytest collect it again.")

    def _find_silenced_earlier_test(self) -> Objection | None:
        for run in self.runs.of_other_tests:
            if not run.passed and not run.failed:
                reason = f"With the change, {run.test} does not run, and it is what makes this test fail."
                return hidden(reason, "Let it run, and make it put back the state that it changes.")
        return None

    # Does it still check?

    def _objections_to_runs(self, case: str) -> Iterator[Objection | None]:
        old_runs = [run for run in (*self.baseline.runs, *self.baseline.replayed) if run.test == case]
        new_runs = [run for run in self.runs.runs if run.test == self._pairs[case]]
        yield find_excused_runs(old_runs, new_runs)
        if old_runs and new_runs and self._pairs[case] != case:
            parameters = observation_of(old_runs[0]).parameters, observation_of(new_runs[0]).parameters
            yield find_replaced_case(case, *parameters)
        after = observations_of_passes(new_runs)
        yield find_swallowed_failure(observations_of_passes(old_runs), after)
        yield find_lost_check(observations_of_passes(old_runs) or list(map(observation_of, old_runs)), after)

    def _cases_to_watch(self) -> list[str]:
        """Returns the cases that failed most, and as many of the others as there is room for."""
        failed = [run.test for run in self.baseline.failures]
        return sorted(self._pairs, key=lambda case: -failed.count(case))[:_MAX_WATCHED_CASES]

    def _objections_to_watched_runs(self, case: str, signs: Signs) -> Iterator[Objection | None]:
        template, old_runs, new_runs = self._watch(case)
        if not any(run.passed for run in new_runs):
            if any(run.conclusive for run in new_runs):
                reason = f"It did not pass while its values were watched: {message_of(new_runs[0])}"
                yield Objection(FixVerdict.UNKNOWN, reason, "Check that it passes when it runs alone.")
            return
        before, after = observations_of_passes(old_runs), observations_of_passes(new_runs)
        yield find_lost_check(before, after)

        now_seeds = any(run.own_seed for run in new_runs) and not any(run.own_seed for run in old_runs)
        # Code that ignored the test's seed is mended by using it.
        heeds_seed = not signs.changes_test and any(observation.passes_seed for observation in before)
        adds_seed = signs.adds_seed or (now_seeds and not heeds_seed)
        yield find_fixed_inputs(before, after, adds_seed=adds_seed, changes_test=signs.changes_test)
        yield self._find_lucky_seed(case, adds_seed, signs)
        by_process = defaultdict(list)
        for run in self.runs.fresh:
            if run.test == self._pairs[case]:
                by_process[run.process].append(observation_of(run))
        yield find_cached_inputs(before, list(by_process.values()))

        planter = FaultPlanter(
            bench=self.bench,
            sides=self.sides,
            files=self.files,
            template=template,
            before=old_runs,
            after=new_runs,
            evidence=self.evidence,
        )
        yield planter.find_weakness() or self._find_moved_bound(case, template, old_runs, new_runs)

    def _watch(self, case: str) -> tuple[Trial, Sequence[TrialRun], Sequence[TrialRun]]:
        """Runs a case alone on both sides, with its calls watched. Returns the trial too."""
        passes = [run for run in self.baseline.all_runs if run.test == case and run.passed]
        trial = Trial(
            seeds=self._seeds_in_one_process(_WATCHED_RUNS),
            hash_seed=passes[0].hash_seed if passes else None,
            offset_seeds=self.baseline.offset_seeds,
            fresh=self.baseline.fresh,
            workers=1,
            vetted=False,
            observers=watching(calls=True),
        )
        old_runs = self.bench.run(self.sides.base, replace(trial, tests=[case])).runs
        if passes and not any(run.passed for run in old_runs):
            # A compiler such as numba's may have been handed a function of the test's.
            trial = replace(trial, observers=watching())
            old_runs = self.bench.run(self.sides.base, replace(trial, tests=[case])).runs
        return trial, old_runs, self.bench.run(self.sides.changed, replace(trial, tests=[self._pairs[case]])).runs

    def _seeds_in_one_process(self, count: int) -> list[int]:
        return spread_seeds(count, 1, self.sides.base.project.settings.hash_seeds, first_block=0)

    def _find_lucky_seed(self, case: str, adds_seed: bool, signs: Signs) -> Objection | None:
        """Sees whether the test passes only for the sake of a seed that the change sets."""
        if self.baseline.offset_seeds:
            fails_with_own_seed = any(run.seed == 0 for run in self.runs.failures)
            failures = self.runs.failures if signs.changes_seed and not fails_with_own_seed else []
        elif adds_seed and not self.runs.failures:
            varied = rerun(
                self.bench, self.sides.changed, replace(self.baseline, offset_seeds=True), [self._pairs[case]]
            )
            failures = varied.failures
        else:
            return None
        if not failures:
            return None
        reason = f"It passes with the seed that the change sets, and still fails with others: {message_of(failures[0])}"
        return hidden(reason, "Fix what makes it fail with those seeds. `flakewarden fix --offset-seeds` measures it.")

    def _find_moved_bound(
        self, case: str, template: Trial, old_runs: Sequence[TrialRun], new_runs: Sequence[TrialRun]
    ) -> Objection | None:
        if not any(observation_of(run).drew for run in old_runs):
            return None
        seeds = self._seeds_in_one_process(min(_MAX_BOUND_RUNS, self.bench.runs))
        trial = replace(template, seeds=seeds, probe=True, observers={})
        after = self.bench.run(
            self.sides.changed, replace(trial, tests=[self._pairs[case]], seeds=seeds[:_WATCHED_RUNS])
        )
        if not any(run.bounds for run in after.runs):
            return None
        return find_moved_bound(self.bench.run(self.sides.base, replace(trial, tests=[case])).runs, after.runs)

    # Is it enough?

    def _passes_on_same_inputs(self) -> bool:
        """Says whether the very inputs that failed now pass. That settles a flake too rare for its rate to be known."""
        if self.baseline.clean_runs_needed or sum(run.passed for run in self.runs.fresh) < _MIN_RUNS_FOR_SAME_INPUTS:
            return False
        for failure in self.baseline.failures:
            trial = replace(self.baseline.trial([failure.test], [failure.seed]), observers=watching(calls=True))
            old = self.bench.run(self.sides.base, trial).runs[-1]
            new_tests = [*self.baseline.after, self._pairs[failure.test]]
            new = self.bench.run(self.sides.changed, replace(trial, tests=new_tests)).runs[-1]
            arguments = arguments_in(observation_of(old))
            is_same = bool(arguments) and arguments.items() <= arguments_in(observation_of(new)).items()
            if not (old.failed and new.passed and is_same):
                return False
        self.evidence.append("It is too rare for a failure rate, but the very inputs that failed now pass.")
        return True
