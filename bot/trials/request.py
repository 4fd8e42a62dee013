"""What the bot asks of a trial and what it gets back: data only, never a command or a patch to apply.

These are stored formats. The ledger keeps them, and a trial's workflow may run another release than the bot does. So
no field may be renamed, and since unknown keys are refused, a new one must be sent only where it is used.
"""

import re
from enum import StrEnum
from typing import Annotated, Literal, Protocol, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from bot.settings.errors import explain
from bot.support.strict_json import to_json
from collectors.errors import UserError
from collectors.records import Result, Signature
from collectors.test_ids import file_of, without_parameters

MAX_REQUEST = 60_000  # a workflow's inputs hold 65,535 characters in all
MAX_RESULT = 20_000_000
_COMMIT = r"^[0-9a-f]{40}([0-9a-f]{24})?$"


def _inside_project(name: str) -> str:
    """Checks a name that goes on a test runner's command line: it may be no option, and no path out of the project."""
    path = file_of(name).replace("\\", "/")
    if path.endswith("]"):  # a bare test's parameters may hold anything, but a bracket in a folder's name hides nothing
        path = without_parameters(path)
    is_option = name.startswith(("-", "@"))  # "@" names a file of further arguments
    has_drive_letter = path[1:2] == ":"
    is_absolute = path.startswith("/") or has_drive_letter
    if is_option or is_absolute or ".." in path.split("/"):
        raise ValueError("must name something inside the project")
    return name


Line = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00-\x1f\x7f]+$")]
Name = Annotated[Line, AfterValidator(_inside_project)]
Nonce = Annotated[str, Field(pattern=r"^[0-9a-z]{8,64}$")]
Commit = Annotated[str, Field(pattern=_COMMIT)]
Count = Annotated[int, Field(ge=0, le=100_000_000)]


def can_request(test: str) -> bool:
    """Says whether a request may carry this name of a test or a file."""
    try:
        SkipPlace(file=test, line=1)
    except ValidationError:
        return False
    return True


def is_commit(text: str | None) -> bool:
    """Says whether it is the whole hash of a commit."""
    return re.fullmatch(_COMMIT, text or "") is not None


class TrialKind(StrEnum):
    """What a trial is to do."""

    CONFIRM = "confirm"  # run the tests as they are
    FIX = "fix"  # measure one test, and verify a tolerance for it
    SKIPS = "skips"  # run the tests that these skips hold back


class TrialData(BaseModel):
    """The base of all that travels between the bot and a trial."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def to_json(self) -> str:
        return to_json(self.model_dump())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        if len(text) > MAX_RESULT:
            raise UserError(f"not a {cls.__name__}: it is larger than {MAX_RESULT:,} bytes")
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise UserError(f"not a {cls.__name__} that this flakewarden can read: {explain(error)}") from error


class SkipPlace(TrialData):
    """A skip to try, by where it stands in the source."""

    file: Name
    line: int = Field(ge=1)
    passes: Count = 0  # so far, so that this trial takes other seeds


class TrialRequest(TrialData):
    """One trial, which each of its shards gets whole."""

    version: Literal[1] = 1
    nonce: Nonce
    kind: TrialKind
    commit: Commit  # of the repository itself, never a fork's
    platform: Line
    tests: tuple[Name, ...] = ()
    skips: tuple[SkipPlace, ...] = ()
    runs: int = Field(1000, ge=1, le=1_000_000)  # of each test, over all shards
    seeds: tuple[Annotated[int, Field(ge=0)], ...] = ()  # that once failed: replayed by shard 1
    logged: tuple[Signature, ...] = ()  # what CI saw: a tolerance has to cover it
    shards: int = Field(1, ge=1, le=256)  # numbered from 1
    seconds: int = Field(600, ge=1, le=6 * 3600)  # each shard's budget

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind is TrialKind.SKIPS:
            names_fit = bool(self.skips) and not self.tests
        else:
            names_fit = bool(self.tests) and not self.skips
        if not names_fit:
            raise ValueError("a skips trial names skips, and any other names tests")
        if self.kind is TrialKind.FIX and (len(self.tests) != 1 or self.shards != 1):
            raise ValueError("a fix trial has one test and one shard")
        if len(self.to_json()) > MAX_REQUEST:
            raise ValueError(f"it is longer than {MAX_REQUEST:,} characters")
        return self


class FixOutcome(TrialData):
    """What `fix` decided in a trial."""

    decision: Literal["patch", "refuse", "none"]
    reason: str
    evidence: tuple[str, ...] = ()
    changes: tuple[dict[str, JsonValue], ...] = ()  # which tolerance gets which value: the bot writes the patch itself
    verified: bool = False
    bug: bool = False  # refused because the failure looks like a fault in the code, not like noise


class SkipOutcome(TrialData):
    """What happened when the tests that one skip affects were run again."""

    file: Name
    line: int
    tests: tuple[str, ...] = ()  # that it affects
    passes: Count = 0  # of the affected test that passed least often
    processes: Count = 0
    failure: str | None = None  # why it must stay
    problem: str | None = None  # why the trial says nothing of it
    seeds: tuple[int, ...] = ()  # that failed
    unsteady: bool = False  # a test both passed and failed


class TrialResult(TrialData):
    """One shard's answer."""

    version: Literal[1] = 1
    nonce: Nonce
    commit: Commit
    shard: int = Field(ge=1)
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    void: str | None = None  # why it is invalid, and so no evidence
    results: tuple[Result, ...] = ()  # of the code as it is at the commit
    processes: dict[str, Count] = Field(default_factory=dict)  # for each of `results`; older releases do not say
    unsettled: dict[str, str] = Field(default_factory=dict)  # tests that it makes no claim about, and why
    fix: FixOutcome | None = None
    skips: tuple[SkipOutcome, ...] = ()

    def answers(self, request: TrialRequest) -> bool:
        """Says whether this is the result of one of that request's shards."""
        return self.nonce == request.nonce and self.commit == request.commit and self.shard <= request.shards


class TrialProgress(TrialData):
    """Where a trial stands. One that is over with no results was lost or cancelled, and is no evidence."""

    over: bool = False
    found: bool = True  # False: the CI has no run or queue item with this nonce (yet)
    handle: str | None = None  # a better one, once known
    url: str | None = None
    results: tuple[TrialResult, ...] = ()
    problem: str | None = None
    ci_seconds: float | None = None  # that its machines took, set-up and all


class Executor(Protocol):
    """A place where trials run. Each method raises UserError when its service is out of reach or refuses."""

    def start(self, request: TrialRequest) -> str | None:
        """Sends the request once, with no retry. The handle is None where the CI did not give one."""

    def poll(self, request: TrialRequest, handle: str | None) -> TrialProgress:
        """Says where the trial stands, and never waits. With no handle, the trial is looked for by its nonce."""
