"""The weekly digest: one issue, with a comment for each later week, and a copy for a chat webhook."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from typing import Any, get_args

from bot.policy.actions import Action, NewComment, NewIssue, Notify, Plan, Verb
from bot.policy.holds import find_holds
from bot.policy.issues.causes import established, trusted
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import DIGEST
from bot.policy.markers import Marker, mark
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.settings.policy import Weekday
from bot.support.formatting import duration
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict

SHOWN = 5
WEEK = timedelta(days=7)


def plan_digest(situation: Situation, forced: bool, has_webhook: bool) -> Plan:
    ledger, now, actions = situation.ledger, situation.now, []
    if not situation.policy.digest and not forced:
        return Plan(ledger)
    due_since = now - timedelta(hours=20) if forced else _start_of_week(situation)
    if not forced and (ledger.started or now) >= due_since:
        return Plan(ledger)
    title, reason = situation.wording.title("digest"), "It was asked for." if forced else "A week has ended."
    if situation.forge.has_issues and (ledger.digest_posted is None or ledger.digest_posted < due_since):
        marker = Marker(kind="digest", key=DIGEST, made=now)
        record = ledger.issues.get(DIGEST)
        issue = record and situation.forge.issue(record.number)
        if not issue:
            write = NewIssue(title, mark(marker, _text(situation, "digest.md")), tuple(situation.policy.labels))
            actions.append(Action(Verb.DIGEST, title, reason, (write,)))
        elif record and not issue.closed and not issue.locked:  # a person who closes it wants no more
            marks = (one.marked.marker for one in situation.forge.comments(issue.number) if one.marked)
            last = max([record.made, *(one.made for one in marks if one.kind == "digest")])
            if last >= due_since:
                ledger = replace(ledger, digest_posted=last)
            else:
                comment = NewComment(issue.number, mark(marker, _text(situation, "digest.md")))
                actions.append(Action(Verb.DIGEST, title, reason, (comment,), number=issue.number))
    if has_webhook and (ledger.digest_sent is None or ledger.digest_sent < due_since):
        # A webhook cannot be asked what it got, so it is sent at most once.
        ledger = replace(ledger, digest_sent=now)
        actions.append(Action(Verb.SEND_DIGEST, title, reason, (Notify(_text(situation, "digest.slack")),)))
    return Plan(ledger, actions)


def _start_of_week(situation: Situation) -> datetime:
    today = situation.now.astimezone(UTC).date()
    back = (today.weekday() - get_args(Weekday).index(situation.policy.digest_day)) % 7
    return datetime.combine(today - timedelta(days=back), time(), UTC)


def _text(situation: Situation, template: str) -> str:
    from bot.verdicts.views.trends import weeks  # pandas is slow to import, and most cycles never get here

    assessment, start = situation.assessment, situation.now - WEEK
    failing = [topic.incident for topic in situation.topics.by_id.values() if topic.due]
    lists = {
        "new": [incident for incident in failing if incident.first_job.time > start],
        "fixed": _fixed_since(situation, start),
        "worst": failing,
    }
    shown = {name: incidents[:SHOWN] for name, incidents in lists.items()}
    whole = [week for week in weeks(assessment) if week.start + WEEK <= situation.now.date()]
    silence = (situation.now - assessment.as_of).days
    return situation.wording.render(
        template,
        day=situation.now.date(),
        lists={name: ([one.verdicts[0] for one in shown[name]], len(lists[name])) for name in lists},
        incidents=shown,
        halted=[incident for incident in assessment.incidents if incident.halts][:SHOWN],
        issues=issue_numbers(situation),
        week=whole[-1] if whole else None,
        lost=duration(whole[-1].lost_seconds) if whole else None,
        trial_minutes=round(sum(used for day, used in situation.ledger.spent.items() if day > start.date())),
        oldest=_oldest_holds(situation),
        empty=not assessment.jobs,
        silent_days=silence if silence >= situation.policy.stale_days else None,
        outages=assessment.ongoing_outages[:SHOWN],
        silent_platforms=_silent_platforms(situation),
    )


def _fixed_since(situation: Situation, start: datetime) -> list[Incident]:
    """The incidents that have a test which was not yet fixed then."""
    assessment = situation.assessment
    fixed = assessment.incidents_of(State.FIXED)
    earlier = situation.assessment_at(start).verdicts if fixed else ()
    before = {(one.test, one.platform) for one in earlier if one.state is State.FIXED}

    def is_news(verdict: Verdict) -> bool:
        return (verdict.test, verdict.platform) not in before and established(
            trusted(verdict), assessment.default_branch
        )

    return [incident for incident in fixed if any(map(is_news, incident.verdicts))]


def _oldest_holds(situation: Situation) -> list[dict[str, Any]]:
    skips = (skip for platform in situation.assessment.platforms for skip in situation.repository.old_skips(platform))
    rows = {}
    for cause in (*(hold.cause for hold in find_holds(situation)), *skips):
        if isinstance(cause, QuarantineEntry) and cause.date:
            rows[cause.test] = {"name": cause.test, "platform": cause.platform or "all", "since": cause.date}
        elif not isinstance(cause, QuarantineEntry) and cause.since:
            rows[cause.place] = {"name": cause.place, "platform": cause.platform, "since": cause.since.date()}
    return sorted(rows.values(), key=lambda row: (row["since"], row["name"]))[:SHOWN]


def _silent_platforms(situation: Situation) -> list[str]:
    """Those that stopped lately while others went on. One that has long been gone was retired."""
    from bot.verdicts.views.platform_table import platform_table  # late, as `weeks` is

    stale = situation.assessment.as_of - timedelta(days=situation.policy.stale_days)
    rows = platform_table(situation.assessment.jobs, ())
    return [row.name for row in rows if row.last_results and stale - 2 * WEEK < row.last_results < stale][:10]
