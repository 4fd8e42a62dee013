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
    """Gives warnings. What the quota leaves undone is taken up by the next collection."""
    outdated = history.outdated_runs(since)
    wanted = [run for run in runs if run.job.run in outdated]
    memory = _Rereading(history, settings, f"{source.name} again for reading {READING}", since)
    memory.keep_only({run.job.run for run in wanted})
    if not wanted:
        return []
    try:
        Collection(source, memory, SourceSummary(source.name), settings.collect.downloads).read(wanted, progress)
    except OutOfQuota:
        return []
    except ServiceError as error:
        return [f"Logs that an older flakewarden stored could not be read again: {error}"]
    return []


class _Rereading(Checkpoints):
    """It adds no job, file or gap, whatever has become of a run since: it only replaces files by the same bytes."""

    def left_to_do(self, run: CiRun, steps: list[Download]) -> list[Download]:
        done = {*self.note(run).read, *self.note(run).passed_over}
        return [step for step in steps if step.has_logs and step.key not in done]

    def store(self, reading: FetchedJob) -> int:
        if reading.reports:
            job = replace(self.as_stored(reading.job), fork=reading.job.fork)  # an older release trusted more
            self._history.refresh(job, reading.reports, reading.workflow)
        return 0

    def open_gap(self, run: CiRun) -> None:
        pass

    def close_gap(self, run: CiRun) -> None:
        pass

    def keep_only(self, runs: set[str]) -> None:
        for run in self._notes.keys() - runs:
            self._kind.drop(self._history, run)
