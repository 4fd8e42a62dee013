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
MAX_REMEMBERED_DELIVERIES = 5000  # a repeat of one of these does nothing, even after a restart
MAX_HANDLED_SINGLY = 5  # with more runs or pull requests, one command for them all is quicker than one for each


class _Repository(BaseModel):
    id: int | None = None
    full_name: str = ""  # a pull request's base has none


class _Base(BaseModel):
    repo: _Repository | None = None


class _PullRequest(BaseModel):
    number: PositiveInt
    base: _Base | None = None

    def is_into_another(self, repository: _Repository) -> bool:
        target = self.base.repo if self.base else None
        if target is None or target.id is None or repository.id is None:
            return False
        return target.id != repository.id


class _Run(BaseModel):
    id: PositiveInt
    event: str = ""
    pull_requests: list[_PullRequest | None] | None = None


class _Comment(BaseModel):
    body: str | None = None


class _Payload(BaseModel):
    """The few keys of a delivery that are read."""

    action: str | None = None
    repository: _Repository | None = None
    workflow_run: _Run | None = None
    comment: _Comment | None = None


@dataclass(frozen=True, kw_only=True)
class Work:
    """What some deliveries ask for. `|` joins the work of two."""

    runs: frozenset[int] = frozenset()  # to collect
    pull_requests: frozenset[int] = frozenset()  # to comment on
    whole_cycle: bool = False  # `act` must look at everything

    def __or__(self, other: "Work") -> "Work":
        return Work(
            runs=self.runs | other.runs,
            pull_requests=self.pull_requests | other.pull_requests,
            whole_cycle=self.whole_cycle or other.whole_cycle,
        )


NOTHING = Work()


def _read_payload(body: bytes) -> _Payload:
    """Reads either content type that GitHub sends. Raises ValueError for anything else."""
    if body.startswith(b"payload=%"):
        form = parse_qs(body.decode())
        return _Payload.model_validate_json(form["payload"][0])
    return _Payload.model_validate_json(body)


def _work_for(event: str, payload: _Payload, repository: str | None) -> Work:
    if not repository or not payload.repository:
        return NOTHING
    if payload.repository.full_name.lower() != repository.lower():
        return NOTHING
    if event == "workflow_run" and payload.action == "completed" and payload.workflow_run:
        return _work_for_run(payload.workflow_run, payload.repository)
    if event == "issue_comment" and payload.action == "created" and payload.comment:
        text = payload.comment.body or ""
        return Work(whole_cycle="/flakewarden" in text.lower())  # `act` checks who wrote it
    return NOTHING


def _work_for_run(run: _Run, repository: _Repository) -> Work:
    pulls = run.pull_requests or []  # which also has those from this repository's branch into a fork
    numbers = frozenset(pull.number for pull in pulls if pull and not pull.is_into_another(repository))
    is_from_fork = run.event.startswith("pull_request") and not numbers  # GitHub names no pull request for those
    return Work(runs=frozenset([run.id]), pull_requests=numbers, whole_cycle=is_from_fork)


class Webhooks:
    """Takes deliveries, and does the work that they ask for.

    `receive` answers at once, with no database or network. `work_until_stopped` does the rest in its own thread.
    GitHub does not send a failed delivery again, so the schedule makes up for whatever is lost.
    """

    def __init__(self, secret: str | None, settings: Settings, subprocesses: Subprocesses, history: History) -> None:
        self._secret = secret
        self._settings = settings
        self._subprocesses = subprocesses
        self._history = history
        stored = WEBHOOK_DELIVERIES.read(history)
        self._seen: deque[str] = deque(stored["seen"] if stored else (), maxlen=MAX_REMEMBERED_DELIVERIES)
        self._pending = NOTHING
        self._changed = threading.Condition()

    def receive(self, event: str, signature: str, body: bytes) -> tuple[HTTPStatus, str]:
        """Queues a delivery's work, and gives the status and the message to answer with."""
        if not self._secret:
            return HTTPStatus.FORBIDDEN, f"Webhooks are off: set {SECRET_VARIABLE}."
        if not _is_signed(body, signature, self._secret):
            return HTTPStatus.UNAUTHORIZED, "The signature is missing or wrong."
        try:
            payload = _read_payload(body)
        except ValueError:
            return HTTPStatus.BAD_REQUEST, "This is not a GitHub webhook's payload."
        work = _work_for(event, payload, self._settings.github_repository)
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
        while not self._subprocesses.stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._pending != NOTHING, timeout=0.5)
            try:
                self.work()
            except Exception:  # the next delivery must still find a worker
                log.exception("a webhook's work failed")

    def work(self) -> None:
        """Does all the work that is queued."""
        with self._changed:
            work = self._pending
            self._pending = NOTHING
            seen = list(self._seen)
        if work == NOTHING:
            return
        WEBHOOK_DELIVERIES.write(self._history, {"seen": seen})
        if self._settings.collect.github:
            self._collect(work)
        if self._settings.service.actions != OFF:
            self._act(work)

    def _collect(self, work: Work) -> None:
        if len(work.runs) > MAX_HANDLED_SINGLY:
            self._subprocesses.collect()
        else:
            for run in sorted(work.runs):
                self._subprocesses.collect("--run", str(run))

    def _act(self, work: Work) -> None:
        if work.whole_cycle or len(work.pull_requests) > MAX_HANDLED_SINGLY:
            self._subprocesses.act("--no-trials", "--no-digest")
        else:
            for number in sorted(work.pull_requests):
                self._subprocesses.act("--pr", str(number))


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = hmac.new(secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()
    return hmac.compare_digest(signature.encode(), f"sha256={expected}".encode())
