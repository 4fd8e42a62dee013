"""Finds the CI jobs of each pull request, which of them are current, and their failures."""

from collections import defaultdict

from bot.policy.situation import Situation
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import JobSummary, Occurrence
from collectors.records import Flaw, Job, JobKey, Origin

_RED_CONCLUSIONS = ("failure", "timed_out", "unstable")
_MAY_HIDE_FAILURES = {Flaw.CUT_SHORT, Flaw.COUNTS_DISAGREE, Flaw.UNREADABLE, Flaw.UNKNOWN_RUN, Flaw.FAILED_JOB}

FailuresByJob = dict[JobKey, list[Occurrence]]


def jobs_of_pulls(situation: Situation) -> dict[int, list[JobSummary]]:
    """Gives CI's jobs for each open pull request, oldest first."""
    open_pulls = {number: pull for number, pull in situation.forge.pulls.items() if not pull.closed}
    number_by_head = {pull.head: number for number, pull in open_pulls.items() if pull.head}
    jobs = defaultdict(list)
    for summary in situation.assessment.jobs:
        job = summary.job
        number = job.pr
        if not number and job.fork:  # GitHub does not say which pull request a fork's run is for
            number = number_by_head.get(head_of(job) or "")
        if number in open_pulls and job.origin is Origin.CI:
            jobs[number].append(summary)
    return dict(jobs)


def newest_jobs(summaries: list[JobSummary]) -> list[JobSummary]:
    """Gives the last attempt of each job, on the head that was pushed last. Rerunning an old head does not count."""
    heads = list(dict.fromkeys(head_of(summary.job) for summary in summaries))
    by_name: dict[tuple[str, str], list[JobSummary]] = defaultdict(list)
    for summary in summaries:
        if head_of(summary.job) != heads[-1]:
            continue
        name = name_of(summary.job)
        not_replaced = [earlier for earlier in by_name[name] if _are_of_two_workflows(summary, earlier)]
        by_name[name] = [*not_replaced, summary]
    return [summary for namesakes in by_name.values() for summary in namesakes]


def _are_of_two_workflows(first: JobSummary, second: JobSummary) -> bool:
    """Two workflows often have a job of one name, and only their numbers of tests tell them apart."""
    if first.job.source != "github" or first.job.run == second.job.run:
        return False
    return _size_of(first) != _size_of(second)


def _size_of(summary: JobSummary) -> int:
    return summary.passed + summary.failed + summary.skipped


def awaited_jobs(summaries: list[JobSummary], current: list[JobSummary]) -> list[str]:
    """Names the jobs that failed when they last ran tests, and have run none on the newest head.

    A lint job that is quick to pass clears nothing.
    """
    last_runs = {name_of(summary.job): summary for summary in summaries if ran_tests(summary)}
    heard_from = {name_of(summary.job) for summary in current if ran_tests(summary) or is_red(summary)}
    awaited = [summary.job for name, summary in last_runs.items() if summary.failed and name not in heard_from]
    return [job.name or job.platform for job in awaited]


def failures_by_job(assessment: Assessment) -> FailuresByJob:
    """Gives the failures in pull requests that did not pass on a retry, and were not part of an outage."""
    failures = defaultdict(list)
    for verdict in assessment.verdicts:
        for failure in (*verdict.sightings, *verdict.excused):
            job = failure.job
            is_in_a_pull = job.pr or job.fork
            if is_in_a_pull and not failure.passes and not assessment.summary_of(job).outage:
                failures[job.key].append(failure)
    return failures


def head_of(job: Job) -> str | None:
    return job.head or job.commit


def name_of(job: Job) -> tuple[str, str]:
    """Gives what the attempts and runs of one job have in common."""
    return job.platform, job.name


def ran_tests(summary: JobSummary) -> bool:
    return summary.passed + summary.failed > 0


def is_red(summary: JobSummary) -> bool:
    return summary.failed > 0 or summary.job.conclusion in _RED_CONCLUSIONS


def may_hide_failures(summary: JobSummary, named: int) -> bool:
    """Whether a job, of whose failing tests the comment names some, may have more."""
    if named == 0:
        return False  # it is listed among the other failed jobs
    is_flawed = any(problem.flaw in _MAY_HIDE_FAILURES for _, problem in summary.problems)
    return is_flawed or summary.failed > named
