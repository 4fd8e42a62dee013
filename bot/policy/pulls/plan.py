"""Makes the bot's pull requests match its proposals: opens, refreshes and withdraws them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from bot.policy.actions import Action, EditPull, NewPull, Plan, Push, Verb, Write
from bot.policy.forge import Pull
from bot.policy.ledger import PullRecord, PullState, Remedy, TrackedTest
from bot.policy.markers import Marker, mark, short_hash
from bot.policy.pulls.proposals import PullDraft, PullProposal
from bot.policy.pulls.quarantine import propose_quarantines
from bot.policy.pulls.reenable import propose_releases
from bot.policy.pulls.tolerance import propose_tolerances
from bot.policy.pulls.unquarantine import propose_exposures
from bot.policy.situation import Situation
from bot.support.formatting import counted
from collectors.errors import UserError


def plan_pulls(situation: Situation) -> Plan:
    proposers = (propose_exposures, propose_tolerances, propose_releases, propose_quarantines)
    found = [propose(situation) for propose in proposers]
    wanted = [proposal for one in found for proposal in one.wanted]
    obsolete = {key: reason for one in found for key, reason in one.obsolete.items()}
    notes = [note for one in found for note in one.notes]
    ledger, actions = situation.ledger, []
    watches: dict[str, TrackedTest] = {}
    unclaimed = {number: record for number, record in ledger.pulls.items() if record.fate is PullState.OPEN}
    room, waiting = situation.room(situation.policy.prs_per_day, (one.made for one in ledger.pulls.values())), 0
    for proposal in wanted:
        number = next((number for number, record in unclaimed.items() if _is_for(record, proposal)), None)
        try:
            if number is not None:
                actions += _refresh(situation, number, unclaimed.pop(number), proposal, watches)
            elif any(record.fate is PullState.OPEN and _is_for(record, proposal) for record in ledger.pulls.values()):
                continue
            elif room > 0 or proposal.asked:
                actions.append(_open(situation, proposal, watches))
                room -= 1
            else:
                waiting += 1
        except UserError as problem:
            notes.append(f"No {proposal.remedy} pull request for {proposal.name}: {problem}")
    for number, record in unclaimed.items():
        actions += _withdraw(situation, number, record, obsolete)
    if waiting:
        notes.append(f"The daily cap holds back {counted(waiting, 'more pull request')}.")
    return Plan(replace(ledger, watches={**ledger.watches, **watches}), actions, notes)


def _is_for(record: PullRecord, proposal: PullProposal) -> bool:
    same = record.key == proposal.key or not set(record.about).isdisjoint(proposal.about)
    return record.remedy is proposal.remedy and same


def _open(situation: Situation, proposal: PullProposal, watches: dict[str, TrackedTest]) -> Action:
    draft = proposal.draft(situation.now.date())
    watches.update(draft.watches)
    earlier = sum(one.remedy is proposal.remedy and one.key == proposal.key for one in situation.ledger.pulls.values())
    name = re.sub(r"[^A-Za-z0-9_]+", "-", proposal.name)[:40].strip("-") or "test"
    branch = f"flakewarden/{proposal.remedy}-{name}-{short_hash(proposal.key, earlier)[:7]}"
    body = mark(_marker(situation, proposal.remedy, proposal.key, situation.now, draft), draft.text)
    write = NewPull(Push(branch, situation.repository.base, draft.title, draft.files), draft.title, body)
    return Action(Verb.OPEN_PR, draft.title, proposal.reason, (write,), draft.tests, proposal.platform)


def _refresh(
    situation: Situation, number: int, record: PullRecord, proposal: PullProposal, watches: dict[str, TrackedTest]
) -> list[Action]:
    pull = situation.forge.pulls.get(number)
    branch = pull and situation.forge.branch(pull.branch)
    if not pull or not branch or branch.base is None:
        return []  # a person has pushed to it, and it is theirs now
    if pull.marked and situation.latest < (pull.marked.marker.seen or situation.latest):
        return []  # a history that is being rebuilt knows less than the pull request does
    draft = proposal.draft(record.made.date())
    watches.update(draft.watches)
    push = Push(pull.branch, situation.repository.base, draft.title, draft.files)
    changed, moved = push.change != branch.change, push.base != branch.base
    writes: list[Write] = [push] if changed or (moved and situation.policy.refresh == "base") else []
    reason = "Its base has moved." if writes and moved else proposal.reason
    if old := pull.marked:
        marker = _marker(situation, record.remedy, record.key, record.made, draft)
        if (marker.facts, marker.about) != (old.marker.facts, old.marker.about):
            title = old.retitled(pull.title, draft.title)
            marker = marker if title else marker.model_copy(update={"title": old.marker.title})
            writes.append(EditPull(number, title, old.rewritten(marker, draft.text)))
    if not writes:
        return []
    return [Action(Verb.UPDATE_PR, pull.title, reason, tuple(writes), draft.tests, proposal.platform, number)]


def _withdraw(
    situation: Situation, number: int, record: PullRecord, obsolete: Mapping[tuple[Remedy, str], str]
) -> list[Action]:
    pull = situation.forge.pulls.get(number)
    reasons = [obsolete.get((record.remedy, key)) for key in record.about]
    if not pull or pull.closed or not reasons or not all(reasons) or not _may_close(situation, pull):
        return []
    assert pull.marked
    old, reason = pull.marked, str(reasons[0])
    marker = old.marker.model_copy(update={"withdrawn": True})
    body = f"{situation.wording.render('withdrawn.md', reason=reason)}\n\n{old.rewritten(marker, old.text)}"
    watches = (situation.ledger.watches.get(key) for key in record.about)
    tests = tuple(watch.name for watch in watches if watch)
    return [Action(Verb.CLOSE_PR, pull.title, reason, (EditPull(number, None, body, "closed"),), tests, None, number)]


def _may_close(situation: Situation, pull: Pull) -> bool:
    """Not one that a person has reopened, or pushed to."""
    if pull.marked is None or pull.marked.marker.withdrawn:
        return False
    branch = situation.forge.branch(pull.branch)
    return branch is None or branch.base is not None


def _marker(situation: Situation, remedy: Remedy, key: str, made: datetime, draft: PullDraft) -> Marker:
    hashes = {"facts": short_hash(draft.text), "title": short_hash(draft.title)}
    return Marker(kind=remedy, key=key, made=made, seen=situation.latest, about=tuple(draft.watches), **hashes)
