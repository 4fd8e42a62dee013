"""`fix` for C++. No probe runs there, so all that is known comes from what the failures printed."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from bot.settings.load import Settings
from bot.tolerances.cpp import calls
from bot.tolerances.cpp.calls import CppCall, CppFile
from bot.tolerances.cpp.sources import CppSources
from bot.tolerances.decide.causes import BEYOND_RERUNS
from bot.tolerances.decide.decision import refuse_logged
from bot.tolerances.decide.estimate import MARGIN, by_hand
from bot.tolerances.decide.printed import Printed, cause_of_printed
from bot.tolerances.decide.round_numbers import roughly, round_up, round_up_to_two_digits, spell
from bot.tolerances.measure.session import MeasuringSession
from bot.tolerances.model import CannotEdit, FixDecision, FixProposal, Refusal, RefusalKind, ToleranceChange, refused
from bot.tolerances.patch.comment import RaisedBefore
from bot.tolerances.patch.edits import diff_of
from bot.trials.local import require_tests
from bot.trials.model import Trial
from collectors.records import Kind, Signature
from collectors.signatures import error_size

LOG_MARGIN = 3  # a few logged failures say less about the next one than many runs do
MAX_MISMATCHED = 0.05  # of the elements: only a few of them can be near zero
_MEASURE = "Measure it with --command."


def is_native(signature: Signature) -> bool:
    return (signature.family or "").startswith(("gtest.", "acl.", "catch2.")) or calls.is_cpp(signature.file or "")


def as_parsed(test: str) -> str:
    """GoogleTest's `Suite.Test` or ACL's `Suite/Test@arguments`, as our log readers spell it."""
    name, at, arguments = test.partition("@")
    suite, separator, own = name.rpartition("." if "." in name else "/")
    return test if "::" in test or own == "py" or not separator else f"{suite}::{own}{at}{arguments}"


def fix_from_logs(
    folder: Path, test: str, signatures: Sequence[Signature], settings: Settings, source: str | None = None
) -> FixProposal:
    if refusal := refuse_logged(signatures):
        return refused(test, refusal)
    if not (numerical := [one for one in signatures if one.kind is Kind.TOLERANCE]):
        reason = "No log shows a tolerance failure of this test."
        return FixProposal(test, FixDecision.NONE, reason, "Pass one with --log, or run the test with --command.")
    proposal = _propose(folder, test, numerical, source, runs=0)
    if proposal.decision is not FixDecision.PATCH:
        return proposal
    reason = (
        f"Unverified, from logs alone: {proposal.reason} Logs hold no passing run, so a small bug would look the same."
    )
    return replace(proposal, reason=reason, next_step="Build it, and run the test many times before merging.")


def fix_by_running(
    bench: MeasuringSession, test: str, command: Sequence[str], logged: Sequence[Signature], source: str | None
) -> FixProposal:
    outcome = bench.run("Measuring", Trial([as_parsed(test)], runs=bench.runs, command=command), 0.4)
    require_tests(outcome)
    runs = [run for run in outcome.runs if run.passed or run.failed]
    failed = [(run.seed, run.failure.signature) for run in runs if run.failure]
    seen = [signature for _, signature in failed]
    if not failed:
        proposal = fix_from_logs(bench.project.folder, test, logged, bench.settings, source)
        if proposal.decision is FixDecision.NONE:
            proposal = replace(
                proposal, reason="No failure was reproduced.", next_step="Try more --runs, or pass --log."
            )
    elif refusal := refuse_logged(logged) or _refuse_runs(failed, len(runs)):
        proposal = refused(test, refusal)
    else:
        proposal = _propose(
            bench.project.folder, test, seen, source, len(runs), [one for one in logged if one.kind is Kind.TOLERANCE]
        )
    if proposal.decision is FixDecision.PATCH and failed:
        proposal = _verified(bench, proposal, command, sorted({seed for seed, _ in failed}))
    if failed:
        seed = proposal.seed or max(failed, key=lambda pair: error_size(pair[1]) or 0)[0]
        words = ["flakewarden", "stress", as_parsed(test), "-n", "1", "--seed", str(seed)]
        repeat = shlex.join([*words, "--command", shlex.join(command)])
        proposal = replace(proposal, seed=seed, repeat=repeat)
    evidence = (f"It failed {len(failed):,} of {len(runs):,} runs.", *proposal.evidence)
    return replace(proposal, evidence=evidence, runs=len(runs), failures=len(failed))


def _refuse_runs(failed: Sequence[tuple[int, Signature]], runs: int) -> Refusal | None:
    for seed, signature in failed:
        if signature.kind is not Kind.TOLERANCE:
            ground = RefusalKind.NAN if signature.kind is Kind.NAN else RefusalKind.EXCEPTION
            reason = f"A run ends in something that no tolerance governs ({signature.message or signature.kind.value})."
            return Refusal(ground, reason, "Repeat that run, and look for the cause in the code.", seed)
    if 2 * len(failed) >= runs:
        reason = f"It fails {len(failed):,} of {runs:,} runs. That is a broken test, not a flaky one."
        return Refusal(RefusalKind.BROKEN, reason, "Look for the bug in the code or in the expected values.")
    return None


def _verified(
    bench: MeasuringSession, proposal: FixProposal, command: Sequence[str], seeds: Sequence[int]
) -> FixProposal:
    if not bench.settings.trials.build:
        step = "Set `build` under [trials] to have the patch built and run, or do that by hand."
        return replace(proposal, reason=f"Unverified, as it was not built: {proposal.reason}", next_step=step)
    fresh = range(bench.runs + 1, 2 * bench.runs + 1)
    outcome = bench.run(
        "Verifying",
        Trial([as_parsed(proposal.test)], seeds=[*seeds, *fresh], edits=proposal.texts, command=command),
        0.9,
    )
    failed, passed = [run for run in outcome.runs if run.failed], sum(run.passed for run in outcome.runs)
    if failed or outcome.void or passed <= len(seeds):
        reason = f"A patch was built, but did not hold: {len(failed):,} runs failed and {passed:,} passed."
        step = "Check that the command runs what `build` builds, by a relative path. Then try more --runs."
        return refused(
            proposal.test, Refusal(RefusalKind.NOT_VERIFIED, reason, step, failed[0].seed if failed else None)
        )
    shown = f"Built with the patch, it passed {passed:,} runs, with fresh seeds and those that had failed."
    return replace(proposal, verified=True, evidence=(*proposal.evidence, shown))


def _propose(
    folder: Path, test: str, seen: Sequence[Signature], source: str | None, runs: int, logged: Sequence[Signature] = ()
) -> FixProposal:
    """From `runs` runs, `seen` are the failures and `logged` CI's. With no runs, `seen` are CI's."""
    sources, changes, evidence = CppSources(folder, source), [], []
    try:
        for (name, call), signatures in sources.by_call(test, seen).items():
            outcome = _decide(sources.file(name), name, call, signatures, runs)
            if isinstance(outcome, Refusal):
                return refused(test, outcome)
            if outcome:
                changes.append(outcome)
                evidence.append(
                    f"Failures at {name}:{call.name.line}: {len(signatures)}, up to {roughly(outcome.largest)} off."
                )
        if not changes:
            return FixProposal(test, FixDecision.NONE, "The tolerances now in the source cover every logged error.")
        worst = max((error_size(one) or 0 for one in logged), default=0)
        if worst > BEYOND_RERUNS * max(change.largest for change in changes):
            reason = f"CI logged an error of {roughly(worst)}, above what the reruns support. They missed what CI saw."
            return refused(
                test, Refusal(RefusalKind.CI_WORSE, reason, "Run `flakewarden fix` on the platform that failed.")
            )
        texts = calls.apply_changes(sources.read, changes)
    except RaisedBefore as error:
        reason = f"{error}, and now the errors are larger still. A limit that keeps growing hides a bug."
        return refused(test, Refusal(RefusalKind.RAISED_BEFORE, reason, "Find out what made them grow."))
    except CannotEdit as error:
        largest = max(error_size(one) or 0 for one in seen)
        step = f"The largest error is {roughly(largest)}: weigh that by hand." if largest else _MEASURE
        return refused(test, Refusal(RefusalKind.CANNOT_EDIT, f"The source cannot be edited safely: {error}.", step))
    reason = " ".join(
        f"An absolute tolerance of {spell(change.value)} at {change.file}:{change.line} covers the errors."
        for change in changes
    )
    patch = FixProposal(test, FixDecision.PATCH, reason, evidence=tuple(evidence), changes=tuple(changes), texts=texts)
    return replace(patch, diff=diff_of(sources.read, texts), originals={name: sources.read(name) for name in texts})


def _decide(
    file: CppFile, name: str, call: CppCall, signatures: Sequence[Signature], runs: int
) -> ToleranceChange | Refusal | None:
    """None where the source already allows these errors."""
    place, near = f"{name}:{call.name.line}", call.name.text in calls.NEAR
    errors = list(filter(None, map(error_size, signatures)))
    if not errors or not all(map(math.isfinite, errors)):
        raise CannotEdit(
            f"the failures at {place} do not show the values that differ (for validate(), log at a finer level)"
        )
    if any(one.details.get("other_failures") for one in signatures):
        raise CannotEdit(f"other assertions failed beside the one at {place}, and their errors are not told apart")
    limit = call.arguments[2] if near else call.arguments[4] if len(call.arguments) > 4 else None
    old = file.value_of(limit) if limit else 0.0
    if old is None:
        old = max((one.atol or 0 for one in signatures), default=0)
    largest = max(errors)
    if largest <= old:
        return None
    sizes = [abs(value) for one in signatures for value in one.desired] or [0.0]
    if not near and (refusal := _refuse_fallback(file, call, place, signatures, max(sizes))):
        return refusal
    target = (MARGIN if runs else LOG_MARGIN) * largest
    printed = Printed(
        place,
        errors,
        pairs=[pair for one in signatures for pair in zip(one.actual, one.desired, strict=False)],
        limit=old,
        of_tensors=not near,
        half_precision=all(one.dtype == "F16" for one in signatures),
        runs=runs,
    )
    cause = cause_of_printed(printed)
    if isinstance(cause, Refusal):
        return replace(cause, next_step=f"{cause.next_step} {by_hand('the limit to ', round_up(target), place)}")
    # validate() prints only the values that failed, which are the small ones. Its tensors are taken to be of order 1.
    scale = median(sizes) if near else 1.0
    for value in (round_up(target), round_up_to_two_digits(target)):
        if not any(old < share * scale <= value for share in (0.01, 0.1, 1)):
            where = {"file": name, "line": call.name.line, "column": call.name.column}
            measured = {"largest": largest, "runs": runs, "cause": cause}
            return ToleranceChange.model_validate(where | measured | {"atol": value, "old_atol": old})
    reason = f"The errors at {place} would need a limit of {spell(value)}, on values of about {roughly(scale)}."
    return Refusal(
        RefusalKind.HIDES_FAULT, f"{reason} That would hide a fault that the test catches now.", "Look for a bug."
    )


def _refuse_fallback(
    file: CppFile, call: CppCall, place: str, signatures: Sequence[Signature], size: float
) -> Refusal | None:
    """An absolute fallback is the cure only for a relative tolerance that fails on a few small values."""
    if not file.is_relative(call):
        raise CannotEdit(f"the tolerance at {place} is already absolute, and other tests may share it")
    for signature in signatures:
        values = (*signature.actual, *signature.desired)
        if len(values) and all(value.is_integer() for value in values) and any(values):
            return Refusal(RefusalKind.INTEGERS, f"Integers differ at {place}.", "Look for the bug.")
        if _mismatched_share(signature) > MAX_MISMATCHED:
            reason = (
                f"{_mismatched_share(signature):.0%} of the values differ at {place}: too many to be those near zero."
            )
            return Refusal(RefusalKind.BROKEN, reason, "Look for the bug.")
    size = max(size, *(float(one.details.get("largest_reference", 0)) for one in signatures))
    if size >= 1:
        reason = (
            f"A value of {roughly(size)} fails at {place}. It is not small, so an absolute fallback is not the cure."
        )
        return Refusal(RefusalKind.HIDES_FAULT, reason, "Look for a bug, or weigh the relative tolerance by hand.")
    return None


def _mismatched_share(signature: Signature) -> float:
    if signature.mismatched and signature.total:
        return signature.mismatched / signature.total
    percent = signature.details.get("mismatch_percent", 0)
    return 0 if isinstance(percent, str) else percent / 100
