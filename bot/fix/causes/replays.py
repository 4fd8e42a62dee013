"""Running a measured run again, to learn what its failure depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.fix.measure.runs import Measurement
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import ORIGINAL_SEED
from bot.trials.model import Trial, TrialRun

_SHARE = 0.15  # of the time that is left, for each trial


@dataclass(frozen=True)
class Replayer:
    """Repeats runs of one measurement."""

    session: MeasuringSession
    measurement: Measurement

    def replay(
        self,
        run: TrialRun,
        *,
        seeds: Sequence[int] = (),
        hash_seed: int | None = None,
        observers: Mapping[str, Any] | None = None,
    ) -> list[TrialRun]:
        """Makes the run again in a new process, or runs like it with these `seeds`. It gives those that ended."""
        trial = Trial(
            [run.test],
            seeds=seeds or [run.seed],
            hash_seed=hash_seed or run.hash_seed,
            offset_seeds=self.measurement.seed_varied and run is not self.measurement.original,
            observers=observers or {},
            workers=1,
            vetted=False,
        )
        return [again for again in self.session.run("Finding the cause", trial, _SHARE).runs if again.conclusive]

    def observe(self, run: TrialRun, observer: str) -> Any:
        """What one of the probe's observers reports of the run, if it fails again."""
        for again in self.replay(run, observers={observer: None}):
            if again.failed:
                return again.observed.get(observer)
        return None

    def seed_of(self, run: TrialRun) -> int:
        """The seed by which a refusal names the run."""
        return ORIGINAL_SEED if run is self.measurement.original else run.seed
