"""A cycle that reads GitHub, and with `apply` writes to it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from bot.cycle.loop import Cycle, CycleOptions, CycleResult
from bot.cycle.performers import DryRunPerformer, LivePerformer
from bot.cycle.repository import RepositoryFiles
from bot.cycle.situation import find_checkout, situation_of
from bot.cycle.stress_check import stress_result
from bot.executors.local import find_executors
from bot.github import git_objects
from bot.github.client import GitHubClient
from bot.github.ledger_branch import StateBranch, require_free
from bot.github.reader import GitHubForge
from bot.history import notes
from bot.history.store import History
from bot.policy.actions import ForgeError
from bot.policy.commands import commands_since
from bot.policy.forge import Pull
from bot.policy.holds import find_holds, standing_of
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import Ledger
from bot.policy.situation import Situation
from bot.settings.load import Settings
from bot.skips.model import Skip
from bot.support.strict_json import plain
from bot.verdicts.assessment import Assessment
from collectors.errors import UserError
from collectors.records import Job, ParsedFile
from collectors.sources.credentials import GitHubAccess

_ONE_AT_A_TIME = threading.Lock()  # the lease tells processes apart, not threads


def run_online(
    history: History, settings: Settings, name: str, access: GitHubAccess, now: datetime, options: CycleOptions
) -> CycleResult:
    with _ONE_AT_A_TIME, _as_user_errors(), GitHubClient(access.api_url, name, access.token) as client:
        # The ledger is read first: if it has not moved when this cycle writes, no bot has acted since GitHub was read.
        state = StateBranch(client)
        ledger = state.load()
        if options.apply:
            require_free(ledger, now)
        slug = access.app_slug()
        forge = GitHubForge(client, ledger, settings.policy.login or (slug and f"{slug}[bot]"))
        history.claim(name)
        forge.default_branch = settings.default_branch or forge.default_branch
        _read(forge, ledger, settings, now, options)
        # And the tip last, so that it holds every merge that was seen.
        if (tip := git_objects.head_of(client, forge.default_branch)) is None:
            raise UserError(f"{name} has no branch {forge.default_branch}. Set default_branch in flakewarden.toml.")
        checkout = find_checkout()
        files = RepositoryFiles(tip, partial(git_objects.read_file, client), checkout, settings)
        snapshot = replace(history.snapshot(), default_branch=forge.default_branch)
        situation = situation_of(history, snapshot, settings, ledger, forge, files, now)
        fleet, executors = find_executors(situation, checkout)
        situation = replace(situation, fleet=fleet, stress_check=partial(_stress_check, settings))
        if not options.apply:
            return Cycle(situation, DryRunPerformer(forge), executors, lambda jobs: None).run(options)

        def add_jobs(jobs: list[tuple[Job, ParsedFile]]) -> Assessment:
            for job, report in jobs:
                history.add(job, [report])
            return Assessment(replace(history.snapshot(), default_branch=forge.default_branch), settings)

        cycle = Cycle(situation, LivePerformer(forge, state, executors, settings, now), executors, add_jobs)
        outcome = cycle.run(options)
        with suppress(UserError, ForgeError):  # what went wrong is among the problems already
            _keep_copy(history, cycle.situation, forge.url)
        return outcome


@contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        raise UserError(str(error)) from None


def _read(forge: GitHubForge, ledger: Ledger, settings: Settings, now: datetime, options: CycleOptions) -> None:
    if options.pull_request is not None:
        forge.read_pull(options.pull_request)
        return
    forge.read_issues()
    forge.read_pulls(ledger)
    if settings.policy.commands:
        forge.read_recent_comments(commands_since(ledger, now))


def _stress_check(settings: Settings, pull: Pull) -> Any:
    try:
        return stress_result(settings, pull.head)
    except UserError:
        return None  # the token may not read Actions, and the comment is worth having without it


def _keep_copy(history: History, situation: Situation, url: str | None) -> None:
    """For the report, which reads no GitHub."""
    issues = {
        test: notes.IssueNote(number=number, url=url and f"{url}/issues/{number}")
        for (test, _), number in issue_numbers(situation).items()
    }
    notes.BOT_ACTIONS.write(history, plain(situation.ledger.log))
    notes.ISSUES_BY_TEST.write(history, issues)
    listed = (situation.repository.read(situation.settings.quarantine_file) or b"").decode(errors="replace")
    copy = notes.QUARANTINE_LIST.read(history)
    if copy is None or copy["text"] != listed:
        notes.QUARANTINE_LIST.write(history, {"time": situation.now.isoformat(), "text": listed})
    known = notes.SKIP_TRIALS.read_all(history, any_version=True)
    for note in _skip_trials(situation):
        earlier = known.get(notes.skip_trial_key(note["platform"], note["key"]))
        # What a person's own `skips trial` has counted is left as it is.
        if earlier is None or earlier.get("by") == "bot":
            notes.write_skip_trial(history, note)


def _skip_trials(situation: Situation) -> Iterator[notes.SkipTrialNote]:
    for hold in find_holds(situation) if any(watch.tried for watch in situation.ledger.watches.values()) else ():
        if isinstance(skip := hold.cause, Skip) and (standing := standing_of(situation, hold)).watch.tried:
            watch = standing.watch
            decision = "keep" if watch.failure else "remove" if standing.earned else "more_runs"
            yield notes.SkipTrialNote(
                by="bot",
                time=plain(watch.tried),
                key=skip.key,
                file=skip.file,
                line=skip.line,
                platform=hold.platform,
                tests=list(hold.tests),
                passes=watch.clean_runs,
                processes=watch.processes,
                needed=standing.needed,
                failure=watch.failure,
                problem=None,
                decision=decision,
            )
