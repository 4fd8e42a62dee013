"""Fills the history from CI: lists each source's runs, and hands them to a `Collection`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bot.collect.checkpoints import Checkpoints
from bot.collect.collection import Collection, Progress, no_progress
from bot.collect.rereading import reread_logs
from bot.collect.reused_numbers import with_unique_runs
from bot.collect.sources import actions_source, jenkins_source, sources_of
from bot.collect.stored_listing import stored_listing
from bot.collect.summary import CollectSummary, SourceSummary, record_collection
from bot.history.store import History
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions.source import ActionsSource
from collectors.sources.http import OutOfQuota, shown
from collectors.sources.source import CiRun, CiSource


def collect(
    settings: Settings,
    history: History,
    github: str | None = None,
    jenkins: Sequence[str] = (),
    progress: Progress = no_progress,
) -> CollectSummary:
    """Adds what is new in the sources that are given, or else in those of the settings.

    A source that fails does not stop the others: its error is in the summary.
    """
    repository, jenkins_urls = sources_of(settings, github, jenkins)
    days = settings.collect.days
    if settings.keep_days:  # anything older would only be pruned again
        days = min(days, settings.keep_days)
    collector = _Collector(settings, history, datetime.now(UTC) - timedelta(days=days), progress)

    summaries = []
    if repository:
        summary = SourceSummary(repository)
        summaries.append(summary)
        with summary.catching_errors():
            collector.collect_actions(actions_source(settings, repository), summary)
    for url in jenkins_urls:
        summary = SourceSummary(shown(url))
        summaries.append(summary)
        with summary.catching_errors():
            source = jenkins_source(settings, url, own_jobs=jenkins, repository=repository)
            collector.collect(source, settings.github_repository, summary)

    if settings.keep_days:
        history.prune(settings.keep_days)
    total = CollectSummary.of(summaries)
    record_collection(history, total)
    return total


def collect_run(settings: Settings, history: History, run_id: int, github: str | None = None) -> CollectSummary:
    """Adds one Actions run at once, as when a webhook says that it has ended."""
    repository = github or settings.github_repository
    if not repository:
        raise UserError("which repository's run? Give --github OWNER/NAME, or set `repository` in flakewarden.toml")
    summary = SourceSummary(repository)
    with summary.catching_errors():
        source = actions_source(settings, repository)
        with closing(source.client):
            run = source.run(run_id)
            _claim(history, source, repository)
            if source.wants(run):
                checkpoints = Checkpoints(history, settings, source.name, _time_before(run), only_run=run.job.run)
                Collection(source, checkpoints, summary, settings.collect.downloads).read([run])
    return CollectSummary.of([summary])


@dataclass(frozen=True)
class _Collector:
    """What the sources of one collection share."""

    settings: Settings
    history: History
    since: datetime
    progress: Progress

    def collect_actions(self, source: ActionsSource, summary: SourceSummary) -> None:
        with stored_listing(self.history, source.listing):
            self.collect(source, source.name, summary)
        if not source.listing.complete and not summary.stopped:
            summary.stopped = "the quota left no room to list the oldest runs"

    def collect(self, source: CiSource, repository: str | None, summary: SourceSummary) -> None:
        with closing(source.client):
            runs = self._list_runs(source, summary)
            _claim(self.history, source, repository)  # only now, or a mistyped name would own the history
            oldest = min(map(_time_before, runs), default=self.since)
            checkpoints = Checkpoints(self.history, self.settings, source.name, oldest)
            if not summary.stopped:
                listed = {run.job.run for run in runs}
                checkpoints.forget(
                    is_unlisted=lambda run: run not in listed and source.has_listed(run),
                    is_gone=source.confirms_gone,
                    since=self.since,
                )
            Collection(source, checkpoints, summary, self.settings.collect.downloads).read(runs, self.progress)
            if not summary.stopped:
                for warning in reread_logs(self.history, self.settings, source, runs, oldest, self.progress):
                    summary.warn(warning)

    def _list_runs(self, source: CiSource, summary: SourceSummary) -> list[CiRun]:
        """Lists each run once, as far as the quota goes."""
        by_name: dict[str, CiRun] = {}
        try:
            for run in source.runs(self.since):
                by_name[run.job.run] = run
        except OutOfQuota as error:
            if not by_name:
                raise
            summary.stopped = str(error)
        runs = list(by_name.values())
        jobs = with_unique_runs(self.history, [run.job for run in runs])
        return [replace(run, job=job) for run, job in zip(runs, jobs, strict=True)]


def _claim(history: History, source: CiSource, repository: str | None) -> None:
    """Binds the history to the repository, and tells it the default branch if the source knows that."""
    if repository:
        history.claim(repository)
    if isinstance(source, ActionsSource) and source.default_branch:
        history.set_default_branch(source.default_branch)


def _time_before(run: CiRun) -> datetime:
    """Gives a time that is before the start of all the run's jobs."""
    return (run.created or run.job.time) - timedelta(days=1)
