"""`fix`: measure, decide, patch and verify. It prints nothing, and writes nothing in the project."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.settings.load import Settings
from bot.tolerances.cpp import fixing
from bot.tolerances.decide.decision import judge
from bot.tolerances.decide.estimate import Estimate
from bot.tolerances.decide.jumps import ENOUGH_RUNS
from bot.tolerances.decide.round_numbers import roughly, spell
from bot.tolerances.find import families
from bot.tolerances.find.families import EditableFamily
from bot.tolerances.measure.runs import (
    MIN_RUNS,
    PATIENCE,
    XFAIL,
    Measurement,
    is_one_sample,
    measure,
    wait_for_failure,
    with_least_runs,
    with_seeds,
)
from bot.tolerances.measure.samples import AssertionSeries
from bot.tolerances.measure.session import MeasuringSession, Progress, no_progress
from bot.tolerances.measure.verifying import NotVerified, verifier
from bot.tolerances.model import ORIGINAL_SEED, CannotEdit, FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.tolerances.patch.call_path import assertion_of
from bot.tolerances.patch.comment import RaisedBefore
from bot.tolerances.patch.edits import apply_changes, diff_of
from bot.tolerances.patch.planning import plan_changes
from bot.trials.project import open_project
from bot.trials.spread import count_processes, in_processes, what_is_ruled_out
from collectors.errors import UserError
from collectors.records import Kind, Signature
from collectors.signatures import error_size

_ABSOLUTE_ONLY = ("abs", "unittest.assertAlmostEqual")
_SETTLED = (
    RefusalKind.NAN,
    RefusalKind.SHAPE,
    RefusalKind.INTEGERS,
    RefusalKind.EXCEPTION,
    RefusalKind.GRADIENT,
    RefusalKind.WRONG_GRADIENT,
    RefusalKind.BROKEN,
    RefusalKind.CANNOT_EDIT,
)


@dataclass(frozen=True)
class FixRequest:
    folder: Path
    test: str
    python: str | None = None
    runs: int | None = None  # by default the settings'
    platform: str | None = None  # this machine's; with a condition in the settings, only it is loosened
    logged: Sequence[Signature] = ()  # the test's failures in CI, on that platform
    seeds: Sequence[int] = ()  # that once failed
    broken: str | None = None  # why the history calls it broken: then logs alone justify no patch
    command: Sequence[str] | None = None  # a C++ test's binary, with its arguments
    source: str | None = None  # the C++ file, where the log names none
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None


def fix_test(request: FixRequest, settings: Settings, on_progress: Progress | None = None) -> FixProposal:
    project = open_project(request.folder, request.python, settings)
    runs = request.runs or settings.tolerances.runs
    bench = MeasuringSession(
        project, settings, runs, request.budget, request.workers, request.timeout, on_progress or no_progress
    )
    if request.command:
        return fixing.fix_by_running(bench, request.test, request.command, request.logged, request.source)
    if request.source or any(map(fixing.is_native, request.logged)):
        if request.broken:
            return refused(
                request.test,
                Refusal(RefusalKind.BROKEN, f"It is broken, not flaky. {request.broken}", "Look for the bug."),
            )
        return fixing.fix_from_logs(project.folder, request.test, request.logged, settings, request.source)
    fixer = Fixer(bench, request.test, request.platform, request.logged, patient=request.runs is None)
    proposal = fixer.fix([request.test], request.seeds)
    python = f" --python {shlex.quote(request.python)}" if request.python else ""
    return replace(proposal, repeat=proposal.repeat and proposal.repeat + python)


@dataclass(frozen=True)
class Fixer:
    """The Python tests that one name stands for: one test, or all the cases of a function."""

    bench: MeasuringSession
    name: str
    platform: str | None = None
    logged: Sequence[Signature] = ()
    at_risk: bool = False
    patient: bool = False  # go on for longer if nothing fails

    def fix(self, tests: Sequence[str], seeds: Sequence[int] = ()) -> FixProposal:
        measured = measure(self.bench, tests, seeds)
        if self.patient and len(measured) == 1:
            measured = [wait_for_failure(self.bench, measured[0])]
        if self.bench.runs < MIN_RUNS:
            measured = [with_least_runs(self.bench, one) if self._needs_more(one) else one for one in measured]
        first_seed = max(PATIENCE * self.bench.runs, MIN_RUNS) + 1
        proposal, failed = self._attempt(measured, first_seed)
        if failed:
            # Fresh runs showed something new. It is evidence like the rest, and may well be a jump.
            measured = [
                with_seeds(self.bench, one, failed[one.test]) if one.test in failed else one for one in measured
            ]
            proposal, _ = self._attempt(measured, first_seed + self.bench.runs)
        return replace(
            proposal,
            evidence=(*(line for one in measured for line in _counts(one, len(measured) > 1)), *proposal.evidence),
            runs=sum(len(one.runs) for one in measured),
            failures=sum(len(one.failures) for one in measured),
        )

    def _needs_more(self, measured: Measurement) -> bool:
        """A few runs can settle that a test is broken, or gives a NaN. They cannot settle what its errors look like."""
        if not measured.runs:
            return False
        outcome = judge(measured, self.logged, self._family_of, at_risk=self.at_risk)
        return outcome.ground not in _SETTLED if isinstance(outcome, Refusal) else bool(outcome)

    def _attempt(
        self, measured: Sequence[Measurement], first_seed: int
    ) -> tuple[FixProposal, dict[str, Sequence[int]]]:
        """A proposal, and any fresh seeds that failed its verification."""
        judged: list[tuple[Measurement, Estimate]] = []
        # A log cannot be set against a case that it may not be about.
        for one in (one for one in measured if one.runs):
            logged = self.logged if len(measured) == 1 or one.failures else ()
            outcome = judge(one, logged, self._family_of, at_risk=self.at_risk)
            if isinstance(outcome, list) and outcome:
                outcome = _too_few(one) or outcome
            if isinstance(outcome, Refusal):
                return self._refusal(one, outcome), {}
            judged += [(one, estimate) for estimate in outcome]
        if not judged:
            return self._nothing(measured), {}
        return self._patch(judged, first_seed)

    def _patch(
        self, judged: Sequence[tuple[Measurement, Estimate]], first_seed: int
    ) -> tuple[FixProposal, dict[str, Sequence[int]]]:
        evidence = [_errors(estimate) for _, estimate in judged] + self._ci_evidence()
        current = judged[0][0]
        by_hand = "; ".join(_wanted(estimate, one.test) for one, estimate in judged)
        failed: dict[str, Sequence[int]] = {}
        try:
            plan = plan_changes(self.bench, judged, self.platform)
            texts = apply_changes(self.bench.read, plan.changes, self.bench.settings)
            checks, tests = verifier(self.bench, plan, texts), list({one.test: one for one, _ in judged}.values())
            for index, current in enumerate(tests):
                evidence += checks.check_test(current, first_seed, 0.9 / (len(tests) - index))
            evidence += [*checks.check_siblings(), *dict.fromkeys(plan.notes)]
        except RaisedBefore as error:
            reason = f"{error}, and now the errors are larger still. A limit that keeps growing hides a bug."
            step = "Find out what made them grow. To have it measured afresh, delete flakewarden's comment there."
            refusal = Refusal(RefusalKind.RAISED_BEFORE, reason, step)
        except CannotEdit as error:
            reason = f"The errors look like noise, but the source cannot be edited safely: {error}."
            refusal = Refusal(RefusalKind.CANNOT_EDIT, reason, f"By hand, set {by_hand}.")
        except NotVerified as error:
            step = f"Try more --runs, or by hand set {by_hand}, and check it with `flakewarden stress`."
            refusal = Refusal(RefusalKind.NOT_VERIFIED, f"A patch was made, but did not hold: {error}.", step)
            failed = {current.test: error.seeds} if error.seeds else {}
        else:
            reason = " ".join(dict.fromkeys(sentence for _, estimate in judged for sentence in _why(estimate)))
            patch = FixProposal(
                self.name, FixDecision.PATCH, reason, verified=True, changes=tuple(plan.changes), texts=texts
            )
            patch = replace(
                patch, diff=diff_of(self.bench.read, texts), evidence=tuple(evidence), originals=self.bench.originals
            )
            return _with_seed(patch, judged[0][0], None), {}
        return replace(self._refusal(current, refusal), evidence=tuple(evidence)), failed

    def _family_of(self, series: AssertionSeries) -> EditableFamily:
        try:
            return assertion_of(series, self.bench.modules, self.bench.finder)[0].family
        except (UserError, OSError):  # planning says so, once it is known that the errors are harmless
            return families.BOUND if series.site.family in _ABSOLUTE_ONLY else families.KEYWORDS

    def _refusal(self, measured: Measurement, refusal: Refusal) -> FixProposal:
        return _with_seed(refused(self.name, refusal), measured, refusal.seed)

    def _nothing(self, measured: Sequence[Measurement]) -> FixProposal:
        runs = min((len(one.runs) for one in measured if one.runs), default=0)
        if doubt := next((one.set_aside for one in measured if one.set_aside), ""):
            reason = f"No claim is made about the test. {doubt}"
            return FixProposal(self.name, FixDecision.NONE, reason, "Mend that, and run `flakewarden fix` again.")
        if not runs and any(one.skipped == XFAIL for one in measured):
            reason = f"The test cannot be measured: {XFAIL}, so its failing runs are not seen."
            return FixProposal(
                self.name, FixDecision.NONE, reason, "Take the mark off, and run `flakewarden fix` again."
            )
        if not runs:
            reason = f"The test does not run on this machine ({measured[0].skipped if measured else 'it is skipped'})."
            return FixProposal(self.name, FixDecision.NONE, reason, "Run `flakewarden fix` where it does.")
        processes = min(count_processes(one.runs) for one in measured if one.runs)
        reason = f"Not reproduced in {runs:,} runs {in_processes(processes)}. "
        reason += f"Here, that {what_is_ruled_out(runs, processes)}."
        if any(map(is_one_sample, measured)):
            reason = "Not reproduced: it passes here, with the same inputs in every run."
        if any(one.kind is Kind.TOLERANCE for one in self.logged):
            reason += " CI's failures would pass now, or cannot be tied to one assertion."
        step = "Try more --runs, run it on the platform that failed, or pass that job's log with --log."
        return FixProposal(self.name, FixDecision.NONE, reason, step)

    def _ci_evidence(self) -> list[str]:
        numerical = [one for one in self.logged if one.kind is Kind.TOLERANCE]
        if sizes := list(filter(None, map(error_size, numerical))):
            return [f"Failures that CI logged: {len(numerical)}. Their largest error is {roughly(max(sizes))}."]
        return [f"Failures that CI logged: {len(numerical)}. None shows the size of its error."] * bool(numerical)


def _too_few(measured: Measurement) -> Refusal | None:
    if len(measured.runs) >= ENOUGH_RUNS or is_one_sample(measured):
        return None
    reason = f"Only {len(measured.runs)} runs were measured, too few to tell noise from a jump."
    return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it a larger --budget.")


def _with_seed(proposal: FixProposal, measured: Measurement, seed: int | None) -> FixProposal:
    if seed is None and measured.original and measured.original.failed:
        seed = ORIGINAL_SEED
    if seed is None and (seed := next((run.seed for run in measured.failures), None)) is None:
        return proposal
    offset = " --offset-seeds" if measured.varied and seed != ORIGINAL_SEED else ""
    seed = measured.original.seed if measured.original and seed == ORIGINAL_SEED else seed
    return replace(
        proposal, seed=seed, repeat=f"flakewarden stress {shlex.quote(measured.test)} -n 1 --seed {seed}{offset}"
    )


def _counts(measured: Measurement, named: bool) -> list[str]:
    if not measured.runs:
        return []
    count = f"{measured.test if named else 'It'} failed {len(measured.failures):,} of {len(measured.runs):,} runs."
    own = ["With its own seed it fails."] if measured.original and measured.original.failed else []
    return [*filter(None, [measured.note]), *own, count]


def _errors(estimate: Estimate) -> str:
    series, kind = estimate.series, "absolute" if estimate.knob == "atol" else "relative"
    return (
        f"At {series.place} ({series.first.dtype}, rtol={spell(series.old('rtol'))}, atol={spell(series.old('atol'))}) "
        f"the {kind} error is usually {roughly(series.usual(estimate.knob))} and at most {roughly(estimate.largest)}, "
        f"on values up to about {roughly(series.scale)}."
    )


def _why(estimate: Estimate) -> tuple[str, str]:
    series, old = estimate.series, estimate.series.old(estimate.knob)
    worst = series.worst("atol").reading.worst
    if estimate.knob == "rtol":
        cause = f"The error grows with the values, and rtol={spell(old)} is inside that noise."
    elif series.old("rtol") and worst and abs(worst.desired) < 0.3 * series.typical:
        cause = f"With atol={spell(old)}, an output near zero is allowed {'too little' if old else 'almost no'} error."
    else:
        cause = "The limit is inside the ordinary noise of the computation."
    return cause, f"{estimate.knob}={spell(estimate.value)} at {series.place} covers it with a margin."


def _wanted(estimate: Estimate, test: str) -> str:
    series = estimate.series
    return f"{estimate.knob}={spell(estimate.value)} at {series.place}, for {series.first.dtype} in {test} only"
