"""Issues of ledger 1, and their markers, were each about one cause. This migrates their records, given the history."""

from collections import defaultdict
from dataclasses import replace

from bot.policy.issues.causes import comes_and_goes, trusted
from bot.policy.issues.topics import key_of, sample
from bot.policy.issues.tracking import tracked
from bot.policy.ledger import IssueRecord
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.verdicts.model import State, Verdict, cause_key
from collectors.test_ids import parts


def migrate_cause_issues(situation: Situation) -> dict[str, IssueRecord]:
    """The ledger's issues. One whose tests the history does not have yet is left for a later cycle."""
    records = dict(situation.ledger.issues)
    old = {key: record for key, record in tracked(situation).items() if record.verdict is None}
    by_name = _by_name(situation) if old else {}
    for key, record in old.items():
        named = [verdict for name in record.about for verdict in by_name.get(name, ())]
        if tests := _tests_of_its_cause(situation, record):
            records[key] = _about(record, tests, record.causes)
        elif named:  # a cause's key changes with a fuller spelling of its test, or a new reading of its failure
            causes = {cause_key(one) for verdict in named for one in verdict.telling_failures()}
            records[key] = _about(record, named, tuple(sorted(causes)))
    return records


def _by_name(situation: Situation) -> dict[str, list[Verdict]]:
    """By the hash that those records have of a test: of the last two parts of its id."""
    by_name = defaultdict(list)
    for verdict in filter(trusted, situation.assessment.verdicts):
        for spelling in situation.assessment.spellings_of(verdict.test):
            by_name[short_hash(parts(spelling)[-2:])].append(verdict)
    return by_name


def _tests_of_its_cause(situation: Situation, record: IssueRecord) -> list[Verdict]:
    """For a closed issue, only those that had failed so by then."""
    case = situation.cases.get(record.causes[0]) if record.causes else None
    if not case:
        return []
    return [one for one in case.verdicts if not record.settled or case.of(one)[0].job.time <= record.settled]


def _about(record: IssueRecord, tests: list[Verdict], causes: tuple[str, ...]) -> IssueRecord:
    failures = ([one for one in trusted(verdict) if cause_key(one) in causes] for verdict in tests)
    verdict = State.FLAKY if any(map(comes_and_goes, failures)) else State.BROKEN
    return replace(record, about=sample(map(key_of, tests)), verdict=str(verdict), causes=causes)
