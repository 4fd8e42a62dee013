"""One issue for each incident: opened or adopted, kept current, closed when it is over, reopened if it returns."""

from collections import defaultdict
from datetime import datetime
from itertools import count

from bot.policy.actions import Action, EditComment, EditIssue, NewComment, NewIssue, Plan, Verb, Write
from bot.policy.forge import Issue
from bot.policy.issues.adoption import issue_to_adopt
from bot.policy.issues.causes import established, has_gone_quiet
from bot.policy.issues.closing import has_ci_moved_on, is_over
from bot.policy.issues.text import facts_of, text_of, title_of
from bot.policy.issues.topics import MARKED_CAUSES, MARKED_KEYS, Topic, sample
from bot.policy.issues.tracking import MOST, Fit, declined_causes, find_fits, records_by_incident, said_in, tracked
from bot.policy.ledger import IssueRecord
from bot.policy.markers import Marker, mark, short_hash
from bot.policy.reconcile import after_write
from bot.policy.situation import Situation
from bot.support.formatting import counted
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict, cause_key
from collectors.records import Job

TESTS_NAMED = 100  # in an action


def plan_issues(situation: Situation) -> Plan:
    if not situation.policy.issues or not situation.forge.has_issues:
        return Plan(situation.ledger)
    return _Planner(situation).plan()


class _Planner:
    def __init__(self, situation: Situation) -> None:
        self._situation, self._ledger = situation, situation.ledger
        self._by_incident = records_by_incident(situation)
        self._fits: dict[str, list[Fit]] = defaultdict(list)  # by incident
        for fit in find_fits(situation):
            self._fits[fit.topic.incident.id].append(fit)
        self._titles = {issue.title for issue in situation.forge.issues.values()}
        self._numbers = {record.number for record in self._ledger.issues.values()}

    def plan(self) -> Plan:
        situation, actions, waiting = self._situation, [], 0
        for key, record in tracked(situation).items():
            actions += self._follow(key, record)
        room = situation.room(situation.policy.issues_per_day, (one.made for one in tracked(situation).values()))
        for topic in situation.topics.by_id.values():
            if not self._needs_an_issue(topic):
                continue
            if room <= 0:
                waiting += 1
            else:
                room -= 1
                actions += self._begin(topic)
        notes = [f"The daily cap on new issues holds back {counted(waiting, 'more incident')}."] if waiting else []
        return Plan(self._ledger, actions, notes)

    def _needs_an_issue(self, topic: Topic) -> bool:
        situation, name = self._situation, topic.incident.id
        if name in self._by_incident:
            return False
        # What people have closed may have been about several of today's incidents, or have been several issues.
        closed = (fit for fit in self._fits[name] if not fit.is_open and not self._comes_back(topic, fit.record))
        if sum(fit.share for fit in closed) >= MOST:
            return False
        if self._may_be_a_flakes_bad_luck(topic):
            return False
        return bool(topic.incident.halts) or any(
            verdict.test not in situation.ledger.ignored and not has_gone_quiet(verdict, situation.assessment.as_of)
            for verdict in topic.due
        )

    def _may_be_a_flakes_bad_luck(self, topic: Topic) -> bool:
        """A short row of failures, in functions that flake in that very way and have an open issue for it."""
        if not topic.may_be_bad_luck:
            return False
        for verdict in topic.due:
            flakes = (one for one in self._situation.topics.of_function(verdict) if one.incident.state is State.FLAKY)
            if not any(topic.causes[0] in flake.causes and self._open_issue_of(flake) for flake in flakes):
                return False
        return True

    def _open_issue_of(self, topic: Topic) -> Issue | None:
        record = self._by_incident.get(topic.incident.id)
        issue = self._situation.forge.issue(record.number) if record else None
        return issue if issue and not issue.closed else None

    def _begin(self, topic: Topic) -> list[Action]:
        situation, incident = self._situation, topic.incident
        keys = (f"{incident.id}-{number}" for number in count(1))  # an earlier incident may have had this id
        key = next(key for key in keys if key not in self._ledger.issues)
        # One last look before opening: the list of the bot's own issues depends on a filter.
        for issue in situation.forge.open_issues():
            if issue.marked and issue.marked.marker.key == key:
                self._ledger = after_write(self._ledger, issue)
                return []
        theirs = issue_to_adopt(situation, topic, self._numbers)
        if theirs:
            self._numbers.add(theirs.number)
        if theirs and (said := situation.forge.own_comment(theirs.number, "issue")):
            self._ledger = after_write(self._ledger, said)
            return []
        title = self._new_title(incident)
        about = sample(topic.keys)
        record = IssueRecord(0, situation.now, about, incident=incident.id, verdict=incident.state, causes=topic.causes)
        marker = self._marker(key, record, incident, title, cured=False)
        body = mark(marker, text_of(situation, incident, cured=False))
        tests, platform, reason = tuple(incident.tests[:TESTS_NAMED]), incident.platforms[0], _reason_for(topic)
        if theirs:
            comment = NewComment(theirs.number, body)
            return [Action(Verb.ADOPT_ISSUE, theirs.title, reason, (comment,), tests, platform, theirs.number)]
        write = NewIssue(title, body, tuple(situation.policy.labels))
        return [Action(Verb.OPEN_ISSUE, title, reason, (write,), tests, platform)]

    def _new_title(self, incident: Incident, current: str | None = None) -> str:
        title = title_of(self._situation, incident, self._titles - {current})
        self._titles.add(title)
        return title

    def _follow(self, key: str, record: IssueRecord) -> list[Action]:
        situation = self._situation
        topic = situation.topics.of_issue(record)
        tests = situation.topics.tests_of(record)
        if not (topic or tests) and record.settled:
            return []
        issue = situation.forge.issue(record.number)
        if issue is None or issue.locked or (tests and all(one.test in situation.ledger.ignored for one in tests)):
            return []
        if topic:
            return self._follow_topic(key, record, issue, topic, tests)
        return [] if issue.closed else self._wind_up(key, record, issue, tests)

    def _follow_topic(
        self, key: str, record: IssueRecord, issue: Issue, topic: Topic, tests: list[Verdict]
    ) -> list[Action]:
        cured = bool(topic.due) and all(is_over(self._situation, record, one) for one in (*topic.due, *tests))
        if issue.closed and (cured or not self._comes_back(topic, record)):
            return []
        if issue.closed:
            verb, reason = Verb.REOPEN_ISSUE, f"It failed again after the issue was closed. {_reason_for(topic)}"
        elif cured and record.settled is None:  # else a person has reopened it
            verb, reason = Verb.CLOSE_ISSUE, f"It has stopped failing. {_reason_for(topic)}"
        else:
            verb, reason = Verb.UPDATE_ISSUE, _reason_for(topic)
        return self._edit(key, record, issue, topic.incident, verb, reason, cured)

    def _wind_up(self, key: str, record: IssueRecord, issue: Issue, tests: list[Verdict]) -> list[Action]:
        """For an open issue that no incident is left for."""
        situation, may_close = self._situation, record.settled is None  # else a person has reopened it
        if not tests:
            return (self._close_halt(record, issue) or self._close_unseen(record, issue)) if may_close else []
        unfinished = [one for one in tests if not is_over(situation, record, one)]
        if any(one.state is State.BROKEN or situation.topics.of(one) for one in unfinished):
            heirs = [self._heir(record, one) for one in unfinished]
            if not (may_close and all(heirs)) or record.adopted:
                return []
            numbers = sorted({number for number in heirs if number})
            note = situation.wording.render("continued.md", numbers=numbers)
            return self._close_with(note, "Its tests are part of an incident that has another issue.", record, issue)
        incident = situation.assessment.as_one_incident(tests, record.causes)
        if unfinished or not may_close:
            return self._edit(key, record, issue, incident, Verb.UPDATE_ISSUE, tests[0].reason, not unfinished)
        return self._edit(
            key, record, issue, incident, Verb.CLOSE_ISSUE, f"It has stopped failing. {tests[0].reason}", True
        )

    def _heir(self, record: IssueRecord, verdict: Verdict) -> int | None:
        """The open issue that now tells of the same trouble with this test."""
        topic = self._situation.topics.of(verdict)
        issue = self._open_issue_of(topic) if topic else None
        if not (topic and issue):
            return None
        if any(fit.record.number == record.number for fit in self._fits[topic.incident.id]):
            return issue.number
        if record.verdict != State.BROKEN:
            return None  # a flake's issue waits for a breakage to end
        was_a_flake = not set(record.causes).isdisjoint(topic.causes)
        return issue.number if was_a_flake or topic.incident.state is State.BROKEN else None

    def _close_halt(self, record: IssueRecord, issue: Issue) -> list[Action]:
        situation, said = self._situation, said_in(self._situation, record, issue)
        seen = (said and said.marker.seen) or record.made
        whole = [
            situation.assessment.newest_whole_job(job.platform, job.name) for job in situation.topics.jobs_of(record)
        ]
        if not whole or not all(job and job.time > seen for job in whole):
            return []
        note = situation.wording.render("finishes.md", job=whole[0])
        return self._close_with(note, "The tests run to their end again.", record, issue)

    def _close_unseen(self, record: IssueRecord, issue: Issue) -> list[Action]:
        """Its failures were pruned, or have turned out to be an outage, or its job is gone.

        The history may only have been lost, though, so this takes weeks of runs that show no such failure.
        """
        situation, said = self._situation, said_in(self._situation, record, issue)
        if not said or not said.marker.seen or not has_ci_moved_on(situation, said.marker.seen):
            return []
        watches = (situation.ledger.watches.get(key) for key in record.about)
        is_cited = any(entry.issue == f"#{issue.number}" for entry in situation.repository.entries())
        if is_cited or any(watch and watch.held for watch in watches):
            return []
        note = situation.wording.render("unseen.md", since=said.marker.seen.date())
        return self._close_with(note, "No such failure is on record for weeks.", record, issue)

    def _close_with(self, note: str, reason: str, record: IssueRecord, issue: Issue) -> list[Action]:
        said = issue.marked
        body = said.rewritten(said.marker, f"{note}\n\n{said.text}") if said else None
        tests = tuple(one.test for one in self._situation.topics.tests_of(record)[:TESTS_NAMED])
        write = EditIssue(issue.number, None, body, "closed")
        return [Action(Verb.CLOSE_ISSUE, issue.title, reason, (write,), tests, number=issue.number)]

    def _edit(
        self, key: str, record: IssueRecord, issue: Issue, incident: Incident, verb: Verb, reason: str, cured: bool
    ) -> list[Action]:
        state = {Verb.CLOSE_ISSUE: "closed", Verb.REOPEN_ISSUE: "open"}.get(verb)
        writes = self._writes(key, record, issue, incident, state, cured)
        titles = (write.title for write in writes if isinstance(write, EditIssue) and write.title)
        tests = tuple(incident.tests[:TESTS_NAMED])
        return [Action(verb, next(titles, issue.title), reason, writes, tests, number=issue.number)] if writes else []

    def _writes(
        self, key: str, record: IssueRecord, issue: Issue, incident: Incident, state: str | None, cured: bool
    ) -> tuple[Write, ...]:
        situation, old = self._situation, said_in(self._situation, record, issue)
        only_state = (EditIssue(issue.number, state=state),) if state else ()
        if old is None:
            return only_state
        marker = self._marker(key, record, incident, issue.title, cured)
        if old.marker.seen and situation.latest < old.marker.seen:
            return ()  # a history that is being rebuilt knows less than the issue does
        is_theirs_now = old.edited and marker.seen == old.marker.seen
        if not state and (marker.facts == old.marker.facts or is_theirs_now):
            return ()
        new_title = None
        if record.incident and not record.adopted and not cured:
            new_title = old.retitled(issue.title, self._new_title(incident, issue.title))
        marker = marker.model_copy(update={"title": short_hash(new_title) if new_title else old.marker.title})
        body = old.rewritten(marker, text_of(situation, incident, cured))
        if comment := record.adopted and situation.forge.own_comment(issue.number, "issue"):
            return (*only_state, EditComment(issue.number, comment.id, body))
        return (EditIssue(issue.number, new_title, body, state),)

    def _marker(self, key: str, record: IssueRecord, incident: Incident, title: str, cured: bool) -> Marker:
        return Marker(
            kind="issue",
            key=key,
            made=record.made,
            seen=incident.newest_job.time,
            facts=facts_of(self._situation, incident, cured),
            title=short_hash(title),
            about=record.about[:MARKED_KEYS],
            incident=record.incident,
            verdict=record.verdict,
            causes=record.causes[:MARKED_CAUSES],
        )

    def _comes_back(self, topic: Topic, record: IssueRecord) -> bool:
        """Whether a closed issue's trouble has shown again since, and people have not said that they do not care."""
        situation = self._situation
        issue = situation.forge.issue(record.number)
        if issue is None or issue.not_planned or record.settled is None:
            return False
        if any(_is_after(situation, halt.jobs[-1].job, record.settled) for halt in topic.incident.halts):
            return True
        for verdict in topic.due:
            failures = [one for one in verdict.telling_failures() if not one.job.edit]
            if verdict.state is State.FLAKY:
                causes = set(record.causes) - declined_causes(situation, verdict)
                failures = [one for one in failures if cause_key(one) in causes]
            news = [one for one in failures if _is_after(situation, one.job, record.settled)]
            # A pull request may be older than the fix, so one of them alone shows nothing.
            if established(news, situation.assessment.default_branch):
                return True
        return False


def _reason_for(topic: Topic) -> str:
    return topic.due[0].reason if topic.due else topic.incident.halts[0].problem


def _is_after(situation: Situation, job: Job, time: datetime) -> bool:
    """A queued shard or a rerun of an older commit says nothing of the fix that closed the issue."""
    if job.time <= time or not job.commit or job.commit == situation.repository.base:
        return job.time > time
    return not any(one.job.commit == job.commit and one.job.time <= time for one in situation.assessment.jobs)
