"""An action is what a person would say was done, and the writes that do it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from bot.policy.ledger import Ledger
from bot.policy.markers import read_marked, short_hash
from bot.trials.request import TrialRequest
from collectors.records import Job


class ForgeError(Exception):
    """No UserError, which the policy takes for "this cannot be done": a failed read must never pass for an answer."""


class ForgeRefused(ForgeError):
    """GitHub said no, so the request had no effect."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ForgeNoAnswer(ForgeError):
    """No usable answer came: a write may or may not have happened."""


class ForgeRateLimited(ForgeError):
    """A rate limit: nothing more can be done in this cycle."""


class Verb(StrEnum):
    OPEN_ISSUE = "open_issue"
    ADOPT_ISSUE = "adopt_issue"
    UPDATE_ISSUE = "update_issue"
    CLOSE_ISSUE = "close_issue"
    REOPEN_ISSUE = "reopen_issue"
    COMMENT = "comment"
    UPDATE_COMMENT = "update_comment"
    OPEN_PR = "open_pr"
    UPDATE_PR = "update_pr"
    CLOSE_PR = "close_pr"
    START_TRIAL = "start_trial"
    FINISH_TRIAL = "finish_trial"
    RERUN_JOB = "rerun_job"
    REPLY = "reply"
    DIGEST = "digest"
    SEND_DIGEST = "send_digest"


@dataclass(frozen=True, slots=True)
class NewIssue:
    title: str
    body: str
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class EditIssue:
    number: int
    title: str | None = None
    body: str | None = None
    state: str | None = None


@dataclass(frozen=True, slots=True)
class NewComment:
    thread: int
    body: str


@dataclass(frozen=True, slots=True)
class EditComment:
    thread: int
    id: int
    body: str


@dataclass(frozen=True, slots=True)
class Push:
    """Make the branch one commit on top of `base`."""

    branch: str
    base: str
    message: str
    files: Mapping[str, bytes]

    @property
    def change(self) -> str:
        return short_hash(sorted(self.files.items()))


@dataclass(frozen=True, slots=True)
class NewPull:
    push: Push
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class EditPull:
    number: int
    title: str | None = None
    body: str | None = None
    state: str | None = None


@dataclass(frozen=True, slots=True)
class StartTrial:
    request: TrialRequest


@dataclass(frozen=True, slots=True)
class RerunJob:
    job: Job


def can_rerun(job: Job) -> bool:
    """Only an Actions job can be rerun. Jenkins' API can start only a new build, of the branch's newest commit."""
    return job.source == "github" and job.source_id.isdecimal()


@dataclass(frozen=True, slots=True)
class Notify:
    text: str


GitHubWrite = NewIssue | EditIssue | NewComment | EditComment | Push | NewPull | EditPull
Write = GitHubWrite | StartTrial | RerunJob | Notify


@dataclass(frozen=True, slots=True)
class Action:
    verb: Verb
    title: str
    reason: str
    writes: tuple[Write, ...] = ()  # in order; one that fails stops the rest
    tests: tuple[str, ...] = ()
    platform: str | None = None
    number: int | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """The ledger is stored before any of the actions is carried out."""

    ledger: Ledger
    actions: list[Action] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was held back, and why


def text_of(action: Action) -> tuple[str | None, tuple[str, ...]]:
    """What it says, and the files that it changes."""
    bodies = (read_marked(getattr(write, "body", None) or "") for write in action.writes)
    notices = (write.text for write in action.writes if isinstance(write, Notify))
    pushes = (write.push if isinstance(write, NewPull) else write for write in action.writes)
    files = tuple(path for push in pushes if isinstance(push, Push) for path in sorted(push.files))
    return next((body.text for body in bodies if body), next(notices, None)), files
