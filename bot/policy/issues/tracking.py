"""Which issue is about which incident.

An incident has no lasting name: older logs move its start, and its tests are fixed one by one. So in each cycle it
is matched to an issue by the tests that they share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.policy.forge import Issue
from bot.policy.issues.closing import is_over
from bot.policy.issues.topics import Topic, key_of, sample
from bot.policy.ledger import DIGEST, IssueRecord
from bot.policy.markers import Marked, watch_key
from bot.policy.situation import Situation
from bot.verdicts.model import Occurrence, State, Verdict, cause_key

MOST = 0.5  # of an incident's tests


@dataclass(frozen=True, slots=True, kw_only=True)
class Fit:
    """An issue that may be about a topic."""

    key: str  # of its record in the ledger
    record: IssueRecord
    topic: Topic
    shared: int  # tests
    is_open: bool
    is_declined: bool  # closed as not planned, or deleted

    @property
    def share(self) -> float:
        return 1.0 if self.record.incident == self.topic.incident.id else self.topic.share_in(self.record, self.shared)


def tracked(situation: Situation) -> dict[str, IssueRecord]:
    return {key: record for key, record in situation.ledger.issues.items() if key != DIGEST}


def find_fits(situation: Situation) -> Iterator[Fit]:
    for key, record in tracked(situation).items():
        for name, shared in situation.topics.shared_with(record).items():
            issue = situation.forge.issue(record.number)
            fit = Fit(
                key=key,
                record=record,
                topic=situation.topics.by_id[name],
                shared=shared,
                is_open=issue is not None and not issue.closed,
                is_declined=issue is None or bool(issue.closed and issue.not_planned),
            )
            if _is_the_same_trouble(fit):
                yield fit


def _is_the_same_trouble(fit: Fit) -> bool:
    """Sharing tests is not enough: a test can flake, and break in another way."""
    record, topic = fit.record, fit.topic
    if topic.incident.halts or (fit.is_open and record.incident == topic.incident.id):
        return True
    fails_alike = not set(record.causes).isdisjoint(topic.causes)
    if topic.incident.state is State.FLAKY:
        if fit.is_open:
            return fails_alike or record.verdict == State.FLAKY
        return topic.causes[0] in record.causes  # to close one about rounding noise is not to close one about a NaN
    if record.verdict == State.BROKEN:
        has_gone_on_since = topic.incident.first_job.time <= (record.settled or record.made)
        return fails_alike or has_gone_on_since  # its message may have changed meanwhile
    if fit.is_declined:  # people who can live with a flake have not said so of a breakage
        return fails_alike and topic.may_be_bad_luck
    return fails_alike


def _can_carry(fit: Fit) -> bool:
    """One test's issue must not swallow a mass failure that this test is part of."""
    return fit.share >= MOST or (fit.is_open and fit.record.verdict == fit.topic.incident.state)


def match_issues(situation: Situation) -> dict[str, IssueRecord]:
    """The ledger's issues, each with the incident that it is about now. No two get the same."""
    fits = list(filter(_can_carry, find_fits(situation)))
    rank = {name: place for place, name in enumerate(situation.topics.by_id)} if fits else {}

    def best_first(fit: Fit) -> tuple[object, ...]:
        name = fit.topic.incident.id
        keeps_it = fit.record.incident == name
        return not fit.is_open, not fit.record.adopted, not keeps_it, -fit.shared, rank[name], fit.record.number

    records = {key: replace(record, incident=None) for key, record in situation.ledger.issues.items()}
    taken: set[str] = set()
    for fit in sorted(fits, key=best_first):
        if records[fit.key].incident is None and fit.topic.incident.id not in taken:
            taken.add(fit.topic.incident.id)
            records[fit.key] = _following(situation, fit)
    return records


def _following(situation: Situation, fit: Fit) -> IssueRecord:
    record, topic = fit.record, fit.topic
    if not fit.is_open:
        return replace(record, incident=topic.incident.id)  # it stays about what people saw when it was closed
    waiting = [one for one in situation.topics.tests_of(record) if _keeps_it_open(situation, fit, one)]
    return replace(
        record,
        incident=topic.incident.id,
        verdict=str(topic.incident.state),
        causes=topic.causes,
        about=sample([*topic.keys, *map(key_of, waiting)]),
    )


def _keeps_it_open(situation: Situation, fit: Fit, verdict: Verdict) -> bool:
    """A test can leave an incident before it is cured: it has only just passed, is in quarantine, or has broken."""
    other = situation.topics.of(verdict)
    is_a_flake_that_broke = fit.topic.incident.state is State.FLAKY and verdict.state is State.BROKEN
    if other and not is_a_flake_that_broke:
        return False
    return not is_over(situation, fit.record, verdict)


def said_in(situation: Situation, record: IssueRecord, issue: Issue) -> Marked | None:
    """The bot's text: the issue's body, or its comment on a person's issue."""
    comment = situation.forge.own_comment(issue.number, "issue") if record.adopted else None
    return comment.marked if comment else issue.marked


def records_by_incident(situation: Situation) -> dict[str, IssueRecord]:
    return {record.incident: record for record in situation.ledger.issues.values() if record.incident}


def record_of(situation: Situation, verdict: Verdict) -> IssueRecord | None:
    """The issue of the test's incident, or else the newest that lists the test."""
    topic, key = situation.topics.of(verdict), key_of(verdict)
    records = tracked(situation).values()
    if topic:
        return next((record for record in records if record.incident == topic.incident.id), None)
    return max((record for record in records if key in record.about), key=lambda record: record.made, default=None)


def declined_causes(situation: Situation, verdict: Verdict) -> set[str]:
    """The test's ways of failing whose issues people have closed as not planned."""
    key, causes = key_of(verdict), set[str]()
    for record in tracked(situation).values():
        issue = situation.forge.issue(record.number) if record.settled and key in record.about else None
        if issue and issue.closed and issue.not_planned:
            causes.update(record.causes)
    return causes


def issue_of_failure(situation: Situation, failure: Occurrence) -> int | None:
    """The newest issue that lists the test with that very failure."""
    key, cause = watch_key(failure.test, failure.job.platform), cause_key(failure)
    alike = (record for record in tracked(situation).values() if cause in record.causes and key in record.about)
    newest = max(alike, key=lambda record: (record.incident is not None, record.made), default=None)
    return newest.number if newest else None


def issue_of(situation: Situation, verdict: Verdict) -> Issue | None:
    record = record_of(situation, verdict)
    return situation.forge.issue(record.number) if record else None


def issue_numbers(situation: Situation) -> dict[tuple[str, str], int]:
    """By test and platform, what `record_of` gives."""
    oldest_first = sorted(tracked(situation).values(), key=lambda record: record.made)
    listed = [(record, situation.topics.tests_of(record)) for record in oldest_first]
    topics = [(record, situation.topics.of_issue(record)) for record in oldest_first]
    listed += [(record, list(topic.incident.verdicts)) for record, topic in topics if topic]
    return {(one.test, one.platform): record.number for record, verdicts in listed for one in verdicts}
