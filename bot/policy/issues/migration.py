"""Migrates the records of issues that release 0.1 filed, given the history.

Issues of ledger 1, and their markers, were each about one cause. And a failure that is read more closely now has
another fingerprint than the one that its issue holds.
"""

from collections import defaultdict
from dataclasses import replace

from bot.policy.issues.causes import comes_and_goes, trusted_failures
from bot.policy.issues.topics import sample
from bot.policy.issues.tracking import incident_records
from bot.policy.keys import key_of
from bot.policy.ledger import IssueRecord
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.verdicts.model import Occurrence, State, Verdict, cause_key
from collectors.records import Kind, Signature
from collectors.signatures.former_fingerprints import former_mark
from collectors.test_ids import parts

_KINDS = frozenset(kind.value for kind in Kind)  # the marks of failures that had no fingerprint
_NEVER_NOISE = (Kind.NAN, Kind.SHAPE)


def migrate_cause_issues(situation: Situation) -> dict[str, IssueRecord]:
    """Gives all the ledger's issues. One whose tests the history does not have yet is left for a later cycle."""
    return {key: _with_todays_causes(situation, record) for key, record in _about_incidents(situation).items()}


def _with_todays_causes(situation: Situation, record: IssueRecord) -> IssueRecord:
    """Adds the keys that the issue's failures have now. The old ones stay, since stored failures keep theirs."""
    causes = list(record.causes)
    for verdict in situation.topics.tests_of(record):
        heirs = [failure for failure in trusted_failures(verdict) if _former_key(failure) in record.causes]
        # One old key may have stood for many failures. A test's first takes its place, and any other is news.
        if not heirs or any(cause_key(failure) in causes for failure in heirs):
            continue
        if heirs[0].signature.kind in _NEVER_NOISE and _is_declined(situation, record):
            continue  # what people chose to live with may have been mere noise
        causes.append(cause_key(heirs[0]))
    return replace(record, causes=tuple(causes))


def _former_key(failure: Occurrence) -> str | None:
    mark = former_mark(failure.signature)
    if mark is None or mark not in _KINDS:
        return mark
    return cause_key(failure._replace(fingerprint=None, signature=Signature(Kind(mark))))


def _is_declined(situation: Situation, record: IssueRecord) -> bool:
    issue = situation.forge.issue(record.number)
    return issue is None or bool(issue.closed and issue.not_planned)


def _about_incidents(situation: Situation) -> dict[str, IssueRecord]:
    records = dict(situation.ledger.issues)
    old_records = {key: record for key, record in incident_records(situation).items() if record.verdict is None}
    if not old_records:
        return records

    by_old_key = _verdicts_by_old_key(situation)
    for key, record in old_records.items():
        listed = [verdict for old_key in record.about for verdict in by_old_key.get(old_key, ())]
        if verdicts := _tests_of_its_cause(situation, record):
            records[key] = _migrated(record, verdicts, record.causes)
        elif listed:  # a cause's key changes with a fuller spelling of its test, or a new reading of its failure
            causes = {cause_key(failure) for verdict in listed for failure in verdict.telling_failures()}
            records[key] = _migrated(record, listed, tuple(sorted(causes)))
    return records


def _verdicts_by_old_key(situation: Situation) -> dict[str, list[Verdict]]:
    """Those records list a test by a hash of the last two parts of its id."""
    by_old_key = defaultdict(list)
    for verdict in situation.assessment.verdicts:
        if trusted_failures(verdict):
            for spelling in situation.assessment.spellings_of(verdict.test):
                by_old_key[short_hash(parts(spelling)[-2:])].append(verdict)
    return by_old_key


def _tests_of_its_cause(situation: Situation, record: IssueRecord) -> list[Verdict]:
    cause = situation.causes.get(record.causes[0]) if record.causes else None
    if cause is None:
        return []
    if record.settled is None:
        return list(cause.verdicts)
    # A closed issue is only about those that had failed in this way by then.
    return [verdict for verdict in cause.verdicts if cause.failures_of(verdict)[0].job.time <= record.settled]


def _migrated(record: IssueRecord, verdicts: list[Verdict], causes: tuple[str, ...]) -> IssueRecord:
    state = State.BROKEN
    for verdict in verdicts:
        if comes_and_goes([failure for failure in trusted_failures(verdict) if cause_key(failure) in causes]):
            state = State.FLAKY
    return replace(record, about=sample(key_of(verdict) for verdict in verdicts), verdict=state, causes=causes)
