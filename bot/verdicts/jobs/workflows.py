"""Like-named jobs of two workflows are one platform, yet their machines may differ.

So while a test fails in one workflow, its passes in another do not make it flaky.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pyroaring import BitMap

from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.jobs.positions import after, up_to
from bot.verdicts.model import IDLE_AFTER


class Workflows:
    def __init__(self, jobs: Sequence[MergedJob], on_code_of: Mapping[int, BitMap], default: BitMap) -> None:
        self._jobs, self._on_code_of, self._default = jobs, on_code_of, default
        self._places: dict[str, BitMap] = defaultdict(BitMap)
        for place in on_code_of:
            if workflow := jobs[place].workflow:
                self._places[workflow].add(place)
        self._known = BitMap().union(BitMap(), *self._places.values())

    def elsewhere(self, failed: BitMap, ran: BitMap) -> BitMap:
        """The other workflows' jobs on a failure's code, and on the default branch until its own has run it again."""
        found = BitMap()
        if len(self._places) < 2:
            return found
        for own in self._places.values():
            own_failures = failed & own
            if not own_failures:
                continue
            others = self._known - own
            own_runs = ran & own & self._default
            other_runs = others & self._default
            for place in own_failures:
                found |= others & self._on_code_of[place]
                if place in self._default:
                    found |= self._until_next_run(place, own_runs, other_runs)
        return found

    def _until_next_run(self, place: int, own: BitMap, others: BitMap) -> BitMap:
        between, later = after(others, place), after(own, place)
        if later:
            return up_to(between, later.min())
        gives_up = self._jobs[place].job.time + IDLE_AFTER  # the workflow may have been deleted
        return BitMap([other for other in between if self._jobs[other].job.time <= gives_up])
