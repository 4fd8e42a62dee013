"""Actions, which are what a person would say that the bot did, and the writes that carry them out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bot.policy.ledger import ActionKind, Ledger
from bot.policy.markers import read_marked, short_hash
from bot.trials.request import TrialRequest
from collectors.records import Job

MAX_TESTS_NAMED = 100  # in one action

ThreadState = Literal["open", "closed"]


class ForgeError(Exception):
    """A request to GitHub failed.

    It is not a UserError, which the policy takes for "this cannot be done": a failed read must not pass for an answer.
    """


class ForgeRefused(ForgeError):
    """GitHub said no, so the request had no effect."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class ForgeNoAnswer(ForgeError):
    """No usable answer came: a write may or may not have happened."""


class ForgeRateLimited(ForgeError):
    """A rate limit was reached, so nothing more can be done in this cycle."""


@dataclass(frozen=True, slots=True)
class NewIssue:
    title: str
    body: str
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class EditIssue:
    """Changes an issue. What is None stays as it is."""

    number: int
    title: str | None = None
    body: str | None = None
    state: ThreadState | None = None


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
    """Makes the branch one commit on top of `base`."""

    branch: str
    base: str
    message: str
    files: Mapping[str, bytes]

    @property
    def change(self) -> str:
        """A hash of the files that it writes."""
        return short_hash(sorted(self.files.items()))


@dataclass(frozen=True, slots=True)
class NewPull:
    push: Push
    title: str
    body: str


@dataclass(frozen=True, slots=True)
class EditPull:
    """Changes a pull request. What is None stays as it is."""

    number: int
    title: str | None = None
    body: str | None = None
    state: ThreadState | None = None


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
    """Posts to the digest's webhook."""

    text: str


GitHubWrite = NewIssue | EditIssue | NewComment | EditComment | Push | NewPull | EditPull
Write = GitHubWrite | StartTrial | RerunJob | Notify


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    kind: ActionKind
    title: str
    reason: str
    writes: tuple[Write, ...] = ()  # in order; one that fails stops the rest
    tests: tuple[str, ...] = ()
    platform: str | None = None
    number: int | None = None  # of the issue or pull request, if it exists already

    @property
    def text(self) -> str | None:
        """What it says to people, without its marker."""
        for write in self.writes:
            if isinstance(write, Notify):
                return write.text
            if isinstance(write, Push | StartTrial | RerunJob):
                continue
            if marked := read_marked(write.body or ""):
                return marked.text
        return None

    @property
    def files(self) -> tuple[str, ...]:
        """The paths that it changes."""
        paths = []
        for write in self.writes:
            if isinstance(write, NewPull):
                paths += sorted(write.push.files)
            elif isinstance(write, Push):
                paths += sorted(write.files)
        return tuple(paths)


@dataclass(frozen=True, slots=True)
class Plan:
    """What one step of a cycle decided. The ledger is stored before any of the actions is carried out."""

    ledger: Ledger
    actions: list[Action] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was held back, and why
