"""Which jobs fail far more than their platform usually does. `outages.py` decides what each such surge was.

A job is a surge if either of these holds:

- At least `outage_failures` more tests fail than usual, which is at least `outage_share` of those that usually pass.
- At least `outage_failures` functions, and five times the usual number, fail for the first time or for lack of memory,
  disk or network. A sick machine can fail a hundred tests of a hundred thousand, which no share would notice.
"""

from collections import defaultdict
from collections.abc import Mapping, Set

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.identity.functions import function_of
from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.model import blames_the_machine
from bot.verdicts.snapshot import StoredResult

MIN_TIMES_THE_USUAL = 5  # number of functions that newly fail in a job


def jobs_that_set_the_usual(jobs: Mapping[int, MergedJob]) -> set[int]:
    """Return the default branch's whole jobs, or the other branches' where there are none."""
    whole = {index for index, merged in jobs.items() if merged.is_whole and not merged.job.fork}
    on_default_branch = {index for index in whole if jobs[index].summary.on_default_branch}
    return on_default_branch or whole


def find_surges(
    jobs: Mapping[int, MergedJob],
    failed: Mapping[int, BitMap],
    set_the_usual: Set[int],
    test_names: Mapping[int, str],
    settings: VerdictSettings,
) -> dict[int, float]:
    """Return the index of each surge, with the share of its tests that usually fail.

    `jobs` has CI's jobs that ran tests, in order, and `failed` the tests that failed in each.
    """
    # Late: pandas is slow to import, and most histories never get here.
    from bot.verdicts.jobs.baselines import usual_levels

    job_names = [merged.job.name for merged in jobs.values()]
    is_counted = [index in set_the_usual for index in jobs]
    lasting = settings.broken_after - 1
    shares = [failed_share(merged) for merged in jobs.values()]
    new_counts = _count_newly_failing_functions(jobs, failed, set_the_usual, test_names)
    usual_shares = usual_levels(job_names, shares, is_counted, lasting)
    usual_new_counts = usual_levels(job_names, new_counts, is_counted, lasting)

    surges = {}
    for index, usual_share, new, usually_new in zip(jobs, usual_shares, new_counts, usual_new_counts, strict=True):
        many_are_new = new >= max(settings.outage_failures, MIN_TIMES_THE_USUAL * usually_new)
        if many_are_new or is_far_above(jobs[index], usual_share, settings):
            surges[index] = usual_share
    return surges


def is_far_above(merged: MergedJob, usual_share: float, settings: VerdictSettings) -> bool:
    """Say whether far more than that share of the job's tests failed."""
    beyond_usual = merged.summary.failed - usual_share * merged.tests_run
    usually_pass = (1 - usual_share) * merged.tests_run
    return beyond_usual >= max(settings.outage_failures, settings.outage_share * usually_pass)


def failed_share(merged: MergedJob) -> float:
    return merged.summary.failed / merged.tests_run


def _count_newly_failing_functions(
    jobs: Mapping[int, MergedJob], failed: Mapping[int, BitMap], set_the_usual: Set[int], test_names: Mapping[int, str]
) -> list[int]:
    """Return for each job how many functions fail in it for the first time, or fail anew and blame the machine."""
    counts = []
    failed_before = BitMap()
    failed_last_time: dict[str, BitMap] = defaultdict(BitMap)  # by a job's name
    first_attempt = None
    for index, merged in jobs.items():
        never_before = failed[index] - failed_before
        if first_attempt in (None, merged.attempt):
            counts.append(0)  # with no past, every failure would be new
        else:
            # Tests that fail again after a pass are flaky, unless they say themselves that the machine is at fault.
            failing_anew = failed[index] - failed_last_time[merged.job.name]
            of_the_machine = [test for test in failing_anew if _is_the_machines_fault(merged.results[test])]
            functions = {function_of(test_names[test]) for test in (*never_before, *of_the_machine)}
            counts.append(len(functions))
        if index in set_the_usual:
            failed_before |= never_before
            failed_last_time[merged.job.name] = failed[index]
            first_attempt = first_attempt or merged.attempt
    return counts


def _is_the_machines_fault(result: StoredResult) -> bool:
    return any(blames_the_machine(failure.signature) for failure in result.failures)
