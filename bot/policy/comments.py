"""One comment on each pull request that has been red, to answer "is this my fault?"."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from itertools import takewhile
from typing import Any

from bot.policy.actions import Action, EditComment, NewComment, Plan, Verb
from bot.policy.forge import Pull
from bot.policy.issues.causes import LOOK_BACK, comes_and_goes, established, trusted
from bot.policy.issues.tracking import issue_numbers, issue_of_failure
from bot.policy.markers import Marker, mark, short_hash
from bot.policy.situation import Situation
from bot.quarantine.new_entries import CannotQuarantine, entry_for
from bot.support.formatting import counted
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import JobMark, JobSummary, Occurrence, State, Verdict, cause_key
from bot.verdicts.statistics import DOUBT
from collectors.records import Flaw, Job, Kind, Origin
from collectors.signatures import looks_like_a_bug, telling_words
from collectors.test_ids import same_test

SHOWN = 15  # of each sort
FRESH = timedelta(days=3)  # an older run gets no first comment, unless it is asked for
TOO_OFTEN_AFTER = 3  # failed jobs in a row, at the least
_MAY_HIDE_FAILURES = {Flaw.CUT_SHORT, Flaw.COUNTS_DISAGREE, Flaw.UNREADABLE}


class Blame(StrEnum):
    NEW = "new"
    BROKEN = "broken"
    FLAKE = "flake"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Answer:
    sighting: Occurrence
    blame: Blame
    why: str  # a key to the template's wording
    issue: int | None = None
    failures: int = 1  # that it stands for, once folded
    other_tests: int = 0
    other_platforms: int = 0


@dataclass(frozen=True, slots=True)
class StressResult:
    test: str
    runs: int
    failures: int
    seed: int | None


def plan_comments(situation: Situation, only: int | None = None) -> Plan:
    """The stress check is in no history and costs requests, so it is read when CI has news, or for `only`."""
    if not situation.policy.comments:
        return Plan(situation.ledger)
    told, actions = dict(situation.ledger.comments), list[Action]()
    made = [entry for entry in situation.ledger.log if entry.action == Verb.COMMENT]
    room = situation.room(situation.policy.comments_per_day, (entry.time for entry in made))
    commented = {entry.number for entry in made if entry.confirmed}
    runs = runs_of_pulls(situation)
    newest_first = sorted(runs, key=lambda number: runs[number][-1].job.time, reverse=True)
    asked = [number for number, pull in situation.forge.pulls.items() if number == only and not pull.closed]
    failures, issues = failures_by_job(situation.assessment) if runs else {}, issue_numbers(situation)
    for number in newest_first if only is None else asked:
        pull, summaries = situation.forge.pulls[number], runs.get(number, [])
        current = newest_runs(summaries)
        was_red = number in told or any(_is_red(one) or one.job.key in failures for one in summaries)
        if pull.locked or not (only or was_red):
            continue
        sightings = (one for summary in current for one in failures.get(summary.job.key, ()))
        answers = [
            _in_view_of_reruns(situation, _answer(situation, number, one, issues), summaries) for one in sightings
        ]
        jobs = [(one.job.key, one.passed, one.failed) for one in current]
        facts = short_hash(jobs, [(one.sighting.test, one.why, one.issue) for one in answers])
        if told.get(number) == facts and not only:
            continue
        action = _comment(situation, pull, summaries, answers, facts, asked=bool(only))
        if action is None:
            told.update({number: facts} if was_red else {})
        elif action.verb is Verb.COMMENT and told.get(number) == facts and number in commented:
            continue  # a person deleted it
        elif action.verb is Verb.UPDATE_COMMENT or room > 0:
            room -= action.verb is Verb.COMMENT
            actions.append(action)
    return Plan(replace(situation.ledger, comments=told), actions)


def runs_of_pulls(situation: Situation) -> dict[int, list[JobSummary]]:
    """CI's jobs for each open pull request, oldest first."""
    open_pulls = {number: pull for number, pull in situation.forge.pulls.items() if not pull.closed}
    by_head = {pull.head: number for number, pull in open_pulls.items() if pull.head}
    runs = defaultdict(list)
    for summary in situation.assessment.jobs:
        job = summary.job
        # GitHub does not say which pull request a fork's run is for.
        number = job.pr or (by_head.get(job.head or job.commit or "") if job.fork else None)
        if number in open_pulls and job.origin is Origin.CI:
            runs[number].append(summary)
    return dict(runs)


def newest_runs(summaries: list[JobSummary]) -> list[JobSummary]:
    """The last attempt of each job, on the head that was pushed last: rerunning an old one does not bring it back."""
    heads = list(dict.fromkeys(_head_of(one.job) for one in summaries))
    namesakes: dict[tuple[str, str], list[JobSummary]] = defaultdict(list)
    for one in (one for one in summaries if _head_of(one.job) == heads[-1]):
        earlier = namesakes[one.job.platform, one.job.name]
        earlier[:] = [*(other for other in earlier if _is_of_another_workflow(one, other)), one]
    return [one for jobs in namesakes.values() for one in jobs]


def _is_of_another_workflow(one: JobSummary, other: JobSummary) -> bool:
    """Two workflows often have a job of one name, and only their numbers of tests tell them apart."""
    sizes = {each.passed + each.failed + each.skipped for each in (one, other)}
    return one.job.source == "github" and one.job.run != other.job.run and len(sizes) > 1


def _awaited(summaries: list[JobSummary], current: list[JobSummary]) -> list[str]:
    """Jobs that were red when they last ran tests, and have run none on the newest head: a lint clears nothing."""
    last = {(one.job.platform, one.job.name): one for one in summaries if one.passed + one.failed}
    heard = {(one.job.platform, one.job.name) for one in current if one.passed + one.failed or _is_red(one)}
    return [name or platform for (platform, name), one in last.items() if one.failed and (platform, name) not in heard]


def failures_by_job(assessment: Assessment) -> dict[tuple[str, int, str, str], list[Occurrence]]:
    """Those of pull requests that did not pass on a retry, outside an outage."""
    found = defaultdict(list)
    for verdict in assessment.verdicts:
        for one in (*verdict.sightings, *verdict.excused):
            if (one.job.pr or one.job.fork) and not one.passes and not assessment.summary_of(one.job).outage:
                found[one.job.key].append(one)
    return found


def _head_of(job: Job) -> str | None:
    return job.head or job.commit


def _is_red(summary: JobSummary) -> bool:
    return bool(summary.failed) or summary.job.conclusion in ("failure", "timed_out", "unstable")


def _may_hide_failures(summary: JobSummary, named: int) -> bool:
    flawed = any(problem.flaw in _MAY_HIDE_FAILURES for _, problem in summary.problems)
    return named > 0 and (flawed or summary.failed > named)


def _answer(situation: Situation, number: int, sighting: Occurrence, issues: dict[tuple[str, str], int]) -> Answer:
    """A failure is put down to something else only if it is the same failure."""
    target, default_branch = (sighting.test, sighting.job.platform), situation.assessment.default_branch
    verdict = situation.assessment.verdict(*target)
    assert verdict
    elsewhere = [one for one in trusted(verdict) if one.job.pr != number]
    alike = [one for one in elsewhere if cause_key(one) == cause_key(sighting)]
    issue = issue_of_failure(situation, sighting) or issues.get(target)
    if verdict.state is State.BROKEN:
        last = next((one for one in reversed(elsewhere) if on_default(one.job, default_branch)), None)
        if last and cause_key(last) == cause_key(sighting):
            return Answer(sighting, Blame.BROKEN, "broken", issue)
        return Answer(sighting, Blame.UNKNOWN, "broken differently", issue)
    if _is_quarantined(situation, sighting):
        return Answer(sighting, Blame.FLAKE, "quarantined", issue)
    if verdict.state is State.FLAKY and established(elsewhere, default_branch) and (not alike or comes_and_goes(alike)):
        blame, why = _beside_a_flake(sighting, alike)
        return Answer(sighting, blame, why, issue)
    if alike:
        return Answer(sighting, Blame.UNKNOWN, "seen elsewhere", issue)
    return Answer(sighting, *_beside_the_default_branch(situation, verdict))


def _in_view_of_reruns(situation: Situation, answer: Answer, summaries: list[JobSummary]) -> Answer:
    """A change can turn a rare failure into a steady one."""
    job = answer.sighting.job
    verdict = situation.assessment.verdict(answer.sighting.test, job.platform)
    if answer.blame is not Blame.FLAKE or not verdict:
        return answer
    failed = {one.job.key for one in (*verdict.sightings, *verdict.excused) if not one.passes}
    same = (one for one in reversed(summaries) if (one.job.platform, one.job.name) == (job.platform, job.name))
    row = len(list(takewhile(failed.__contains__, (one.job.key for one in same if one.passed + one.failed))))
    rate = max(verdict.rate or 0, verdict.trial_failures / (verdict.trial_runs or 1))
    too_often = row >= TOO_OFTEN_AFTER and rate ** (row - 1) < DOUBT
    return replace(answer, blame=Blame.NEW, why="too often") if too_often else answer


def _is_quarantined(situation: Situation, sighting: Occurrence) -> bool:
    return any(
        entry.holds_on(sighting.job.platform)
        and same_test(entry.test, sighting.test)
        and entry.excuses(sighting.signature)
        for entry in situation.repository.entries()
    )


def _beside_a_flake(sighting: Occurrence, alike: list[Occurrence]) -> tuple[Blame, str]:
    if not alike:
        return Blame.NEW, "flaky differently"
    if sighting.signature.kind in (Kind.NAN, Kind.SHAPE):
        return Blame.UNKNOWN, "bug"
    known = [one.signature for one in alike]
    if looks_like_a_bug(sighting.signature) and not all(map(looks_like_a_bug, known)):
        return Blame.NEW, "far larger"
    try:
        objection = entry_for(sighting.test, None, known).objection(sighting.signature)
    except CannotQuarantine:
        return Blame.UNKNOWN, "generic"
    return (Blame.NEW, "far larger") if objection else (Blame.FLAKE, "flake")


def _beside_the_default_branch(situation: Situation, verdict: Verdict) -> tuple[Blame, str]:
    runs = situation.assessment.timeline(verdict.test, verdict.platform, LOOK_BACK)
    runs = [run for run in runs if on_default(run.job, situation.assessment.default_branch)]
    if runs and runs[-1].mark is JobMark.FAILED and not runs[-1].counted:
        return Blame.UNKNOWN, "no baseline"  # it has just failed there too, in what may be an outage
    marks = [run.mark for run in runs if run.counted]
    if marks and marks[-1] in (JobMark.PASSED, JobMark.IMPLIED):
        return Blame.NEW, "passes on default"
    jobs = (one for one in situation.assessment.jobs if one.job.platform == verdict.platform)
    if not marks and not verdict.sightings and any(one.on_default_branch and one.passed for one in jobs):
        return Blame.NEW, "never failed on default"
    return Blame.UNKNOWN, "no baseline"


def _comment(
    situation: Situation, pull: Pull, summaries: list[JobSummary], answers: list[Answer], facts: str, asked: bool
) -> Action | None:
    current, newest = newest_runs(summaries), summaries[-1].job.time if summaries else None
    old = situation.forge.own_comment(pull.number, "comment")
    if not old and not asked and newest and newest < situation.assessment.as_of - FRESH:
        return None
    stress = situation.stress_check(pull)
    stressed = _stressed(stress)
    if not old and not (answers or any(one.failed for one in current) or any(one.failures for one in stressed)):
        return None
    named = Counter(job for job, _ in {(one.sighting.job.key, one.sighting.test) for one in answers})
    groups = {blame: [one for one in answers if one.blame is blame] for blame in Blame}
    text = situation.wording.render(
        "comment.md",
        head=((_head_of(current[0].job) if current else pull.head) or "")[:10],
        default_branch=situation.assessment.default_branch,
        groups={
            str(blame): (_folded(situation, group)[:SHOWN], len(group)) for blame, group in groups.items() if group
        },
        other_jobs=[one for one in current if _is_red(one) and not named[one.job.key]][:SHOWN],
        partly_read=[one for one in current if _may_hide_failures(one, named[one.job.key])][:SHOWN],
        awaited=_awaited(summaries, current)[:SHOWN],
        unread=sum(bool(one.gap) for one in current),
        stressed=stressed,
        stress_url=stress.get("url") if stressed else None,
    )
    made = old.marked.marker.made if old and old.marked else situation.now
    marker = Marker(kind="comment", key=str(pull.number), made=made, seen=newest, facts=facts)
    tests = tuple(dict.fromkeys(one.sighting.test for one in answers[:100]))
    counts = ", ".join(f"{len(group)} {blame}" for blame, group in groups.items() if group)
    title, reason = (
        f"Test failures of pull request {pull.number}",
        f"{counted(len(answers), 'failure')}: {counts}." if answers else "No failure is named on its newest head.",
    )
    if not old or not old.marked:
        write = NewComment(pull.number, mark(marker, text))
        return Action(Verb.COMMENT, title, reason, (write,), tests, number=pull.number)
    seen = old.marked.marker.seen
    # An answer about an old run stays as it was once its test is cured, or a person has reworded it.
    verdicts = (situation.assessment.verdict(one.sighting.test, one.sighting.job.platform) for one in answers)
    settled = newest == seen and (old.marked.edited or any(one and one.state is State.FIXED for one in verdicts))
    behind = seen is not None and (newest is None or newest < seen)  # a history that is being rebuilt
    if old.marked.text == text or behind or settled:
        return None
    edit = EditComment(pull.number, old.id, old.marked.before + mark(marker, text) + old.marked.after)
    return Action(Verb.UPDATE_COMMENT, title, reason, (edit,), tests, number=pull.number)


def _folded(situation: Situation, answers: list[Answer]) -> list[Answer]:
    """One answer for each incident, and for each way in which the other tests fail. The largest come first."""
    groups = defaultdict(list)
    for answer in answers:
        one = answer.sighting
        verdict = situation.assessment.verdict(one.test, one.job.platform)
        incident = situation.assessment.incident_of(verdict) if verdict else None
        if incident and answer.blame in (Blame.BROKEN, Blame.FLAKE):
            groups[answer.why, answer.issue, incident.id].append(answer)
        else:
            groups[answer.why, answer.issue, telling_words(one.signature) or function_of(one.test)].append(answer)
    return [
        replace(
            alike[0],
            failures=len(alike),
            other_tests=len({one.sighting.test for one in alike}) - 1,
            other_platforms=len({one.sighting.job.platform for one in alike}) - 1,
        )
        for alike in sorted(groups.values(), key=len, reverse=True)
    ]


def _stressed(document: Any) -> list[StressResult]:
    """A fork can have written anything there, so only what has the right shape is shown."""
    rows: Iterable[Any] = document["tests"] if document and isinstance(document.get("tests"), list) else ()
    found = []
    for row in rows:
        match row:
            case {"test": str(test), "runs": int(runs), "failures": int(failures)} if 0 <= failures <= runs < 10**9:
                match row.get("failing_seeds"):
                    case [int(seed), *_] if 0 <= seed < 2**32:
                        found.append(StressResult(test, runs, failures, seed))
                    case _:
                        found.append(StressResult(test, runs, failures, None))
    return sorted(found, key=lambda one: -one.failures)
