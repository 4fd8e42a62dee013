"""Everything that a snapshot of the history shows: verdicts, causes and the state of its jobs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property

from pyroaring import BitMap

from bot.settings import Settings
from bot.verdicts.evidence import Evidence, Platform
from bot.verdicts.identity import parts
from bot.verdicts.judging import judge
from bot.verdicts.merging import MergedJob, Tests, merge_job
from bot.verdicts.model import Cause, JobSummary, Mark, Run, Sighting, State, Verdict
from bot.verdicts.record import Record
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.records import EVERY_PLATFORM, Job, Origin

_SEVERITY = {state: rank for rank, state in enumerate(State)}


class Assessment:
    """Worked out when first asked for, from the snapshot and the settings alone."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._settings = settings.verdicts
        self._tests = Tests(snapshot)
        self.test_count = self._tests.count
        self.default_branch = settings.default_branch or snapshot.default_branch or _usual_branch(snapshot)
        merged = [merge_job(stored, self._tests, self.default_branch, self._settings) for stored in snapshot.jobs]
        self.jobs: list[JobSummary] = sorted((each.summary for each in merged), key=lambda s: (s.job.time, s.job.key))
        self.as_of = _newest_time([summary.job for summary in self.jobs])
        names = sorted({each.job.platform for each in merged} - {EVERY_PLATFORM})
        by_platform: dict[str, list[MergedJob]] = {name: [] for name in names}
        for each in _in_order_of_code(merged):
            for name in names if each.job.platform == EVERY_PLATFORM else [each.job.platform]:
                by_platform[name].append(each)
        self._platforms = {
            name: Platform(name, jobs, self._tests.spellings, snapshot.paths) for name, jobs in by_platform.items()
        }

    @property
    def platforms(self) -> list[str]:
        return list(self._platforms)

    @cached_property
    def _failing(self) -> dict[tuple[str, str], tuple[Evidence, Verdict]]:
        return {
            (evidence.test, platform.name): (evidence, self._judge(evidence, platform))
            for platform in self._platforms.values()
            for evidence in platform.evidence(platform.failing_tests())
        }

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """Of each test and platform that failed outside an outage, worst first. Some of them are stable."""
        return sorted((verdict for _, verdict in self._failing.values()), key=_worst_first)

    def all_verdicts(self) -> Iterator[Verdict]:
        yield from self.verdicts
        for platform in self._platforms.values():
            others = platform.evidence(platform.known - platform.failing_tests())
            yield from sorted((self._judge(evidence, platform) for evidence in others), key=_worst_first)

    @cached_property
    def causes(self) -> list[Cause]:
        """Of the tests that are not stable, the most frequent first."""
        unstable = (verdict for verdict in self.verdicts if verdict.state is not State.STABLE)
        return group_causes(sighting for verdict in unstable for sighting in verdict.sightings)

    @cached_property
    def ongoing_outages(self) -> list[JobSummary]:
        """The default branch's jobs whose newest run is an outage. It counts against no test, so it must be shown."""
        newest = {
            (summary.job.platform, summary.job.name): summary
            for summary in self.jobs
            if summary.on_default_branch and summary.job.origin is Origin.CI and summary.passed + summary.failed
        }
        return [summary for summary in newest.values() if summary.outage]

    def verdict(self, test: str, platform: str) -> Verdict | None:
        """Of any test, under any spelling on record. None if no job of that platform names it."""
        evidence = self._evidence(test, platform)
        return self._judge(evidence, self._platforms[platform]) if evidence else None

    def verdicts_of(self, test: str) -> list[Verdict]:
        return sorted(filter(None, (self.verdict(test, platform) for platform in self._platforms)), key=_worst_first)

    def timeline(self, test: str, platform: str, limit: int | None = None) -> list[Run]:
        """The jobs that tell of the test, or the newest `limit` of them, in the order of their code."""
        if not (evidence := self._evidence(test, platform)):
            return []
        record = Record(evidence, self._platforms[platform])
        failed = record.failed | BitMap(record.excuses)
        marks = [(Mark.RETRIED, record.retried), (Mark.FAILED, failed), (Mark.PASSED, evidence.passed)]
        marks += [(Mark.IMPLIED, evidence.implied), (Mark.SKIPPED, evidence.skipped)]
        shown = BitMap(list(BitMap().union(*(places for _, places in marks)))[-(limit or 0) :])
        marked = {place: mark for mark, places in reversed(marks) for place in places & shown}
        return [Run(record.job(place), marked[place], place in record.counted) for place in shown]

    def find(self, text: str) -> list[str]:
        """The tests that a person may mean: by a spelling, else by the end of one, else by any part of one."""
        spellings = self._tests.spellings
        if text in self._numbers:
            return [spellings[self._numbers[text]]]
        wanted = parts(text if "::" in text or "[" in text else text.replace(".", "::"))
        near = {test: number for test, number in self._numbers.items() if wanted[-1] in test}
        found = {number for test, number in near.items() if parts(test)[-len(wanted) :] == wanted}
        found = found or {number for test, number in near.items() if wanted[-len(parts(test)) :] == parts(test)}
        found = found or {number for test, number in self._numbers.items() if text in test}
        return sorted(spellings[number] for number in found)

    def find_one(self, text: str) -> str:
        found = self.find(text)
        if not found:
            raise UserError(f"no test in the history is called {text}. `flakewarden status --all` lists them")
        if len(found) > 1:
            raise UserError(f"{text} fits {len(found):,} tests. Name one:\n  " + "\n  ".join(found[:20]))
        return found[0]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {test: self._tests.number(spelling) for spelling, test in self._tests.spellings.items()}

    def _evidence(self, test: str, platform: str) -> Evidence | None:
        if "_failing" in self.__dict__ and (test, platform) in self._failing:
            return self._failing[test, platform][0]
        if test not in self._numbers or platform not in self._platforms:
            return None
        evidence = next(self._platforms[platform].evidence(BitMap([self._numbers[test]])))
        return evidence if evidence.passed or evidence.skipped or evidence.results else None

    def _judge(self, evidence: Evidence, platform: Platform) -> Verdict:
        return judge(Record(evidence, platform), self._settings, self.as_of)


def cause_key(sighting: Sighting) -> str:
    """A generic failure groups nothing: it is a cause of its own test alone."""
    if sighting.fingerprint:
        return sighting.fingerprint
    words = f"{sighting.signature.kind} {sighting.test}"
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]


def group_causes(sightings: Iterable[Sighting]) -> list[Cause]:
    groups = defaultdict(list)
    for sighting in sorted(sightings, key=lambda each: (each.job.time, each.test, each.job.platform)):
        groups[cause_key(sighting)].append(sighting)
    causes = [Cause(key, not alike[0].fingerprint, tuple(alike)) for key, alike in groups.items()]
    return sorted(causes, key=lambda cause: (-len(cause.sightings), cause.key))


def _worst_first(verdict: Verdict) -> tuple[int, float, str, str]:
    """By the rate's lower bound, so that 1 failure in 2 runs does not outrank 40 in 200."""
    return _SEVERITY[verdict.state], -(verdict.interval or (0.0,))[0], verdict.test, verdict.platform


def _usual_branch(snapshot: Snapshot) -> str:
    seen = {stored.job.branch for stored in snapshot.jobs if stored.job.pr is None and not stored.job.fork}
    return "master" if "master" in seen and "main" not in seen else "main"


def _newest_time(jobs: list[Job]) -> datetime:
    in_ci = [job for job in jobs if job.origin is Origin.CI and not job.fork]
    return max((job.time for job in in_ci or jobs), default=datetime.fromtimestamp(0, UTC))


def _in_order_of_code(jobs: list[MergedJob]) -> list[MergedJob]:
    """By when CI first ran each commit: a late rerun of an old commit says nothing about the newest."""

    def code(each: MergedJob) -> tuple[object, ...]:
        job = each.job
        return each.summary.on_default_branch or job.branch, job.pr, job.fork, job.commit or job.run

    first_seen: dict[tuple[object, ...], datetime] = {}
    for each in sorted(jobs, key=lambda each: each.job.time):
        if each.job.origin is Origin.CI:
            first_seen.setdefault(code(each), each.job.time)

    def order(each: MergedJob) -> tuple[object, ...]:
        job = each.job  # where times are equal, run 9 comes before run 10
        return first_seen.get(code(each), job.time), job.time, len(job.run), job.key

    return sorted(jobs, key=order)
