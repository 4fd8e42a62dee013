"""Files, folders, archives and links into the history. Files are read on every core, and stored by one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from bot.support.environment import usable_cores
from bot.support.parallel import in_workers
from collectors.errors import UserError
from collectors.masking.text import mask_name
from collectors.records import Flaw, Job, Outcome, ParsedFile, Problem, latest_believable_time
from collectors.sources.local.files import Facts, LogFile, read_file

if TYPE_CHECKING:
    from bot.history.store import History
    from bot.settings.load import Settings

PARALLEL_BYTES = 1_000_000  # for less, starting workers takes longer than the reading
RUSH = timedelta(seconds=1)


@dataclass(frozen=True)
class JobFiles:
    facts: Facts
    files: tuple[LogFile, ...]


@dataclass
class IngestSummary:
    jobs: int = 0
    files: int = 0
    new_files: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    loose_times: Counter[tuple[str, datetime]] = field(default_factory=Counter)  # of files with no run, by platform
    in_the_future: int = 0  # jobs

    def store(self, history: "History", job: Job, reports: Sequence[ParsedFile]) -> None:
        self.new_files += history.add(job, reports)
        self.jobs += 1
        if job.is_loose_file:
            self.loose_times[job.platform, job.time] += 1
        if job.time > latest_believable_time():
            self.in_the_future += 1
        self.files += len(reports)
        for report in reports:
            outcomes = [result.outcome for result in report.results]
            self.passed += len(report.passed) + report.unnamed_passed + outcomes.count(Outcome.PASSED)
            self.failed += report.unnamed_failed + outcomes.count(Outcome.FAILED)
            self.skipped += len(report.skipped) + report.unnamed_skipped + outcomes.count(Outcome.SKIPPED)
            self.problems += [(mask_name(report.name), problem) for problem in report.problems]

    @property
    def nothing_was_readable(self) -> bool:
        return sum(problem.flaw is Flaw.UNREADABLE for _, problem in self.problems) >= self.files > 0 and not (
            self.passed + self.failed + self.skipped
        )


def group_by_job(files: Sequence[tuple[LogFile, Facts]]) -> list[JobFiles]:
    """Files that name one run, attempt, platform and job belong together, and are stored together or not at all."""
    groups: dict[object, list[tuple[LogFile, Facts]]] = {}
    times = _times_of_copying({file.modified for file, _ in files})
    for number, (file, facts) in enumerate(files):
        file = replace(file, modified=times[file.modified])
        key = (facts.run, facts.attempt or 1, facts.platform, facts.job) if facts.run else number
        groups.setdefault(key, []).append((file, facts))
    return [
        JobFiles(_joint([facts for _, facts in group]), tuple(file for file, _ in group)) for group in groups.values()
    ]


def _times_of_copying(modified: set[datetime]) -> dict[datetime, datetime]:
    """One time for files that were written in a rush: the order in which they were copied is not that of their jobs."""
    times: dict[datetime, datetime] = {}
    previous = None
    for time in sorted(modified):
        times[time] = times[previous] if previous and time - previous < RUSH else time
        previous = time
    return times


def _joint(told: list[Facts]) -> Facts:
    facts = told[0]
    for other in told[1:]:
        if facts.commit and other.commit and facts.commit != other.commit:
            raise UserError(
                f"run {facts.run} has two commits, {facts.commit} and {other.commit}: give each its own run"
            )
        facts = overlay(other, facts)
    return replace(facts, time=min((each.time for each in told if each.time), default=None))


def overlay(base: Facts, given: Facts) -> Facts:
    """The given facts, and the base's for the rest. Once called a fork, always one."""
    stated = {name: value for name in Facts.__dataclass_fields__ if (value := getattr(given, name)) is not None}
    return replace(replace(base, **stated), fork=base.fork or given.fork)


def job_of(group: JobFiles, reports: Sequence[ParsedFile], settings: "Settings") -> Job:
    facts = group.facts
    latest = latest_believable_time()  # a test machine's clock can be years off, and a log can claim any date
    stated = [report.time for report in reports if report.time and report.time <= latest]
    return Job(
        run=facts.run or _own_run(facts, reports[0]),
        time=facts.time or min(stated or [file.modified for file in group.files]),
        attempt=facts.attempt or 1,
        platform=facts.platform or settings.platform_of(facts.job or ""),
        name=facts.job or "",
        branch=facts.branch and facts.branch.removeprefix("refs/heads/"),
        commit=facts.commit,
        pr=facts.pr,
        fork=bool(facts.fork),
        url=facts.url,
        seconds=max((report.seconds for report in reports if report.seconds), default=None),
    )


def _own_run(facts: Facts, report: ParsedFile) -> str:
    from bot.history.loose_files import run_of_loose_file  # late, as in `ingest`

    return run_of_loose_file(report.digest, facts.commit, facts.branch, facts.time, facts.pr, facts.url)


def _read_job(files: Sequence[LogFile]) -> list[tuple[ParsedFile, str]]:
    """Each report, with its passes apart as one text: that crosses between processes far quicker."""
    packed = []
    for report in map(read_file, files):
        report = replace(report, digest=report.digest or f"unread:{ascii(mask_name(report.name))[-200:]}")
        passes = "\0".join(report.passed)
        is_safe = bool(passes) and passes.count("\0") == len(report.passed) - 1
        packed.append((replace(report, passed=()), passes) if is_safe else (report, ""))
    return packed


@lru_cache(maxsize=2)  # one job often passes just what the one before did
def _unpack(passes: str) -> tuple[str, ...]:
    return tuple(passes.split("\0"))


def ingest(
    groups: Sequence[JobFiles], links: Sequence[str], given: Facts, advance: Callable[[int], None]
) -> IngestSummary:
    summary = IngestSummary()
    is_large = sum(file.size for group in groups for file in group.files) >= PARALLEL_BYTES
    workers = min(usable_cores(), len(groups), 32) if is_large else 1
    with in_workers(_read_job, (group.files for group in groups), workers) as read:
        from bot.history.store import open_history  # slow imports, made while the workers are already reading
        from bot.settings.load import load_settings

        settings = load_settings()
        with open_history() as history:
            if settings.github_repository:
                history.claim(settings.github_repository)
            for group, packed in zip(groups, read, strict=True):
                reports = [replace(report, passed=_unpack(passes)) if passes else report for report, passes in packed]
                summary.store(history, job_of(group, reports, settings), reports)
                advance(len(reports))
            for link in links:
                from bot.collect.reused_numbers import apart_from_namesakes  # it brings in the network's libraries

                for job, reports in _read_link(link, given, settings):
                    (job,) = apart_from_namesakes(history, [job])
                    summary.store(history, job, reports)
                advance(1)
    return summary


def _read_link(link: str, given: Facts, settings: "Settings") -> Iterator[tuple[Job, list[ParsedFile]]]:
    from collectors.sources.links import read_link

    for job, reports in read_link(link, settings.platform_of, settings.github_repository):
        stated = {name: value for name in ("platform", "commit", "branch", "pr") if (value := getattr(given, name))}
        yield replace(job, **stated, fork=job.fork or bool(given.fork)), reports
