"""The weekly digest: one issue, with a comment for each later week, and a copy for a chat webhook."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import TypedDict, get_args

from bot.policy.actions import Action, NewComment, NewIssue, Notify, Plan, Write
from bot.policy.holds import find_held_tests
from bot.policy.issues.causes import is_established, trusted_failures
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import DIGEST, ActionKind, IssueRecord
from bot.policy.markers import Marker, MarkerKind, mark
from bot.policy.situation import Situation
from bot.settings.policy import Weekday
from bot.skips.model import EVERYWHERE, Skip
from bot.support.formatting import duration
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict
from bot.verdicts.views.trends import WEEK, Week, weeks

MAX_SHOWN = 5  # in each list
MAX_SILENT_PLATFORMS = 10
MIN_INTERVAL = timedelta(hours=20)  # after the last digest, before one that is asked for
RETIRED_AFTER = 2 * WEEK  # of being stale


class _HeldRow(TypedDict):
    name: str
    platform: str
    since: date


def plan_digest(situation: Situation, forced: bool, has_webhook: bool) -> Plan:
    due_since = _due_since(situation, forced)
    if due_since is None:
        return Plan(situation.ledger)

    plan = _plan_post(situation, due_since, forced)
    sent = plan.ledger.digest_sent
    if not has_webhook or (sent and sent >= due_since):
        return plan
    notice = Notify(_render(situation, "digest.slack"))
    send = _action(situation, ActionKind.SEND_DIGEST, notice, forced)
    # A webhook cannot be asked what it got, so it counts as sent beforehand, and is sent at most once.
    return Plan(replace(plan.ledger, digest_sent=situation.now), [*plan.actions, send])


def _due_since(situation: Situation, forced: bool) -> datetime | None:
    """Gives the time since when there should have been a digest, or None if there should be none."""
    if forced:
        return situation.now - MIN_INTERVAL
    if not situation.policy.digest:
        return None
    start_of_week = _start_of_week(situation)
    started = situation.ledger.started or situation.now
    if started >= start_of_week:
        return None  # the bot's first week has not ended
    return start_of_week


def _start_of_week(situation: Situation) -> datetime:
    today = situation.now.astimezone(UTC).date()
    digest_day = get_args(Weekday).index(situation.policy.digest_day)
    days_back = (today.weekday() - digest_day) % 7
    return datetime.combine(today - timedelta(days=days_back), time(), UTC)


def _plan_post(situation: Situation, due_since: datetime, forced: bool) -> Plan:
    ledger = situation.ledger
    is_posted = ledger.digest_posted is not None and ledger.digest_posted >= due_since
    if is_posted or not situation.forge.has_issues:
        return Plan(ledger)

    record = ledger.issues.get(DIGEST)
    issue = situation.forge.issue(record.number) if record else None
    if record is None or issue is None:
        new_issue = NewIssue(situation.wording.title("digest"), _body(situation), tuple(situation.policy.labels))
        return Plan(ledger, [_action(situation, ActionKind.DIGEST, new_issue, forced)])
    if issue.closed or issue.locked:
        return Plan(ledger)  # a person who closes it wants no more

    last_posted = _last_posted(situation, record)
    if last_posted >= due_since:  # an interrupted cycle posted it
        return Plan(replace(ledger, digest_posted=last_posted))
    comment = NewComment(issue.number, _body(situation))
    return Plan(ledger, [_action(situation, ActionKind.DIGEST, comment, forced, issue.number)])


def _last_posted(situation: Situation, record: IssueRecord) -> datetime:
    times = [record.made]
    for comment in situation.forge.comments(record.number):
        if comment.marked and comment.marked.marker.kind is MarkerKind.DIGEST:
            times.append(comment.marked.marker.made)
    return max(times)


def _action(situation: Situation, kind: ActionKind, write: Write, forced: bool, number: int | None = None) -> Action:
    reason = "It was asked for." if forced else "A week has ended."
    return Action(kind=kind, title=situation.wording.title("digest"), reason=reason, writes=(write,), number=number)


def _body(situation: Situation) -> str:
    marker = Marker(kind=MarkerKind.DIGEST, key=DIGEST, made=situation.now)
    return mark(marker, _render(situation, "digest.md"))


def _render(situation: Situation, template: str) -> str:
    assessment = situation.assessment
    start = situation.now - WEEK
    failing = [topic.incident for topic in situation.topics.by_id.values() if topic.due]
    incidents = {
        "new": [incident for incident in failing if incident.first_job.time > start],
        "fixed": _fixed_since(situation, start),
        "worst": failing,
    }
    shown = {}
    lists = {}
    for name, listed in incidents.items():
        shown[name] = listed[:MAX_SHOWN]
        lists[name] = ([incident.verdicts[0] for incident in shown[name]], len(listed))

    whole_weeks = [week for week in weeks(assessment) if week.is_over(situation.now)]
    last_week = whole_weeks[-1] if whole_weeks else None
    silent_days = (situation.now - assessment.as_of).days
    trial_minutes = sum(minutes for day, minutes in situation.ledger.spent.items() if day > start.date())
    return situation.wording.render(
        template,
        day=situation.now.date(),
        lists=lists,
        incidents=shown,
        halted=[incident for incident in assessment.incidents if incident.halts][:MAX_SHOWN],
        issues=issue_numbers(situation),
        week=last_week,
        lost=_time_lost(last_week) if last_week else None,
        trial_minutes=round(trial_minutes),
        oldest=_held_longest(situation),
        empty=not assessment.jobs,
        silent_days=silent_days if silent_days >= situation.policy.stale_days else None,
        outages=assessment.ongoing_outages[:MAX_SHOWN],
        silent_platforms=_silent_platforms(situation),
    )


def _time_lost(week: Week) -> str:
    if not week.jobs or (week.untimed_jobs and not week.lost_seconds):
        return "unknown"
    return duration(week.lost_seconds)


def _fixed_since(situation: Situation, start: datetime) -> list[Incident]:
    """Gives the fixed incidents that have a test which was not yet fixed then."""
    fixed = situation.assessment.incidents_of(State.FIXED)
    if not fixed:
        return []  # which spares judging the history a second time
    earlier = situation.assessment_at(start).verdicts
    fixed_before = {(verdict.test, verdict.platform) for verdict in earlier if verdict.state is State.FIXED}

    def is_news(verdict: Verdict) -> bool:
        if (verdict.test, verdict.platform) in fixed_before:
            return False
        return is_established(trusted_failures(verdict), situation.assessment.default_branch)

    return [incident for incident in fixed if any(is_news(verdict) for verdict in incident.verdicts)]


def _held_longest(situation: Situation) -> list[_HeldRow]:
    entries_and_skips = [held.cause for held in find_held_tests(situation)]
    for platform in situation.assessment.platforms:
        entries_and_skips += situation.repository.old_skips(platform)

    rows = {}
    for cause in entries_and_skips:
        if isinstance(cause, Skip):
            if cause.since:
                rows[cause.place] = _HeldRow(name=cause.place, platform=cause.platform, since=cause.since.date())
        elif cause.date:
            rows[cause.test] = _HeldRow(name=cause.test, platform=cause.platform or EVERYWHERE, since=cause.date)
    return sorted(rows.values(), key=lambda row: (row["since"], row["name"]))[:MAX_SHOWN]


def _silent_platforms(situation: Situation) -> list[str]:
    """Gives the platforms that stopped lately while others went on. One that has long been gone was retired."""
    from bot.verdicts.views.platform_table import platform_table  # pandas is slow to import

    stale = situation.assessment.as_of - timedelta(days=situation.policy.stale_days)
    retired = stale - RETIRED_AFTER
    rows = platform_table(situation.assessment.jobs, ())
    silent = [row.name for row in rows if row.last_results and retired < row.last_results < stale]
    return silent[:MAX_SILENT_PLATFORMS]
