"""Proposing the tolerance that a trial measured and verified."""

import shlex
from datetime import date
from functools import partial

from bot.policy.issues.causes import in_ci_after, trusted
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import Remedy, TrackedTest
from bot.policy.pulls.apply_diff import apply_diff
from bot.policy.pulls.proposals import PullDraft, PullProposal, PullProposals
from bot.policy.situation import Files, Situation
from bot.verdicts.model import State
from collectors.signatures import looks_like_a_bug
from collectors.test_ids import parts


def propose_tolerances(situation: Situation) -> PullProposals:
    found = PullProposals()
    for key, watch in situation.ledger.watches.items():
        if not watch.fix:
            continue
        if objection := objection_to_patch(situation, watch):
            found.obsolete[Remedy.TOLERANCE, key] = objection
        else:
            draft, name = partial(_draft, situation, key, watch), parts(watch.name)[-1]
            found.wanted.append(
                PullProposal(Remedy.TOLERANCE, key, name, (key,), watch.platform, watch.fix.reason, draft)
            )
    return found


def objection_to_patch(situation: Situation, watch: TrackedTest) -> str | None:
    if not watch.fix or not watch.diff or not watch.fix.verified or not watch.fixed_at:
        return "The newest measurement gives no verified patch."
    if watch.is_patch_outdated:
        return "An older flakewarden measured it, which could take a small bug for rounding. It is measured again."
    if not situation.policy.tolerance_prs:
        return "Tolerance pull requests are switched off."
    if watch.name in situation.ledger.ignored:
        return f"{situation.ledger.ignored[watch.name]} asked to ignore the test."
    verdict = situation.assessment.verdict(watch.name, watch.platform)
    if verdict and verdict.state is State.BROKEN:
        return f"The test is broken now. {verdict.reason}"
    if verdict and verdict.state is State.FIXED and verdict.real_clean_runs == verdict.clean_runs:
        return f"The test has stopped failing without it. {verdict.reason}"
    if any(looks_like_a_bug(one.signature) for one in in_ci_after(trusted(verdict), watch.fixed_at)):
        return "Since it was measured, the test has failed in a way that looks like a bug."
    return None if patched_files(situation, watch) else "The lines that it changes have changed since it was measured."


def patched_files(situation: Situation, watch: TrackedTest) -> Files | None:
    return apply_diff(watch.diff, situation.repository.read)


def _draft(situation: Situation, key: str, watch: TrackedTest, _day: date) -> PullDraft:
    verdict = situation.assessment.verdict(watch.name, watch.platform)
    text = situation.wording.render(
        "tolerance.md",
        watch=watch,
        verdict=verdict,
        command=shlex.join(["flakewarden", "fix", watch.name]),
        sightings=trusted(verdict)[:-4:-1],
        issue=issue_numbers(situation).get((watch.name, watch.platform)),
    )
    title = situation.wording.title("tolerance", test=watch.name)
    return PullDraft(title, text, patched_files(situation, watch) or {}, {key: watch}, (watch.name,))
