"""A cycle that reads GitHub, and with `apply` writes to it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from bot.cycle.live import LivePerformer
from bot.cycle.loop import Cycle, CycleOptions, CycleResult
from bot.cycle.performers import DryRunPerformer
from bot.cycle.report_notes import leave_notes_for_the_report
from bot.cycle.repository import RepositoryFiles
from bot.cycle.situation import find_checkout, situation_of
from bot.cycle.stress_check import read_own_run, read_stress_check
from bot.executors.local import find_executors
from bot.github import git_objects
from bot.github.client import GitHubClient
from bot.github.ledger_branch import LedgerBranch, require_free
from bot.github.reader import GitHubForge
from bot.history.store import History
from bot.policy.actions import ForgeError
from bot.policy.commands.take import commands_since
from bot.policy.ledger import Ledger
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.records import Job, ParsedFile
from collectors.sources.credentials import GitHubAccess

_ONE_AT_A_TIME = threading.Lock()  # the ledger's lock tells processes apart, not threads


def run_online(
    history: History, settings: Settings, name: str, access: GitHubAccess, now: datetime, options: CycleOptions
) -> CycleResult:
    """Runs a cycle on the repository of that name."""
    with _ONE_AT_A_TIME, _as_user_errors(), GitHubClient(access.api_url, name, access.token) as client:
        # The ledger is read first: if it has not moved when this cycle writes, no bot has acted since GitHub was read.
        ledger_branch = LedgerBranch(client)
        ledger = ledger_branch.load()
        if options.apply:
            require_free(ledger, now)

        forge = GitHubForge(client, ledger, _own_login(settings, access))
        history.claim(name)
        forge.default_branch = settings.default_branch or forge.default_branch
        _read_threads(forge, ledger, settings, now, options)

        # The tip is read last, so that it holds every merge that was seen.
        tip = git_objects.head_of(client, forge.default_branch)
        if tip is None:
            raise UserError(f"{name} has no branch {forge.default_branch}. Set default_branch in flakewarden.toml.")
        checkout = find_checkout()
        files = RepositoryFiles(tip, partial(git_objects.read_file, client), checkout, settings)

        snapshot = _snapshot(history, forge)
        situation = situation_of(history, snapshot, settings, ledger=ledger, forge=forge, files=files, now=now)
        machines, executors = find_executors(situation, checkout)
        situation = replace(
            situation,
            machines=machines,
            stress_check=partial(read_stress_check, settings),
            own_run=cache(partial(read_own_run, settings)),
        )
        if not options.apply:
            return Cycle(situation, DryRunPerformer(forge), executors).run(options)

        performer = LivePerformer(forge, ledger_branch, executors, settings, now)
        cycle = Cycle(situation, performer, executors, partial(_add_jobs, history, forge, settings))
        result = cycle.run(options)
        with suppress(UserError, ForgeError):  # what went wrong is among the problems already
            leave_notes_for_the_report(history, cycle.situation, forge.url)
        return result


@contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        raise UserError(str(error)) from None


def _own_login(settings: Settings, access: GitHubAccess) -> str | None:
    """Gives the bot's account, if the settings or the credentials say what it is."""
    app = access.app_slug()
    if settings.policy.login:
        return settings.policy.login
    return f"{app}[bot]" if app else None


def _read_threads(forge: GitHubForge, ledger: Ledger, settings: Settings, now: datetime, options: CycleOptions) -> None:
    if options.pull_request is not None:
        forge.read_pull(options.pull_request)
        return
    forge.read_issues()
    forge.read_pulls(ledger)
    if settings.policy.commands:
        forge.read_recent_comments(commands_since(ledger, now))


def _snapshot(history: History, forge: GitHubForge) -> Snapshot:
    return replace(history.snapshot(), default_branch=forge.default_branch)


def _add_jobs(
    history: History, forge: GitHubForge, settings: Settings, jobs: list[tuple[Job, ParsedFile]]
) -> Assessment:
    for job, file in jobs:
        history.add(job, [file])
    return Assessment(_snapshot(history, forge), settings)
