"""Jobs that no longer get through their tests: nothing can be imported, or the runner dies on the way."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from bot.verdicts.incidents.model import StoppedJob
from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.jobs.platform import PlatformJobs
from bot.verdicts.model import IDLE_AFTER
from collectors.records import Flaw, Kind, Origin

RECENT_JOBS = 5
_STOPPED_ON_PURPOSE = ("cancelled", "aborted", "success")


def find_halts(platform: PlatformJobs, broken_after: int, as_of: datetime) -> Iterator[StoppedJob]:
    since_whole: dict[str, list[MergedJob]] = defaultdict(list)  # by the job's name
    for place in platform.unread:
        each = platform.jobs[place]
        whole = platform.whole_by_name.get(each.job.name)
        if _problem_of(each) and not (whole and whole.max() > place):
            since_whole[each.job.name].append(each)
    for name, jobs in since_whole.items():
        whole = platform.whole_by_name.get(name)
        could_not_collect = any(problem.flaw is Flaw.COLLECTION_ERROR for _, problem in jobs[-1].summary.problems)
        if not (whole or could_not_collect):
            continue  # its logs may always have been cut
        if len({each.job.run for each in jobs}) >= broken_after and as_of - jobs[-1].job.time <= IDLE_AFTER:
            yield StoppedJob(
                jobs=tuple(each.summary for each in jobs),
                last_good=platform.jobs[whole.max()].job if whole else None,
                problem=_usual_problem(jobs),
            )


def _usual_problem(jobs: list[MergedJob]) -> str:
    problems = [_problem_of(each) or "" for each in reversed(jobs[-RECENT_JOBS:])]
    return max(problems, key=problems.count)


def _problem_of(each: MergedJob) -> str | None:
    """What kept the job from running its tests, unless the log blames a test, which then gets a verdict."""
    if each.job.origin is not Origin.CI or each.job.conclusion in _STOPPED_ON_PURPOSE:
        return None
    details = {problem.flaw: problem.detail for _, problem in reversed(each.summary.problems)}
    if Flaw.COLLECTION_ERROR in details:
        return details[Flaw.COLLECTION_ERROR]
    kinds = {failure.signature.kind for result in each.results.values() for failure in result.failures}
    if kinds & {Kind.CRASH, Kind.TIMEOUT}:
        return None
    if Flaw.CUT_SHORT in details:
        return details[Flaw.CUT_SHORT]
    if each.summary.failed:
        return None  # as with -x, which stops at a failure
    if Flaw.NO_TESTS in details and each.job.is_loose_file:
        return None  # a folder of logs may hold those of builds too
    return details.get(Flaw.STOPPED_EARLY) or details.get(Flaw.NO_TESTS)
