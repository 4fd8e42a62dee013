"""Adds files, folders, archives and links to the history. Files are read on every core, and stored by one.

Each job is stored whole or not at all, and a file that its job already has adds nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from bot.collect.packing import PackedFile, Packer, Unpacker
from bot.history.job_time import seconds_of_files
from bot.settings.files import has_settings, project_root
from bot.settings.naming import DefaultNaming, Naming
from bot.support.environment import usable_cores
from bot.support.parallel import in_workers
from collectors.errors import UserError
from collectors.logs.unread import failed_job, has_unexplained_end
from collectors.masking.text import mask_name
from collectors.records import Flaw, Job, Outcome, ParsedFile, Problem, holds_tests, latest_believable_time
from collectors.sources.local.files import LogFile, read_file
from collectors.sources.local.manifest import Facts

if TYPE_CHECKING:  # it is slow to import, so `ingest` does that while its workers are already reading
    from bot.history.store import History

BATCH_BYTES = 1_000_000  # for less, starting workers takes longer than the reading
MAX_JOBS_IN_A_BATCH = 100
MAX_WORKERS = 32
MAX_BYTES_AHEAD = 200_000_000  # of files that are read and not yet stored
MAX_COPYING_PAUSE = timedelta(seconds=1)  # files written this soon after one another were copied together
_UNNAMED_FAILURES = Problem(
    Flaw.FAILED_JOB,
    "tests failed that it does not name, so it clears no test. Have the runner name them, or write a JUnit file",
)


@dataclass(frozen=True)
class JobFiles:
    """The files of one job, and what was said of it."""

    facts: Facts
    files: tuple[LogFile, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


@dataclass(kw_only=True)
class IngestSummary:
    """What an `ingest` read and stored."""

    jobs: int = 0
    files: int = 0
    new_files: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    problems: list[tuple[str, Problem]] = field(default_factory=list)  # each with its file's name
    loose_times: Counter[tuple[str, datetime]] = field(default_factory=Counter)  # of files with no run, by platform
    in_the_future: int = 0  # jobs

    def count(self, job: Job, files: Sequence[ParsedFile], new_files: int) -> None:
        self.jobs += 1
        self.files += len(files)
        self.new_files += new_files
        if job.is_loose_file:
            self.loose_times[job.platform, job.time] += 1
        if job.time > latest_believable_time():
            self.in_the_future += 1
        for file in files:
            outcomes = [result.outcome for result in file.results]
            self.passed += len(file.passed) + file.unnamed_passed + outcomes.count(Outcome.PASSED)
            self.failed += file.unnamed_failed + outcomes.count(Outcome.FAILED)
            self.skipped += len(file.skipped) + file.unnamed_skipped + outcomes.count(Outcome.SKIPPED)
        self.problems += _problems_of_job(files)

    @property
    def nothing_was_readable(self) -> bool:
        if self.files == 0 or self.passed + self.failed + self.skipped > 0:
            return False
        unreadable = sum(problem.flaw is Flaw.UNREADABLE for _, problem in self.problems)
        return unreadable >= self.files


def _problems_of_job(files: Sequence[ParsedFile]) -> list[tuple[str, Problem]]:
    problems = [(mask_name(file.name), problem) for file in files for problem in file.problems]
    # Beside a file with tests, one with none is only a stage such as set-up. And an unknown run says why it has none.
    if any(map(holds_tests, files)) or any(problem.flaw is Flaw.UNKNOWN_RUN for _, problem in problems):
        problems = [(name, problem) for name, problem in problems if problem.flaw is not Flaw.NO_TESTS]
    has_only_unnamed_failures = any(file.unnamed_failed for file in files) and not any(file.results for file in files)
    if not problems and has_only_unnamed_failures:
        problems = [(mask_name(file.name), _UNNAMED_FAILURES) for file in files if file.unnamed_failed]
    if not problems and has_unexplained_end(files):
        problems = [(mask_name(file.name), failed_job()) for file in files if file.job_failed]
    return problems


def ingest(
    groups: Sequence[JobFiles], links: Sequence[str], given: Facts, advance: Callable[[int], None]
) -> IngestSummary:
    """Stores the jobs of the files and the links. `advance` is told how many more files or links are done."""
    summary = IngestSummary()
    unpacker = Unpacker()
    batches = _in_batches(groups)
    with _reading(batches) as results:
        from bot.history.store import open_history

        settings = _naming()
        with open_history() as history:
            if settings.github_repository:
                history.claim(settings.github_repository)
            for batch, packed_jobs in zip(batches, results, strict=True):
                jobs = []
                for group, packed_files in zip(batch, packed_jobs, strict=True):
                    files = [unpacker.unpack(packed) for packed in packed_files]
                    jobs.append((_job_of(group, files, settings), files))
                for (job, files), new_files in zip(jobs, history.add_all(jobs), strict=True):
                    summary.count(job, files, new_files)
                    advance(len(files))
            for link in links:
                _ingest_link(link, given, settings, history, summary)
                advance(1)
    return summary


def group_by_job(files: Sequence[tuple[LogFile, Facts]]) -> list[JobFiles]:
    """Groups the files that name one run, attempt, platform and job. A file with no run is a job of its own."""
    times = _times_of_copying({file.modified for file, _ in files})
    groups: dict[object, list[tuple[LogFile, Facts]]] = {}
    for position, (file, facts) in enumerate(files):
        key = (facts.run, facts.attempt or 1, facts.platform, facts.job) if facts.run else position
        groups.setdefault(key, []).append((replace(file, modified=times[file.modified]), facts))

    jobs = []
    for group in groups.values():
        joint_facts = _joint_facts([facts for _, facts in group])
        jobs.append(JobFiles(joint_facts, tuple(file for file, _ in group)))
    return jobs


def overlay(base: Facts, given: Facts) -> Facts:
    """Gives the facts that `given` states, and those of `base` for the rest. If either says fork, it is one."""
    values = {fact.name: getattr(given, fact.name) for fact in fields(Facts)}
    stated = {name: value for name, value in values.items() if value is not None}
    stated["fork"] = base.fork or given.fork
    return replace(base, **stated)


def _times_of_copying(modified: set[datetime]) -> dict[datetime, datetime]:
    """Gives one time to files that were copied together: the order of copying is not that of their jobs."""
    times: dict[datetime, datetime] = {}
    previous = None
    for time in sorted(modified):
        if previous and time - previous < MAX_COPYING_PAUSE:
            times[time] = times[previous]
        else:
            times[time] = time
        previous = time
    return times


def _joint_facts(facts_of_files: list[Facts]) -> Facts:
    """Merges what a job's files were given with. The first to state a fact wins, but the time is the earliest."""
    joint = facts_of_files[0]
    for facts in facts_of_files[1:]:
        if joint.commit and facts.commit and joint.commit != facts.commit:
            raise UserError(
                f"run {joint.run} has two commits, {joint.commit} and {facts.commit}: give each its own run"
            )
        joint = overlay(facts, joint)
    times = [facts.time for facts in facts_of_files if facts.time]
    return replace(joint, time=min(times, default=None))


def _naming() -> Naming:
    if not has_settings(project_root()):
        return DefaultNaming()
    from bot.settings.load import load_settings  # pydantic takes as long to import as 20 MB of logs take to read

    return load_settings()


def _in_batches(groups: Sequence[JobFiles]) -> list[list[JobFiles]]:
    """Puts small jobs together. A batch is read by one worker, and stored in one transaction."""
    batches: list[list[JobFiles]] = []
    room = 0
    for group in groups:
        size = max(group.size, BATCH_BYTES // MAX_JOBS_IN_A_BATCH)
        if size > room:
            batches.append([])
            room = BATCH_BYTES
        batches[-1].append(group)
        room -= size
    return batches


@contextmanager
def _reading(batches: list[list[JobFiles]]) -> Iterator[Iterator[list[list[PackedFile]]]]:
    """Starts to read the files, and yields those of each batch in turn, job by job."""
    workers = min(usable_cores(), len(batches), MAX_WORKERS)
    # The workers go on while this process imports and opens the history, as far ahead as memory allows.
    largest = max((sum(group.size for group in batch) for batch in batches), default=0)
    ahead = MAX_BYTES_AHEAD // max(largest, BATCH_BYTES)
    with in_workers(partial(_read_in_worker, Packer()), batches, workers, waiting=ahead) as results:
        yield results


def _read_in_worker(packer: Packer, batch: list[JobFiles]) -> list[list[PackedFile]]:
    return [[packer.pack(_read(file)) for file in group.files] for group in batch]


def _read(file: LogFile) -> ParsedFile:
    parsed = read_file(file)
    if not parsed.digest:  # it could not be read, so its name has to tell it from its job's other files
        return replace(parsed, digest=f"unread:{ascii(mask_name(parsed.name))[-200:]}")
    return parsed


def _job_of(group: JobFiles, files: Sequence[ParsedFile], settings: Naming) -> Job:
    from bot.history.loose_files import run_of_loose_file

    facts = group.facts
    run = facts.run or run_of_loose_file(files[0].digest, facts.commit, facts.branch, facts.time, facts.pr, facts.url)
    return Job(
        run=run,
        time=facts.time or _time_of(group, files),
        attempt=facts.attempt or 1,
        platform=facts.platform or settings.platform_of(facts.job or ""),
        name=facts.job or "",
        branch=facts.branch and facts.branch.removeprefix("refs/heads/"),
        commit=facts.commit,
        pr=facts.pr,
        fork=bool(facts.fork),
        url=facts.url,
        seconds=seconds_of_files(files),
        conclusion="failure" if has_unexplained_end(files) else None,
    )


def _time_of(group: JobFiles, files: Sequence[ParsedFile]) -> datetime:
    """Gives the earliest time that the files state, or else the earliest at which one was written."""
    latest = latest_believable_time()  # a test machine's clock can be years off, and a log can claim any date
    if stated := [file.time for file in files if file.time and file.time <= latest]:
        return min(stated)
    return min(file.modified for file in group.files)


def _ingest_link(link: str, given: Facts, settings: Naming, history: "History", summary: IngestSummary) -> None:
    from bot.collect.reused_numbers import with_unique_runs
    from collectors.sources.links import read_link  # it brings in the network's libraries

    for linked_job, files in read_link(link, settings.platform_of, settings.github_repository):
        job = replace(
            linked_job,
            platform=given.platform or linked_job.platform,
            commit=given.commit or linked_job.commit,
            branch=given.branch or linked_job.branch,
            pr=given.pr or linked_job.pr,
            fork=linked_job.fork or bool(given.fork),
        )
        (job,) = with_unique_runs(history, [job])
        summary.count(job, files, new_files=history.add(job, files))
