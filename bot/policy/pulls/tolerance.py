"""Proposes the patch that a trial measured and verified. It takes the place of an open quarantine pull request."""

import shlex
from datetime import date
from functools import partial

from bot.policy.issues.causes import in_ci_after, trusted_failures
from bot.policy.issues.commands import commands_for
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import Remedy, TrackedTest
from bot.policy.pulls.apply_diff import apply_diff
from bot.policy.pulls.proposals import MAX_LOGS, PullDraft, PullProposal, PullProposals
from bot.policy.situation import Situation
from bot.verdicts.model import State
from collectors.signatures import looks_like_a_bug
from collectors.test_ids import own_name


def propose_tolerances(situation: Situation) -> PullProposals:
    found = PullProposals()
    # Tests that fail after the same polluter have the same patch, and so share a pull request.
    tests_by_diff: dict[str, dict[str, TrackedTest]] = {}
    for key, tracked in situation.ledger.watches.items():
        if not tracked.fix:
            continue
        if objection := objection_to_patch(situation, tracked):
            found.obsolete[Remedy.TOLERANCE, key] = objection
        else:
            tests_by_diff.setdefault(tracked.diff, {})[key] = tracked

    for tests in tests_by_diff.values():
        key, tracked = next(iter(tests.items()))
        assert tracked.fix
        proposal = PullProposal(
            remedy=Remedy.TOLERANCE,
            key=key,
            name=own_name(tracked.name),
            kind=tracked.patch_kind,
            about=tuple(tests),
            platform=tracked.platform,
            reason=tracked.fix.reason,
            draft=partial(_draft, situation, tests),
        )
        found.wanted.append(proposal)
    return found


def objection_to_patch(situation: Situation, tracked: TrackedTest) -> str | None:
    """Says why a test has no patch to propose. None means that it has one."""
    if not (tracked.fix and tracked.fix.verified and tracked.diff and tracked.fixed_at):
        return "The newest measurement gives no verified patch."
    if tracked.is_patch_outdated:
        return "An older flakewarden measured it, which could take a small bug for rounding. It is measured again."
    if not situation.policy.tolerance_prs:
        return "Patches are switched off (policy.tolerance_prs)."
    if situation.is_ignored(tracked.name):
        return f"{situation.ledger.ignored[tracked.name]} asked to ignore the test."

    verdict = situation.assessment.verdict(tracked.name, tracked.platform)
    # Leaked state can fail a test grossly, or in every run. To put it back loosens nothing, and so hides no bug.
    loosens = tracked.patch_kind != "restore"
    if loosens and verdict and verdict.state is State.BROKEN:
        return f"The test is broken now. {verdict.reason}"
    # An implied pass may have been a skip, so only real ones show that the patch is not needed.
    if verdict and verdict.state is State.FIXED and verdict.real_clean_runs == verdict.clean_runs:
        return f"The test has stopped failing without it. {verdict.reason}"
    later_failures = in_ci_after(trusted_failures(verdict), tracked.fixed_at)
    if loosens and any(looks_like_a_bug(failure.signature) for failure in later_failures):
        return "Since it was measured, the test has failed in a way that looks like a bug."
    if not apply_diff(tracked.diff, situation.repository.read):
        return "The lines that it changes have changed since it was measured."
    return None


def _draft(situation: Situation, tests: dict[str, TrackedTest], _day: date) -> PullDraft:
    tracked = next(iter(tests.values()))
    commands = commands_for(situation, tracked)
    fix_command = ["flakewarden", "fix", tracked.name]
    if tracked.fix and tracked.fix.offset_seeds:
        fix_command.append("--offset-seeds")
    verdict = situation.assessment.verdict(tracked.name, tracked.platform)
    text = situation.wording.render(
        f"{tracked.patch_kind}.md",
        watch=tracked,
        verdict=verdict,
        command=shlex.join(fix_command),
        replay_command=commands.replay,
        verify_command=commands.verify,
        sightings=trusted_failures(verdict)[::-1][:MAX_LOGS],
        issue=issue_numbers(situation).get((tracked.name, tracked.platform)),
    )
    return PullDraft(
        title=situation.wording.title(tracked.patch_kind, test=tracked.name),
        text=text,
        files=apply_diff(tracked.diff, situation.repository.read) or {},
        tracked=tests,
        tests=tuple(patched.name for patched in tests.values()),
    )
