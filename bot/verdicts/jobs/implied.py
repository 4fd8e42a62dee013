"""The third stage of judging. Most logs print dots and name only failures: which of them show that a test passed?

A test that a job does not list as failing is taken to have passed if the run reached its closing line, and:

1. The log shows a pass in the test's file. A log of `-q` or xdist names no files, so it must instead be the same job
   as one in which the test failed, with as many tests.
2. The job deselected nothing, or the test has failed under the job's selection (see `selections.py`).

A job that may hide a failure implies nothing (see `problems.py`), nor does one that failed with no failing test.

Such a pass may have been a skip, so it never helps to re-enable a test.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from pyroaring import BitMap

from bot.verdicts.identity.renames import Rename
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.positions import grouped, jobs_by_member, jobs_where, union_of
from bot.verdicts.jobs.selections import Selections
from collectors.records import WHOLE_SUITE, Job, Origin
from collectors.test_ids import Parts, file_parts, holder_parts, one_ends_the_other

MIN_SUITE_TESTS = 50  # smaller suites are too easily of one size by chance
MAX_SUITE_DRIFT = 0.02  # of its tests, by which a suite's size may differ between two jobs


class ImpliedPasses:
    """What one platform's jobs say of the tests that they do not name. Each set holds job indexes."""

    def __init__(
        self, jobs: Sequence[MergedJob], selections: Selections, paths: Mapping[int, str], ci: BitMap, default: BitMap
    ) -> None:
        self._jobs = jobs
        self._ci = ci
        self._default = default
        self._other_branches = grouped(jobs, ci - default, _branch_of)
        self._attempt_of = [merged.attempt for merged in jobs]
        self._has_shards = len(set(self._attempt_of)) < len(jobs)

        self._selections = selections
        self._select_all = jobs_where(jobs, lambda merged: merged.selection is None)
        self._select_steadily = BitMap([index for index, group in selections.items() if len(group) > 1])

        hide_passes = jobs_where(jobs, lambda merged: merged.is_whole and not merged.names_all_passes)
        self._hiding_by_name = grouped(jobs, hide_passes & default, lambda job: job.name)
        name_no_files = ci & jobs_where(jobs, lambda merged: _names_no_files(merged, paths))
        self._name_files = jobs_where(jobs, lambda merged: bool(merged.covered)) - name_no_files
        self._fileless_by_name = grouped(jobs, name_no_files, lambda job: job.name)
        self._fileless_by_code = grouped(jobs, name_no_files, code_of)
        self._every_pass_is_named = not (hide_passes or self._name_files or name_no_files)

        # Thousands of tests ask these three the same questions.
        self._jobs_covering = cache(_CoveredFiles(jobs, paths).jobs_covering)
        self._runs_of_same_suite = cache(self._find_runs_of_same_suite)
        self._runs_of_like_size = cache(self._find_runs_of_like_size)

    def of(self, test: str, renames: Sequence[Rename], named: BitMap, failed: BitMap) -> tuple[BitMap, BitMap]:
        """Return the jobs that imply a pass, and those of the default branch that may have run it but do not say.

        `named` has the jobs that name the test with any outcome, and `failed` those in which it failed.
        """
        if self._every_pass_is_named:
            return BitMap(), BitMap()
        failed = failed & self._ci
        ran_its_file = self._running_the_file_of(test, renames)
        ran_its_suite = union_of(self._runs_of_same_suite(index) for index in failed)
        selected_it = self._selecting(failed)
        candidates = (ran_its_file | ran_its_suite) & selected_it
        implied = self._one_for_each_attempt(self._without_attempts_of(candidates, named))

        job_names = {self._jobs[index].job.name for index in failed & self._default}
        unclear = union_of(self._hiding_by_name.get(name, BitMap()) for name in job_names)
        unclear -= self._select_steadily - selected_it  # that is another selection, which leaves it out
        if ran_its_file:
            unclear -= self._name_files - ran_its_file  # nothing of its file passed there: it was skipped, or is gone
        return implied, self._without_attempts_of(unclear, named | implied)

    def _running_the_file_of(self, test: str, renames: Sequence[Rename]) -> BitMap:
        """Return the jobs that ran the test's file, or before a rename the file that it was in then."""
        jobs = self._jobs_covering(file_parts(test))
        for rename in renames:
            with_old_file = self._jobs_covering(file_parts(rename.old_name))
            before_rename = BitMap([index for index in with_old_file if self._jobs[index].job.time < rename.time])
            jobs = jobs | before_rename  # not in place: the set is cached
        return jobs

    def _selecting(self, failed: BitMap) -> BitMap:
        """Return the jobs that are known to select a test: those that select all, or select as one where it failed."""
        groups = {}  # by identity, since many failures share one group
        for index in failed & self._default:
            if group := self._selections.get(index):
                groups[id(group)] = group
        jobs = union_of([self._select_all, *groups.values()])
        for index in failed - self._default:
            # A branch can change a test's marks, so a failure there speaks for that branch alone.
            if group := self._selections.get(index):
                jobs |= group & self._other_branches[_branch_of(self._jobs[index].job)]
        return jobs

    def _without_attempts_of(self, jobs: BitMap, telling: BitMap) -> BitMap:
        """Take out the `telling` jobs and all that ran beside them: a failure in one shard is no pass in another."""
        jobs = jobs - telling
        if not jobs or not self._has_shards:
            return jobs
        attempts = {self._attempt_of[index] for index in telling}
        return BitMap([index for index in jobs if self._attempt_of[index] not in attempts])

    def _one_for_each_attempt(self, jobs: BitMap) -> BitMap:
        """Keep one job of each attempt, since only one of its shards ran the test."""
        if not self._has_shards:
            return jobs
        last_of_attempt = {self._attempt_of[index]: index for index in jobs}
        return BitMap(last_of_attempt.values())

    def _find_runs_of_same_suite(self, index: int) -> BitMap:
        """Return the jobs that name no files, but have this job's name and about as many tests."""
        merged = self._jobs[index]
        size = _suite_size(merged)
        alike = self._runs_of_like_size(merged.job.name, size)
        if size >= MIN_SUITE_TESTS:
            return alike
        return alike & self._fileless_by_code.get(code_of(merged.job), BitMap())

    def _find_runs_of_like_size(self, job_name: str, size: int) -> BitMap:
        namesakes = self._fileless_by_name.get(job_name, ())
        drift = MAX_SUITE_DRIFT * size
        return BitMap([index for index in namesakes if abs(_suite_size(self._jobs[index]) - size) <= drift])


def _branch_of(job: Job) -> tuple[int | None, str | None]:
    return job.pr, job.branch


def _suite_size(merged: MergedJob) -> int:
    return merged.tests_run + merged.summary.skipped


def _names_no_files(merged: MergedJob, paths: Mapping[int, str]) -> bool:
    """Say whether the job ran its suite to the end, with a log that names neither passes nor files."""
    if merged.names_all_passes or merged.summary.problems:
        return False
    return len(merged.covered) == 1 and paths[merged.covered[0]] == WHOLE_SUITE


class _CoveredFiles:
    """Which of CI's jobs ran a test file to its end."""

    def __init__(self, jobs: Sequence[MergedJob], paths: Mapping[int, str]) -> None:
        # By the last part of a file's path, and then by all its parts.
        self._jobs: dict[Parts, dict[Parts, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        in_ci = jobs_where(jobs, lambda merged: merged.job.origin is Origin.CI)
        for path, covering in jobs_by_member((merged.covered for merged in jobs), BitMap(paths)).items():
            parts = holder_parts(paths[path])
            self._jobs[parts[-1:]][parts] |= covering & in_ci

    def jobs_covering(self, file: Parts) -> BitMap:
        """Return the jobs that ran the file, or the only file that it can be another spelling of."""
        namesakes = self._jobs[file[-1:]]
        if file in namesakes:
            return namesakes[file]
        fitting = [path for path in namesakes if one_ends_the_other(path, file)]
        return namesakes[fitting[0]] if len(fitting) == 1 else BitMap()
