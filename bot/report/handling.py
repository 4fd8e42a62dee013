"""What is being done about an incident or a test: its issue, its quarantine, and the bot's actions."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bot.history.notes import ActionNote, IssueNote
from bot.report.side_data import SideData
from bot.verdicts.model import Verdict


class Handling(NamedTuple):
    issue: IssueNote | None  # the one that tracks most of the tests, of those that are open if any is
    quarantined: int  # verdicts, since a test may be held on one platform and still turn another red


def handling_of(verdicts: Iterable[Verdict], notes: SideData) -> Handling:
    if not notes.issues and not notes.quarantine:
        return Handling(None, 0)  # which spares a walk through all the tests
    issues = {}
    tracked: Counter[int] = Counter()
    quarantined = 0
    for verdict in verdicts:
        if issue := _issue_of(verdict, notes):
            issues[issue["number"]] = issue
            tracked[issue["number"]] += 1
        if _is_quarantined(verdict, notes):
            quarantined += 1
    chosen = max(issues.values(), key=lambda issue: (not issue.get("closed"), tracked[issue["number"]]), default=None)
    return Handling(chosen, quarantined)


def _issue_of(verdict: Verdict, notes: SideData) -> IssueNote | None:
    issue = notes.issues.get(verdict.test)
    if issue and "by_platform" in issue:
        return issue["by_platform"].get(verdict.platform)
    return issue


def _is_quarantined(verdict: Verdict, notes: SideData) -> bool:
    return any(entry.holds_on(verdict.platform) for entry in notes.quarantine_of(verdict.test))


def actions_on(verdicts: Iterable[Verdict], notes: SideData) -> list[ActionNote]:
    """Return what the bot did about the tests on those platforms, newest first."""
    if not notes.actions:
        return []
    actions = {}
    for verdict in verdicts:
        for action in notes.actions_by_test.get(verdict.test, ()):
            if action["platform"] in (None, verdict.platform):
                actions[id(action)] = action
    return sorted(actions.values(), key=lambda action: action["time"], reverse=True)
