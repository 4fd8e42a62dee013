"""What one test's runs on one platform add up to, before any verdict is drawn from them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from pyroaring import BitMap

from bot.verdicts.evidence import Evidence, Platform, code_of
from bot.verdicts.model import Excuse, Sighting
from bot.verdicts.statistics import DOUBT
from collectors.records import Job, Origin

NEWS_AFTER = 3  # failures in a row


@dataclass(frozen=True, slots=True)
class Spell:
    """Jobs of one branch that failed in a row."""

    places: tuple[int, ...]
    by_chance: bool  # so long a row is likely enough, at the rate at which the test's other spells begin


class Record:
    def __init__(self, evidence: Evidence, platform: Platform) -> None:
        self.evidence, self.platform, self.results = evidence, platform, evidence.results
        self.clean = (evidence.passed | evidence.implied) & platform.trusted
        failed = BitMap([place for place, result in self.results.items() if result.failures])
        self.retried = BitMap([place for place in failed if self.results[place].passes])
        self.passing = self.clean | (self.retried & platform.trusted)
        self.flips = BitMap([place for place in failed & platform.trusted if self._passed_on_code_of(place)])
        self.excuses = {place: excuse for place in failed if (excuse := self._excuse(place))}
        self.failed = failed - BitMap(self.excuses)
        self.flips &= self.failed
        self.counted = (self.clean | self.failed) & platform.ci
        self.trials = (self.clean | self.failed) - platform.ci

    def job(self, place: int) -> Job:
        return self.platform.jobs[place].job

    def on_code_of(self, place: int) -> BitMap:
        return self.platform.same_code[code_of(self.job(place))]

    def _passed_on_code_of(self, place: int) -> bool:
        return self.passing.intersect(self.on_code_of(place))

    def _excuse(self, place: int) -> Excuse | None:
        job = self.job(place)
        if job.fork:
            return Excuse.FORK
        if self.platform.jobs[place].summary.outage:
            return Excuse.OUTAGE
        if job.edit and (job.origin is Origin.TRIAL or (job.origin is Origin.LOCAL and place not in self.flips)):
            return Excuse.EDIT
        return Excuse.PULL_REQUEST if job.pr is not None and place not in self.flips else None

    def tally(self, places: BitMap) -> tuple[int, int]:
        """Failed tries, and all tries."""
        results = [result for place, result in self.results.items() if place in places]
        failures = sum(result.failed_tries for result in results)
        return failures, failures + sum(result.passes for result in results) + len(places) - len(results)

    def sightings(self, places: Iterable[int]) -> tuple[Sighting, ...]:
        found = (
            Sighting(
                self.evidence.test,
                self.job(place),
                failure.signature,
                failure.fingerprint,
                failure.count,
                self.results[place].passes,
                failure.id,
                failure.seeds,
                self.results[place].seconds,
                self.excuses.get(place),
                place in self.flips,
                place in self._brief,
            )
            for place in places
            for failure in self.results[place].failures
        )
        return tuple(sorted(found, key=lambda sighting: sighting.job.time))

    @cached_property
    def brief_spells(self) -> list[list[Spell]]:
        """For each branch, those that may be chance."""
        branches = (branch for branch in self.platform.branches if branch.intersect(self.failed))
        return [[spell for spell in self.spells(branch) if spell.by_chance] for branch in branches]

    @cached_property
    def _brief(self) -> set[int]:
        return {spell.places[0] for spells in self.brief_spells for spell in spells}

    @cached_property
    def blind(self) -> BitMap:
        """Default-branch jobs that usually run the test, but do not say whether it passed: logs of dots alone."""
        if not self.platform.hides_passes:
            return BitMap()
        names = {self.job(place).name for place in self.failed & self.platform.default}
        usual = BitMap().union(*(self.platform.same_name[name] for name in names))
        return (usual & self.platform.hides_passes) - self.counted - self.evidence.skipped

    def spells(self, branch: BitMap, also_ended_by: BitMap | None = None) -> list[Spell]:
        """A job that passed on a retry is in no spell: it is evidence of its own."""
        if not (failed := (self.failed & branch) - self.retried):
            return []
        passing = (self.passing & branch) | (also_ended_by or BitMap())
        rows: dict[Hashable, list[int]] = defaultdict(list)
        for place in failed:
            rows[passing.rank(place)].append(place)
        rate = (len(rows) - 1) / (len(passing) + 1)
        likely = ((tuple(row), rate ** (len(row) - 1) >= DOUBT) for row in rows.values())
        return [Spell(row, by_chance and not self._is_news(row)) for row, by_chance in likely]

    def _is_news(self, row: tuple[int, ...]) -> bool:
        """However often a test flakes, that does not explain a row of one failure that it shows nowhere else."""
        if len(row) < NEWS_AFTER:
            return False
        ways = {self.results[place].failures[-1].fingerprint for place in row[-NEWS_AFTER:]}
        others = (self.results[place].failures for place in self.failed - BitMap(row))
        return len(ways) == 1 and not any(failure.fingerprint in ways for failures in others for failure in failures)

    @cached_property
    def default_spells(self) -> list[Spell]:
        return self.spells(self.platform.default, self.blind)


def up_to(places: BitMap, last: int) -> BitMap:
    kept = places.copy()
    kept.remove_range(last + 1, 2**32)
    return kept


def after(places: BitMap, last: int) -> BitMap:
    kept = places.copy()
    kept.remove_range(0, last + 1)
    return kept
