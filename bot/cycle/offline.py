"""Cycles with no GitHub: what the history alone calls for now, and what it would have called for day by day."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from bot.cycle.loop import Cycle, CycleOptions, CycleResult
from bot.cycle.performers import DryRunPerformer
from bot.cycle.repository import RepositoryFiles, read_in
from bot.cycle.situation import find_checkout, situation_of
from bot.executors.local import find_executors
from bot.history.store import History
from bot.policy.forge import Forge, Pull
from bot.policy.ledger import Ledger
from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.support.git import GitError, git
from bot.verdicts.assessment import Assessment

MAX_STEPS = 60  # of a replay: each judges the whole history anew
DAY = timedelta(days=1)


def dry_run(history: History, settings: Settings, now: datetime, options: CycleOptions) -> CycleResult:
    root = project_root()
    checkout = find_checkout()
    files = RepositoryFiles(_head_of(checkout), lambda path, _commit: read_in(root, path), checkout, settings)
    forge = Forge()
    situation = situation_of(history, history.snapshot(), settings, ledger=Ledger(), forge=forge, files=files, now=now)
    _assume_pulls_are_open(forge, situation.assessment, only=options.pull_request)
    machines, _ = find_executors(situation, checkout)
    result = Cycle(replace(situation, machines=machines), DryRunPerformer(forge)).run(options)
    result.notes.append("GitHub was not read (no repository or no token), so some of this may be done already.")
    return result


def _head_of(checkout: Path | None) -> str:
    if checkout is None:
        return ""
    try:
        return git(checkout, "rev-parse", "HEAD")
    except GitError:
        return ""


def replay(
    history: History, settings: Settings, tell: Callable[[int, int], None] = lambda done, total: None
) -> CycleResult:
    """Runs a cycle for each day of the history. No trial can be run in the past, and no pull request is merged."""
    root = project_root()

    def read(path: str, _commit: str) -> bytes | None:
        if path == settings.quarantine_file:
            return None  # today's entries were not there in the past
        return read_in(root, path)

    snapshot = history.snapshot()
    files = RepositoryFiles("", read, None, settings)
    forge = Forge()
    performer = DryRunPerformer(forge)
    ledger = Ledger()
    result = CycleResult()
    days = _ends_of_days([stored.job.time for stored in snapshot.jobs])
    for done, now in enumerate(days):
        tell(done, len(days))
        situation = situation_of(
            history, snapshot.until(now), settings, ledger=ledger, forge=forge, files=files, now=now
        )
        _assume_pulls_are_open(forge, situation.assessment)
        cycle = Cycle(situation, performer)
        day = cycle.run(CycleOptions(trials=False, digest=False))
        ledger = cycle.ledger
        result.actions += day.actions
        result.problems += day.problems
        result.notes = day.notes  # only the last day's still hold
    return result


def _ends_of_days(times: list[datetime]) -> list[datetime]:
    """Gives the end of each day that has a job, counted back from the newest. Too many are thinned out evenly."""
    if not times:
        return []
    newest = max(times)
    days_back = sorted({(newest - time) // DAY for time in times})
    stride = math.ceil(len(days_back) / MAX_STEPS)
    return [newest - days * DAY for days in reversed(days_back[::stride])]


def _assume_pulls_are_open(forge: Forge, assessment: Assessment, only: int | None = None) -> None:
    for summary in assessment.jobs:
        job = summary.job
        if job.pr is None or job.pr in forge.pulls:
            continue
        if only is None or only == job.pr:
            forge.remember(Pull(number=job.pr, title="", created=job.time, branch="", head="", fork=job.fork))
