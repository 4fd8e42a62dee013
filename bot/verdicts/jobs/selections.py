"""Which jobs chose their tests in the same way. Nearly every real job deselects some, as with `-m "not slow"`."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from pyroaring import BitMap

from bot.verdicts.jobs.merging import MergedJob
from collectors.platforms import without_shard
from collectors.records import Origin, Selection

DRIFT = 0.02  # of the selected tests: what a count may change by from one job to the next
AT_ONCE = 3  # selections that the jobs of one name may take turns with
MAX_CHANGES = 0.3  # of the jobs: past this, two equal counts are chance
SHARD_SHARE = 0.4  # deselected: the least that is left out of one shard of two


def steady_selections(jobs: Sequence[MergedJob]) -> dict[int, BitMap]:
    """For the place of each job whose selection is steady, the places of all the jobs with that selection."""
    by_job: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, each in enumerate(jobs):
        if each.selection and each.job.origin is Origin.CI and not each.job.fork:
            by_job[without_shard(each.job.name), each.selection.filters].append(place)
    groups = []
    for (_, filters), places in by_job.items():
        if not _share_out_files([jobs[place] for place in places]):
            groups += _under_one_command(jobs, places) if filters else _without_a_command(jobs, places)
    return {place: group for group in groups for place in group}


def _share_out_files(jobs: list[MergedJob]) -> bool:
    """Whether jobs that ran side by side each had some of one file's tests, as the shards of a plugin do."""
    covered: dict[Hashable, BitMap] = defaultdict(BitMap)
    for each in jobs:
        if covered[each.attempt].intersect(each.covered):
            return True
        covered[each.attempt] |= BitMap(each.covered)
    return False


def _under_one_command(jobs: Sequence[MergedJob], places: list[int]) -> list[BitMap]:
    """The counts may jump, as when many tests are added. If they go back and forth, something else selects too."""
    if len({jobs[place].job.name for place in places}) > 1:
        return [BitMap(places)]  # shards of whole files, whose counts say nothing
    groups = sorted(_by_their_counts(jobs, places), key=BitMap.min)
    if groups and all(earlier.max() < later.min() for earlier, later in pairwise(groups)):
        return [BitMap(places)]
    return groups


def _without_a_command(jobs: Sequence[MergedJob], places: list[int]) -> list[BitMap]:
    groups = _by_their_counts(jobs, places)
    return [group for group in groups if not _may_be_shards([jobs[place] for place in group])]


def _by_their_counts(jobs: Sequence[MergedJob], places: list[int]) -> list[BitMap]:
    groups: list[BitMap] = []  # the one that was last added to comes last
    for place in places:
        alike = (group for group in reversed(groups[-AT_ONCE:]) if _are_alike(jobs[group.max()], jobs[place]))
        group = next(alike, BitMap())
        groups[-AT_ONCE:] = [*(other for other in groups[-AT_ONCE:] if other is not group), group]
        group.add(place)
    return groups if len(groups) <= max(AT_ONCE, MAX_CHANGES * len(places)) else []


def _are_alike(earlier: MergedJob, later: MergedJob) -> bool:
    before, after = earlier.selection, later.selection
    assert before and after
    if earlier.job.commit and earlier.job.commit == later.job.commit:
        return before == after
    drift = DRIFT * min(before.selected, after.selected)
    if abs(before.deselected - after.deselected) <= drift or abs(before.selected - after.selected) <= drift:
        return True
    has_grown = after.selected > before.selected and after.deselected > before.deselected
    return has_grown and abs(_left_out(after) - _left_out(before)) <= 2 * DRIFT


def _left_out(selection: Selection) -> float:
    return selection.deselected / max(1, selection.selected + selection.deselected)


def _may_be_shards(jobs: list[MergedJob]) -> bool:
    """Shards have equal counts too. Each leaves out much, and one commit has several."""
    assert jobs[0].selection
    if _left_out(jobs[0].selection) < SHARD_SHARE:
        return False
    if any(without_shard(each.job.name) != each.job.name or not each.job.commit for each in jobs):
        return True
    runs = {(each.job.commit, each.job.run) for each in jobs}
    commits = {commit for commit, _ in runs}
    return len(runs) > 1.5 * len(commits)
