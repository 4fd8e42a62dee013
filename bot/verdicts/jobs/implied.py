"""The third stage of judging. Most logs print dots and name only failures: which of them show that a test passed?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from pyroaring import BitMap

from bot.verdicts.identity.renames import Rename
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.positions import grouped, places_by_member, places_where
from bot.verdicts.jobs.selections import steady_selections
from collectors.records import WHOLE_SUITE, Job, Origin
from collectors.test_ids import Parts, file_parts, holder_parts, one_ends_the_other

SUITE_TESTS = 50  # smaller suites are too easily of one size by chance
SUITE_DRIFT = 0.02


class UnnamedResults:
    """What one platform's jobs say of the tests that they do not name."""

    def __init__(self, jobs: Sequence[MergedJob], paths: Mapping[int, str], ci: BitMap, default: BitMap) -> None:
        self._jobs, self._ci, self._default = jobs, ci, default
        self._branches = grouped(jobs, ci - default, _branch_of)
        self._hide_passes = places_where(jobs, lambda each: each.is_whole and not each.names_all_passes)
        self._hiding_by_name = grouped(jobs, self._hide_passes & default, lambda job: job.name)
        self._select_all = places_where(jobs, lambda each: each.selection is None)
        self._selections = steady_selections(jobs)
        self._select_steadily = BitMap([place for place, group in self._selections.items() if len(group) > 1])
        self._attempt_of = [each.attempt for each in jobs]
        self._has_shards = len(set(self._attempt_of)) < len(jobs)
        self._covering = cache(_CoveredFiles(jobs, paths).places)
        whole_suite = ci & places_where(jobs, lambda each: _names_no_files(each, paths))
        self._name_files = places_where(jobs, lambda each: bool(each.covered)) - whole_suite
        self._whole_suite_by_name = grouped(jobs, whole_suite, lambda job: job.name)
        self._same_code = grouped(jobs, whole_suite, code_of)
        self._same_suite, self._of_about = cache(self._runs_of_same_suite), cache(self._runs_of_about)
        self._is_needless = not (self._hide_passes or self._name_files or whole_suite)

    def of(self, test: str, renames: Sequence[Rename], named: BitMap, failed: BitMap) -> tuple[BitMap, BitMap]:
        """The jobs that imply a pass, and those of the default branch that may have run it but do not say."""
        if self._is_needless:
            return BitMap(), BitMap()
        failed = failed & self._ci
        ran_its_file, chose_it = self._running_the_file_of(test, renames), self._choosing(failed)
        candidates = ran_its_file.union(BitMap(), *map(self._same_suite, failed)) & chose_it
        implied = self._one_for_each_attempt(self._without_attempts_of(candidates, named))
        names = {self._jobs[place].job.name for place in failed & self._default}
        unclear = BitMap().union(BitMap(), *(self._hiding_by_name.get(name, BitMap()) for name in names))
        unclear -= self._select_steadily - chose_it  # that is another selection, which leaves it out
        if ran_its_file:
            unclear -= self._name_files - ran_its_file  # nothing of its file passed there: it was skipped, or is gone
        return implied, self._without_attempts_of(unclear, named | implied)

    def _running_the_file_of(self, test: str, renames: Sequence[Rename]) -> BitMap:
        places = self._covering(file_parts(test))
        for rename in renames:
            with_old_file = self._covering(file_parts(rename.old_name))
            places = places | BitMap([place for place in with_old_file if self._jobs[place].job.time < rename.time])
        return places

    def _choosing(self, failed: BitMap) -> BitMap:
        """The jobs that are known to select a test: those that select all, or as one in which it failed.

        A branch can change a test's marks, so a failure there speaks for that branch alone.
        """
        on_default = {id(group): group for group in map(self._selections.get, failed & self._default) if group}
        places = self._select_all.union(BitMap(), *on_default.values())
        for place in failed - self._default:
            if group := self._selections.get(place):
                places |= group & self._branches[_branch_of(self._jobs[place].job)]
        return places

    def _without_attempts_of(self, places: BitMap, told: BitMap) -> BitMap:
        """A failure in one shard is no pass in another."""
        places = places - told
        if not (places and self._has_shards):
            return places
        attempts = {self._attempt_of[place] for place in told}
        return BitMap([place for place in places if self._attempt_of[place] not in attempts])

    def _one_for_each_attempt(self, places: BitMap) -> BitMap:
        if not self._has_shards:
            return places
        return BitMap({self._attempt_of[place]: place for place in places}.values())

    def _runs_of_same_suite(self, place: int) -> BitMap:
        """Logs of `-q` or xdist name no files. The same job with as many tests, run to its end, stands in for that."""
        model, size = self._jobs[place], _size(self._jobs[place])
        namesakes = self._of_about(model.job.name, size)
        return namesakes if size >= SUITE_TESTS else namesakes & self._same_code.get(code_of(model.job), BitMap())

    def _runs_of_about(self, name: str, size: int) -> BitMap:
        namesakes = self._whole_suite_by_name.get(name, ())
        return BitMap([place for place in namesakes if abs(_size(self._jobs[place]) - size) <= SUITE_DRIFT * size])


def _branch_of(job: Job) -> tuple[int | None, str | None]:
    return job.pr, job.branch


def _size(each: MergedJob) -> int:
    return each.summary.passed + each.summary.failed + each.summary.skipped


def _names_no_files(each: MergedJob, paths: Mapping[int, str]) -> bool:
    if each.names_all_passes or each.summary.problems:
        return False
    return len(each.covered) == 1 and paths[each.covered[0]] == WHOLE_SUITE


class _CoveredFiles:
    """Which of CI's jobs ran a test file to its end."""

    def __init__(self, jobs: Sequence[MergedJob], paths: Mapping[int, str]) -> None:
        self._by_name: dict[Parts, dict[Parts, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        in_ci = places_where(jobs, lambda each: each.job.origin is Origin.CI)
        for path, places in places_by_member((each.covered for each in jobs), BitMap(paths)).items():
            parts = holder_parts(paths[path])
            self._by_name[parts[-1:]][parts] |= places & in_ci

    def places(self, file: Parts) -> BitMap:
        namesakes = self._by_name[file[-1:]]
        fitting = [file] if file in namesakes else [path for path in namesakes if one_ends_the_other(path, file)]
        return namesakes[fitting[0]] if len(fitting) == 1 else BitMap()
