"""Filling the history from CI."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.collect.checkpoints import Checkpoints, load_listing, save_listing
from bot.collect.collection import Collection, Progress, no_progress
from bot.collect.rereading import reread_logs
from bot.collect.reused_numbers import apart_from_namesakes
from bot.collect.sources import actions_source, has_sources, jenkins_source, sources_of
from bot.collect.summary import CollectSummary, SourceSummary, record
from bot.history.store import History
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions.source import ActionsSource
from collectors.sources.http import OutOfQuota, shown
from collectors.sources.source import CiRun, CiSource

__all__ = ["CollectSummary", "collect", "collect_run", "has_sources"]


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
    repository, jobs = sources_of(settings, github, jenkins)
    since = datetime.now(UTC) - timedelta(days=min(settings.collect.days, settings.keep_days or settings.collect.days))
    parts = []
    if repository:
        parts.append(part := SourceSummary(repository))
        with part.catching():
            _collect_actions(settings, history, repository, since, part, progress)
    for url in jobs:
        parts.append(part := SourceSummary(shown(url)))
        with part.catching():
            source = jenkins_source(settings, url, jenkins, repository)
            _collect(settings, history, source, settings.github_repository, since, part, progress)
    if settings.keep_days:
        history.prune(settings.keep_days)
    return record(history, CollectSummary.of(parts))


def collect_run(settings: Settings, history: History, run_id: int, github: str | None = None) -> CollectSummary:
    """One Actions run at once, as when a webhook says that it has ended."""
    repository = github or settings.github_repository
    if not repository:
        raise UserError("which repository's run? Give --github OWNER/NAME, or set `repository` in flakewarden.toml")
    part = SourceSummary(repository)
    with part.catching():
        source = actions_source(settings, repository)
        with closing(source.client):
            run = source.run(run_id)
            _claim(history, source, repository)
            if source.wants(run):
                memory = Checkpoints(history, settings, source.name, _created(run), only=run.job.run)
                Collection(source, memory, part, settings.collect.downloads).read([run])
    return CollectSummary.of([part])


def _collect_actions(
    settings: Settings, history: History, repository: str, since: datetime, part: SourceSummary, progress: Progress
) -> None:
    source = actions_source(settings, repository)
    source.listing = load_listing(history, source.api)
    before = dict(source.listing.pages)
    try:
        _collect(settings, history, source, repository, since, part, progress)
    finally:
        save_listing(history, source.listing, before)
    if not source.listing.complete:
        part.stopped = part.stopped or "the quota left no room to list the oldest runs"


def _collect(
    settings: Settings,
    history: History,
    source: CiSource,
    repository: str | None,
    since: datetime,
    part: SourceSummary,
    progress: Progress,
) -> None:
    with closing(source.client):
        runs: dict[str, CiRun] = {}
        try:
            for run in source.runs(since):
                runs[run.job.run] = run
        except OutOfQuota as error:
            if not runs:
                raise
            part.stopped = str(error)
        own = apart_from_namesakes(history, [run.job for run in runs.values()])
        runs = {job.run: replace(run, job=job) for job, run in zip(own, runs.values(), strict=True)}
        _claim(history, source, repository)  # only now, or a mistyped name would own the history
        oldest = min(map(_created, runs.values()), default=since)
        memory = Checkpoints(history, settings, source.name, oldest)
        if not part.stopped:
            memory.forget(lambda run: run not in runs and source.has_listed(run), since)
        Collection(source, memory, part, settings.collect.downloads).read(list(runs.values()), progress)
        if not part.stopped:
            for warning in reread_logs(history, settings, source, list(runs.values()), oldest, progress):
                part.warn(warning)


def _claim(history: History, source: CiSource, repository: str | None) -> None:
    if repository:
        history.claim(repository)
    if isinstance(source, ActionsSource) and source.default_branch:
        history.set_default_branch(source.default_branch)


def _created(run: CiRun) -> datetime:
    """No job of the run is older."""
    return (run.created or run.job.time) - timedelta(days=1)
