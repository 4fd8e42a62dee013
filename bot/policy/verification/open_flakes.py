"""Lists the tests with an open issue in the ledger, where a run with no history and no right to write can read them."""

from collections import defaultdict
from dataclasses import replace

from bot.policy.actions import Plan
from bot.policy.issues.causes import trusted_failures
from bot.policy.issues.measured import tracked_in
from bot.policy.issues.tracking import incident_records, issue_numbers
from bot.policy.ledger import MAX_SEEDS, OpenFlake
from bot.policy.situation import Situation
from bot.policy.verification.choice import functions_first
from bot.trials.model import MAX_SEED
from bot.trials.request import can_request
from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.model import Verdict
from collectors.masking.text import is_masked

MAX_TESTS_OF_AN_ISSUE = 30


def note_open_flakes(situation: Situation) -> Plan:
    is_wanted = situation.policy.verify_prs and situation.policy.comments
    flakes = _open_flakes(situation) if is_wanted else []
    return Plan(replace(situation.ledger, open_flakes=tuple(flakes)))


def _open_flakes(situation: Situation) -> list[OpenFlake]:
    open_issues = _open_issues(situation)
    if not open_issues:
        return []
    verdicts_by_issue = defaultdict(list)
    for (test, platform), number in issue_numbers(situation).items():
        verdict = situation.assessment.verdict(test, platform)
        if verdict and number in open_issues and _can_be_verified(situation, verdict):
            verdicts_by_issue[number].append(verdict)

    flakes = []
    for number, verdicts in sorted(verdicts_by_issue.items()):
        verdicts.sort(key=lambda verdict: (-verdict.failures, verdict.test, verdict.platform))
        listed = functions_first(_flake_of(situation, verdict, number) for verdict in verdicts)
        flakes += listed[:MAX_TESTS_OF_AN_ISSUE]
    return flakes


def _open_issues(situation: Situation) -> set[int]:
    forge = situation.forge
    numbers = set()
    for record in incident_records(situation).values():
        # One that was closed is not worth a request of its own.
        issue = forge.issues.get(record.number) if record.settled else forge.issue(record.number)
        if issue and not issue.closed:
            numbers.add(record.number)
    return numbers


def _can_be_verified(situation: Situation, verdict: Verdict) -> bool:
    if changes_each_run(verdict.test) or is_masked(verdict.test):
        return False  # no runner knows a test by such an id
    return can_request(verdict.test) and can_request(verdict.platform) and not situation.is_ignored(verdict.test)


def _flake_of(situation: Situation, verdict: Verdict, issue: int) -> OpenFlake:
    if topic := situation.topics.of(verdict):
        tracked = tracked_in(situation, topic.incident, verdict.test, verdict.platform)
    else:
        tracked = situation.tracked(verdict.test, verdict.platform)
    failures = trusted_failures(verdict)
    fix = tracked.fix
    seeds = [*tracked.seeds, *(seed for failure in failures for seed in failure.seeds)]
    if fix and fix.seed is not None:
        seeds.insert(0, fix.seed)
    return OpenFlake(
        test=verdict.test,
        platform=verdict.platform,
        issue=issue,
        failed_in=failures[-1].signature.file if failures else None,
        seeds=tuple(seed for seed in dict.fromkeys(seeds) if 0 <= seed <= MAX_SEED)[:MAX_SEEDS],
        after=fix.after if fix else (),
        offset_seeds=bool(fix and fix.offset_seeds),
    )
