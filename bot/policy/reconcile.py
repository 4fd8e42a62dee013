"""Brings the ledger up to date with what people, CI and any interrupted cycle have done."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.policy.actions import Plan
from bot.policy.forge import Comment, Issue, Pull
from bot.policy.holds import find_holds, source_of
from bot.policy.issues.causes import trusted
from bot.policy.issues.migration import migrate_cause_issues
from bot.policy.issues.tracking import match_issues, said_in, tracked
from bot.policy.ledger import IssueRecord, Ledger, PullRecord, PullState, Remedy, TrackedTest
from bot.policy.markers import Marker, watch_key
from bot.policy.situation import Situation

KEPT = timedelta(days=35)  # longer than GitHub lets a job be rerun, and than commands are looked for
MAX_SEEDS = 20


def catch_up(situation: Situation) -> Plan:
    for note in (
        _note_own_issues,
        _note_closings,
        _note_cause_issues,
        _note_pulls,
        _note_holds,
        _note_incidents,
        _forget_the_old,
    ):
        situation = replace(situation, ledger=note(situation))
    return Plan(situation.ledger)


def after_write(ledger: Ledger, item: object) -> Ledger:
    """Enters an issue, a pull request or a comment by its marker."""
    if not isinstance(item, Issue | Pull | Comment) or not item.marked:
        return ledger
    marker = item.marked.marker
    if marker.kind == "digest" and marker.made > (ledger.digest_posted or marker.made - KEPT):
        ledger = replace(ledger, digest_posted=marker.made)
    match item, marker.kind:
        case Issue(), "issue" | "digest" if marker.key not in ledger.issues:
            return _with_issue(ledger, marker, item.number, adopted=False)
        case Comment(), "issue" if marker.key not in ledger.issues:
            return _with_issue(ledger, marker, item.thread, adopted=True)
        case Pull(), kind if kind in list(Remedy) and not item.fork:
            known = ledger.pulls.get(item.number) or PullRecord(Remedy(kind), marker.key, (), marker.made)
            return replace(ledger, pulls={**ledger.pulls, item.number: replace(known, about=marker.about)})
        case Comment(), "comment":
            return replace(ledger, comments={**ledger.comments, item.thread: marker.facts})
        case Comment(), "reply":
            comment, _, count = marker.key.partition("-")
            order = ledger.orders.get(int(comment)) if comment.isdigit() and count.isdigit() else None
            if order and order.replies < int(count):
                return replace(ledger, orders={**ledger.orders, int(comment): replace(order, replies=int(count))})
    return ledger


def _with_issue(ledger: Ledger, marker: Marker, number: int, adopted: bool) -> Ledger:
    if any(record.number == number for record in ledger.issues.values()):
        return ledger
    is_for_a_cause = marker.kind == "issue" and marker.verdict is None  # as flakewarden 0.1 filed them
    record = IssueRecord(
        number=number,
        made=marker.made,
        about=marker.about,
        adopted=adopted,
        incident=marker.incident,
        verdict=marker.verdict,
        causes=(marker.key,) if is_for_a_cause else marker.causes,
    )
    return replace(ledger, issues={**ledger.issues, marker.key: record})


def _note_own_issues(situation: Situation) -> Ledger:
    ledger = situation.ledger
    for _, own in sorted(situation.forge.issues.items()):
        ledger = after_write(ledger, own)
    return ledger


def _note_closings(situation: Situation) -> Ledger:
    records = dict(situation.ledger.issues)
    for key, record in tracked(situation).items():
        issue = situation.forge.issue(record.number) if record.settled is None else None
        if issue and issue.closed:
            records[key] = replace(record, settled=situation.closing_time(issue, said_in(situation, record, issue)))
    return replace(situation.ledger, issues=records)


def _note_cause_issues(situation: Situation) -> Ledger:
    return replace(situation.ledger, issues=migrate_cause_issues(situation))


def _note_incidents(situation: Situation) -> Ledger:
    records = match_issues(situation)
    for key, record in records.items():
        topic = situation.topics.of_issue(record)
        issue = situation.forge.issue(record.number) if topic else None
        if topic and issue and not issue.closed and record.settled and topic.incident.newest_job.time > record.settled:
            records[key] = replace(record, settled=None)
    return replace(situation.ledger, issues=records)


def _note_pulls(situation: Situation) -> Ledger:
    ledger = situation.ledger
    for number, pull in sorted(situation.forge.pulls.items()):
        ledger = after_write(ledger, pull)
        record = ledger.pulls.get(number)
        if record is None or (fate := _fate_of(pull)) is record.fate:
            continue
        ended = situation.closing_time(pull, pull.marked) if pull.closed else None
        record = replace(record, fate=fate, ended=ended)
        ledger = replace(ledger, pulls={**ledger.pulls, number: record})
        if ended and fate is not PullState.WITHDRAWN:
            ledger = _after_verdict_of_people(ledger, record, ended, situation.now)
    return ledger


def _fate_of(pull: Pull) -> PullState:
    if not pull.closed:
        return PullState.OPEN
    if pull.merged:
        return PullState.MERGED
    return PullState.WITHDRAWN if pull.marked and pull.marked.marker.withdrawn else PullState.DECLINED


def _after_verdict_of_people(ledger: Ledger, record: PullRecord, ended: datetime, now: datetime) -> Ledger:
    watches = dict(ledger.watches)
    for key in watches.keys() & set(record.about):
        watch = watches[key]
        match record.remedy, record.fate:
            case Remedy.TOLERANCE, fate if watch.fix:
                watch = replace(watch, diff="")
                watches[key] = _changed(watch) if fate is PullState.MERGED else watch
            case Remedy.QUARANTINE, PullState.MERGED if not watch.held:
                watches[key] = _held(watch)
            case Remedy.REENABLE | Remedy.UNQUARANTINE, PullState.MERGED:
                watches[key] = replace(watch, held=False, lifted=ended, by_hand=False)
            case Remedy.REENABLE, PullState.DECLINED:
                watch = replace(watch.starting_over(ended), relapses=watch.relapses + 1)
                watches[key] = replace(watch, rest_until=now + timedelta(days=30))
    verb = {Remedy.QUARANTINE: "quarantine", Remedy.REENABLE: "unskip"}.get(record.remedy)
    orders = {
        comment: replace(order, targets=tuple(one for one in order.targets if not _is_among(one, record.about)))
        for comment, order in ledger.orders.items()
        if order.verb == verb
    }
    return replace(ledger, watches=watches, orders={**ledger.orders, **orders})


def _is_among(target: tuple[str, str], keys: tuple[str, ...]) -> bool:
    return watch_key(*target) in keys or f"skip-{watch_key(*target)}" in keys


def _held(watch: TrackedTest) -> TrackedTest:
    relapses = watch.relapses + (watch.lifted is not None)
    since = max(filter(None, (watch.since, watch.lifted)), default=None)
    return replace(watch.starting_over(since), held=True, relapses=relapses, source="")


def _note_holds(situation: Situation) -> Ledger:
    holds = find_holds(situation)
    watches = dict(situation.ledger.watches)
    for hold in holds:
        watch = watches.get(hold.key) or TrackedTest(hold.test or hold.name, hold.platform)
        if not watch.held:
            watch = replace(_held(watch), noticed=situation.now)
        if hold.test:
            watch = _note_failures(situation, watch)
        if (hold.test or watch.setbacks) and hold.platform in situation.fleet.platforms:
            watch = _note_source(watch, source_of(situation, hold))
        watches[hold.key] = watch
    for key in watches.keys() - {hold.key for hold in holds}:
        # A person's skip is listed only where there is a checkout and an executor, so its absence says nothing.
        if watches[key].held and not key.startswith("skip-"):
            watches[key] = replace(watches[key], held=False, lifted=situation.latest, by_hand=True)
    return replace(situation.ledger, watches=watches)


def _note_failures(situation: Situation, watch: TrackedTest) -> TrackedTest:
    verdict = situation.assessment.verdict(watch.name, watch.platform)
    failures = trusted(verdict)
    if not verdict or not failures or (watch.since and failures[-1].job.time <= watch.since and watch.rate_floor):
        return watch
    seeds = dict.fromkeys([*watch.seeds, *(seed for one in failures for seed in one.seeds)])
    watch = replace(watch, rate_floor=verdict.old_rate_floor or watch.rate_floor, seeds=tuple(seeds)[:MAX_SEEDS])
    if watch.since and failures[-1].job.time <= watch.since:
        return watch
    return watch.starting_over(failures[-1].job.time)


def _note_source(watch: TrackedTest, source: str) -> TrackedTest:
    if not watch.source or watch.source == source:
        return replace(watch, source=source)
    return replace(_changed(watch), source=source)


def _changed(watch: TrackedTest) -> TrackedTest:
    """The test may have been mended, so what its earlier trials cost it is forgiven."""
    rest = None if watch.failure else watch.rest_until
    return replace(watch, changed=True, setbacks=0, failure=None, rest_until=rest)


def _forget_the_old(situation: Situation) -> Ledger:
    ledger, oldest = situation.ledger, situation.now - KEPT
    still_open = {number for number, pull in situation.forge.pulls.items() if not pull.closed}
    return replace(
        ledger,
        started=ledger.started or situation.now,
        comments={number: facts for number, facts in ledger.comments.items() if number in still_open},
        spent={day: minutes for day, minutes in ledger.spent.items() if day >= oldest.date()},
        reruns={job: time for job, time in ledger.reruns.items() if time >= oldest},
        orders={comment: order for comment, order in ledger.orders.items() if order.time >= oldest},
    )
