"""A job whose failures have each been put down to something, and the time that its flakes cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.weekly.runs import FailedTest
from collectors.records import Flaw


class Blame(Enum):
    """What a failure is put down to. A job counts under the first of these that it has."""

    FLAKE = auto()
    OUTAGE = auto()
    BREAKAGE = auto()
    UNDECIDED = auto()
    PULL_REQUEST = auto()  # its own changes


class Cost(NamedTuple):
    """The time that flakes cost in one job."""

    lost_seconds: float
    is_known: bool = True  # False: its logs do not say, and it may be more
    undecided_seconds: float = 0.0  # lost as well, if its undecided failures were flakes


@dataclass(frozen=True, slots=True)
class BlamedJob:
    """A job with its failures, by what they were."""

    merged: MergedJob
    failures: Mapping[Blame, Sequence[FailedTest]]  # none of the lists is empty
    is_halted: bool  # run after run, it has been unable to collect its tests

    @property
    def flakes(self) -> Sequence[FailedTest]:
        return self.failures.get(Blame.FLAKE, ())

    @property
    def blame(self) -> Blame | None:
        """What the job counts under, or None if it shows no failure."""
        found = set(self.failures)
        if self.is_halted:
            found.add(Blame.BREAKAGE)
        if self.merged.summary.failed > len(self.merged.failed):  # its log only counts some
            found.add(Blame.UNDECIDED)
        return next((blame for blame in Blame if blame in found), None)

    @property
    def may_hide_a_flake(self) -> bool:
        """Whether it shows no flake, but has a failure that may be one, or could not have shown one."""
        if self.flakes:
            return False
        return Blame.UNDECIDED in self.failures or self.blame in (Blame.UNDECIDED, Blame.OUTAGE) or self.is_halted

    def cost(self) -> Cost:
        job = self.merged.job
        retries = self._cost_of_retries()
        failed = self.merged.summary.failed
        if not failed or job.conclusion == "success":  # `gate` may have kept it green
            return retries
        if self.is_halted or any(map(self._count_red, (Blame.OUTAGE, Blame.BREAKAGE, Blame.PULL_REQUEST))):
            return retries  # it was red anyway
        if job.seconds is None:
            return retries._replace(is_known=not self.flakes)
        if self._count_red(Blame.FLAKE) < failed:
            return retries._replace(undecided_seconds=max(job.seconds - retries.lost_seconds, 0))
        if self._may_hide_failures:
            return retries._replace(is_known=False)
        return Cost(job.seconds)

    def _cost_of_retries(self) -> Cost:
        retried = [flake.result for flake in self.flakes if not flake.result.failed]
        seconds = sum(result.failed_tries * (result.seconds or 0) for result in retried)
        return Cost(seconds, is_known=all(result.seconds is not None for result in retried))

    def _count_red(self, blame: Blame) -> int:
        return sum(failure.result.failed for failure in self.failures.get(blame, ()))

    @property
    def _may_hide_failures(self) -> bool:
        """Whether something else may have turned it red too. A run that stopped at a failure hides none."""
        return any(problem.flaw is not Flaw.STOPPED_EARLY for _, problem in self.merged.summary.problems)
