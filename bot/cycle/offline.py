"""The policy with no GitHub: what the history alone calls for now, and what it would have called for."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from bot.cycle.loop import Cycle, CycleOptions, CycleResult
from bot.cycle.performers import DryRunPerformer
from bot.cycle.repository import RepositoryFiles, read_in
from bot.cycle.situation import find_checkout, situation_of
from bot.executors.local import find_executors
from bot.history.store import History
from bot.policy.forge import Forge, Pull
from bot.policy.ledger import Ledger
from bot.settings.load import Settings, project_root
from bot.support.git import GitError, git
from bot.verdicts.assessment import Assessment

MAX_STEPS = 60  # of a replay: each judges the whole history anew


def dry_run(history: History, settings: Settings, now: datetime, options: CycleOptions) -> CycleResult:
    root, checkout, forge = project_root(), find_checkout(), Forge()
    try:
        head = git(checkout, "rev-parse", "HEAD") if checkout else ""
    except GitError:
        head = ""
    files = RepositoryFiles(head, lambda path, _commit: read_in(root, path), checkout, settings)
    situation = situation_of(history, history.snapshot(), settings, Ledger(), forge, files, now)
    _assume_open(forge, situation.assessment, options.pull_request)
    fleet = find_executors(situation, checkout)[0]
    outcome = Cycle(replace(situation, fleet=fleet), DryRunPerformer(forge), {}, lambda jobs: None).run(options)
    outcome.notes.append("GitHub was not read (no repository or no token), so some of this may be done already.")
    return outcome


def replay(
    history: History, settings: Settings, tell: Callable[[int, int], None] = lambda done, total: None
) -> CycleResult:
    """A cycle for each day of the history. No trial can be run in the past, and no pull request is merged."""
    snapshot, outcome, forge, ledger = history.snapshot(), CycleResult(), Forge(), Ledger()
    root, unborn = project_root(), settings.quarantine_file
    files = RepositoryFiles("", lambda path, _commit: None if path == unborn else read_in(root, path), None, settings)
    hands, options = DryRunPerformer(forge), CycleOptions(trials=False, digest=False)
    days = _ends_of_days(sorted(stored.job.time for stored in snapshot.jobs))
    for done, now in enumerate(days):
        tell(done, len(days))
        situation = situation_of(history, snapshot.until(now), settings, ledger, forge, files, now)
        _assume_open(forge, situation.assessment, None)
        cycle = Cycle(situation, hands, {}, lambda jobs: None)
        day = cycle.run(options)
        ledger = cycle.ledger
        outcome = CycleResult(outcome.actions + day.actions, day.notes, outcome.problems + day.problems)
    return outcome


def _ends_of_days(times: list[datetime]) -> list[datetime]:
    if not times:
        return []
    day = timedelta(days=1)
    ends = sorted({times[-1] - (times[-1] - time) // day * day for time in times})
    return ends[:: -(1 + (len(ends) - 1) // MAX_STEPS)][::-1]


def _assume_open(forge: Forge, assessment: Assessment, only: int | None) -> None:
    for job in (summary.job for summary in assessment.jobs):
        if job.pr is not None and job.pr not in forge.pulls and only in (None, job.pr):
            forge.remember(Pull(number=job.pr, title="", created=job.time, branch="", head="", fork=job.fork))
