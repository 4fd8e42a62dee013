"""Issues of ledger 1, and their markers, were each about one cause. This migrates their records, given the history."""

from collections import defaultdict
from dataclasses import replace

from bot.policy.issues.causes import comes_and_goes, trusted_failures
from bot.policy.issues.topics import sample
from bot.policy.issues.tracking import incident_records
from bot.policy.keys import key_of
from bot.policy.ledger import IssueRecord
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.verdicts.model import State, Verdict, cause_key
from collectors.test_ids import parts


def migrate_cause_issues(situation: Situation) -> dict[str, IssueRecord]:
    """Gives all the ledger's issues. One whose tests the history does not have yet is left for a later cycle."""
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
