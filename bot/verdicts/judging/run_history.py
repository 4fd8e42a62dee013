"""What one test's runs on one platform add up to, before any verdict is drawn from them."""

from collections.abc import Iterable

from pyroaring import BitMap

from bot.verdicts.jobs.platform import JobsOfTest, PlatformJobs
from bot.verdicts.judging.streaks import FailureStreak, find_spells
from bot.verdicts.model import Excuse, Occurrence
from collectors.records import Job, Origin

NEWS_AFTER = 3  # failures in a row


class RunHistory:
    def __init__(self, evidence: JobsOfTest, platform: PlatformJobs, broken_after: int) -> None:
        self.evidence, self.platform, self.results = evidence, platform, evidence.results
        self.clean = (evidence.passed | evidence.implied) & platform.trusted
        failed = BitMap([place for place, result in self.results.items() if result.failures])
        self.retried = BitMap([place for place in failed if self.results[place].passes])
        self.passing = self.clean | (self.retried & platform.trusted)
        trusted = failed & platform.trusted
        self.flips = BitMap([place for place in trusted if self.passing.intersect(platform.on_code_of[place])])
        self.excuses = {place: excuse for place in failed - platform.default if (excuse := self._excuse(place))}
        self.failed = failed - BitMap(self.excuses)
        self.counted = (self.clean | self.failed) & platform.ci
        self.trials = (self.clean | self.failed) - platform.ci
        self._many_tries = [
            (place, result) for place, result in self.results.items() if result.failed_tries + result.passes != 1
        ]
        self._failed_once = failed - BitMap([place for place, _ in self._many_tries])
        self.default_spells = self._spells(platform.default, evidence.unclear)
        self.breakages = [
            spell for spell in self.default_spells if len(spell.places) >= broken_after and not spell.by_chance
        ]
        self.flips &= self.failed
        for breakage in self.breakages:
            self.flips -= self._flips_of_the_machine(breakage)
        self.brief_spells = self._brief_spells()

    @property
    def while_broken(self) -> BitMap:
        """The jobs of all its breakages."""
        return BitMap([place for spell in self.breakages for place in spell.places])

    def job(self, place: int) -> Job:
        return self.platform.jobs[place].job

    def on_code_of(self, place: int) -> BitMap:
        return self.platform.on_code_of[place]

    def _excuse(self, place: int) -> Excuse | None:
        job = self.job(place)
        if job.fork:
            return Excuse.FORK
        if place in self.platform.outages:
            return Excuse.OUTAGE
        if job.edit and (job.origin is Origin.TRIAL or (job.origin is Origin.LOCAL and place not in self.flips)):
            return Excuse.EDIT
        return Excuse.PULL_REQUEST if job.pr is not None and place not in self.flips else None

    def _flips_of_the_machine(self, breakage: FailureStreak) -> BitMap:
        """A driver's upgrade breaks a commit that has passed, and its repair mends one that has failed: no flake."""
        is_mass_failure = self.platform.lasting_mass_failures.intersect(BitMap(breakage.places))
        if not is_mass_failure and len({self.on_code_of(place).min() for place in breakage.places}) == 1:
            return BitMap()
        found = BitMap()
        for place in self.flips & BitMap(breakage.places):
            passes = self.passing & self.on_code_of(place)
            was_rerun = any(self.job(other).run == self.job(place).run for other in passes)
            if is_mass_failure or (passes <= self.clean & self.platform.ci and not was_rerun):
                found.add(place)
        return found

    def tally(self, places: BitMap) -> tuple[int, int]:
        """Failed tries, and all tries."""
        failures, runs = places.intersection_cardinality(self._failed_once), len(places)
        for place, result in self._many_tries:
            if place in places:
                failures += result.failed_tries
                runs += result.failed_tries + result.passes - 1
        return failures, runs

    def sightings(self, places: Iterable[int]) -> tuple[Occurrence, ...]:
        brief = {spell.places[0] for spells in self.brief_spells for spell in spells}
        found = []
        for place in places:
            result, job = self.results[place], self.job(place)
            for failure in result.failures:
                sighting = Occurrence(
                    test=self.evidence.test,
                    job=job,
                    signature=failure.signature,
                    fingerprint=failure.fingerprint,
                    failures=failure.count,
                    passes=result.passes,
                    failure_id=failure.id,
                    seeds=failure.seeds,
                    seconds=result.seconds,
                    excuse=self.excuses.get(place),
                    flip=place in self.flips,
                    brief=place in brief,
                )
                found.append(sighting)
        return tuple(sorted(found, key=lambda sighting: sighting.job.time))

    def _brief_spells(self) -> list[list[FailureStreak]]:
        """For each branch, those that may be chance. Only a pass that is known sets two of them apart."""
        by_branch = []
        for branch in self.platform.branches:
            if branch is self.platform.default and not self.evidence.unclear:
                by_branch.append(self.default_spells)
            elif branch.intersect(self.failed):
                by_branch.append(self._spells(branch, BitMap()))
        return [[spell for spell in spells if spell.by_chance] for spells in by_branch]

    def _spells(self, branch: BitMap, also_ended_by: BitMap) -> list[FailureStreak]:
        """A job that passed on a retry is in no spell: it is evidence of its own."""
        spells = find_spells((self.failed & branch) - self.retried, (self.passing & branch) | also_ended_by)
        return [FailureStreak(spell.places, False) if self._is_news(spell.places) else spell for spell in spells]

    def _is_news(self, row: tuple[int, ...]) -> bool:
        """However often a test flakes, that does not explain a row of one failure that it shows nowhere else."""
        if len(row) < NEWS_AFTER:
            return False
        ways = {self.results[place].failures[-1].fingerprint for place in row[-NEWS_AFTER:]}
        others = (self.results[place].failures for place in self.failed - BitMap(row))
        return len(ways) == 1 and not any(failure.fingerprint in ways for failures in others for failure in failures)
