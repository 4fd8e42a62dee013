"""What carries actions out: for real, or only in memory. A dry run and a replay are the same cycle with the second."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from typing import TYPE_CHECKING, Protocol

from bot.policy import actions
from bot.policy.forge import Branch, Comment, Forge, Issue, Pull
from bot.policy.ledger import Ledger
from bot.policy.markers import read_marked
from bot.policy.old_secrets import masked_ledger
from bot.settings.load import Settings
from bot.trials.request import Executor
from collectors.errors import UserError

if TYPE_CHECKING:
    from bot.github.ledger_branch import StateBranch
    from bot.github.reader import GitHubForge

WEBHOOK = "FLAKEWARDEN_DIGEST_WEBHOOK"
LEASE = timedelta(minutes=15)

Written = Issue | Pull | Comment | Branch | str | None  # a str is a trial's handle


class Performer(Protocol):
    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        """Keeps other bots out for that much work, or with None lets them in again."""

    def write(self, write: actions.Write, now: datetime) -> Written: ...


class LivePerformer:
    def __init__(
        self,
        forge: "GitHubForge",
        state: "StateBranch",
        executors: Mapping[str, Executor],
        settings: Settings,
        now: datetime,
    ) -> None:
        self._forge, self._state, self._executors, self._settings = forge, state, executors, settings
        self._began, self._clock = now, time.monotonic()

    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        now = self._began + timedelta(seconds=time.monotonic() - self._clock)
        ledger = replace(masked_ledger(ledger), logins=tuple(sorted(self._forge.logins)))
        self._state.save(ledger, message, None if work is None else now + LEASE + work)

    def write(self, write: actions.Write, now: datetime) -> Written:
        from bot.github.writer import write_to_github

        match write:
            case actions.StartTrial(request):
                return self._executors[request.platform].start(request)
            case actions.RerunJob(job):
                from bot.executors.choose import rerun_failed_job

                rerun_failed_job(self._settings, job)
            case actions.Notify(text):
                _notify(text)
            case _:
                return write_to_github(self._forge, write)
        return None


class DryRunPerformer:
    """What it makes up has numbers below zero, which nothing on GitHub has."""

    def __init__(self, forge: Forge) -> None:
        self._forge, self._numbers = forge, count(-1, -1)

    def store(self, ledger: Ledger, message: str, work: timedelta | None) -> None:
        pass

    def write(self, write: actions.Write, now: datetime) -> Written:
        match write:
            case actions.NewIssue(title, body):
                return Issue(number=next(self._numbers), title=title, created=now, marked=read_marked(body))
            case actions.NewPull(push, title, body):
                self._forge.remember(Branch(push.branch, "", push.base, push.change))
                number, marked = next(self._numbers), read_marked(body)
                return Pull(number=number, title=title, created=now, marked=marked, branch=push.branch, head="")
            case actions.NewComment(thread, body):
                return Comment(id=next(self._numbers), thread=thread, created=now, marked=read_marked(body))
            case actions.EditComment(thread, comment, body):
                return Comment(id=comment, thread=thread, created=now, marked=read_marked(body))
            case actions.Push(branch, base):
                return Branch(branch, "", base, write.change)
            case actions.EditIssue(number, title, body, state) | actions.EditPull(number, title, body, state):
                old = (self._forge.issues if isinstance(write, actions.EditIssue) else self._forge.pulls)[number]
                closed = old.closed if state is None else now if state == "closed" else None
                marked = read_marked(body) if body else old.marked
                return replace(old, title=title or old.title, marked=marked, closed=closed)
        return None


def _notify(text: str) -> None:
    import requests

    try:
        status = requests.post(os.environ[WEBHOOK], json={"text": text}, timeout=30, allow_redirects=False).status_code
    except (requests.RequestException, ValueError) as error:  # whose message has the address, which is a secret
        raise UserError(f"the digest's webhook gave no answer ({type(error).__name__}). Check {WEBHOOK}.") from None
    if status >= 300:
        raise UserError(f"the digest's webhook answered {status}. Check {WEBHOOK}.")
