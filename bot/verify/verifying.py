"""The steps of `verify`: make the test fail at the base, run it with the change, and judge. It prints nothing."""

import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bot.fix.measure.session import Progress, no_progress
from bot.settings.load import Settings
from bot.trials.local import require_tests
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import open_project
from bot.trials.selection import normalize, select
from bot.verify.baseline import Baseline, FailureSearch, Sampling
from bot.verify.bench import Bench
from bot.verify.compiled_tests import CompiledJudge
from bot.verify.difference import ChangedFile, changed_files, names_of
from bot.verify.model import FixVerdict, Objection, RunCounts, Verification, VerifyRequest, unknown
from bot.verify.observed import observation_of, watching
from bot.verify.python_tests import PythonJudge
from bot.verify.rerun import counts_of, describe_baseline, describe_passes, message_of, repeat_command
from bot.verify.sides import Sides, command_sides, python_sides
from collectors.errors import UserError

MAX_CASES = 1000


def verify_test(request: VerifyRequest, settings: Settings, on_progress: Progress | None = None) -> Verification:
    """Judges the work tree's change to one test, or to the cases that one name stands for."""
    if not request.test.strip():  # which would stand for the whole suite
        raise UserError("the test's name is empty. Name the one that was flaky, as FILE::Class::test")
    if request.command and (request.after or request.offset_seeds):
        raise UserError("--after and --offset-seeds are for Python tests, and cannot go with --command")
    project = open_project(request.folder, request.python, settings)
    files = changed_files(project.folder, request.base)
    if not files:
        raise UserError(
            f"the work tree does not differ from {request.base}, so there is no change to judge. "
            "Give a commit from before the change as --base"
        )
    bench = Bench(
        runs=request.runs or settings.tolerances.runs,
        patient=request.runs is None,
        budget=request.budget,
        workers=request.workers,
        timeout=request.timeout,
        progress=on_progress or no_progress,
    )
    with tempfile.TemporaryDirectory(prefix="flakewarden-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        if request.command:
            names = [request.test]
            sides = command_sides(project, files, request.command, scratch)
        else:
            names = [normalize(test, project.folder) for test in (*request.after, request.test)]
            sides = python_sides(bench, project, files, names, scratch)
        return _compare(request, bench, sides, files, names, project.folder)


def _compare(
    request: VerifyRequest, bench: Bench, sides: Sides, files: Sequence[ChangedFile], names: Sequence[str], folder: Path
) -> Verification:
    pilot = _run_pilot(request, bench, sides, names)
    *earlier_names, name = names
    cases = pilot.tests if request.command else tuple(select([name], pilot.tests)[0])
    after = [test for earlier in earlier_names for test in select([earlier], pilot.tests)[0] if test not in cases]
    start = Baseline(
        cases=cases,
        after=tuple(after),
        sampling=Sampling.ORDER if after else Sampling.SEEDS,
        offset_seeds=request.offset_seeds,
    )
    search = FailureSearch(bench, sides.base, request.seeds)
    baseline = search.find(start, draws=any(observation_of(run).drew for run in pilot.runs)) if cases else start
    unused = [f"The test does not import {names_of(sides.unused)}."] if sides.unused else []
    if not baseline.failures:
        objection = _explain_lack_of_failures(baseline)
        return Verification(
            test=request.test,
            verdict=objection.verdict,
            reason=objection.reason,
            before=counts_of(baseline.all_runs),
            after=RunCounts(),
            evidence=(*search.notes, *unused),
            next_step=objection.next_step,
        )

    judge: CompiledJudge | PythonJudge
    if request.command:
        judge = CompiledJudge(bench=bench, sides=sides, files=files, baseline=baseline)
    else:
        judge = PythonJudge(bench=bench, sides=sides, files=files, baseline=baseline, folder=folder)
    objection = next(filter(None, judge.objections()), None) or _cure()
    evidence = [describe_baseline(baseline)]
    if objection.verdict is FixVerdict.CURED:
        evidence += [describe_passes(judge.runs), *dict.fromkeys(judge.evidence)]
    elif objection.verdict is FixVerdict.STILL_FLAKY:
        evidence += unused
    failures = judge.runs.failures
    return Verification(
        test=request.test,
        verdict=objection.verdict,
        reason=objection.reason,
        before=counts_of(baseline.all_runs),
        after=counts_of(judge.runs.runs),
        evidence=tuple(evidence),
        next_step=objection.next_step,
        repeat=repeat_command(baseline, failures[0], _options_of(request)) if failures else None,
    )


def _run_pilot(request: VerifyRequest, bench: Bench, sides: Sides, names: Sequence[str]) -> TrialOutcome:
    """Runs the tests once at the base, and raises if they are not there."""
    try:
        outcome = bench.run(sides.base, Trial(names, observers=watching(calls=True)))
        require_tests(outcome)
    except UserError as error:
        raise UserError(f"at {request.base}, {error}") from error
    if len(outcome.tests) > MAX_CASES:
        raise UserError(f"that names {len(outcome.tests):,} tests. Name the one that was flaky")
    return outcome


def _explain_lack_of_failures(baseline: Baseline) -> Objection:
    if baseline.set_aside:
        return unknown(f"The runs at the base prove nothing. {baseline.set_aside}", "")
    if not baseline.runs:
        return unknown("There was no time for a run at the base.", "Give it more time with --budget.")
    if not baseline.all_runs:
        reason = f"It does not run at the base ({message_of(baseline.runs[0]) or 'it is skipped'})."
        return unknown(reason, "Give a commit at which it runs and fails as --base.")
    return unknown(
        f"{describe_baseline(baseline)} So no run can show that the change cures it.",
        "Run this on the platform where it fails, raise --runs, or name a test that has to run first with --after.",
    )


def _cure() -> Objection:
    reason = "It fails at the base and no longer with the change, and it checks as much as before."
    return Objection(FixVerdict.CURED, reason, "Merge the change, once a person has read it.")


def _options_of(request: VerifyRequest) -> list[str]:
    if request.command:
        return ["--command", shlex.join(request.command)]
    return ["--python", request.python] if request.python else []
