"""The second stage of judging: what became of each job that failed far more than usual (see `surges.py`).

- If a whole run of those tests recovers within `broken_after` runs, it was an outage, and says nothing of any test.
- If it goes on for `broken_after` runs, it is lasting, and its tests are broken.
- Until one of those happens on the default branch, it is pending, and is treated as an outage.

A pull request's surge is its own fault, unless a rerun of the same code recovers, or another branch fails in the same
tests at about that time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.positions import union_of
from bot.verdicts.jobs.selections import Selections
from bot.verdicts.jobs.surges import failed_share, find_surges, is_far_above, jobs_that_set_the_usual
from bot.verdicts.model import IDLE_AFTER, MassFailure
from collectors.records import Origin

MAX_TIME_APART = timedelta(hours=6)  # for the surges of two branches to be one outage
MIN_SHARE_RUN_AGAIN = 0.95  # of a job's tests: one that ran fewer may have left out those that failed

Attempt = list[int]  # the indexes of the jobs that ran side by side


@dataclass(frozen=True, slots=True, kw_only=True)
class _Surge:
    """A job that fails far more than usual."""

    index: int
    usual_share: float
    tests: BitMap  # those that fail in it, and were not failing just before


def find_mass_failures(
    jobs: Sequence[MergedJob], selections: Selections, test_names: Mapping[int, str], settings: VerdictSettings
) -> dict[int, MassFailure]:
    """Return what each mass failure among one platform's jobs was, by job index."""
    if all(merged.summary.failed < settings.outage_failures for merged in jobs):
        return {}
    return _MassFailures(jobs, selections, settings).find(test_names)


class _MassFailures:
    """Follows each surge of one platform through the later jobs of its branch."""

    def __init__(self, jobs: Sequence[MergedJob], selections: Selections, settings: VerdictSettings) -> None:
        self._selections = selections
        self._settings = settings
        self._jobs = {
            index: merged for index, merged in enumerate(jobs) if merged.job.origin is Origin.CI and merged.tests_run
        }
        self._failed = {index: merged.failed for index, merged in self._jobs.items()}
        self._attempts_by_branch: dict[Hashable, dict[Hashable, Attempt]] = defaultdict(lambda: defaultdict(list))
        self._jobs_by_name: dict[str, list[int]] = defaultdict(list)
        for index, merged in self._jobs.items():
            self._attempts_by_branch[_branch_of(merged)][merged.attempt].append(index)
            self._jobs_by_name[merged.job.name].append(index)
        self._found: dict[int, MassFailure] = {}
        self._explained: set[int] = set()  # jobs that a lasting mass failure accounts for

    def find(self, test_names: Mapping[int, str]) -> dict[int, MassFailure]:
        set_the_usual = jobs_that_set_the_usual(self._jobs)
        usual_shares = find_surges(self._jobs, self._failed, set_the_usual, test_names, self._settings)
        surges = []
        last_sound_attempt: dict[str, Attempt] = {}  # by the name of a job that it had
        for index, merged in self._jobs.items():
            if index in usual_shares:
                failing_before = self._failing_in(last_sound_attempt.get(merged.job.name, []))
                surge = _Surge(index=index, usual_share=usual_shares[index], tests=self._failed[index] - failing_before)
                surges.append(surge)
                if self._is_undecided(index):
                    self._follow(surge)
            if index in set_the_usual and self._is_sound(index):
                last_sound_attempt[merged.job.name] = self._attempts_by_branch[_branch_of(merged)][merged.attempt]

        # What is left is a branch's own fault, unless other code failed in the same way.
        for surge in surges:
            if self._is_undecided(surge.index) and any(self._confirms(other, surge) for other in surges):
                self._found[surge.index] = MassFailure.OUTAGE
        return self._found

    def _is_undecided(self, index: int) -> bool:
        return index not in self._found and index not in self._explained

    def _is_sound(self, index: int) -> bool:
        """Say whether the job's results count, as far as is known yet."""
        return self._found.get(index) in (None, MassFailure.LASTING)

    def _failing_in(self, attempt: Attempt) -> BitMap:
        return union_of(self._failed[index] for index in attempt if self._is_sound(index))

    def _mark(self, indexes: Iterable[int], outcome: MassFailure) -> None:
        for index in indexes:
            self._found[index] = outcome

    def _follow(self, surge: _Surge) -> None:
        """Decide what the surge was, and mark the jobs that it affected."""
        first = self._jobs[surge.index]
        affected, ended_by = self._course_of(surge)
        runs = list(dict.fromkeys(self._jobs[index].job.run for index in affected))
        # A job that is far worse again has a surge of its own.
        share = failed_share(first)
        alike = [index for index in affected if not is_far_above(self._jobs[index], share, self._settings)]

        if first.job.pr is not None or first.job.fork:
            # A pull request that recovers only with a new commit was at fault itself.
            if ended_by and code_of(ended_by.job) == code_of(first.job):
                self._mark(alike, MassFailure.OUTAGE)
        elif len(runs) >= self._settings.broken_after:
            opening_runs = runs[: self._settings.broken_after]
            self._mark((index for index in alike if self._jobs[index].job.run in opening_runs), MassFailure.LASTING)
            self._explained.update(alike)
        elif ended_by:
            self._mark(alike, MassFailure.OUTAGE)
        elif first.summary.on_default_branch:
            self._mark(alike, MassFailure.PENDING)

    def _course_of(self, surge: _Surge) -> tuple[list[int], MergedJob | None]:
        """Return the jobs of its branch that the surge affected, and the job that shows it to be over, if any does."""
        first = self._jobs[surge.index]
        attempts = self._attempts_by_branch[_branch_of(first)]
        own_position = list(attempts).index(first.attempt)
        affected = [surge.index]
        for attempt in list(attempts.values())[own_position + 1 :]:
            if still_affected := self._still_affected(surge, attempt):
                affected += still_affected
                continue
            later = self._jobs[attempt[0]]
            if self._shows_recovery(surge, attempt):
                return affected, later
            if later.is_whole and later.job.time - self._jobs[affected[-1]].job.time > IDLE_AFTER:
                return affected, later  # CI has gone on for weeks without those tests
        return affected, None

    def _still_affected(self, surge: _Surge, attempt: Attempt) -> list[int]:
        """Return the attempt's jobs in which the surge goes on."""
        # Shards are often dealt anew, so the same tests may now fail in other jobs.
        failing_again = {index: self._failed[index].intersection_cardinality(surge.tests) for index in attempt}
        if surge.tests and sum(failing_again.values()) >= len(surge.tests) / 2:
            return [index for index in attempt if failing_again[index]]
        name = self._jobs[surge.index].job.name
        namesakes = [index for index in attempt if self._jobs[index].job.name == name]
        return [index for index in namesakes if is_far_above(self._jobs[index], surge.usual_share, self._settings)]

    def _shows_recovery(self, surge: _Surge, attempt: Attempt) -> bool:
        """Say whether the attempt ran the surge's tests. A log that was cut short, or leaves them out, does not."""
        whole = [index for index in attempt if self._jobs[index].is_whole]
        if not surge.tests:  # its log named no failures
            return any(self._is_the_same_job(surge.index, index) for index in whole)
        named_again = sum(self._jobs[index].ran.intersection_cardinality(surge.tests) for index in whole)
        if named_again > len(surge.tests) / 2:
            return True
        return any(self._implies_its_passes(surge.index, index) for index in whole)

    def _implies_its_passes(self, earlier: int, later: int) -> bool:
        """Say whether the later job, which does not name its passes, ran the tests of the earlier one."""
        later_job = self._jobs[later]
        if later_job.names_all_passes or not self._is_the_same_job(earlier, later):
            return False
        selected_them = later_job.selection is None or later in self._selections.get(earlier, ())
        return selected_them and later_job.tests_run >= MIN_SHARE_RUN_AGAIN * self._jobs[earlier].tests_run

    def _is_the_same_job(self, earlier: int, later: int) -> bool:
        earlier_name = self._jobs[earlier].job.name
        later_name = self._jobs[later].job.name
        if earlier_name == later_name:
            return True
        # Some projects' job names change with each run.
        return len(self._jobs_by_name[earlier_name]) == len(self._jobs_by_name[later_name]) == 1

    def _confirms(self, other: _Surge, surge: _Surge) -> bool:
        """Say whether other code failed in the same way at that time, so that the fault is not this branch's."""
        own_job = self._jobs[surge.index].job
        other_job = self._jobs[other.index].job
        if other_job.fork or abs(other_job.time - own_job.time) > MAX_TIME_APART:
            return False
        if other.index in self._explained:
            return False  # those tests are broken, and a pull request is told so
        is_same_commit = (other_job.head or other_job.commit) == (own_job.head or own_job.commit)
        if is_same_commit or other_job.branch == own_job.branch:
            return False
        return other.tests.intersection_cardinality(surge.tests) > len(surge.tests) / 2


def _branch_of(merged: MergedJob) -> Hashable:
    if merged.summary.on_default_branch:
        return "the default branch"
    return merged.job.pr, merged.job.branch, merged.job.fork
