"""Which issue is about which incident.

An incident has no lasting name: older logs move its start, and its tests are fixed one by one. So in each cycle it
is matched to an issue by the tests that they share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.ledger import DIGEST, IssueRecord
from bot.policy.cures import is_over
from bot.policy.forge import Issue
from bot.policy.markers import Marked
from bot.policy.situation import Situation
from bot.policy.topics import MOST_KEYS, Topic, key_of, sample
from bot.verdicts.model import State, Verdict


@dataclass(frozen=True, slots=True)
class Fit:
    """An issue that may be about a topic."""

    key: str  # of its record in the ledger
    record: IssueRecord
    topic: Topic
    shared: int  # tests
    is_open: bool


def tracked(situation: Situation) -> dict[str, IssueRecord]:
    return {key: record for key, record in situation.ledger.issues.items() if key != DIGEST}


def find_fits(situation: Situation) -> Iterator[Fit]:
    for key, record in tracked(situation).items():
        for name, shared in situation.topics.shared_with(record).items():
            issue = situation.forge.issue(record.number)
            fit = Fit(key, record, situation.topics.by_id[name], shared, is_open=bool(issue and not issue.closed))
            if _fits(situation, fit):
                yield fit


def _fits(situation: Situation, fit: Fit) -> bool:
    record, topic, incident = fit.record, fit.topic, fit.topic.incident
    is_the_same = record.incident == incident.id
    # One test's issue must not swallow a mass failure that this test is part of.
    has_most_of_it = is_the_same or 2 * fit.shared >= min(len(topic.due), MOST_KEYS)
    fails_alike = not set(record.causes).isdisjoint(topic.causes)
    if not fit.is_open:
        if incident.state is State.FLAKY:  # to say no to rounding noise is not to say no to a NaN
            return has_most_of_it and topic.causes[0] in record.causes
        return has_most_of_it and (fails_alike or _is_that_breakage(record, topic))
    if is_the_same or _is_that_breakage(record, topic):
        return True
    if record.verdict is None:
        # Filed for a cause, whose key changes with a fuller spelling of its test or a new reading of its failure.
        return fails_alike or not any(cause in situation.cases for cause in record.causes)
    if record.verdict == incident.state:
        return fails_alike or incident.state is State.FLAKY
    return fails_alike and has_most_of_it


def _is_that_breakage(record: IssueRecord, topic: Topic) -> bool:
    """Whether it has gone on since the issue was filed, however its message has changed."""
    both_broken = record.verdict == topic.incident.state == State.BROKEN
    return both_broken and topic.incident.first_job.time <= record.made


def match_issues(situation: Situation) -> dict[str, IssueRecord]:
    """The ledger's issues, each with the incident that it is about now. No two get the same."""
    fits = list(find_fits(situation))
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
    # A test that is still in quarantine, or has only just passed, is in no incident, and keeps the issue open.
    others = (one for one in situation.topics.tests_of(record) if not situation.topics.of(one))
    unfinished = sample(key_of(one) for one in others if not is_over(situation, record, one))
    return replace(
        record,
        incident=topic.incident.id,
        verdict=str(topic.incident.state),
        causes=topic.causes,
        about=tuple(sorted({*topic.about, *unfinished})),
    )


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


def issue_of(situation: Situation, verdict: Verdict) -> Issue | None:
    record = record_of(situation, verdict)
    return situation.forge.issue(record.number) if record else None


def issue_numbers(situation: Situation) -> dict[tuple[str, str], int]:
    """By test and platform, what `record_of` gives."""
    oldest_first = sorted(tracked(situation).values(), key=lambda record: record.made)
    listed = [(record, situation.topics.tests_of(record)) for record in oldest_first]
    topics = [(record, situation.topics.by_id.get(record.incident or "")) for record in oldest_first]
    listed += [(record, list(topic.incident.verdicts)) for record, topic in topics if topic]
    return {(one.test, one.platform): record.number for record, verdicts in listed for one in verdicts}
