"""Brings the ledger up to date with what people, CI and any interrupted cycle have done."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from bot.ledger import Fate, IssueRecord, Ledger, PullRecord, Remedy, Watch
from bot.policy.actions import Step
from bot.policy.cases import trusted
from bot.policy.forge import Comment, Issue, Pull
from bot.policy.holds import find_holds, source_of
from bot.policy.situation import Situation, watch_key

KEPT = timedelta(days=35)  # longer than GitHub lets a job be rerun, and than commands are looked for
MOST_SEEDS = 20


def catch_up(situation: Situation) -> Step:
    for note in (_note_issues, _note_pulls, _note_holds, _forget_the_old):
        situation = replace(situation, ledger=note(situation))
    return Step(situation.ledger)


def after_write(ledger: Ledger, item: object) -> Ledger:
    """Enters an issue, a pull request or a comment by its marker."""
    if not isinstance(item, Issue | Pull | Comment) or not item.marked:
        return ledger
    marker = item.marked.marker
    if marker.kind == "digest" and marker.made > (ledger.digest_posted or marker.made - KEPT):
        ledger = replace(ledger, digest_posted=marker.made)
    match item, marker.kind:
        case Issue(), "issue" | "digest" if marker.key not in ledger.issues:
            if all(record.number != item.number for record in ledger.issues.values()):
                record = IssueRecord(item.number, marker.made, marker.about)
                return replace(ledger, issues={**ledger.issues, marker.key: record})
        case Comment(), "issue" if marker.key not in ledger.issues:
            record = IssueRecord(item.thread, marker.made, marker.about, adopted=True)
            return replace(ledger, issues={**ledger.issues, marker.key: record})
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


def _note_issues(situation: Situation) -> Ledger:
    ledger = situation.ledger
    for _, own in sorted(situation.forge.issues.items()):
        ledger = after_write(ledger, own)
    records = _follow_renamed_causes(situation, ledger.issues)
    for key, record in records.items():
        case = situation.cases.get(key)
        issue = situation.forge.issue(record.number) if case else None
        if not case or not issue:
            continue
        if issue.closed and record.settled is None:
            comment = situation.forge.own_comment(issue.number, "issue") if record.adopted else None
            marked = comment.marked if comment else issue.marked
            records[key] = replace(record, settled=situation.closing_time(issue, marked))
        elif not issue.closed and record.settled and case.last_failure > record.settled:
            records[key] = replace(record, settled=None)
    return replace(ledger, issues=records)


def _follow_renamed_causes(situation: Situation, known: Mapping[str, IssueRecord]) -> dict[str, IssueRecord]:
    """A cause's key can change, with a fuller spelling of its test or a new reading of its failure."""
    records = dict(known)
    orphans = {name: key for key, record in records.items() if key not in situation.cases for name in record.about}
    for case in situation.cases.values() if orphans else ():
        if case.due and case.key not in records:
            old = next((orphans[name] for name in case.names if orphans.get(name) in records), None)
            if old and (issue := situation.forge.issue(records[old].number)) and not issue.closed:
                records[case.key] = records.pop(old)
    return records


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
        if ended and fate is not Fate.WITHDRAWN:
            ledger = _after_verdict_of_people(ledger, record, ended, situation.now)
    return ledger


def _fate_of(pull: Pull) -> Fate:
    if not pull.closed:
        return Fate.OPEN
    if pull.merged:
        return Fate.MERGED
    return Fate.WITHDRAWN if pull.marked and pull.marked.marker.withdrawn else Fate.DECLINED


def _after_verdict_of_people(ledger: Ledger, record: PullRecord, ended: datetime, now: datetime) -> Ledger:
    watches = dict(ledger.watches)
    for key in watches.keys() & set(record.about):
        watch = watches[key]
        match record.remedy, record.fate:
            case Remedy.TOLERANCE, fate if watch.fix:
                watch = replace(watch, diff="")
                watches[key] = _changed(watch) if fate is Fate.MERGED else watch
            case Remedy.QUARANTINE, Fate.MERGED if not watch.held:
                watches[key] = _held(watch)
            case Remedy.REENABLE | Remedy.UNQUARANTINE, Fate.MERGED:
                watches[key] = replace(watch, held=False, lifted=ended, by_hand=False)
            case Remedy.REENABLE, Fate.DECLINED:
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


def _held(watch: Watch) -> Watch:
    relapses = watch.relapses + (watch.lifted is not None)
    since = max(filter(None, (watch.since, watch.lifted)), default=None)
    return replace(watch.starting_over(since), held=True, relapses=relapses, source="")


def _note_holds(situation: Situation) -> Ledger:
    holds = find_holds(situation)
    watches = dict(situation.ledger.watches)
    for hold in holds:
        watch = watches.get(hold.key) or Watch(hold.test or hold.name, hold.platform)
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


def _note_failures(situation: Situation, watch: Watch) -> Watch:
    verdict = situation.assessment.verdict(watch.name, watch.platform)
    failures = trusted(verdict)
    if not verdict or not failures or (watch.since and failures[-1].job.time <= watch.since and watch.rate_floor):
        return watch
    seeds = dict.fromkeys([*watch.seeds, *(seed for one in failures for seed in one.seeds)])
    watch = replace(watch, rate_floor=verdict.old_rate_floor or watch.rate_floor, seeds=tuple(seeds)[:MOST_SEEDS])
    if watch.since and failures[-1].job.time <= watch.since:
        return watch
    return watch.starting_over(failures[-1].job.time)


def _note_source(watch: Watch, source: str) -> Watch:
    if not watch.source or watch.source == source:
        return replace(watch, source=source)
    return replace(_changed(watch), source=source)


def _changed(watch: Watch) -> Watch:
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
