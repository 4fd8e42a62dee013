"""Proposing to take out the entries and skips that have earned it: one pull request for each platform."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import partial

from bot.policy.holds import HeldTest, ReleaseProgress, find_holds, standing_of
from bot.policy.ledger import CommentCommand, PullState, Remedy
from bot.policy.markers import short_hash, watch_key
from bot.policy.pulls.proposals import PullDraft, PullProposal, PullProposals
from bot.policy.situation import Files, Situation
from bot.quarantine.entries import QuarantineEntry, without
from bot.skips.model import Skip
from bot.support.formatting import counted
from bot.verdicts.model import State
from bot.verdicts.statistics import rate_ruled_out
from collectors.errors import UserError

MAX_HOLDS = 100  # in one pull request


def propose_releases(situation: Situation) -> PullProposals:
    found, holds = PullProposals(), find_holds(situation)
    groups: dict[QuarantineEntry | Skip, list[ReleaseProgress]] = defaultdict(list)
    for hold in holds:
        groups[hold.cause].append(standing_of(situation, hold))
    asked = situation.asked("unskip")
    batches: dict[str, list[list[ReleaseProgress]]] = defaultdict(list)
    for cause, group in groups.items():
        if objection := next(filter(None, (_objection(situation, one, asked) for one in group)), None):
            found.obsolete.update({(Remedy.REENABLE, one.hold.key): objection for one in group})
        elif all(_may_go(situation, one, asked) for one in group):
            batches[cause.platform or "all"].append(group)
    for key in situation.ledger.watches.keys() - {hold.key for hold in holds}:
        if not key.startswith("skip-") or situation.ledger.watches[key].platform in situation.fleet.platforms:
            found.obsolete[Remedy.REENABLE, key] = "What it takes out is no longer there."
    for platform, batch in sorted(batches.items()):
        standings = [one for group in batch[:MAX_HOLDS] for one in group]
        by_order = any(order_for(one.hold, asked) for one in standings)
        least = counted(min(one.runs for one in standings), "clean run")
        reason = f"Each has had at least {least} on its platform{', or a person asked' if by_order else ''}."
        draft = partial(_draft, situation, platform, batch[:MAX_HOLDS], holds)
        about = tuple(one.hold.key for one in standings)
        found.wanted.append(
            PullProposal(Remedy.REENABLE, short_hash(platform), platform, about, platform, reason, draft, by_order)
        )
    return found


def target_of(hold: HeldTest) -> tuple[str, str]:
    """How an order names the hold."""
    return hold.cause.key if isinstance(hold.cause, Skip) and not hold.test else hold.tests[0], hold.platform


def order_for(hold: HeldTest, asked: dict[str, CommentCommand]) -> CommentCommand | None:
    return asked.get(watch_key(*target_of(hold))) if asked else None


def _objection(situation: Situation, standing: ReleaseProgress, asked: dict[str, CommentCommand]) -> str | None:
    hold, watch = standing.hold, standing.watch
    if order_for(hold, asked) and hold.platform not in situation.fleet.platforms:
        return None
    if not situation.policy.reenable_prs and not order_for(hold, asked):
        return "Re-enabling pull requests are switched off."
    if ignored := situation.ledger.ignored.keys() & set(hold.tests):
        return f"{situation.ledger.ignored[min(ignored)]} asked to ignore the test."
    verdict = situation.assessment.verdict(hold.test, hold.platform) if hold.test else None
    if verdict and verdict.state is State.BROKEN:
        return f"The test is broken now. {verdict.reason}"
    if not watch.offered and not standing.earned and situation.pulls_about(hold.key, Remedy.REENABLE, PullState.OPEN):
        return "The test has failed again."
    return None


def _may_go(situation: Situation, standing: ReleaseProgress, asked: dict[str, CommentCommand]) -> bool:
    hold, watch = standing.hold, standing.watch
    if order_for(hold, asked):
        # With no trial to be had, the pull request's own CI run is the test. Switching a test on hides nothing.
        return standing.earned or watch.offered or hold.platform not in situation.fleet.platforms
    resting = watch.rest_until is not None and watch.rest_until > situation.now
    declined = resting and situation.pulls_about(hold.key, Remedy.REENABLE, PullState.DECLINED)
    return watch.offered or (standing.earned and not declined)


def _draft(
    situation: Situation, platform: str, batch: list[list[ReleaseProgress]], holds: list[HeldTest], _day: date
) -> PullDraft:
    batch = [group for group in batch if _can_be_removed(situation, group[0].hold.cause)]
    if not batch:
        raise UserError("its skips have changed since the checkout was made. Update the checkout.")
    files = files_without(situation, [group[0].hold.cause for group in batch])
    standings = list({one.hold.key: one for group in batch for one in group}.values())
    tests = tuple(dict.fromkeys(test for one in standings for test in one.hold.tests))
    asked = situation.asked("unskip")
    text = situation.wording.render(
        "reenable.md",
        platform=platform,
        standings=[(one, rate_ruled_out(one.runs)) for one in standings],
        ruled_out_by_process={one.hold.key: rate_ruled_out(one.processes) for one in standings},
        closes=_issues_to_close(situation, standings, holds),
        asked_by=sorted({order.by for one in standings if (order := order_for(one.hold, asked))}),
    )
    title = situation.wording.title("reenable", tests=tests, platform=platform)
    return PullDraft(title, text, files, {one.hold.key: replace(one.watch, offered=True) for one in standings}, tests)


def files_without(situation: Situation, causes: list[QuarantineEntry | Skip]) -> Files:
    skips, path = [cause for cause in causes if isinstance(cause, Skip)], situation.settings.quarantine_file
    files = situation.repository.without_skips(skips) if skips else {}
    for entry in (cause for cause in causes if isinstance(cause, QuarantineEntry)):
        listed = files.get(path) or situation.repository.read(path) or b""
        files[path] = without(listed.decode(), entry.test, entry.platform).encode()
    return files


def _can_be_removed(situation: Situation, cause: QuarantineEntry | Skip) -> bool:
    return isinstance(cause, QuarantineEntry) or (cause.editable and situation.repository.still_has(cause))


def _issues_to_close(situation: Situation, standings: list[ReleaseProgress], holds: list[HeldTest]) -> list[int]:
    """Those with nothing else to wait for: no other hold, and no other test that still fails."""
    going = {one.hold.key for one in standings if one.earned}
    numbers = {_issue_named(situation, one.hold.cause) for one in standings}
    numbers -= {_issue_named(situation, hold.cause) for hold in holds if hold.key not in going}
    if any(numbers):  # a person's tracking issue may cover skips that get no trial, such as another platform's
        lifted = {one.hold.cause.key for one in standings if isinstance(one.hold.cause, Skip)}
        numbers -= {_issue_named(situation, skip) for skip in situation.repository.skips() if skip.key not in lifted}
    for record in situation.ledger.issues.values():
        topic = situation.topics.of_issue(record)
        if topic and any(watch_key(verdict.test, verdict.platform) not in going for verdict in topic.due):
            numbers.discard(record.number)
    return sorted(filter(None, numbers))


def _issue_named(situation: Situation, cause: QuarantineEntry | Skip) -> int | None:
    here = re.escape(situation.settings.github_repository or "")
    found = re.fullmatch(rf"(?:#|https?://[^/]+/{here}/issues/)?(\d{{1,9}})", cause.issue or "", re.IGNORECASE)
    return int(found[1]) if found else None
