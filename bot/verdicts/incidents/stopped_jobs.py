"""Jobs that no longer get through their tests: nothing can be imported, or the runner dies on the way."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from bot.verdicts.incidents.model import StoppedJob
from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.jobs.platform import PlatformJobs
from bot.verdicts.model import IDLE_AFTER
from collectors.records import Flaw, Kind, Origin

RECENT_JOBS = 5  # whose commonest problem is taken as the job's
_STOPPED_ON_PURPOSE = ("cancelled", "aborted", "success")


def find_stopped_jobs(platform: PlatformJobs, broken_after: int, as_of: datetime) -> Iterator[StoppedJob]:
    """Yield the default branch's jobs that have not got through their tests for `broken_after` runs."""
    for name, jobs in _unfinished_since_last_whole(platform).items():
        whole = platform.whole_by_name.get(name)
        newest = jobs[-1]
        could_not_collect = any(problem.flaw is Flaw.COLLECTION_ERROR for _, problem in newest.summary.problems)
        if not whole and not could_not_collect:
            continue  # its logs may always have been cut
        if as_of - newest.job.time > IDLE_AFTER:
            continue  # it has been taken out of CI
        if len({merged.job.run for merged in jobs}) >= broken_after:
            yield StoppedJob(
                jobs=tuple(merged.summary for merged in jobs),
                last_good=platform.jobs[whole.max()].job if whole else None,
                problem=_usual_problem(jobs),
            )


def _unfinished_since_last_whole(platform: PlatformJobs) -> dict[str, list[MergedJob]]:
    """Return, by a job's name, its runs with a problem since it last got through its tests."""
    by_name = defaultdict(list)
    for index in platform.unread:
        merged = platform.jobs[index]
        whole = platform.whole_by_name.get(merged.job.name)
        has_recovered = whole and whole.max() > index
        if not has_recovered and _problem_of(merged):
            by_name[merged.job.name].append(merged)
    return by_name


def _usual_problem(jobs: list[MergedJob]) -> str:
    newest_first = [_problem_of(merged) or "" for merged in reversed(jobs[-RECENT_JOBS:])]
    return max(newest_first, key=newest_first.count)


def _problem_of(merged: MergedJob) -> str | None:
    """Return what kept the job from running its tests, unless the log blames a test, which then gets a verdict."""
    if merged.job.origin is not Origin.CI or merged.job.conclusion in _STOPPED_ON_PURPOSE:
        return None
    details = {problem.flaw: problem.detail for _, problem in reversed(merged.summary.problems)}  # the first of each
    if Flaw.COLLECTION_ERROR in details:
        return details[Flaw.COLLECTION_ERROR]
    kinds = {failure.signature.kind for result in merged.results.values() for failure in result.failures}
    if kinds & {Kind.CRASH, Kind.TIMEOUT}:
        return None  # a test ended the run
    if Flaw.CUT_SHORT in details:
        return details[Flaw.CUT_SHORT]
    if merged.summary.failed:
        return None  # as with -x, which stops at a failure
    if Flaw.NO_TESTS in details and merged.job.is_loose_file:
        return None  # a folder of logs may hold those of builds too
    return details.get(Flaw.STOPPED_EARLY) or details.get(Flaw.NO_TESTS)
