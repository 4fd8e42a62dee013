"""What the bot asks of a trial and what it gets back: data only, never a command or a patch to apply.

These are stored formats. The ledger keeps them, and a trial's workflow may run another release than the bot does. So
no field may be renamed, and since unknown keys are refused, a new one must be sent only where it is used.
"""

import re
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_serializer,
    model_serializer,
    model_validator,
)

from bot.settings.errors import explain
from bot.support.strict_json import plain, to_json
from bot.trials.model import MAX_SEED
from collectors.errors import UserError
from collectors.records import Kind, Result, Signature
from collectors.test_ids import file_of, without_parameters

MAX_REQUEST = 60_000  # a workflow's inputs hold 65,535 characters in all
MAX_RESULT = 20_000_000
MAX_POLLUTERS = 20  # tests that have to run before one that fails
MAX_SENTENCE = 1000  # characters, in a verdict
MAX_EVIDENCE = 5  # lines of a verdict
MAX_FIX_EVIDENCE = 20  # lines of what `fix` found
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
Polluters = Annotated[tuple[Name, ...], Field(max_length=MAX_POLLUTERS)]
Sentence = Annotated[str, Field(max_length=MAX_SENTENCE)]
# The values of `FlakeCause` and `FixVerdict`, whose packages stand above this one.
CauseName = Literal["rounding", "sampling", "order", "hash_order", "timing", "input", "bug"]
VerdictName = Literal["cured", "still_flaky", "hidden", "blunted", "unknown"]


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
    FIX = "fix"  # find why one test is flaky, and verify a patch where there is one
    VERIFY = "verify"  # judge what the commit does to one flaky test
    SKIPS = "skips"  # run the tests that these skips hold back


class TrialData(BaseModel):
    """The base of all that travels between the bot and a trial."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    later_keys: ClassVar[tuple[str, ...]] = ()  # that release 0.1 refuses, so they are left out where they are unused

    @model_serializer(mode="wrap")
    def _without_unused_later_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = set(self.later_keys) - self.later_keys_in_use()
        return {key: value for key, value in serialize(self).items() if key not in unused}

    def later_keys_in_use(self) -> set[str]:
        fields = type(self).model_fields
        return {
            key for key in self.later_keys if getattr(self, key) != fields[key].get_default(call_default_factory=True)
        }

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

    later_keys = ("base", "after", "offset_seeds")

    version: Literal[1] = 1
    nonce: Nonce
    kind: TrialKind
    commit: Commit  # of the repository itself, never a fork's
    platform: Line
    tests: tuple[Name, ...] = ()
    skips: tuple[SkipPlace, ...] = ()
    runs: int = Field(1000, ge=1, le=1_000_000)  # of each test, over all shards
    seeds: tuple[Annotated[int, Field(ge=0)], ...] = ()  # that once failed: replayed by shard 1
    logged: tuple[Signature, ...] = ()  # what CI saw: a patch has to account for it
    shards: int = Field(1, ge=1, le=256)  # numbered from 1
    seconds: int = Field(600, ge=1, le=6 * 3600)  # each shard's budget
    # Only for `verify`:
    base: Commit | None = None  # where the branch of `commit` left the one that it is to be merged into
    after: Polluters = ()
    offset_seeds: bool = False

    @property
    def needs_a_newer_trial(self) -> bool:
        """Whether release 0.1 refuses this request."""
        return bool(self.later_keys_in_use()) or any(signature.kind is Kind.BOUND for signature in self.logged)

    @field_serializer("logged")
    def _without_unused_bounds(self, logged: tuple[Signature, ...]) -> list[dict[str, Any]]:
        records = plain(logged)
        for record in records:
            if record["value"] is None and record["limit"] is None:
                del record["value"], record["limit"]
        return list(records)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind is TrialKind.SKIPS:
            names_fit = bool(self.skips) and not self.tests
        else:
            names_fit = bool(self.tests) and not self.skips
        if not names_fit:
            raise ValueError("a skips trial names skips, and any other names tests")
        if self.kind in (TrialKind.FIX, TrialKind.VERIFY) and (len(self.tests) != 1 or self.shards != 1):
            raise ValueError(f"a {self.kind} trial has one test and one shard")
        if self.kind is TrialKind.VERIFY and self.base is None:
            raise ValueError("a verify trial has a base")
        if self.kind is not TrialKind.VERIFY and self.later_keys_in_use():
            raise ValueError("base, after and offset_seeds are only for a verify trial")
        if len(self.to_json()) > MAX_REQUEST:
            raise ValueError(f"it is longer than {MAX_REQUEST:,} characters")
        return self


class FixOutcome(TrialData):
    """What `fix` decided in a trial."""

    later_keys = ("cause", "seed", "offset_seeds", "after")

    decision: Literal["patch", "refuse", "none"]
    reason: str
    evidence: tuple[str, ...] = ()
    changes: tuple[dict[str, JsonValue], ...] = ()  # names and numbers, from which the bot writes the patch itself
    verified: bool = False
    bug: bool = False  # refused because the failure looks like a fault in the code, not like noise
    cause: CauseName | None = None
    # What repeats a failure. The bot writes the command itself.
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = None
    offset_seeds: bool = False
    after: Polluters = ()


class VerifyOutcome(TrialData):
    """What `verify` decided, in a trial or in a pull request's own run."""

    verdict: VerdictName
    reason: Sentence
    next_step: Sentence = ""
    evidence: tuple[Sentence, ...] = Field((), max_length=MAX_EVIDENCE)
    runs_before: Count = 0
    failures_before: Count = 0
    runs_after: Count = 0
    failures_after: Count = 0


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

    later_keys = ("needs_a_newer_bot", "processes", "unsettled", "verification")

    # Release 0.1 names the keys that it does not know, so this one's name tells its user what to do.
    needs_a_newer_bot: bool = False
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
    verification: VerifyOutcome | None = None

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
