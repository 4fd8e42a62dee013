"""Like-named jobs of two workflows are one platform, yet their machines may differ.

So while a test fails in one workflow, its passes in another do not make it flaky.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pyroaring import BitMap

from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.jobs.positions import after, union_of, up_to
from bot.verdicts.model import IDLE_AFTER


class Workflows:
    """One platform's trusted jobs, by the GitHub Actions workflow that each belongs to."""

    def __init__(self, jobs: Sequence[MergedJob], on_code_of: Mapping[int, BitMap], default: BitMap) -> None:
        self._jobs = jobs
        self._on_code_of = on_code_of
        self._default = default
        self._by_workflow: dict[str, BitMap] = defaultdict(BitMap)
        for index in on_code_of:
            if workflow := jobs[index].workflow:
                self._by_workflow[workflow].add(index)
        self._in_any_workflow = union_of(self._by_workflow.values())

    def jobs_to_ignore(self, failed: BitMap, ran: BitMap) -> BitMap:
        """Return the jobs whose passes say nothing, given those in which a test failed and those in which it ran.

        They are the other workflows' jobs on a failure's code, and on the default branch until the failure's own
        workflow has run the test again.
        """
        found = BitMap()
        if len(self._by_workflow) < 2:
            return found
        for own in self._by_workflow.values():
            own_failures = failed & own
            if not own_failures:
                continue
            others = self._in_any_workflow - own
            own_runs = ran & own & self._default
            other_runs = others & self._default
            for index in own_failures:
                found |= others & self._on_code_of[index]
                if index in self._default:
                    found |= self._until_next_run(index, own_runs, other_runs)
        return found

    def _until_next_run(self, failure: int, own_runs: BitMap, other_runs: BitMap) -> BitMap:
        later_others = after(other_runs, failure)
        later_own = after(own_runs, failure)
        if later_own:
            return up_to(later_others, later_own.min())
        deadline = self._jobs[failure].job.time + IDLE_AFTER  # the workflow may have been deleted
        return BitMap([index for index in later_others if self._jobs[index].job.time <= deadline])
