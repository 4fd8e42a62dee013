"""The steps of `fix` for C++. No probe runs there, so all that is known comes from what the failures printed."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.fix.changes import diff_of
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, Refusal, RefusalKind, nothing_to_patch, refused
from bot.fix.tolerances.cpp.decision import decide_limit, is_covered_now
from bot.fix.tolerances.cpp.edits import apply_cpp_changes
from bot.fix.tolerances.cpp.sources import CppSources
from bot.fix.tolerances.decide.causes import BEYOND_RERUNS
from bot.fix.tolerances.decide.not_noise import LOOK_AT_THE_RUN, refuse_logged
from bot.fix.tolerances.decide.round_numbers import roughly, spell
from bot.fix.tolerances.patch.comment import RaisedBefore
from bot.sourcecode.cpp import is_cpp
from bot.sourcecode.errors import CannotEdit
from bot.trials.local import require_tests
from bot.trials.model import Trial
from collectors.records import Kind, Signature
from collectors.signatures import error_size

_CPP_FAMILIES = ("gtest.", "acl.", "catch2.")
# Of the time that is left when each trial starts.
_MEASURING_SHARE = 0.4
_VERIFYING_SHARE = 0.9


class _FailedRun(NamedTuple):
    seed: int
    signature: Signature


def is_from_cpp(signature: Signature) -> bool:
    return (signature.family or "").startswith(_CPP_FAMILIES) or is_cpp(signature.file or "")


def as_parsed(test: str) -> str:
    """GoogleTest's `Suite.Test` or the Arm Compute Library's `Suite/Test@arguments`, as our log readers spell it."""
    if "::" in test:
        return test
    name, at, arguments = test.partition("@")
    suite, separator, own = name.rpartition("." if "." in name else "/")
    if not separator or own == "py":
        return test  # a bare name, or a Python file
    return f"{suite}::{own}{at}{arguments}"


def fix_from_logs(folder: Path, test: str, logged: Sequence[Signature], source: str | None = None) -> FixProposal:
    """Proposes a patch, which is unverified, from CI's failures alone."""
    if refusal := refuse_logged(logged):
        return refused(test, refusal)
    numerical = _tolerance_failures(logged)
    if not numerical:
        step = "Pass one with --log, or run the test with --command."
        return nothing_to_patch(test, "No log shows a tolerance failure of this test.", step)

    proposal = _propose(CppSources(folder, source), test, numerical, runs=0)
    if proposal.decision is not FixDecision.PATCH:
        return proposal
    reason = (
        f"Unverified, from logs alone: {proposal.reason} Logs hold no passing run, so a small bug would look the same."
    )
    return replace(proposal, reason=reason, next_step="Build it, and run the test many times before merging.")


def fix_by_running(
    session: MeasuringSession, test: str, command: Sequence[str], logged: Sequence[Signature], source: str | None
) -> FixProposal:
    """Proposes a patch from runs of a command, and verifies it if the settings say how to build it."""
    trial = Trial([as_parsed(test)], runs=session.runs, command=command)
    outcome = session.run("Measuring", trial, _MEASURING_SHARE)
    require_tests(outcome)
    runs = [run for run in outcome.runs if run.conclusive]
    failed = [_FailedRun(run.seed, run.failure.signature) for run in runs if run.failure]

    if not failed:
        proposal = _without_a_failure(session.project.folder, test, logged, source)
    elif refusal := refuse_logged(logged) or _refuse_runs(failed, len(runs)):
        proposal = refused(test, refusal)
    else:
        sources = CppSources(session.project.folder, source)
        signatures = [run.signature for run in failed]
        proposal = _propose(sources, test, signatures, len(runs), _tolerance_failures(logged))
        if proposal.decision is FixDecision.PATCH:
            proposal = _verify(session, proposal, command, sorted({run.seed for run in failed}))

    if failed:
        proposal = _with_repeat_command(proposal, command, failed)
    evidence = (f"It failed {len(failed):,} of {len(runs):,} runs.", *proposal.evidence)
    return replace(proposal, evidence=evidence, runs=len(runs), failures=len(failed))


def _without_a_failure(folder: Path, test: str, logged: Sequence[Signature], source: str | None) -> FixProposal:
    proposal = fix_from_logs(folder, test, logged, source)
    if proposal.decision is FixDecision.NONE:
        return nothing_to_patch(test, "No failure was reproduced.", "Try more --runs, or pass --log.")
    return proposal


def _refuse_runs(failed: Sequence[_FailedRun], runs: int) -> Refusal | None:
    for seed, signature in failed:
        if signature.kind is not Kind.TOLERANCE:
            kind = RefusalKind.NAN if signature.kind is Kind.NAN else RefusalKind.EXCEPTION
            reason = f"A run ends in something that no tolerance governs ({signature.message or signature.kind.value})."
            return Refusal(kind, reason, LOOK_AT_THE_RUN, seed)
    if 2 * len(failed) >= runs:
        reason = f"It fails {len(failed):,} of {runs:,} runs. That is a broken test, not a flaky one."
        return Refusal(RefusalKind.BROKEN, reason, "Look for the bug in the code or in the expected values.")
    return None


def _propose(
    sources: CppSources, test: str, failures: Sequence[Signature], runs: int, logged: Sequence[Signature] = ()
) -> FixProposal:
    """Decides and patches. `failures` are of `runs` runs, and `logged` are CI's. With no runs, `failures` are CI's."""
    try:
        return _decide_and_patch(sources, test, failures, runs, logged)
    except RaisedBefore as error:
        return refused(test, error.as_refusal("Find out what made them grow."))
    except CannotEdit as error:
        largest = _largest_error(failures)
        step = (
            f"The largest error is {roughly(largest)}: weigh that by hand." if largest else "Measure it with --command."
        )
        return refused(test, Refusal(RefusalKind.CANNOT_EDIT, f"The source cannot be edited safely: {error}.", step))


def _decide_and_patch(
    sources: CppSources, test: str, failures: Sequence[Signature], runs: int, logged: Sequence[Signature]
) -> FixProposal:
    changes = []
    evidence = []
    reasons = []
    for assertion, own_failures in sources.by_assertion(test, failures).items():
        if is_covered_now(assertion, own_failures):
            continue
        change = decide_limit(assertion, own_failures, runs)
        if isinstance(change, Refusal):
            return refused(test, change)
        changes.append(change)
        evidence.append(f"Failures at {assertion.location}: {len(own_failures)}, up to {roughly(change.largest)} off.")
        reasons.append(f"An absolute tolerance of {spell(change.value)} at {assertion.location} covers the errors.")
    if not changes:
        return nothing_to_patch(test, "The tolerances now in the source cover every logged error.")

    in_ci = _largest_error(logged)
    if in_ci > BEYOND_RERUNS * max(change.largest for change in changes):
        reason = f"CI logged an error of {roughly(in_ci)}, above what the reruns support. They missed what CI saw."
        step = "Run `flakewarden fix` on the platform that failed."
        return refused(test, Refusal(RefusalKind.CI_WORSE, reason, step))

    texts = apply_cpp_changes(sources.read, changes)
    return FixProposal(
        test=test,
        decision=FixDecision.PATCH,
        reason=" ".join(reasons),
        evidence=tuple(evidence),
        changes=tuple(changes),
        diff=diff_of(sources.read, texts),
        texts=texts,
        originals={path: sources.read(path) for path in texts},
    )


def _verify(
    session: MeasuringSession, proposal: FixProposal, command: Sequence[str], failed_seeds: Sequence[int]
) -> FixProposal:
    """Builds the patch in a disposable checkout, and runs it. No faults are planted there."""
    if not session.settings.trials.build:
        step = "Set `build` under [trials] to have the patch built and run, or do that by hand."
        return replace(proposal, reason=f"Unverified, as it was not built: {proposal.reason}", next_step=step)

    fresh_seeds = range(session.runs + 1, 2 * session.runs + 1)
    trial = Trial(
        [as_parsed(proposal.test)], seeds=[*failed_seeds, *fresh_seeds], edits=proposal.texts, command=command
    )
    outcome = session.run("Verifying", trial, _VERIFYING_SHARE)
    failed = [run for run in outcome.runs if run.failed]
    passed = sum(run.passed for run in outcome.runs)
    ran_no_fresh_seed = passed <= len(failed_seeds)
    if failed or outcome.invalid or ran_no_fresh_seed:
        reason = f"A patch was built, but did not hold: {len(failed):,} runs failed and {passed:,} passed."
        step = "Check that the command runs what `build` builds, by a relative path. Then try more --runs."
        seed = failed[0].seed if failed else None
        return refused(proposal.test, Refusal(RefusalKind.NOT_VERIFIED, reason, step, seed))
    shown = f"Built with the patch, it passed {passed:,} runs, with fresh seeds and those that had failed."
    return replace(proposal, verified=True, evidence=(*proposal.evidence, shown))


def _with_repeat_command(proposal: FixProposal, command: Sequence[str], failed: Sequence[_FailedRun]) -> FixProposal:
    """Adds the command that repeats the proposal's run or, if it names none, the one that was furthest off."""
    seed = proposal.seed or max(failed, key=lambda run: error_size(run.signature) or 0).seed
    words = ["flakewarden", "stress", as_parsed(proposal.test), "-n", "1", "--seed", str(seed)]
    return replace(proposal, seed=seed, repeat=shlex.join([*words, "--command", shlex.join(command)]))


def _tolerance_failures(signatures: Sequence[Signature]) -> list[Signature]:
    return [signature for signature in signatures if signature.kind is Kind.TOLERANCE]


def _largest_error(signatures: Sequence[Signature]) -> float:
    return max((error_size(signature) or 0 for signature in signatures), default=0)
