"""Turning the history into actions, and carrying them out."""

import os
import random
import time
from contextlib import suppress
from datetime import UTC, datetime

from bot.cycle.loop import CycleOptions, CycleResult, DoneAction
from bot.cycle.offline import dry_run, replay
from bot.cycle.performers import WEBHOOK
from bot.history.store import History
from bot.policy.ledger import LedgerBusy
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.credentials import github_access

__all__ = ["CycleResult", "DoneAction", "act", "replay"]

PAUSES = (4, 8, 16)  # seconds


def act(
    history: History,
    settings: Settings,
    *,
    apply: bool = False,
    now: datetime | None = None,
    pull_request: int | None = None,
    trials: bool = True,
    digest: bool | None = None,
) -> CycleResult:
    """One cycle. Raises LedgerBusy while another bot acts, and UserError if GitHub cannot be read."""
    if settings.policy.paused:
        return CycleResult(paused=True, notes=["The bot is paused (policy.paused)."])
    now = now or datetime.now(UTC)
    options = CycleOptions(apply, pull_request, trials, digest, webhook=bool(os.environ.get(WEBHOOK)))
    name = settings.github_repository
    access = github_access(name) if name else None
    if name and access and access.token():
        from bot.cycle.online import run_online  # PyGithub is slow to import

        # CI runs often end together, and each one's comment takes only seconds.
        for pause in PAUSES if pull_request else ():
            with suppress(LedgerBusy):
                return run_online(history, settings, name, access, now, options)
            time.sleep(pause * random.uniform(0.5, 1.5))
        return run_online(history, settings, name, access, now, options)
    if apply and not name:
        raise UserError("--apply needs a repository: set GITHUB_REPOSITORY, or `repository` in flakewarden.toml")
    if apply:
        raise UserError("--apply needs credentials: set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
    return dry_run(history, settings, now, options)
