"""Gives each incident an issue, the costliest first, by opening one or adopting a person's.

An incident must have failed on the default branch, or in two other branches or pull requests. Forks and uncommitted
edits never count, and a pending outage is not filed.
"""

from bot.policy.actions import MAX_TESTS_NAMED, Action, NewComment, NewIssue, Plan, Write
from bot.policy.forge import Post
from bot.policy.issues.adoption import issue_to_adopt
from bot.policy.issues.causes import has_gone_quiet
from bot.policy.issues.following import IssueFollower, has_come_back
from bot.policy.issues.text import Titles, marker_for, text_of
from bot.policy.issues.topics import Topic, sample
from bot.policy.issues.tracking import MIN_SHARE, IssueIndex, incident_records
from bot.policy.ledger import ActionKind, IssueRecord
from bot.policy.markers import MarkerKind, mark
from bot.policy.own_posts import record_post
from bot.policy.situation import Situation
from bot.support.formatting import counted
from bot.verdicts.model import State, Verdict


def plan_issues(situation: Situation) -> Plan:
    if not situation.policy.issues or not situation.forge.has_issues:
        return Plan(situation.ledger)
    index = IssueIndex(situation)
    titles = Titles(situation)
    records = incident_records(situation)

    actions = []
    follower = IssueFollower(situation, index, titles)
    for key, record in records.items():
        if action := follower.follow(key, record):
            actions.append(action)

    topics = [topic for topic in situation.topics.by_id.values() if _needs_an_issue(situation, index, topic)]
    room = max(situation.room_today(situation.policy.issues_per_day, (record.made for record in records.values())), 0)
    opener = _IssueOpener(situation, titles)
    for topic in topics[:room]:
        if action := opener.open(topic):
            actions.append(action)

    notes = []
    if waiting := len(topics[room:]):
        notes.append(f"The daily cap on new issues holds back {counted(waiting, 'more incident')}.")
    return Plan(opener.ledger, actions, notes)


def _needs_an_issue(situation: Situation, index: IssueIndex, topic: Topic) -> bool:
    if index.has_issue(topic):
        return False
    # What people have closed may have been about several of today's incidents, or have been several issues.
    closed = [fit for fit in index.fits_of(topic) if not fit.is_open]
    closed_share = sum(fit.share for fit in closed if not has_come_back(situation, topic, fit.record))
    if closed_share >= MIN_SHARE:
        return False
    if topic.may_be_bad_luck and all(_flakes_that_way(situation, index, topic, verdict) for verdict in topic.due):
        return False
    if topic.incident.halts:
        return True
    return any(
        not situation.is_ignored(verdict.test) and not has_gone_quiet(verdict, situation.assessment.as_of)
        for verdict in topic.due
    )


def _flakes_that_way(situation: Situation, index: IssueIndex, topic: Topic, verdict: Verdict) -> bool:
    """Whether a test's function has an open issue for a flake with the topic's very failure."""
    for other in situation.topics.of_function(verdict):
        is_that_flake = other.incident.state is State.FLAKY and topic.causes[0] in other.causes
        if is_that_flake and index.open_issue_of(other):
            return True
    return False


class _IssueOpener:
    """Opens or adopts issues. Its `ledger` gains any that an interrupted cycle turns out to have written."""

    def __init__(self, situation: Situation, titles: Titles) -> None:
        self.ledger = situation.ledger
        self._situation = situation
        self._titles = titles
        self._taken = {record.number for record in situation.ledger.issues.values()}

    def open(self, topic: Topic) -> Action | None:
        situation = self._situation
        key = self._unused_key(topic)
        # One last look before opening: the list of the bot's own issues depends on a filter.
        for issue in situation.forge.open_issues():
            if issue.marked and issue.marked.marker.key == key:
                self._record(issue)
                return None

        theirs = issue_to_adopt(situation, topic, self._taken)
        if theirs:
            self._taken.add(theirs.number)
            if comment := situation.forge.own_comment(theirs.number, MarkerKind.ISSUE):
                self._record(comment)
                return None

        title = self._titles.claim(topic.incident)
        body = self._body(key, topic, title)
        if theirs:
            return _action(ActionKind.ADOPT_ISSUE, topic, theirs.title, NewComment(theirs.number, body), theirs.number)
        return _action(ActionKind.OPEN_ISSUE, topic, title, NewIssue(title, body, tuple(situation.policy.labels)))

    def _record(self, post: Post) -> None:
        self.ledger = record_post(self.ledger, post)

    def _unused_key(self, topic: Topic) -> str:
        number = 1
        while f"{topic.incident.id}-{number}" in self.ledger.issues:  # an earlier incident may have had this id
            number += 1
        return f"{topic.incident.id}-{number}"

    def _body(self, key: str, topic: Topic, title: str) -> str:
        incident = topic.incident
        # The ledger gets its record from the marker, once GitHub has given the issue a number.
        record = IssueRecord(
            number=0,
            made=self._situation.now,
            about=sample(topic.keys),
            incident=incident.id,
            verdict=incident.state,
            causes=topic.causes,
        )
        marker = marker_for(self._situation, key, record, incident, title=title, is_over=False)
        return mark(marker, text_of(self._situation, incident, is_over=False))


def _action(kind: ActionKind, topic: Topic, title: str, write: Write, number: int | None = None) -> Action:
    return Action(
        kind=kind,
        title=title,
        reason=topic.reason,
        writes=(write,),
        tests=tuple(topic.incident.tests[:MAX_TESTS_NAMED]),
        platform=topic.incident.platforms[0],
        number=number,
    )
