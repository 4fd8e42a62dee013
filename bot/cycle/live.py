"""The performer that really writes: to GitHub, to the executors and to the digest's webhook."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from bot.cycle.performers import StartedTrial, Written
from bot.cycle.webhook import post_to_webhook
from bot.executors.choose import rerun_failed_job
from bot.github.ledger_branch import LedgerBranch
from bot.github.reader import GitHubForge
from bot.github.writer import write_to_github
from bot.policy.actions import Notify, RerunJob, StartTrial, Write
from bot.policy.ledger import Ledger
from bot.policy.old_secrets import masked_ledger
from bot.settings.load import Settings
from bot.trials.request import Executor

# Beyond the time that its work is expected to take. So long can a killed cycle keep out a bot on another machine.
LOCK_MARGIN = timedelta(minutes=15)


class LivePerformer:
    def __init__(
        self,
        forge: GitHubForge,
        ledger_branch: LedgerBranch,
        executors: Mapping[str, Executor],
        settings: Settings,
        now: datetime,
    ) -> None:
        self._forge = forge
        self._ledger_branch = ledger_branch
        self._executors = executors
        self._settings = settings
        self._began = now
        self._began_monotonic = time.monotonic()

    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        now = self._began + timedelta(seconds=time.monotonic() - self._began_monotonic)
        locked_until = None if work is None else now + work + LOCK_MARGIN
        ledger = replace(masked_ledger(ledger), logins=tuple(sorted(self._forge.logins)))
        self._ledger_branch.save(ledger, message, locked_until)

    def write(self, write: Write, now: datetime) -> Written | None:
        match write:
            case StartTrial(request):
                handle = self._executors[request.platform].start(request)
                return None if handle is None else StartedTrial(request.nonce, handle)
            case RerunJob(job):
                rerun_failed_job(self._settings, job)
                return None
            case Notify(text):
                post_to_webhook(text)
                return None
            case _:
                return write_to_github(self._forge, write)
