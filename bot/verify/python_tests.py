"""The checks of a change to a Python test, or to the code under it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.trials.model import Trial
from bot.trials.python_tests import RunnerDidNotStart
from bot.verify.baseline import Baseline
from bot.verify.bench import Bench
from bot.verify.cases import collected_unasked, find_replaced_case, pair_cases
from bot.verify.difference import ChangedFile
from bot.verify.inspection import CaseInspection
from bot.verify.model import FixVerdict, Objection, hidden, unknown
from bot.verify.observed import observation_of, observations_of_passes, watching
from bot.verify.reach import find_lost_check, find_swallowed_failure
from bot.verify.rerun import Rerun, find_excused_runs, find_failures, find_lack_of_runs, message_of, rerun
from bot.verify.sides import Sides
from bot.verify.signs import Signs
from bot.verify.variety import arguments_in
from collectors.test_ids import without_parameters

_MAX_WATCHED_CASES = 6
_MAX_WATCHED_EARLIER_TESTS = 2
_MIN_RUNS_FOR_SAME_INPUTS = 299
_EARLIER_TESTS = 0.3, 300  # a share of the budget that is left, and the seconds where there is none
_PUT_IT_BACK = "Put it back under its old name, and fix what makes it fail. Rename or move it in another change."


@dataclass(kw_only=True)
class PythonJudge:
    """Judges one change. It keeps the runs that it makes, for the answer's counts."""

    bench: Bench
    sides: Sides
    files: Sequence[ChangedFile]
    baseline: Baseline
    folder: Path  # in the work tree, even where the sides are copies
    runs: Rerun = field(default_factory=Rerun)
    evidence: list[str] = field(default_factory=list)
    _pairs: dict[str, str] = field(default_factory=dict)  # each case's id at the base, and with the change

    def objections(self) -> Iterator[Objection | None]:
        """Makes one check after another, so that the first objection saves the trials of the rest."""
        yield self._find_missing_case()
        self.runs = rerun(self.bench, self.sides.changed, self.baseline, self._new_cases)
        functions = dict.fromkeys(map(without_parameters, (*self._pairs, *self.baseline.after)))
        signs = {function: Signs(self.files, self.folder, function, self.sides.unused) for function in functions}
        for case in self._pairs:
            yield from self._objections_to_runs(case, signs[without_parameters(case)])
        yield self._find_silenced_earlier_test()
        yield self._find_broken_earlier_test()
        for sign in signs.values():
            yield sign.find_cover_up()
            yield sign.find_dropped_assertion(self.baseline.failures)
        yield self._find_ignored_case()
        if not any(run.passed for run in self.runs.runs):
            yield find_failures(self.runs.runs) or find_lack_of_runs(self.baseline, self.runs)

        # A change that hides the failure may still fail now and then, and is told of the worse fault.
        weaknesses = []
        # The test that has to run first does no harm either, if it no longer does its work.
        earlier = [test for test in self.baseline.after if signs[without_parameters(test)].changes_test]
        for case in (*self._cases_to_watch(), *earlier[:_MAX_WATCHED_EARLIER_TESTS]):
            inspection = CaseInspection(
                bench=self.bench,
                sides=self.sides,
                files=self.files,
                baseline=self.baseline,
                runs=self.runs,
                case=case,
                new_case=self._pairs.get(case, case),
                signs=signs[without_parameters(case)],
                evidence=self.evidence,
            )
            for objection in inspection.objections():
                if objection and objection.verdict is FixVerdict.HIDDEN:
                    yield objection
                weaknesses.append(objection)
        yield find_failures(self.runs.runs)
        # A proven weakness says more than a doubt.
        yield from (weakness for weakness in weaknesses if weakness and weakness.verdict is FixVerdict.BLUNTED)
        yield from weaknesses
        for sign in signs.values():
            yield sign.find_doubt()
        if self.baseline.is_broken and any(sign.changes_test for sign in signs.values()):
            reason = "At the base it always fails, so it is broken and not flaky, and the change is to the test itself."
            yield unknown(reason, "Have a person check that what it now expects is right.")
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

    def _find_broken_earlier_test(self) -> Objection | None:
        """A test that now fails may never come to the line that did the harm."""
        passing = {run.test for run in self.runs.of_other_tests if run.passed}
        failures = {run.test: run for run in self.runs.of_other_tests if run.failed and run.test not in passing}
        if not failures:
            return None
        seeds = [self.baseline.failures[0].seed]
        trial = self.baseline.replay(self.baseline.cases, seeds, self.bench.seconds_for(*_EARLIER_TESTS))
        for run in self.bench.run(self.sides.base, trial).runs:
            if run.passed and run.test in failures:
                reason = f"The change breaks {run.test}, which has to run first: {message_of(failures[run.test])}"
                return Objection(FixVerdict.STILL_FLAKY, reason, "Let it pass, and put back the state that it changes.")
        return None

    # Does it still check?

    def _objections_to_runs(self, case: str, signs: Signs) -> Iterator[Objection | None]:
        old_runs = [run for run in (*self.baseline.runs, *self.baseline.replayed) if run.test == case]
        new_runs = [run for run in self.runs.runs if run.test == self._pairs[case]]
        yield find_excused_runs(old_runs, new_runs)
        if old_runs and new_runs and self._pairs[case] != case:
            parameters = observation_of(old_runs[0]).parameters, observation_of(new_runs[0]).parameters
            yield find_replaced_case(case, *parameters)
        if not signs.may_poll:  # only the inspection can tell a poll from a retry
            yield find_swallowed_failure(old_runs, new_runs)
        after = observations_of_passes(new_runs)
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
