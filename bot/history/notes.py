"""The notes that commands leave in the history for each other: where each is kept, and what it holds.

A note is a JSON document under a kind and a key. The kinds, the keys and the field names here are a stored format.
Times are in ISO 8601, and a number that is not finite is stored as the text "inf" or "nan".

Most notes are copies that can be made again. The exception is `SKIP_TRIALS`, where `skips trial` adds up clean runs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from bot.support.strict_json import plain

if TYPE_CHECKING:  # a command that may never open the history names its notes without loading SQLAlchemy
    from bot.history.store import History

VERSION = 1

Record = TypeVar("Record")


def _as_stored(document: Any) -> Any:
    return document


def _is_current(document: dict[str, Any]) -> bool:
    return document.get("version") == VERSION


@dataclass(frozen=True)
class NoteKind(Generic[Record]):
    """The notes of one kind, by key. Each is stored with a version, and one of another version reads as missing."""

    name: str
    load: Callable[[Any], Record] = _as_stored

    def read(self, history: "History", key: str) -> Record | None:
        document = history.note(self.name, key)
        if document and _is_current(document):
            return self.load(document)
        return None

    def read_all(self, history: "History", *, any_version: bool = False) -> dict[str, Record]:
        """Return the notes by key. `any_version` is for a writer that must not overlook a newer release's note."""
        documents = history.notes(self.name).items()
        return {key: self.load(document) for key, document in documents if any_version or _is_current(document)}

    def write(self, history: "History", key: str, record: Record) -> None:
        history.put_note(self.name, key, {"version": VERSION, **plain(record)})

    def drop(self, history: "History", key: str) -> None:
        history.drop_note(self.name, key)


@dataclass(frozen=True)
class SingleNote(Generic[Record]):
    """A note of which the history has only one."""

    kind: str
    key: str

    def read(self, history: "History") -> Record | None:
        return NoteKind[Record](self.kind).read(history, self.key)

    def write(self, history: "History", record: Record) -> None:
        NoteKind[Record](self.kind).write(history, self.key, record)


@dataclass(frozen=True)
class UnversionedNote(Generic[Record]):
    """A single note that is a bare list or mapping, and so has no room for a version."""

    kind: str
    key: str

    def read(self, history: "History") -> Record | None:
        record: Record | None = history.note(self.kind, self.key)
        return record

    def write(self, history: "History", record: Record) -> None:
        if self.read(history) != record:  # most cycles change nothing, and need not wait for the write lock
            history.put_note(self.kind, self.key, record)


# Written by `collect`.


class CollectionNote(TypedDict):
    """How the last collection went."""

    time: str
    ok: bool
    errors: list[str]
    jobs: int
    unread: int
    last_success: str | None


@dataclass
class RunNote:
    """How far collections have got with one run or build."""

    choices: str  # a digest of the settings that decide what is read of a run
    time: float  # the run's, in seconds since 1970
    complete: int = 0  # the attempt up to which nothing is left to do
    failures: int = 0  # collections that could not finish it
    read: list[str] = field(default_factory=list)  # keys of downloads
    passed_over: list[str] = field(default_factory=list)  # downloads that gave nothing, but may under other settings
    learnt: dict[str, Any] = field(default_factory=dict)  # see `CiRun.learnt`


LAST_COLLECTION = SingleNote[CollectionNote]("collect", "last")


def collected_runs(source: str) -> NoteKind[RunNote]:
    """Return the notes on one source's runs, by the run's name.

    A note of another version only costs some downloads: adding a job twice changes nothing.
    """
    return NoteKind(f"collected {source.lower()}", _load_run_note)


def _load_run_note(document: dict[str, Any]) -> RunNote:
    return RunNote(**{name: value for name, value in document.items() if name != "version"})


def listed_pages(repository: str) -> NoteKind[dict[str, Any]]:
    """Return the notes that keep the pages of a `RunListing`, which alone looks inside them, and its "cuts"."""
    return NoteKind(f"listed {repository.lower()}")


# Written by a cycle, for the report, which reads no GitHub.


class ActionNote(TypedDict):
    """A copy of one `LogEntry` of the ledger."""

    time: str
    action: str
    title: str
    reason: str
    tests: list[str]
    platform: str | None
    number: int | None
    url: str | None
    confirmed: bool


class IssueNote(TypedDict):
    """The issue that tracks a test."""

    number: int
    url: str | None
    closed: NotRequired[bool]
    # A test can break on one platform and flake on another, each with its own issue. Release 0.1 stored only one.
    by_platform: NotRequired[dict[str, "IssueNote"]]


class QuarantineListNote(TypedDict):
    """A copy of the quarantine list on the default branch."""

    time: str
    text: str


BOT_ACTIONS = UnversionedNote[list[ActionNote]]("ledger", "actions")  # oldest first
ISSUES_BY_TEST = UnversionedNote[dict[str, IssueNote]]("ledger", "issues")
QUARANTINE_LIST = SingleNote[QuarantineListNote]("ledger", "quarantine")


# Written by `skips list --age`, by `skips trial`, and by a cycle that has tried a skip.


class SkipListingNote(TypedDict):
    """All the project's skips, for a report that is written where there is no checkout."""

    time: str
    skips: list[dict[str, Any]]  # each has the fields of a `Skip`
    unread: NotRequired[list[dict[str, Any]]]  # each has the fields of an `Unread`
    void_trials: NotRequired[dict[str, str]]  # the time of each trial's note that was void by then, by the note's key


class TriedFile(TypedDict):
    """Digests of a file that holds a skip or its tests, together with the conftest.py files above it."""

    whole: str  # of their bytes
    tests: str  # of their code, but for unrelated tests and skips


class TriedSource(TypedDict):
    """The code that a trial ran. Its evidence is void once that changes."""

    context: str  # `Skip.context`
    files: dict[str, TriedFile]  # by their paths from the project's root


class SkipTrialNote(TypedDict):
    """What the trials of one skip on one platform have shown so far.

    `skips trial` stores the other fields of its `SkipEvidence` beside these, so that its next call can go on counting.
    """

    time: str
    key: str  # `Skip.key`
    file: str
    line: int
    platform: str
    tests: list[str]
    passes: int
    processes: int
    needed: int
    failure: str | None
    problem: str | None
    decision: str  # the value of a `SkipDecision`
    by: NotRequired[Literal["bot"]]  # missing where a person ran the trial
    source: NotRequired[TriedSource]  # without it, the trial is void
    partial: NotRequired[dict[str, Any] | None]  # `SkipEvidence.partial`


SKIP_LISTING = SingleNote[SkipListingNote]("skips", "listing")
SKIP_TRIALS = NoteKind[SkipTrialNote]("skip-trial")


def skip_trial_key(platform: str, skip_key: str) -> str:
    return f"{platform}|{skip_key}"


def write_skip_trial(history: "History", note: SkipTrialNote, evidence: dict[str, Any] | None = None) -> None:
    """Store a skip's note, and with it the `evidence` that only `skips trial` reads back."""
    document = {"version": VERSION, **(evidence or {}), **note}
    history.put_note(SKIP_TRIALS.name, skip_trial_key(note["platform"], note["key"]), document)


# Written by `audit --measure`, `stress` and `fix`.


class HeadroomNote(TypedDict):
    """One assertion's `Headroom`, with where and when it was measured."""

    time: str
    platform: str
    test: str
    file: str
    line: int
    function: str
    dtype: str
    rtol: float | str
    atol: float | str
    runs: int
    failures: int
    used: float | str
    max_abs: float | str
    processes: int
    identical: bool
    seed_varied: bool
    risk: str  # the value of a `Risk`
    bound: NotRequired[str | None]
    worst: NotRequired[float | str | None]
    mismatch: NotRequired[str | None]  # the value of a `Mismatch`
    statement: NotRequired[str | None]  # a digest of the assertion's text and function


HEADROOM = NoteKind[HeadroomNote]("headroom")


def headroom_key(note: HeadroomNote) -> str:
    return f"{note['platform']}|{note['file']}:{note['line']}|{note['test']}|{note['dtype']}"


# Written by `serve`.


class TaskNote(TypedDict):
    """When a scheduled task last succeeded."""

    done: str


class DeliveriesNote(TypedDict):
    """Digests of the webhook deliveries that were received, oldest first."""

    seen: list[str]


SERVICE_TASKS = NoteKind[TaskNote]("service")  # by the task's name
WEBHOOK_DELIVERIES = SingleNote[DeliveriesNote]("service", "deliveries")
