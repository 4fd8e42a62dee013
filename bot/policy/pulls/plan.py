"""Makes the bot's pull requests match its proposals: opens, refreshes and withdraws them.

A pull request that a person has pushed to is theirs, and is never touched again. No branch is ever deleted.
"""

import re
from dataclasses import replace
from datetime import datetime

from bot.policy.actions import Action, EditPull, NewPull, Plan, Push, Write
from bot.policy.forge import Pull
from bot.policy.ledger import ActionKind, PullRecord, PullState, Remedy
from bot.policy.markers import Marker, MarkerKind, mark, short_hash
from bot.policy.pulls.obstacles import BRANCH_FOLDER, obstacle_to_new_pulls
from bot.policy.pulls.proposals import PullDraft, PullProposal, PullProposals
from bot.policy.pulls.quarantine import propose_quarantines
from bot.policy.pulls.reenable import propose_reenabling
from bot.policy.pulls.tolerance import propose_tolerances
from bot.policy.pulls.unquarantine import propose_unquarantines
from bot.policy.situation import Situation
from bot.support.formatting import counted
from collectors.errors import UserError

MAX_NAME_IN_BRANCH = 40  # characters

# The daily cap serves them in this order.
_PROPOSERS = (propose_unquarantines, propose_tolerances, propose_reenabling, propose_quarantines)


def plan_pulls(situation: Situation) -> Plan:
    proposals = PullProposals()
    for propose in _PROPOSERS:
        found = propose(situation)
        proposals.wanted.extend(found.wanted)
        proposals.obsolete.update(found.obsolete)
        proposals.notes.extend(found.notes)
    return _PullPlanner(situation).plan(proposals)


class _PullPlanner:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        records = situation.ledger.pulls
        self._open = {number: record for number, record in records.items() if record.fate is PullState.OPEN}
        self._unclaimed = set(self._open)  # which no proposal has been matched to
        self._room = situation.room_today(situation.policy.prs_per_day, (record.made for record in records.values()))
        self._held_back = 0
        self._obstacle: str | None = None
        self._tracked = dict(situation.ledger.watches)
        self._actions: list[Action] = []

    def plan(self, proposals: PullProposals) -> Plan:
        notes = list(proposals.notes)
        for proposal in proposals.wanted:
            try:
                self._pursue(proposal)
            except UserError as problem:
                notes.append(f"No {proposal.remedy} pull request for {proposal.name}: {problem}")
        for number, record in self._open.items():
            if number in self._unclaimed:
                self._withdraw_if_obsolete(number, record, proposals)
        if self._held_back:
            notes.append(f"The daily cap holds back {counted(self._held_back, 'more pull request')}.")
        if self._obstacle:
            notes.append(f"No pull request can be opened. {self._obstacle}")
        return Plan(replace(self._situation.ledger, watches=self._tracked), self._actions, notes)

    def _pursue(self, proposal: PullProposal) -> None:
        matching = [number for number, record in self._open.items() if _is_for(record, proposal)]
        unclaimed = [number for number in matching if number in self._unclaimed]
        if unclaimed:
            self._unclaimed.remove(unclaimed[0])
            self._refresh(unclaimed[0], proposal)
        elif matching:
            return  # another proposal has its pull request, which two would fight over
        elif obstacle := obstacle_to_new_pulls(self._situation.forge):
            self._obstacle = obstacle
        elif self._room > 0 or proposal.asked:
            self._open_new(proposal)
            self._room -= 1
        else:
            self._held_back += 1

    def _open_new(self, proposal: PullProposal) -> None:
        situation = self._situation
        draft = proposal.draft(situation.now.date())
        self._tracked.update(draft.tracked)
        push = Push(_branch_for(situation, proposal), situation.repository.base, draft.title, draft.files)
        body = mark(_marker(situation, proposal.remedy, proposal.key, situation.now, draft), draft.text)
        action = Action(
            kind=ActionKind.OPEN_PR,
            title=draft.title,
            reason=proposal.reason,
            writes=(NewPull(push, draft.title, body),),
            tests=draft.tests,
            platform=proposal.platform,
        )
        self._actions.append(action)

    def _refresh(self, number: int, proposal: PullProposal) -> None:
        situation = self._situation
        record = self._open[number]
        pull = situation.forge.pulls.get(number)
        if pull is None:
            return
        branch = situation.forge.branch(pull.branch)
        if branch is None or branch.base is None:
            return  # a person has pushed to it, and it is theirs now
        if pull.marked and situation.is_behind(pull.marked):
            return

        draft = proposal.draft(record.made.date())
        self._tracked.update(draft.tracked)
        push = Push(pull.branch, situation.repository.base, draft.title, draft.files)
        files_changed = push.change != branch.change
        base_moved = push.base != branch.base
        writes: list[Write] = []
        reason = proposal.reason
        if files_changed or (base_moved and situation.policy.refresh == "base"):
            writes.append(push)
            if base_moved:
                reason = "Its base has moved."
        if edit := _new_description(situation, pull, record, draft):
            writes.append(edit)
        if not writes:
            return
        action = Action(
            kind=ActionKind.UPDATE_PR,
            title=pull.title,
            reason=reason,
            writes=tuple(writes),
            tests=draft.tests,
            platform=proposal.platform,
            number=number,
        )
        self._actions.append(action)

    def _withdraw_if_obsolete(self, number: int, record: PullRecord, proposals: PullProposals) -> None:
        """Closes a pull request if there is a reason against it for every one of its tests."""
        situation = self._situation
        reasons = [proposals.obsolete.get((record.remedy, key), "") for key in record.about]
        if not reasons or not all(reasons):
            return
        pull = situation.forge.pulls.get(number)
        if pull is None or pull.closed or pull.marked is None:
            return
        old = pull.marked
        if old.marker.withdrawn:
            return  # a person has reopened it
        branch = situation.forge.branch(pull.branch)
        if branch and branch.base is None:
            return  # a person has pushed to it

        note = situation.wording.render("withdrawn.md", reason=reasons[0])
        marker = old.marker.model_copy(update={"withdrawn": True})
        body = f"{note}\n\n{old.rewritten(marker, old.text)}"
        action = Action(
            kind=ActionKind.CLOSE_PR,
            title=pull.title,
            reason=reasons[0],
            writes=(EditPull(number, body=body, state="closed"),),
            tests=tuple(tracked.name for tracked in situation.ledger.tracked_among(record.about)),
            number=number,
        )
        self._actions.append(action)


def _is_for(record: PullRecord, proposal: PullProposal) -> bool:
    if record.remedy is not proposal.remedy:
        return False
    return record.key == proposal.key or not set(record.about).isdisjoint(proposal.about)


def _branch_for(situation: Situation, proposal: PullProposal) -> str:
    """Names a new branch. Each time that the same thing is proposed, it gets another."""
    records = situation.ledger.pulls.values()
    earlier = sum(record.remedy is proposal.remedy and record.key == proposal.key for record in records)
    name = re.sub(r"[^A-Za-z0-9_]+", "-", proposal.name)[:MAX_NAME_IN_BRANCH].strip("-") or "test"
    return f"{BRANCH_FOLDER}/{proposal.kind or proposal.remedy}-{name}-{short_hash(proposal.key, earlier)[:7]}"


def _new_description(situation: Situation, pull: Pull, record: PullRecord, draft: PullDraft) -> EditPull | None:
    old = pull.marked
    if old is None:
        return None  # a person has removed the bot's text
    marker = _marker(situation, record.remedy, record.key, record.made, draft)
    if marker.facts == old.marker.facts and marker.about == old.marker.about:
        return None
    title = old.retitled(pull.title, draft.title)
    if not title:
        marker = marker.model_copy(update={"title": old.marker.title})
    return EditPull(pull.number, title=title, body=old.rewritten(marker, draft.text))


def _marker(situation: Situation, remedy: Remedy, key: str, made: datetime, draft: PullDraft) -> Marker:
    return Marker(
        kind=MarkerKind(remedy.value),
        key=key,
        made=made,
        seen=situation.latest,
        about=tuple(draft.tracked),
        facts=short_hash(draft.text),
        title=short_hash(draft.title),
    )
