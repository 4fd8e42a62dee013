"""Brings the ledger up to date with what people, CI and any interrupted cycle have done."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.policy.actions import Plan
from bot.policy.forge import Pull
from bot.policy.holds import HeldTest, find_held_tests, source_hash_of
from bot.policy.issues.causes import trusted_failures
from bot.policy.issues.migration import migrate_cause_issues
from bot.policy.issues.tracking import incident_records, match_issues, said_in
from bot.policy.keys import is_skip_key
from bot.policy.ledger import CommandVerb, Ledger, PullRecord, PullState, Remedy, TrackedTest
from bot.policy.own_posts import record_post
from bot.policy.situation import Situation

MAX_AGE = timedelta(days=35)  # longer than GitHub lets a job be rerun, and than commands are looked for
REST_AFTER_DECLINE = timedelta(days=30)  # before a re-enabling that people closed is tried again

_COMMAND_FOR = {Remedy.QUARANTINE: CommandVerb.QUARANTINE, Remedy.REENABLE: CommandVerb.UNSKIP}


def catch_up(situation: Situation) -> Plan:
    steps = (
        _note_own_issues,
        _note_closed_issues,
        _migrate_issues,
        _note_pulls,
        _note_held_tests,
        _note_incidents,
        _forget_the_old,
    )
    for step in steps:
        situation = replace(situation, ledger=step(situation))
    return Plan(situation.ledger)


def _note_own_issues(situation: Situation) -> Ledger:
    ledger = situation.ledger
    for _, issue in sorted(situation.forge.issues.items()):
        ledger = record_post(ledger, issue)
    return ledger


def _note_closed_issues(situation: Situation) -> Ledger:
    records = dict(situation.ledger.issues)
    for key, record in incident_records(situation).items():
        if record.settled is not None:
            continue
        issue = situation.forge.issue(record.number)
        if issue and issue.closed:
            settled = situation.closing_time(issue, said_in(situation, record, issue))
            records[key] = replace(record, settled=settled)
    return replace(situation.ledger, issues=records)


def _migrate_issues(situation: Situation) -> Ledger:
    return replace(situation.ledger, issues=migrate_cause_issues(situation))


def _note_incidents(situation: Situation) -> Ledger:
    """Matches issues to incidents. An issue that is open again, and has failed again, is no longer settled."""
    records = match_issues(situation)
    for key, record in records.items():
        topic = situation.topics.of_issue(record)
        if topic is None:
            continue
        issue = situation.forge.issue(record.number)
        is_open = issue is not None and not issue.closed
        if is_open and record.settled and topic.incident.newest_job.time > record.settled:
            records[key] = replace(record, settled=None)
    return replace(situation.ledger, issues=records)


def _note_pulls(situation: Situation) -> Ledger:
    ledger = situation.ledger
    for number, pull in sorted(situation.forge.pulls.items()):
        ledger = record_post(ledger, pull)
        record = ledger.pulls.get(number)
        state = _state_of(pull)
        if record is None or state is record.fate:
            continue
        ended = situation.closing_time(pull, pull.marked) if pull.closed else None
        record = replace(record, fate=state, ended=ended)
        ledger = ledger.with_pull(number, record)
        if ended and state is not PullState.WITHDRAWN:
            ledger = _after_review(ledger, record, ended, situation.now)
    return ledger


def _state_of(pull: Pull) -> PullState:
    if not pull.closed:
        return PullState.OPEN
    if pull.merged:
        return PullState.MERGED
    if pull.marked and pull.marked.marker.withdrawn:
        return PullState.WITHDRAWN
    return PullState.DECLINED


def _after_review(ledger: Ledger, record: PullRecord, ended: datetime, now: datetime) -> Ledger:
    """Notes that people have merged or declined a pull request. Either answers the commands that asked for it."""
    tracked_tests = dict(ledger.watches)
    for key in tracked_tests.keys() & set(record.about):
        tracked_tests[key] = _tracked_after_review(tracked_tests[key], record, ended, now)

    commands = dict(ledger.orders)
    for comment_id, command in ledger.orders.items():
        if command.verb == _COMMAND_FOR.get(record.remedy):
            left = [target for target in command.targets if set(target.possible_keys).isdisjoint(record.about)]
            commands[comment_id] = replace(command, targets=tuple(left))
    return replace(ledger, watches=tracked_tests, orders=commands)


def _tracked_after_review(tracked: TrackedTest, record: PullRecord, ended: datetime, now: datetime) -> TrackedTest:
    match record.remedy, record.fate:
        case Remedy.TOLERANCE, PullState.MERGED if tracked.fix:
            return _after_code_change(replace(tracked, diff=""))
        case Remedy.TOLERANCE, PullState.DECLINED if tracked.fix:
            return replace(tracked, diff="")
        case Remedy.QUARANTINE, PullState.MERGED if not tracked.held:
            return _newly_held(tracked)
        case Remedy.REENABLE | Remedy.UNQUARANTINE, PullState.MERGED:
            return replace(tracked, held=False, lifted=ended, by_hand=False)
        case Remedy.REENABLE, PullState.DECLINED:
            # It counts as a relapse, which doubles the clean runs that the next proposal needs.
            tracked = tracked.starting_over(ended)
            return replace(tracked, relapses=tracked.relapses + 1, rest_until=now + REST_AFTER_DECLINE)
    return tracked


def _newly_held(tracked: TrackedTest) -> TrackedTest:
    since = tracked.since
    relapses = tracked.relapses
    if tracked.lifted is not None:  # it was re-enabled once, and has come back
        since = max(since, tracked.lifted) if since else tracked.lifted
        relapses += 1
    return replace(tracked.starting_over(since), held=True, relapses=relapses, source="")


def _note_held_tests(situation: Situation) -> Ledger:
    held_tests = find_held_tests(situation)
    tracked_tests = dict(situation.ledger.watches)
    for held in held_tests:
        tracked = tracked_tests.get(held.key) or TrackedTest(name=held.test or held.name, platform=held.platform)
        if not tracked.held:
            tracked = replace(_newly_held(tracked), noticed=situation.now)
        if held.test:
            tracked = _note_failures(situation, tracked)
        if _has_use_for_its_source(held, tracked) and held.platform in situation.machines.platforms:
            tracked = _note_source(tracked, source_hash_of(situation, held))
        tracked_tests[held.key] = tracked

    for key in tracked_tests.keys() - {held.key for held in held_tests}:
        # A person's skip is listed only where there is a checkout and an executor, so its absence says nothing.
        if tracked_tests[key].held and not is_skip_key(key):
            tracked_tests[key] = replace(tracked_tests[key], held=False, lifted=situation.latest, by_hand=True)
    return replace(situation.ledger, watches=tracked_tests)


def _has_use_for_its_source(held: HeldTest, tracked: TrackedTest) -> bool:
    """Reading a test's source costs a request, and a project may have thousands of skips."""
    skip = held.persons_skip
    if skip is None:
        return True
    # A change of its code forgives a skip's setbacks, which cost it something only if it is flaky.
    return tracked.setbacks > 0 and (skip.flaky or tracked.unsteady)


def _note_failures(situation: Situation, tracked: TrackedTest) -> TrackedTest:
    """Takes a held test's rate and seeds from the history. A new failure starts its clean runs over."""
    verdict = situation.assessment.verdict(tracked.name, tracked.platform)
    failures = trusted_failures(verdict)
    if not verdict or not failures:
        return tracked
    last_failure = failures[-1].job.time
    is_news = tracked.since is None or last_failure > tracked.since
    if not is_news and tracked.rate_floor:
        return tracked

    tracked = tracked.with_seeds([seed for failure in failures for seed in failure.seeds])
    tracked = replace(tracked, rate_floor=verdict.old_rate_floor or tracked.rate_floor)
    return tracked.starting_over(last_failure) if is_news else tracked


def _note_source(tracked: TrackedTest, source: str) -> TrackedTest:
    if tracked.source and tracked.source != source:
        tracked = _after_code_change(tracked)
    return replace(tracked, source=source)


def _after_code_change(tracked: TrackedTest) -> TrackedTest:
    """The test may have been fixed, so what its failed trials cost it is forgiven."""
    rest_until = None if tracked.failure else tracked.rest_until
    return replace(tracked, changed=True, setbacks=0, failure=None, rest_until=rest_until)


def _forget_the_old(situation: Situation) -> Ledger:
    ledger = situation.ledger
    oldest = situation.now - MAX_AGE
    still_open = {number for number, pull in situation.forge.pulls.items() if not pull.closed}
    return replace(
        ledger,
        started=ledger.started or situation.now,
        comments={number: facts for number, facts in ledger.comments.items() if number in still_open},
        checked_pulls={number: checked for number, checked in ledger.checked_pulls.items() if number in still_open},
        spent={day: minutes for day, minutes in ledger.spent.items() if day >= oldest.date()},
        reruns={run: time for run, time in ledger.reruns.items() if time >= oldest},
        orders={comment_id: command for comment_id, command in ledger.orders.items() if command.time >= oldest},
    )
