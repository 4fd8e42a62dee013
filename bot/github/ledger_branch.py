"""The ledger's branch. It only ever moves forward, so of two bots that read the same ledger just one can write."""

import os
import socket
from dataclasses import replace
from datetime import datetime

from bot.github import git_objects
from bot.github.client import GitHubClient
from bot.policy import ledger as ledgers
from bot.policy.ledger import BRANCH, FILE, Lease, Ledger, LedgerBusy
from bot.policy.markers import short_hash
from collectors.errors import UserError


class StateBranch:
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
        return ledgers.from_text(text)

    def save(self, ledger: Ledger, message: str, hold_until: datetime | None) -> None:
        lease = Lease(_machine(), os.getpid(), hold_until) if hold_until else None
        text = ledgers.to_text(replace(ledger, lease=lease))
        tree = git_objects.write_tree(self._client, {FILE: text.encode()}, None)
        commit = git_objects.write_commit(self._client, f"{message} [skip ci]", tree, self._head)
        if not git_objects.move_branch(self._client, BRANCH, self._head, commit):
            raise LedgerBusy(f"another flakewarden has just written to {BRANCH}. This one stops; run it again later.")
        self._head = commit


def require_free(ledger: Ledger, now: datetime) -> None:
    lease = ledger.lease
    if lease and lease.until > now and not (lease.machine == _machine() and _has_ended(lease.process)):
        raise LedgerBusy(
            f"another flakewarden is acting, until {lease.until:%H:%M} UTC at the latest. Run this again later."
        )


def _machine() -> str:
    # Hosted runners share their names. The hash keeps a host's name out of a public repository.
    return short_hash(socket.gethostname(), os.environ.get("GITHUB_RUN_ID"), os.environ.get("BUILD_TAG"))


def _has_ended(process: int) -> bool:
    if process == os.getpid():
        return True  # an earlier cycle of ours: those of one process never overlap
    try:
        if os.name == "posix":
            os.kill(process, 0)  # sends nothing
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    return False
