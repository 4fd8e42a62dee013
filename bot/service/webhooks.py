"""GitHub's webhooks. A delivery only says where to look: what is stored and posted is read from GitHub's API."""

import hashlib
import hmac
import logging
import threading
from collections import deque
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qs

from pydantic import BaseModel, PositiveInt

from bot.history.notes import WEBHOOK_DELIVERIES
from bot.history.store import History
from bot.service.subprocesses import SECRET_VARIABLE, Subprocesses
from bot.settings.load import Settings
from bot.settings.service import OFF

log = logging.getLogger(__name__)

MAX_BYTES = 2 * 2**20  # a run's payload is some 20 kB, and a comment's is under 1 MB
REMEMBERED = 5000
MANY = 5  # above so many runs or pull requests, one pass over them all is quicker than one for each


class _Repository(BaseModel):
    full_name: str


class _PullRequest(BaseModel):
    number: PositiveInt


class _Run(BaseModel):
    id: PositiveInt
    event: str = ""
    pull_requests: list[_PullRequest | None] | None = None


class _Comment(BaseModel):
    body: str | None = None


class _Payload(BaseModel):
    action: str | None = None
    repository: _Repository | None = None
    workflow_run: _Run | None = None
    comment: _Comment | None = None


@dataclass(frozen=True)
class Work:
    runs: frozenset[int] = frozenset()  # to collect
    pull_requests: frozenset[int] = frozenset()  # to comment on
    whole_pass: bool = False  # of `act`

    def __or__(self, other: "Work") -> "Work":
        return Work(
            self.runs | other.runs, self.pull_requests | other.pull_requests, self.whole_pass or other.whole_pass
        )


NOTHING = Work()


def work_for(event: str, body: bytes, repository: str | None) -> Work:
    """Raises ValueError if the body is not what GitHub sends, as JSON or as a form."""
    payload = _Payload.model_validate_json(parse_qs(body.decode())["payload"][0] if _is_form(body) else body)
    if not (repository and payload.repository and payload.repository.full_name.lower() == repository.lower()):
        return NOTHING
    if (event, payload.action) == ("workflow_run", "completed") and (run := payload.workflow_run):
        numbers = frozenset(pull.number for pull in run.pull_requests or () if pull)
        from_fork = run.event.startswith("pull_request") and not numbers  # GitHub names no pull request for those
        return Work(frozenset([run.id]), numbers, whole_pass=from_fork)
    if (event, payload.action) == ("issue_comment", "created") and payload.comment:
        return Work(whole_pass="/flakewarden" in (payload.comment.body or "").lower())
    return NOTHING


def _is_form(body: bytes) -> bool:
    return body.startswith(b"payload=%")


class Webhooks:
    """`receive` answers at once, with no database or network. `work_until_stopped` does the rest in its own thread."""

    def __init__(self, secret: str | None, settings: Settings, commands: Subprocesses, history: History) -> None:
        self._secret = secret
        self._settings = settings
        self._commands = commands
        self._history = history
        deliveries = WEBHOOK_DELIVERIES.read(history)
        self._seen: deque[str] = deque(deliveries["seen"] if deliveries else (), REMEMBERED)
        self._pending = NOTHING
        self._changed = threading.Condition()

    def receive(self, event: str, signature: str, body: bytes) -> tuple[HTTPStatus, str]:
        if not self._secret:
            return HTTPStatus.FORBIDDEN, f"Webhooks are off: set {SECRET_VARIABLE}."
        expected = hmac.new(self._secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()
        if not hmac.compare_digest(signature.encode(), f"sha256={expected}".encode()):
            return HTTPStatus.UNAUTHORIZED, "The signature is missing or wrong."
        try:
            work = work_for(event, body, self._settings.github_repository)
        except ValueError:
            return HTTPStatus.BAD_REQUEST, "This is not a GitHub webhook's payload."
        if work == NOTHING:
            return HTTPStatus.OK, "Nothing to do."
        digest = hashlib.sha256(body).hexdigest()[:16]  # not X-GitHub-Delivery, which the signature does not cover
        with self._changed:
            if digest in self._seen:
                return HTTPStatus.OK, "Already received."
            self._seen.append(digest)
            self._pending |= work
            self._changed.notify()
        return HTTPStatus.ACCEPTED, "Queued."

    def work_until_stopped(self) -> None:
        while not self._commands.stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._pending != NOTHING, timeout=0.5)
            try:
                self.work()
            except Exception:  # the next delivery must still find a worker, and the schedule makes up for this one
                log.exception("a webhook's work failed")

    def work(self) -> None:
        with self._changed:
            work, self._pending, seen = self._pending, NOTHING, list(self._seen)
        if work == NOTHING:
            return
        WEBHOOK_DELIVERIES.write(self._history, {"seen": seen})
        if self._settings.collect.github:
            self._collect(work)
        if self._settings.service.actions != OFF:
            self._act(work)

    def _collect(self, work: Work) -> None:
        if len(work.runs) > MANY:
            self._commands.collect()
        else:
            for run in sorted(work.runs):
                self._commands.collect("--run", str(run))

    def _act(self, work: Work) -> None:
        if work.whole_pass or len(work.pull_requests) > MANY:
            self._commands.act("--no-trials", "--no-digest")
        else:
            for number in sorted(work.pull_requests):
                self._commands.act("--pr", str(number))
