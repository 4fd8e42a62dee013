"""What earlier collections did, kept in the history so that nothing is fetched twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.history.notes import RunNote, collected_runs, listed_pages
from bot.history.store import History
from bot.settings.load import Settings
from collectors.masking.text import mask_name
from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.listing import RunListing
from collectors.sources.source import CiRun, Download, FetchedJob

LOG_DAYS = 90  # for which GitHub keeps logs, unless it is told otherwise
_CHOICES = {"jobs", "branches", "pull_requests", "artifacts", "max_megabytes"}


class Checkpoints:
    def __init__(self, history: History, settings: Settings, source: str, since: datetime, only: str | None = None):
        self._history = history
        self._kind = collected_runs(source)
        self._choices = hashlib.sha256(settings.collect.model_dump_json(include=_CHOICES).encode()).hexdigest()[:8]
        stored = {only: self._kind.read(history, only)} if only else self._kind.read_all(history)
        self._notes = {run: self._current(note) for run, note in stored.items() if note}
        states = history.job_states(since)
        # Not by platform: the settings may have renamed it since, and it is still the same job.
        self._jobs = {(key[0], key[1], key[3]): (key[2], gap) for key, gap in states.items()}
        self._run_gaps = _run_gaps(states, since)
        self._kept = timedelta(days=settings.keep_days or LOG_DAYS)

    def note(self, run: CiRun) -> RunNote:
        return self._notes.setdefault(run.job.run, RunNote(self._choices, run.job.time.timestamp()))

    def left_to_do(self, run: CiRun, steps: list[Download]) -> list[Download]:
        note = self.note(run)
        left = [step for step in steps if step.key not in note.read and step.key not in note.passed_over]
        if note.read or note.failures or not all(step.job for step in left):
            return left
        # A pasted link or a killed collection has stored some jobs, and no step needs to learn from their logs.
        return [step for step in left if step.job and not self._is_stored(step.job)]

    def _is_stored(self, job: Job) -> bool:
        stored = self._jobs.get(_identity(job))
        return bool(stored and stored[1] is None)

    def as_stored(self, job: Job) -> Job:
        if not (stored := self._jobs.get(_identity(job))):
            return job
        platform, gap = stored
        # What its log said of the code stands, when an artifact comes in a later collection.
        return replace(job, platform=platform) if gap else Job(job.run, job.time, job.attempt, platform, job.name)

    def store(self, reading: FetchedJob) -> int:
        job = self.as_stored(reading.job)
        if reading.gap:
            self._history.add_gap(job, reading.gap)
            return 0
        return self._history.add(job, reading.reports, reading.workflow)

    def open_gap(self, run: CiRun) -> None:
        if not self._run_gaps[run.job.run]:
            self._history.add_gap(run.job, "not read yet" if run.finished else "still running")
            self._run_gaps[run.job.run].append(run.job)

    def close_gap(self, run: CiRun) -> None:
        for gap in self._run_gaps.pop(run.job.run, ()):
            self._history.drop_gap(gap)

    def save(self, run: CiRun) -> None:
        self._kind.write(self._history, run.job.run, self.note(run))

    def forget(self, is_gone: Callable[[str], bool], since: datetime) -> None:
        """Runs that were deleted, skipped or are no longer chosen leave no gap; those that aged out do."""
        for run, gaps in _run_gaps(self._history.job_states(since), since).items():
            for gap in gaps if is_gone(run) else ():
                self._history.drop_gap(gap)
        oldest = min(since, datetime.now(UTC) - self._kept).timestamp()
        for run, note in self._notes.items():
            if note.time < oldest and is_gone(run):
                self._kind.drop(self._history, run)

    def _current(self, note: RunNote) -> RunNote:
        if note.choices == self._choices:
            return note
        return RunNote(self._choices, note.time, read=note.read, learnt=note.learnt)


def _identity(job: Job) -> tuple[str, int, str]:
    return job.run, job.attempt, mask_name(job.name)


def _run_gaps(keys: Iterable[tuple[str, int, str, str]], since: datetime) -> dict[str, list[Job]]:
    gaps = defaultdict(list)
    for run, attempt, platform, name in keys:
        if platform == EVERY_PLATFORM:
            gaps[run].append(Job(run, since, attempt, platform, name))
    return gaps


def load_listing(history: History, api: GitHubApi) -> RunListing:
    notes = listed_pages(api.repository).read_all(history)
    return RunListing(api, notes.pop("cuts", {}).get("cuts"), notes)


def save_listing(history: History, listing: RunListing, before: dict[str, Any]) -> None:
    kind = listed_pages(listing.api.repository)
    for key in before.keys() - listing.pages.keys():
        kind.drop(history, key)
    for key, page in listing.pages.items():
        if page is not before.get(key):
            kind.write(history, key, page)
    if listing.cuts or before:
        kind.write(history, "cuts", {"cuts": listing.cuts})
