"""The way into a cycle. It runs one against GitHub where there is a token, and else a dry run on the history alone."""

import os
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from bot.cycle.loop import CycleOptions, CycleResult
from bot.cycle.offline import dry_run
from bot.cycle.webhook import WEBHOOK
from bot.history.store import History
from bot.policy.ledger import LedgerBusy
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.credentials import github_access

PAUSES = (4, 8, 16)  # seconds, to wait for another bot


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
    """Runs one cycle. Raises LedgerBusy while another bot acts, and UserError if GitHub cannot be read."""
    if settings.policy.paused:
        return CycleResult(paused=True, notes=["The bot is paused (policy.paused)."])
    now = now or datetime.now(UTC)
    options = CycleOptions(
        apply=apply, pull_request=pull_request, trials=trials, digest=digest, webhook=bool(os.environ.get(WEBHOOK))
    )
    repository = settings.github_repository
    access = github_access(repository) if repository else None
    if repository and access and access.token():
        from bot.cycle.online import run_online  # PyGithub is slow to import

        run = partial(run_online, history, settings, repository, access, now, options)
        # CI runs often end together, and each one's comment takes only seconds.
        return _waiting_for_other_bots(run) if pull_request else run()

    if not apply:
        return dry_run(history, settings, now, options)
    if not repository:
        raise UserError("--apply needs a repository: set GITHUB_REPOSITORY, or `repository` in flakewarden.toml")
    raise UserError("--apply needs credentials: set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")


def _waiting_for_other_bots(run: Callable[[], CycleResult]) -> CycleResult:
    for pause in PAUSES:
        try:
            return run()
        except LedgerBusy:
            time.sleep(pause * random.uniform(0.5, 1.5))
    return run()
