"""Which issue is about which incident.

An incident has no lasting name: older logs move its start, and its tests are fixed one by one. So in each cycle it
is matched to an issue by the tests that they share.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.policy.forge import Issue
from bot.policy.issues.closing import is_over
from bot.policy.issues.topics import Topic, sample
from bot.policy.keys import key_of, tracking_key
from bot.policy.ledger import DIGEST, IssueRecord
from bot.policy.markers import Marked, MarkerKind
from bot.policy.situation import Situation
from bot.verdicts.model import Occurrence, State, Verdict, cause_key

MIN_SHARE = 0.5  # of an incident's tests that an issue must list, to stand for the whole incident

IssueNumbers = dict[tuple[str, str], int]  # by test and platform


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
    def was_matched(self) -> bool:
        """Whether the last cycle matched the two."""
        return self.record.incident == self.topic.incident.id

    @property
    def share(self) -> float:
        return 1.0 if self.was_matched else self.topic.share_in(self.record, self.shared)


class IssueIndex:
    """The ledger's issues, looked up by topic."""

    def __init__(self, situation: Situation) -> None:
        self._forge = situation.forge
        self._records = {record.incident: record for record in situation.ledger.issues.values() if record.incident}
        self._fits: dict[str, list[Fit]] = defaultdict(list)
        for fit in _find_fits(situation):
            self._fits[fit.topic.incident.id].append(fit)

    def has_issue(self, topic: Topic) -> bool:
        return topic.incident.id in self._records

    def open_issue_of(self, topic: Topic) -> Issue | None:
        record = self._records.get(topic.incident.id)
        issue = self._forge.issue(record.number) if record else None
        return issue if issue and not issue.closed else None

    def fits_of(self, topic: Topic) -> list[Fit]:
        """Gives every issue that may be about a topic, and not only the one that was matched to it."""
        return self._fits[topic.incident.id]


def incident_records(situation: Situation) -> dict[str, IssueRecord]:
    """Gives the ledger's issues, but for the digest's."""
    return {key: record for key, record in situation.ledger.issues.items() if key != DIGEST}


def match_issues(situation: Situation) -> dict[str, IssueRecord]:
    """Gives the ledger's issues, each with the incident that it is about now. No two get the same."""
    records = {key: replace(record, incident=None) for key, record in situation.ledger.issues.items()}
    fits = [fit for fit in _find_fits(situation) if _can_stand_for_its_topic(fit)]
    if not fits:
        return records
    rank_by_cost = {incident_id: rank for rank, incident_id in enumerate(situation.topics.by_id)}

    def best_first(fit: Fit) -> tuple[int, ...]:
        return (
            not fit.is_open,
            not fit.record.adopted,
            not fit.was_matched,
            -fit.shared,
            rank_by_cost[fit.topic.incident.id],
            fit.record.number,
        )

    matched: set[str] = set()
    for fit in sorted(fits, key=best_first):
        if records[fit.key].incident is None and fit.topic.incident.id not in matched:
            matched.add(fit.topic.incident.id)
            records[fit.key] = _matched_record(situation, fit)
    return records


def _find_fits(situation: Situation) -> Iterator[Fit]:
    for key, record in incident_records(situation).items():
        for incident_id, shared in situation.topics.shared_with(record).items():
            issue = situation.forge.issue(record.number)
            fit = Fit(
                key=key,
                record=record,
                topic=situation.topics.by_id[incident_id],
                shared=shared,
                is_open=issue is not None and not issue.closed,
                is_declined=issue is None or bool(issue.closed and issue.not_planned),
            )
            if _is_the_same_trouble(fit):
                yield fit


def _is_the_same_trouble(fit: Fit) -> bool:
    """Sharing tests is not enough: a test can flake, and break in another way."""
    record = fit.record
    topic = fit.topic
    if topic.incident.halts:
        return True
    if fit.is_open and fit.was_matched:
        return True

    fails_alike = not set(record.causes).isdisjoint(topic.causes)
    if topic.incident.state is State.FLAKY:
        if fit.is_open:
            return fails_alike or record.verdict is State.FLAKY
        return topic.causes[0] in record.causes  # to close one about rounding noise is not to close one about a NaN

    # The topic is a breakage.
    if record.verdict is State.BROKEN:
        has_gone_on_since = topic.incident.first_job.time <= (record.settled or record.made)
        return fails_alike or has_gone_on_since  # its message may have changed meanwhile
    if fit.is_declined:  # people who can live with a flake have not said so of a breakage
        return fails_alike and topic.may_be_bad_luck
    return fails_alike


def _can_stand_for_its_topic(fit: Fit) -> bool:
    """One test's issue must not swallow a mass failure that this test is part of."""
    if fit.share >= MIN_SHARE:
        return True
    return fit.is_open and fit.record.verdict is fit.topic.incident.state


def _matched_record(situation: Situation, fit: Fit) -> IssueRecord:
    topic = fit.topic
    if not fit.is_open:
        return replace(fit.record, incident=topic.incident.id)  # it stays about what people saw when it was closed
    listed = situation.topics.tests_of(fit.record)
    staying = [key_of(verdict) for verdict in listed if _stays_listed(situation, fit, verdict)]
    return replace(
        fit.record,
        incident=topic.incident.id,
        verdict=topic.incident.state,
        causes=topic.causes,
        about=sample([*topic.keys, *staying]),
    )


def _stays_listed(situation: Situation, fit: Fit, verdict: Verdict) -> bool:
    """A test can leave an incident before it is fixed: it has only just passed, is in quarantine, or has broken."""
    is_a_flake_that_broke = fit.topic.incident.state is State.FLAKY and verdict.state is State.BROKEN
    if situation.topics.of(verdict) and not is_a_flake_that_broke:
        return False  # the issue of its present incident lists it
    return not is_over(situation, fit.record, verdict)


def said_in(situation: Situation, record: IssueRecord, issue: Issue) -> Marked | None:
    """Gives the bot's text: the issue's body, or its comment on a person's issue."""
    comment = situation.forge.own_comment(issue.number, MarkerKind.ISSUE) if record.adopted else None
    return comment.marked if comment else issue.marked


def record_of(situation: Situation, verdict: Verdict) -> IssueRecord | None:
    """Finds the issue of a test's incident. For a test that is in none, it finds the newest issue that lists it."""
    records = incident_records(situation).values()
    if topic := situation.topics.of(verdict):
        return next((record for record in records if record.incident == topic.incident.id), None)
    key = key_of(verdict)
    listing = [record for record in records if key in record.about]
    return max(listing, key=lambda record: record.made, default=None)


def issue_of(situation: Situation, verdict: Verdict) -> Issue | None:
    record = record_of(situation, verdict)
    return situation.forge.issue(record.number) if record else None


def issue_numbers(situation: Situation) -> IssueNumbers:
    """Gives what `record_of` would, for all tests at once."""
    oldest_first = sorted(incident_records(situation).values(), key=lambda record: record.made)
    numbers = {}
    for record in oldest_first:
        for verdict in situation.topics.tests_of(record):
            numbers[verdict.test, verdict.platform] = record.number
    # The issue of a test's present incident wins over any that only lists it.
    for record in oldest_first:
        if topic := situation.topics.of_issue(record):
            for verdict in topic.incident.verdicts:
                numbers[verdict.test, verdict.platform] = record.number
    return numbers


def issue_of_failure(situation: Situation, failure: Occurrence) -> int | None:
    """Finds the newest issue that lists the test with that very failure. One with an incident comes first."""
    key = tracking_key(failure.test, failure.job.platform)
    cause = cause_key(failure)
    listing = [
        record for record in incident_records(situation).values() if cause in record.causes and key in record.about
    ]
    if not listing:
        return None
    return max(listing, key=lambda record: (record.incident is not None, record.made)).number


def declined_causes(situation: Situation, verdict: Verdict) -> set[str]:
    """Gives the test's ways of failing whose issues people have closed as not planned."""
    key = key_of(verdict)
    causes: set[str] = set()
    for record in incident_records(situation).values():
        if not record.settled or key not in record.about:
            continue
        issue = situation.forge.issue(record.number)
        if issue and issue.closed and issue.not_planned:
            causes.update(record.causes)
    return causes
