"""The checks of a change to a Python test, or to the code under it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.trials.model import Trial
from bot.trials.python_tests import RunnerDidNotStart
from bot.verify.baseline import Baseline
from bot.verify.bench import Bench
from bot.verify.cases import collected_unasked, find_replaced_case, pair_cases
from bot.verify.difference import ChangedFile
from bot.verify.inspection import CaseInspection
from bot.verify.model import FixVerdict, Objection, hidden
from bot.verify.observed import observation_of, observations_of_passes, watching
from bot.verify.reach import find_lost_check, find_swallowed_failure
from bot.verify.rerun import Rerun, find_excused_runs, find_failures, find_lack_of_runs, rerun
from bot.verify.sides import Sides
from bot.verify.signs import Signs
from bot.verify.variety import arguments_in
from collectors.test_ids import without_parameters

_MAX_WATCHED_CASES = 6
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
            inspection = CaseInspection(
                bench=self.bench,
                sides=self.sides,
                files=self.files,
                baseline=self.baseline,
                runs=self.runs,
                case=case,
                new_case=self._pairs[case],
                signs=signs[without_parameters(case)],
                evidence=self.evidence,
            )
            for objection in inspection.objections():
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
        signatures = [run.failure.signature for run in old_runs if run.failure]
        errors = {(signature.exception or "").rpartition(".")[2] for signature in signatures}
        yield find_swallowed_failure(observations_of_passes(old_runs), after, errors)
        yield find_lost_check(observations_of_passes(old_runs) or list(map(observation_of, old_runs)), after)

    def _cases_to_watch(self) -> list[str]:
        """Returns the cases that failed most, and as many of the others as there is room for."""
        failures = Counter(run.test for run in self.baseline.failures)
        return sorted(self._pairs, key=lambda case: -failures[case])[:_MAX_WATCHED_CASES]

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
