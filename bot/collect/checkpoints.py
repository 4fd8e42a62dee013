"""What earlier collections did, kept in the history so that nothing is fetched twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.history.notes import RunNote, collected_runs
from bot.history.store import History
from bot.settings.load import Settings
from collectors.masking.text import mask_name
from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.source import CiRun, Download, FetchedJob

LOG_DAYS = 90  # for which GitHub keeps logs, unless it is told otherwise
# The settings that decide what is read of a run. When they change, what gave nothing before is asked for again.
_CHOICES = {"jobs", "branches", "pull_requests", "artifacts", "max_megabytes"}


class _StoredJob(NamedTuple):
    platform: str
    gap: str | None


class Checkpoints:
    """One source's notes and gaps in the history. Everything that a collection stores goes through here.

    Until a run has been read to the end, one gap on every platform stands for it.
    """

    def __init__(
        self, history: History, settings: Settings, source: str, since: datetime, only_run: str | None = None
    ) -> None:
        self._history = history
        self._note_kind = collected_runs(source)
        self._keep_notes_for = timedelta(days=settings.keep_days or LOG_DAYS)
        self._choices = _digest_of_choices(settings)
        self._notes = self._load_notes(only_run)

        states = history.job_states(since)
        # Not by platform: the settings may have renamed it since, and it is still the same job.
        self._stored_jobs = {
            (run, attempt, name): _StoredJob(platform, gap) for (run, attempt, platform, name), gap in states.items()
        }
        self._run_gaps = _gaps_of_whole_runs(states, since)

    def note(self, run: CiRun) -> RunNote:
        """Gives the run's note, for the caller to change and then to `save`."""
        return self._notes.setdefault(run.job.run, RunNote(choices=self._choices, time=run.job.time.timestamp()))

    def save(self, run: CiRun) -> None:
        self._note_kind.write(self._history, run.job.run, self.note(run))

    def left_to_do(self, run: CiRun, downloads: list[Download]) -> list[Download]:
        note = self.note(run)
        left = self._not_yet_done(run, downloads)
        if note.read or note.failures:  # a collection has been at this run, so the note is the whole story
            return left
        if any(download.job is None for download in left):  # an artifact needs to learn from all the logs
            return left
        # A pasted link or a killed collection may have stored some of its jobs.
        return [download for download in left if download.job and not self._was_read(download.job)]

    def store(self, fetched: FetchedJob) -> int:
        """Stores a job or its gap, and gives the number of new files."""
        job = self._as_stored(fetched.job)
        if fetched.gap:
            self._history.add_gap(job, fetched.gap)
            return 0
        return self._history.add(job, fetched.files, fetched.workflow)

    def open_gap(self, run: CiRun) -> None:
        if not self._run_gaps[run.job.run]:
            self._history.add_gap(run.job, "not read yet" if run.finished else "still running")
            self._run_gaps[run.job.run].append(run.job)

    def close_gap(self, run: CiRun) -> None:
        for gap in self._run_gaps.pop(run.job.run, ()):
            self._history.drop_gap(gap)

    def forget(self, is_unlisted: Callable[[str], bool], is_gone: Callable[[str], bool], since: datetime) -> None:
        """Drops the gaps of runs that were deleted, skipped or are no longer chosen, and the oldest notes.

        A run from before `since` keeps its gap: it only aged out before it could be read. `is_gone` may cost a request,
        so it is asked only about the gaps of unlisted runs.
        """
        for run, gaps in _gaps_of_whole_runs(self._history.job_states(since), since).items():
            if is_unlisted(run) and is_gone(run):
                for gap in gaps:
                    self._history.drop_gap(gap)
        oldest = min(since, datetime.now(UTC) - self._keep_notes_for).timestamp()
        for run, note in self._notes.items():
            if note.time < oldest and is_unlisted(run):
                self._note_kind.drop(self._history, run)

    def _load_notes(self, only_run: str | None) -> dict[str, RunNote]:
        if only_run:
            note = self._note_kind.read(self._history, only_run)
            stored = {only_run: note} if note else {}
        else:
            stored = self._note_kind.read_all(self._history)
        return {run: self._under_present_choices(note) for run, note in stored.items()}

    def _under_present_choices(self, note: RunNote) -> RunNote:
        if note.choices == self._choices:
            return note
        return RunNote(choices=self._choices, time=note.time, read=note.read, learnt=note.learnt)

    def _not_yet_done(self, run: CiRun, downloads: list[Download]) -> list[Download]:
        note = self.note(run)
        done = {*note.read, *note.passed_over}
        return [download for download in downloads if download.key not in done]

    def _find_stored(self, job: Job) -> _StoredJob | None:
        return self._stored_jobs.get((job.run, job.attempt, mask_name(job.name)))

    def _was_read(self, job: Job) -> bool:
        stored = self._find_stored(job)
        return stored is not None and stored.gap is None

    def _as_stored(self, job: Job) -> Job:
        """Gives a job the platform under which the history has it."""
        stored = self._find_stored(job)
        if stored is None:
            return job
        if stored.gap:
            return replace(job, platform=stored.platform)
        # With no other facts: what its log said of the code stands, when an artifact comes in a later collection.
        return Job(run=job.run, time=job.time, attempt=job.attempt, platform=stored.platform, name=job.name)


def _digest_of_choices(settings: Settings) -> str:
    choices = settings.collect.model_dump_json(include=_CHOICES)
    if settings.collect.jobs:
        # Older releases matched `workflow / job` against a run's own name, so what they passed over is asked for again.
        choices += "by workflow"
    return hashlib.sha256(choices.encode()).hexdigest()[:8]


def _gaps_of_whole_runs(job_keys: Iterable[tuple[str, int, str, str]], since: datetime) -> dict[str, list[Job]]:
    """Gives them by run, as jobs that have the right key and any time."""
    gaps = defaultdict(list)
    for run, attempt, platform, name in job_keys:
        if platform == EVERY_PLATFORM:
            gaps[run].append(Job(run=run, time=since, attempt=attempt, platform=platform, name=name))
    return gaps
