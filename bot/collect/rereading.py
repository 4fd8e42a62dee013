"""Downloads logs once more that an older release stored, for what it did not keep of them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.collect.checkpoints import Checkpoints
from bot.collect.collection import Collection, Progress
from bot.collect.summary import SourceSummary
from bot.history.store import History
from bot.settings.load import Settings
from collectors.records import READING
from collectors.sources.http import OutOfQuota, ServiceError
from collectors.sources.source import CiRun, CiSource, Download, FetchedJob


def reread_logs(
    history: History, settings: Settings, source: CiSource, runs: Sequence[CiRun], since: datetime, progress: Progress
) -> list[str]:
    """Reads the outdated logs of these runs again, and gives any warnings."""
    outdated = history.outdated_runs(since)
    wanted = [run for run in runs if run.job.run in outdated]
    checkpoints = _RereadingCheckpoints(history, settings, f"{source.name} again for reading {READING}", since)
    checkpoints.keep_notes_of({run.job.run for run in wanted})
    if not wanted:
        return []
    try:
        Collection(source, checkpoints, SourceSummary(source.name), settings.collect.downloads).read(wanted, progress)
    except OutOfQuota:  # the next collection takes up the rest
        return []
    except ServiceError as error:
        return [f"Logs that an older flakewarden stored could not be read again: {error}"]
    return []


class _RereadingCheckpoints(Checkpoints):
    """Adds no job, file or gap, whatever has become of a run since. It only replaces a file by the same bytes."""

    def left_to_do(self, run: CiRun, downloads: list[Download]) -> list[Download]:
        return [download for download in self._not_yet_done(run, downloads) if download.has_logs]

    def store(self, fetched: FetchedJob) -> int:
        if fetched.files:
            job = replace(self._as_stored(fetched.job), fork=fetched.job.fork)  # an older release trusted more
            self._history.refresh(job, fetched.files, fetched.workflow)
        return 0

    def open_gap(self, run: CiRun) -> None:
        pass

    def close_gap(self, run: CiRun) -> None:
        pass

    def keep_notes_of(self, runs: set[str]) -> None:
        """Drops the notes of all other runs."""
        for run in self._notes.keys() - runs:
            self._note_kind.drop(self._history, run)
