"""Which jobs chose their tests in the same way. Nearly every real job deselects some, as with `-m "not slow"`.

Jobs of one name have the same selection if their logs show the same `-m`, `-k` and `--deselect` options, and their
counts do not go back and forth. Where a log does not show its command, the counts alone decide. Counts that keep
changing, and shards that share out the tests of one file, make no steady selection, and so imply no pass.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

from pyroaring import BitMap

from bot.verdicts.jobs.merging import MergedJob
from collectors.platforms import without_shard
from collectors.records import Origin, Selection

MAX_DRIFT = 0.02  # of the selected tests: what a count may change by from one job to the next
MAX_AT_ONCE = 3  # selections that the jobs of one name may take turns with
MAX_CHANGES = 0.3  # of the jobs: past this, two equal counts are chance
MIN_SHARD_SHARE = 0.4  # deselected: the least that is left out of one shard of two
MAX_RUNS_PER_COMMIT = 1.5  # with more, the runs may be shards

# For the index of each job whose selection is steady, the indexes of all the jobs with that selection.
Selections = Mapping[int, BitMap]


def steady_selections(jobs: Sequence[MergedJob]) -> Selections:
    """Group one platform's jobs by their selection."""
    by_command: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, merged in enumerate(jobs):
        if merged.selection and merged.job.origin is Origin.CI and not merged.job.fork:
            by_command[without_shard(merged.job.name), merged.selection.filters].append(index)
    groups = []
    for (_, filters), indexes in by_command.items():
        if _share_out_files([jobs[index] for index in indexes]):
            continue
        if filters:
            groups += _groups_under_one_command(jobs, indexes)
        else:
            groups += _groups_without_a_command(jobs, indexes)
    return {index: group for group in groups for index in group}


def _share_out_files(jobs: list[MergedJob]) -> bool:
    """Say whether jobs that ran side by side each had some of one file's tests, as the shards of a plugin do."""
    covered: dict[Hashable, BitMap] = defaultdict(BitMap)
    for merged in jobs:
        if covered[merged.attempt].intersect(merged.covered):
            return True
        covered[merged.attempt] |= BitMap(merged.covered)
    return False


def _groups_under_one_command(jobs: Sequence[MergedJob], indexes: list[int]) -> list[BitMap]:
    if len({jobs[index].job.name for index in indexes}) > 1:
        return [BitMap(indexes)]  # shards of whole files, whose counts say nothing
    groups = sorted(_groups_by_counts(jobs, indexes), key=BitMap.min)
    if groups and all(earlier.max() < later.min() for earlier, later in pairwise(groups)):
        return [BitMap(indexes)]  # the counts only jumped, as when many tests are added
    return groups  # they go back and forth, so something else selects too


def _groups_without_a_command(jobs: Sequence[MergedJob], indexes: list[int]) -> list[BitMap]:
    groups = _groups_by_counts(jobs, indexes)
    return [group for group in groups if not _may_be_shards([jobs[index] for index in group])]


def _groups_by_counts(jobs: Sequence[MergedJob], indexes: list[int]) -> list[BitMap]:
    """Group the jobs whose counts are alike. Return no group if the counts keep changing."""
    groups: list[BitMap] = []  # the one that was last added to comes last
    for index in indexes:
        group = BitMap()
        for position in reversed(range(len(groups))[-MAX_AT_ONCE:]):
            if _have_like_counts(jobs[groups[position].max()], jobs[index]):
                group = groups.pop(position)
                break
        group.add(index)
        groups.append(group)
    if len(groups) > max(MAX_AT_ONCE, MAX_CHANGES * len(indexes)):
        return []
    return groups


def _have_like_counts(earlier: MergedJob, later: MergedJob) -> bool:
    before = earlier.selection
    after = later.selection
    assert before and after
    if earlier.job.commit and earlier.job.commit == later.job.commit:
        return before == after  # the same code has the same tests
    drift = MAX_DRIFT * min(before.selected, after.selected)
    if abs(before.deselected - after.deselected) <= drift or abs(before.selected - after.selected) <= drift:
        return True
    # New tests make both counts grow, in step.
    has_grown = after.selected > before.selected and after.deselected > before.deselected
    return has_grown and abs(_share_left_out(after) - _share_left_out(before)) <= 2 * MAX_DRIFT


def _share_left_out(selection: Selection) -> float:
    return selection.deselected / max(1, selection.selected + selection.deselected)


def _may_be_shards(jobs: list[MergedJob]) -> bool:
    """Say whether jobs with equal counts may be shards. Each of those leaves out much, and one commit has several."""
    assert jobs[0].selection
    if _share_left_out(jobs[0].selection) < MIN_SHARD_SHARE:
        return False
    if any(without_shard(merged.job.name) != merged.job.name for merged in jobs):
        return True
    if not all(merged.job.commit for merged in jobs):
        return True  # nothing shows how many runs one commit had
    runs = {(merged.job.commit, merged.job.run) for merged in jobs}
    commits = {merged.job.commit for merged in jobs}
    return len(runs) > MAX_RUNS_PER_COMMIT * len(commits)
