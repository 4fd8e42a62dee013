"""Proposes to take out the entries and skips that have earned it: one pull request for each platform."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import partial

from bot.policy.holds import HeldTest, ReenablingProgress, find_held_tests, progress_of
from bot.policy.keys import is_skip_key, key_of
from bot.policy.ledger import CommandVerb, CommentCommand, PullState, Remedy
from bot.policy.markers import short_hash
from bot.policy.pulls.proposals import NO_LONGER_HELD, PullDraft, PullProposal, PullProposals
from bot.policy.situation import Files, Situation
from bot.quarantine.entries import QuarantineEntry, without
from bot.skips.model import EVERYWHERE, Skip
from bot.support.formatting import counted
from bot.verdicts.model import State
from bot.verdicts.statistics import rate_ruled_out
from collectors.errors import UserError

MAX_REMOVALS = 100  # entries and skips, in one pull request

_Removals = dict[QuarantineEntry | Skip, list[ReenablingProgress]]  # each with its progress on all its platforms
_Commands = dict[str, CommentCommand]  # to unskip, by the key of each target


def propose_reenabling(situation: Situation) -> PullProposals:
    found = PullProposals()
    held_tests = find_held_tests(situation)
    commands = situation.asked_to(CommandVerb.UNSKIP)
    candidates: _Removals = defaultdict(list)
    for held in held_tests:
        candidates[held.cause].append(progress_of(situation, held))

    by_platform: dict[str, _Removals] = defaultdict(dict)
    for cause, progresses in candidates.items():
        if objection := _first_objection(situation, progresses, commands):
            for progress in progresses:
                found.obsolete[Remedy.REENABLE, progress.hold.key] = objection
        elif all(_may_go(situation, progress, commands) for progress in progresses):
            removals = by_platform[cause.platform or EVERYWHERE]
            if len(removals) < MAX_REMOVALS:
                removals[cause] = progresses

    for key in situation.ledger.watches.keys() - {held.key for held in held_tests}:
        # A person's skip is listed only where a trial can run, so elsewhere its absence says nothing.
        if not is_skip_key(key) or situation.ledger.watches[key].platform in situation.machines.platforms:
            found.obsolete[Remedy.REENABLE, key] = NO_LONGER_HELD

    for platform in sorted(by_platform):
        found.wanted.append(_proposal(situation, platform, by_platform[platform], held_tests, commands))
    return found


def command_for(held: HeldTest, commands: _Commands) -> CommentCommand | None:
    """Finds the command by which a person asked to re-enable a held test."""
    if not commands:
        return None  # which spares making a key for each of thousands of skips
    return commands.get(held.target.key)


def _first_objection(situation: Situation, progresses: list[ReenablingProgress], commands: _Commands) -> str | None:
    for progress in progresses:
        if objection := _objection(situation, progress, asked=command_for(progress.hold, commands) is not None):
            return objection
    return None


def _objection(situation: Situation, progress: ReenablingProgress, *, asked: bool) -> str | None:
    """Says why a test must not be re-enabled. An open pull request is withdrawn for any such reason."""
    held = progress.hold
    if asked and held.platform not in situation.machines.platforms:
        return None  # the pull request's own CI run is its only test
    if not asked and not situation.policy.reenable_prs:
        return "Re-enabling pull requests are switched off."
    if ignored := situation.ledger.ignored.keys() & set(held.tests):
        return f"{situation.ledger.ignored[min(ignored)]} asked to ignore the test."
    verdict = situation.assessment.verdict(held.test, held.platform) if held.test else None
    if verdict and verdict.state is State.BROKEN:
        return f"The test is broken now. {verdict.reason}"
    if progress.watch.offered or progress.earned:
        return None
    if situation.pulls_about(held.key, Remedy.REENABLE, PullState.OPEN):
        return "The test has failed again."
    return None


def _may_go(situation: Situation, progress: ReenablingProgress, commands: _Commands) -> bool:
    held = progress.hold
    if progress.watch.offered:
        return True  # it has not failed since, and a lost history takes nothing back
    if command_for(held, commands):
        # With no trial to be had, the pull request's own CI run is the test. Switching a test on hides nothing.
        return progress.earned or held.platform not in situation.machines.platforms
    is_resting = progress.watch.is_resting(situation.now)
    if is_resting and situation.pulls_about(held.key, Remedy.REENABLE, PullState.DECLINED):
        return False
    return progress.earned


def _proposal(
    situation: Situation, platform: str, removals: _Removals, held_tests: list[HeldTest], commands: _Commands
) -> PullProposal:
    progresses = _all_progress(removals)
    asked = any(command_for(progress.hold, commands) for progress in progresses)
    fewest_runs = counted(min(progress.runs for progress in progresses), "clean run")
    exception = ", or a person asked" if asked else ""
    return PullProposal(
        remedy=Remedy.REENABLE,
        key=short_hash(platform),
        name=platform,
        about=tuple(progress.hold.key for progress in progresses),
        platform=platform,
        reason=f"Each has had at least {fewest_runs} on its platform{exception}.",
        draft=partial(_draft, situation, platform, removals, held_tests),
        asked=asked,
    )


def _all_progress(removals: _Removals) -> list[ReenablingProgress]:
    return [progress for progresses in removals.values() for progress in progresses]


def _draft(
    situation: Situation, platform: str, removals: _Removals, held_tests: list[HeldTest], _day: date
) -> PullDraft:
    removals = {cause: progresses for cause, progresses in removals.items() if _can_be_removed(situation, cause)}
    if not removals:
        raise UserError("its skips have changed since the checkout was made. Update the checkout.")
    files = files_without(situation, list(removals))

    by_key = {progress.hold.key: progress for progress in _all_progress(removals)}  # a test may have several entries
    progresses = list(by_key.values())
    tests = tuple(dict.fromkeys(test for progress in progresses for test in progress.hold.tests))
    commands = situation.asked_to(CommandVerb.UNSKIP)
    asking = [command_for(progress.hold, commands) for progress in progresses]
    text = situation.wording.render(
        "reenable.md",
        platform=platform,
        standings=[(progress, rate_ruled_out(progress.runs)) for progress in progresses],
        ruled_out_by_process={key: rate_ruled_out(progress.processes) for key, progress in by_key.items()},
        closes=_issues_to_close(situation, progresses, held_tests),
        asked_by=sorted({command.by for command in asking if command}),
    )
    return PullDraft(
        title=situation.wording.title("reenable", tests=tests, platform=platform),
        text=text,
        files=files,
        tracked={key: replace(progress.watch, offered=True) for key, progress in by_key.items()},
        tests=tests,
    )


def files_without(situation: Situation, causes: list[QuarantineEntry | Skip]) -> Files:
    """Gives the new contents of the files from which these entries and skips are taken out."""
    skips = [cause for cause in causes if isinstance(cause, Skip)]
    entries = [cause for cause in causes if isinstance(cause, QuarantineEntry)]
    files = situation.repository.without_skips(skips) if skips else {}
    path = situation.settings.quarantine_file
    for entry in entries:
        listed = files.get(path) or situation.repository.read(path) or b""
        files[path] = without(listed.decode(), entry.test, entry.platform).encode()
    return files


def _can_be_removed(situation: Situation, cause: QuarantineEntry | Skip) -> bool:
    if isinstance(cause, QuarantineEntry):
        return True
    return cause.editable and situation.repository.still_has(cause)


def _issues_to_close(
    situation: Situation, progresses: list[ReenablingProgress], held_tests: list[HeldTest]
) -> list[int]:
    """Gives the issues with nothing else to wait for: no other held test, and no other test that still fails."""
    earned = {progress.hold.key for progress in progresses if progress.earned}
    numbers = _issues_cited(situation, [progress.hold.cause for progress in progresses])
    numbers -= _issues_cited(situation, [held.cause for held in held_tests if held.key not in earned])
    if numbers:  # a person's tracking issue may cover skips that get no trial, such as another platform's
        removed = {progress.hold.skip.key for progress in progresses if progress.hold.skip}
        numbers -= _issues_cited(situation, [skip for skip in situation.repository.skips() if skip.key not in removed])
    for record in situation.ledger.issues.values():
        topic = situation.topics.of_issue(record)
        if topic and any(key_of(verdict) not in earned for verdict in topic.due):
            numbers.discard(record.number)
    return sorted(numbers)


def _issues_cited(situation: Situation, causes: list[QuarantineEntry | Skip]) -> set[int]:
    """Gives the numbers of this repository's issues that entries and skips cite, as `#12`, `12` or a link."""
    repository = re.escape(situation.settings.github_repository or "")
    reference = re.compile(rf"(?:#|https?://[^/]+/{repository}/issues/)?(\d{{1,9}})", re.IGNORECASE)
    numbers = set()
    for cause in causes:
        if found := reference.fullmatch(cause.issue or ""):
            numbers.add(int(found[1]))
    return numbers - {0}
