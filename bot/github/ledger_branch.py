"""Keeps the ledger on a branch of its own.

The branch only ever moves forward, so of two bots that read the same ledger just one can write.
"""

import os
import socket
from dataclasses import replace
from datetime import datetime

from bot.github import git_objects
from bot.github.client import GitHubClient
from bot.policy.ledger import BRANCH, FILE, Ledger, LedgerBusy, LedgerLock, from_text, to_text
from bot.policy.markers import short_hash
from collectors.errors import UserError


class LedgerBranch:
    """Loads and saves the ledger, and remembers which commit it last saw."""

    def __init__(self, client: GitHubClient) -> None:
        self._client = client
        self._head: str | None = None

    def load(self) -> Ledger:
        self._head = git_objects.head_of(self._client, BRANCH)
        if self._head is None:
            return Ledger()
        text = git_objects.read_file(self._client, FILE, self._head)
        if text is None:
            raise UserError(f"the branch {BRANCH} has no {FILE}. Restore it, or delete the branch to start afresh.")
        return from_text(text)

    def save(self, ledger: Ledger, message: str, hold_until: datetime | None) -> None:
        """Commits the ledger, locked against other bots until `hold_until`, or unlocked if that is None."""
        lock = LedgerLock(machine=_machine(), process=os.getpid(), until=hold_until) if hold_until else None
        text = to_text(replace(ledger, lease=lock))
        tree = git_objects.write_tree(self._client, {FILE: text.encode()}, on_commit=None)
        commit = git_objects.write_commit(self._client, f"{message} [skip ci]", tree, parent=self._head)
        if not git_objects.move_branch(self._client, BRANCH, self._head, commit):
            raise LedgerBusy(f"another flakewarden has just written to {BRANCH}. This one stops; run it again later.")
        self._head = commit


def require_free(ledger: Ledger, now: datetime) -> None:
    """Raises `LedgerBusy` if another bot holds the ledger's lock."""
    lock = ledger.lease
    if lock is None or lock.until <= now:
        return
    if lock.machine == _machine() and _has_ended(lock.process):  # it was killed before it could unlock
        return
    raise LedgerBusy(
        f"another flakewarden is acting, until {lock.until:%H:%M} UTC at the latest. Run this again later."
    )


def _machine() -> str:
    # Hosted runners share their names. The hash keeps a host's name out of a public repository.
    return short_hash(socket.gethostname(), os.environ.get("GITHUB_RUN_ID"), os.environ.get("BUILD_TAG"))


def _has_ended(process: int) -> bool:
    if process == os.getpid():
        return True  # an earlier cycle of ours: those of one process never overlap
    if os.name != "posix":
        return False  # only there can `os.kill` ask without harm
    try:
        os.kill(process, 0)  # sends nothing
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        return False
    return False
