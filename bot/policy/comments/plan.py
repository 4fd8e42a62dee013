"""Decides which pull requests get a comment, and when that comment is edited in place."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.policy.actions import MAX_TESTS_NAMED, Action, EditComment, NewComment, Plan, Write
from bot.policy.comments.answers import Answer, Answerer, Blame, folded
from bot.policy.comments.jobs import (
    awaited_jobs,
    failures_by_job,
    head_of,
    is_red,
    jobs_of_pulls,
    may_hide_failures,
    newest_jobs,
)
from bot.policy.comments.stress_check import StressCheck
from bot.policy.forge import Pull
from bot.policy.ledger import NO_COMMENT, ActionKind
from bot.policy.markers import Marked, Marker, MarkerKind, mark, short_hash
from bot.policy.situation import Situation
from bot.policy.verification.text import is_worth_a_comment, verdict_facts, verdicts_text
from bot.support.formatting import counted, short_commit
from bot.verdicts.model import JobSummary, State

MAX_LINES = 15  # in each section
MAX_DORMANCY = timedelta(days=3)  # an older run gets no first comment, unless it is asked for
MAX_SEARCHES = 30  # in one cycle, for a comment on a pull request that can get no first one now


@dataclass(frozen=True, slots=True, kw_only=True)
class _PullResults:
    """What CI and `verify` say of one pull request."""

    pull: Pull
    jobs: list[JobSummary]  # on any of its heads, oldest first
    current: list[JobSummary]
    answers: list[Answer]  # one for each failure in the current jobs
    verdict_facts: str

    @property
    def last_run(self) -> datetime | None:
        return self.jobs[-1].job.time if self.jobs else None

    @property
    def facts(self) -> str:
        """A hash that changes when CI or `verify` has news."""
        jobs = [(summary.job.key, summary.passed, summary.failed) for summary in self.current]
        answers = [(answer.sighting.test, answer.why.value, answer.issue) for answer in self.answers]
        ci_facts = short_hash(jobs, answers)
        return f"{ci_facts}-{self.verdict_facts}" if self.verdict_facts else ci_facts

    def by_blame(self) -> dict[Blame, list[Answer]]:
        groups = {blame: [answer for answer in self.answers if answer.blame is blame] for blame in Blame}
        return {blame: group for blame, group in groups.items() if group}


def plan_comments(situation: Situation, only: int | None = None) -> Plan:
    """Plans the comments of all open pull requests, or of `only` that one, which a person or a workflow asked for."""
    if not situation.policy.comments:
        return Plan(situation.ledger)
    jobs = jobs_of_pulls(situation)
    planner = _CommentPlanner(situation, jobs, asked=bool(only))
    for pull in _pulls_to_look_at(situation, jobs, only):
        planner.consider(pull)
    return Plan(replace(situation.ledger, comments=planner.told), planner.actions)


class _CommentPlanner:
    """Goes through the pull requests. One with no news costs no request, and none of its failures is judged in full."""

    def __init__(self, situation: Situation, jobs: dict[int, list[JobSummary]], *, asked: bool) -> None:
        self.told = dict(situation.ledger.comments)
        self.actions: list[Action] = []
        self._situation = situation
        self._jobs = jobs
        self._asked = asked
        self._failures = failures_by_job(situation.assessment) if jobs else {}
        self._answerer = Answerer(situation)
        posted = [entry for entry in situation.ledger.log if entry.action is ActionKind.COMMENT]
        self._commented_on = {entry.number for entry in posted if entry.confirmed}
        self._room = situation.room_today(situation.policy.comments_per_day, (entry.time for entry in posted))
        self._searches_left = MAX_SEARCHES

    def consider(self, pull: Pull) -> None:
        if pull.locked:
            return
        if not self._asked and not self._may_have_news(pull):
            return
        results = self._results_of(pull)
        has_news = self.told.get(pull.number) != results.facts
        if not has_news and not self._asked:
            return  # the comment and the stress check cost requests to read

        old = self._situation.forge.own_comment(pull.number, MarkerKind.COMMENT)
        if old and old.marked:
            self._take(results, _edit(self._situation, results, old.id, old.marked))
        elif not has_news and pull.number in self._commented_on:
            return  # a person deleted it
        elif self._may_get_a_first_comment(pull):
            self._take(results, _first_comment(self._situation, results))
        elif has_news and self._is_of_interest(pull):
            self.told[pull.number] = NO_COMMENT

    def _take(self, results: _PullResults, action: Action | None) -> None:
        number = results.pull.number
        if action is None:
            if self._is_of_interest(results.pull):
                self.told[number] = results.facts
            return
        self.actions.append(action)
        if action.kind is ActionKind.COMMENT:
            self._room -= 1
        if self.told.get(number) == NO_COMMENT:
            del self.told[number]  # the comment may be posted although no answer comes

    def _may_have_news(self, pull: Pull) -> bool:
        if not self._is_of_interest(pull):
            return False
        if not self._may_get_a_first_comment(pull) and not self._may_have_a_comment(pull):
            return False
        told = self.told.get(pull.number, NO_COMMENT)
        return told == NO_COMMENT or told != self._results_of(pull, roughly=True).facts

    def _is_of_interest(self, pull: Pull) -> bool:
        if pull.number in self.told or is_worth_a_comment(self._situation, pull):
            return True
        return any(is_red(summary) or summary.job.key in self._failures for summary in self._jobs.get(pull.number, ()))

    def _may_get_a_first_comment(self, pull: Pull) -> bool:
        if self._room <= 0:
            return False
        jobs = self._jobs.get(pull.number)
        if self._asked or not jobs or is_worth_a_comment(self._situation, pull):
            return True
        return jobs[-1].job.time >= self._situation.assessment.as_of - MAX_DORMANCY

    def _may_have_a_comment(self, pull: Pull) -> bool:
        """Where the ledger does not say, as when it is new or was lost, GitHub is asked about a few in each cycle."""
        if pull.number in self.told:
            return self.told[pull.number] != NO_COMMENT
        if self._searches_left == 0:
            return False
        self._searches_left -= 1
        if self._situation.forge.own_comment(pull.number, MarkerKind.COMMENT):
            return True
        self.told[pull.number] = NO_COMMENT
        return False

    def _results_of(self, pull: Pull, *, roughly: bool = False) -> _PullResults:
        jobs = self._jobs.get(pull.number, [])
        current = newest_jobs(jobs)
        answers = []
        for summary in current:
            for failure in self._failures.get(summary.job.key, ()):
                answers.append(self._answerer.answer(failure, pull.number, jobs, roughly=roughly))
        return _PullResults(
            pull=pull, jobs=jobs, current=current, answers=answers, verdict_facts=verdict_facts(self._situation, pull)
        )


def _pulls_to_look_at(situation: Situation, jobs: dict[int, list[JobSummary]], only: int | None) -> list[Pull]:
    pulls = situation.forge.pulls
    if only is None:
        newest_first = sorted(jobs, key=lambda number: jobs[number][-1].job.time, reverse=True)
        # A pull request can have a verdict, or have had one, before CI has said anything.
        numbers = dict.fromkeys([*newest_first, *situation.ledger.checked_pulls])
        return [pulls[number] for number in numbers if number in pulls and not pulls[number].closed]
    if only in pulls and not pulls[only].closed:
        return [pulls[only]]
    return []


def _edit(situation: Situation, results: _PullResults, comment_id: int, old: Marked) -> Action | None:
    text = _render(situation, results, situation.stress_check(results.pull))
    if old.text == text or _must_stay(situation, results, old):
        return None
    body = old.before + mark(_marker(results, old.marker.made), text) + old.after
    return _action(ActionKind.UPDATE_COMMENT, results, EditComment(results.pull.number, comment_id, body))


def _first_comment(situation: Situation, results: _PullResults) -> Action | None:
    has_a_verdict = is_worth_a_comment(situation, results.pull)
    stress = situation.stress_check(results.pull)
    fails_in_ci = results.answers or any(summary.failed for summary in results.current)
    fails_under_stress = stress and any(result.failures for result in stress.results)
    if not fails_in_ci and not fails_under_stress and not has_a_verdict:
        return None
    body = mark(_marker(results, situation.now), _render(situation, results, stress))
    return _action(ActionKind.COMMENT, results, NewComment(results.pull.number, body))


def _must_stay(situation: Situation, results: _PullResults, old: Marked) -> bool:
    """Whether a comment stays as it is, although the bot would now word it otherwise."""
    seen = old.marker.seen
    if seen is not None and (results.last_run is None or results.last_run < seen):
        return True  # a history that is being rebuilt knows less than the comment does
    _, _, told_verdicts = old.marker.facts.partition("-")
    if results.last_run != seen or results.verdict_facts != told_verdicts:
        return False
    # An answer about an old run stays as it was once a person has reworded it, or its test is fixed.
    if old.edited:
        return True
    for answer in results.answers:
        verdict = situation.assessment.verdict(answer.sighting.test, answer.sighting.job.platform)
        if verdict and verdict.state is State.FIXED:
            return True
    return False


def _render(situation: Situation, results: _PullResults, stress: StressCheck | None) -> str:
    # The verdicts have a template of their own, so that a user's override of `comment.md` does not hide them.
    verdicts = verdicts_text(situation, results.pull)
    if not verdicts:
        return _render_failures(situation, results, stress)
    if not results.current and not stress:
        return verdicts
    return f"{verdicts}\n\n{_render_failures(situation, results, stress)}"


def _render_failures(situation: Situation, results: _PullResults, stress: StressCheck | None) -> str:
    current = results.current
    head = head_of(current[0].job) if current else results.pull.head
    failing_tests = {(answer.sighting.job.key, answer.sighting.test) for answer in results.answers}
    named = Counter(job_key for job_key, _ in failing_tests)
    other_jobs = [summary for summary in current if is_red(summary) and not named[summary.job.key]]
    partly_read = [summary for summary in current if may_hide_failures(summary, named[summary.job.key])]
    groups = {}
    for blame, answers in results.by_blame().items():
        groups[blame.value] = (folded(situation, answers)[:MAX_LINES], len(answers))
    return situation.wording.render(
        "comment.md",
        head=short_commit(head) if head else "",
        default_branch=situation.assessment.default_branch,
        groups=groups,
        other_jobs=other_jobs[:MAX_LINES],
        partly_read=partly_read[:MAX_LINES],
        awaited=awaited_jobs(results.jobs, current)[:MAX_LINES],
        unread=sum(bool(summary.gap) for summary in current),
        stressed=stress.results if stress else [],
        stress_url=stress.url if stress else None,
    )


def _marker(results: _PullResults, made: datetime) -> Marker:
    key = str(results.pull.number)
    return Marker(kind=MarkerKind.COMMENT, key=key, made=made, seen=results.last_run, facts=results.facts)


def _action(kind: ActionKind, results: _PullResults, write: Write) -> Action:
    if results.answers:
        counts = ", ".join(f"{len(answers)} {blame}" for blame, answers in results.by_blame().items())
        reason = f"{counted(len(results.answers), 'failure')}: {counts}."
    elif results.verdict_facts:
        reason = "It touches a test with an open issue, or says that it fixes one."
    else:
        reason = "No failure is named on its newest head."
    return Action(
        kind=kind,
        title=f"Test failures of pull request {results.pull.number}",
        reason=reason,
        writes=(write,),
        tests=tuple(dict.fromkeys(answer.sighting.test for answer in results.answers[:MAX_TESTS_NAMED])),
        number=results.pull.number,
    )
