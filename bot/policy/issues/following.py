"""Keeps the issues that exist current, closes each when it is over, and reopens it if its failure comes back.

An issue that a person has reopened is left open, and one that was closed as not planned is left closed.
"""

from dataclasses import dataclass
from datetime import datetime

from bot.policy.actions import MAX_TESTS_NAMED, Action, EditComment, EditIssue, ThreadState, Write
from bot.policy.forge import Issue
from bot.policy.issues.causes import is_established
from bot.policy.issues.closing import has_ci_moved_on, is_over
from bot.policy.issues.text import Titles, marker_for, text_of
from bot.policy.issues.topics import Topic
from bot.policy.issues.tracking import IssueIndex, declined_causes, said_in
from bot.policy.ledger import ActionKind, IssueRecord
from bot.policy.markers import MarkerKind, short_hash
from bot.policy.situation import Situation
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict, cause_key
from collectors.records import Job

_STATE_AFTER: dict[ActionKind, ThreadState] = {ActionKind.CLOSE_ISSUE: "closed", ActionKind.REOPEN_ISSUE: "open"}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Followed:
    """An issue, as the ledger, GitHub and the history each have it."""

    key: str
    record: IssueRecord
    issue: Issue
    verdicts: list[Verdict]  # of the tests that it lists

    @property
    def was_reopened_by_a_person(self) -> bool:
        """For an issue that is open: it was closed once, and has not failed since."""
        return self.record.settled is not None


class IssueFollower:
    def __init__(self, situation: Situation, index: IssueIndex, titles: Titles) -> None:
        self._situation = situation
        self._index = index
        self._titles = titles

    def follow(self, key: str, record: IssueRecord) -> Action | None:
        """Gives what has to be done to one issue, if anything."""
        situation = self._situation
        topic = situation.topics.of_issue(record)
        verdicts = situation.topics.tests_of(record)
        if record.settled and not topic and not verdicts:
            return None  # it is long over, and not worth a request
        issue = situation.forge.issue(record.number)
        if issue is None or issue.locked:
            return None
        if verdicts and all(situation.is_ignored(verdict.test) for verdict in verdicts):
            return None

        followed = _Followed(key=key, record=record, issue=issue, verdicts=verdicts)
        if topic:
            return self._follow_topic(followed, topic)
        if issue.closed:
            return None
        if verdicts:
            return self._wind_up(followed)
        if followed.was_reopened_by_a_person:
            return None
        return self._close_if_jobs_finish(followed) or self._close_if_unseen(followed)

    def _follow_topic(self, followed: _Followed, topic: Topic) -> Action | None:
        situation = self._situation
        verdicts = (*topic.due, *followed.verdicts)
        over = bool(topic.due) and all(is_over(situation, followed.record, verdict) for verdict in verdicts)
        if followed.issue.closed:
            if over or not has_come_back(situation, topic, followed.record):
                return None
            kind = ActionKind.REOPEN_ISSUE
            reason = f"It failed again after the issue was closed. {topic.reason}"
        elif over and not followed.was_reopened_by_a_person:
            kind = ActionKind.CLOSE_ISSUE
            reason = f"It has stopped failing. {topic.reason}"
        else:
            kind = ActionKind.UPDATE_ISSUE
            reason = topic.reason
        return self._edit(followed, topic.incident, kind, reason, over=over)

    def _wind_up(self, followed: _Followed) -> Action | None:
        """Follows an open issue whose tests are on record, but which no incident is left for."""
        situation = self._situation
        unfinished = [verdict for verdict in followed.verdicts if not is_over(situation, followed.record, verdict)]
        if any(verdict.state is State.BROKEN or situation.topics.of(verdict) for verdict in unfinished):
            return self._close_if_continued(followed, unfinished)

        incident = situation.assessment.as_one_incident(followed.verdicts, followed.record.causes)
        reason = followed.verdicts[0].reason
        if unfinished or followed.was_reopened_by_a_person:
            return self._edit(followed, incident, ActionKind.UPDATE_ISSUE, reason, over=not unfinished)
        return self._edit(followed, incident, ActionKind.CLOSE_ISSUE, f"It has stopped failing. {reason}", over=True)

    def _close_if_continued(self, followed: _Followed, unfinished: list[Verdict]) -> Action | None:
        """Closes an issue with a link, if other open issues now tell of all its tests that still fail."""
        if followed.was_reopened_by_a_person or followed.record.adopted:
            return None
        numbers = set()
        for verdict in unfinished:
            successor = self._successor(followed.record, verdict)
            if successor is None:
                return None
            numbers.add(successor.number)
        note = self._situation.wording.render("continued.md", numbers=sorted(numbers))
        return _close_with(followed, note, "Its tests are part of an incident that has another issue.")

    def _successor(self, record: IssueRecord, verdict: Verdict) -> Issue | None:
        """Finds the open issue that now tells of the same trouble with this test."""
        topic = self._situation.topics.of(verdict)
        if topic is None:
            return None
        issue = self._index.open_issue_of(topic)
        if any(fit.record.number == record.number for fit in self._index.fits_of(topic)):
            return issue
        if record.verdict is not State.BROKEN:
            return None  # a flake's issue waits for a breakage to end
        was_that_flake = not set(record.causes).isdisjoint(topic.causes)
        if was_that_flake or topic.incident.state is State.BROKEN:
            return issue
        return None

    def _close_if_jobs_finish(self, followed: _Followed) -> Action | None:
        """Closes an issue about stopped jobs, once each of them has got through its tests again."""
        situation = self._situation
        seen = self._last_seen(followed) or followed.record.made
        jobs = situation.topics.jobs_of(followed.record)
        finished = [situation.assessment.newest_whole_job(job.platform, job.name) for job in jobs]
        if not finished or not all(job and job.time > seen for job in finished):
            return None
        note = situation.wording.render("finishes.md", job=finished[0])
        return _close_with(followed, note, "The tests run to their end again.")

    def _close_if_unseen(self, followed: _Followed) -> Action | None:
        """Closes an issue whose failures were pruned, or have turned out to be an outage, or whose job is gone.

        The history may only have been lost, though, so this takes weeks of runs that show no such failure.
        """
        situation = self._situation
        seen = self._last_seen(followed)
        if seen is None or not has_ci_moved_on(situation, seen):
            return None
        is_cited = any(entry.issue == f"#{followed.issue.number}" for entry in situation.repository.entries())
        is_held = any(tracked.held for tracked in situation.ledger.tracked_among(followed.record.about))
        if is_cited or is_held:
            return None
        note = situation.wording.render("unseen.md", since=seen.date())
        return _close_with(followed, note, "No such failure is on record for weeks.")

    def _last_seen(self, followed: _Followed) -> datetime | None:
        """Gives the time of the newest failure that the issue tells of."""
        said = said_in(self._situation, followed.record, followed.issue)
        return said.marker.seen if said else None

    def _edit(
        self, followed: _Followed, incident: Incident, kind: ActionKind, reason: str, *, over: bool
    ) -> Action | None:
        writes = self._writes(followed, incident, _STATE_AFTER.get(kind), over)
        if not writes:
            return None
        title = followed.issue.title
        if isinstance(writes[0], EditIssue) and writes[0].title:
            title = writes[0].title
        tests = tuple(incident.tests[:MAX_TESTS_NAMED])
        return Action(
            kind=kind, title=title, reason=reason, writes=tuple(writes), tests=tests, number=followed.issue.number
        )

    def _writes(self, followed: _Followed, incident: Incident, state: ThreadState | None, over: bool) -> list[Write]:
        situation = self._situation
        record = followed.record
        issue = followed.issue
        change_of_state: list[Write] = [EditIssue(issue.number, state=state)] if state else []
        old = said_in(situation, record, issue)
        if old is None:
            return change_of_state  # a person has removed the bot's text
        if situation.is_behind(old):
            return []

        marker = marker_for(situation, followed.key, record, incident, title=issue.title, is_over=over)
        # Only new facts are worth an edit, so a reworded template rewrites nothing by itself.
        has_news = marker.facts != old.marker.facts
        is_theirs_now = old.edited and marker.seen == old.marker.seen
        if not state and (is_theirs_now or not has_news):
            return []

        new_title = None
        if record.incident and not record.adopted and not over:
            new_title = old.retitled(issue.title, self._titles.claim(incident, current=issue.title))
        title_hash = short_hash(new_title) if new_title else old.marker.title
        marker = marker.model_copy(update={"title": title_hash})
        body = old.rewritten(marker, text_of(situation, incident, is_over=over))

        comment = situation.forge.own_comment(issue.number, MarkerKind.ISSUE) if record.adopted else None
        if comment:
            return [*change_of_state, EditComment(issue.number, comment.id, body)]
        return [EditIssue(issue.number, title=new_title, body=body, state=state)]


def _close_with(followed: _Followed, note: str, reason: str) -> Action:
    """Closes an issue, with a note above what it said."""
    issue = followed.issue
    said = issue.marked
    body = said.rewritten(said.marker, f"{note}\n\n{said.text}") if said else None
    return Action(
        kind=ActionKind.CLOSE_ISSUE,
        title=issue.title,
        reason=reason,
        writes=(EditIssue(issue.number, body=body, state="closed"),),
        tests=tuple(verdict.test for verdict in followed.verdicts[:MAX_TESTS_NAMED]),
        number=issue.number,
    )


def has_come_back(situation: Situation, topic: Topic, record: IssueRecord) -> bool:
    """Whether a closed issue's trouble has shown again since, and people have not said that they do not care."""
    issue = situation.forge.issue(record.number)
    if issue is None or issue.not_planned or record.settled is None:
        return False
    for stopped in topic.incident.halts:
        if _is_after(situation, stopped.jobs[-1].job, record.settled):
            return True
    for verdict in topic.due:
        failures = [failure for failure in verdict.telling_failures() if not failure.job.edit]
        if verdict.state is State.FLAKY:
            causes = set(record.causes) - declined_causes(situation, verdict)
            failures = [failure for failure in failures if cause_key(failure) in causes]
        new_failures = [failure for failure in failures if _is_after(situation, failure.job, record.settled)]
        # A pull request may be older than the fix, so one of them alone shows nothing.
        if is_established(new_failures, situation.assessment.default_branch):
            return True
    return False


def _is_after(situation: Situation, job: Job, time: datetime) -> bool:
    """Whether a job ran after that time, and on code that may hold a fix made by then."""
    if job.time <= time:
        return False
    if not job.commit or job.commit == situation.repository.base:
        return True
    # A queued shard or a rerun of an older commit says nothing of the fix that closed the issue.
    on_that_commit = (summary.job for summary in situation.assessment.jobs if summary.job.commit == job.commit)
    return all(other.time > time for other in on_that_commit)
