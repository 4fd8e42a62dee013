"""What the bot decided, which no log can rebuild. It is stored as one JSON file on the `flakewarden-state` branch.

The names of fields and the values of enums are the stored format, so some keep older words: `watches` are the tracked
tests, `orders` the comment commands, and `lease` the lock. A new field or value needs a new `VERSION`.

Times are of two kinds. Those that are compared with failures (`settled`, `ended`, `since`, `lifted`) are on the
history's clock, so that an old archive is judged like a live one. The rest are on the bot's.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum
from functools import cache
from typing import Any, Literal

from pydantic import AwareDatetime as Time
from pydantic import TypeAdapter, ValidationError

from bot.policy.keys import Target
from bot.settings.errors import explain
from bot.trials.request import FixOutcome, TrialRequest, VerifyOutcome
from bot.verdicts.model import State
from collectors.errors import UserError

VERSION = 4
BRANCH = "flakewarden-state"
FILE = "ledger.json"
DIGEST = "digest"  # the key of the digest's issue
NO_COMMENT = "none"  # in `Ledger.comments`: the pull request has none. An older bot takes it for an outdated hash.
MAX_LOG_ENTRIES = 1000  # older ones stay in the branch's commits
MAX_SEEDS = 20  # of one tracked test

PatchKind = Literal["tolerance", "bound", "restore"]  # the kind of a patch's changes, which names its templates


class LedgerBusy(UserError):
    """Another bot is acting."""


@dataclass(frozen=True, slots=True)
class LedgerLock:
    """The lock that keeps other bots out while a cycle acts."""

    machine: str
    process: int
    until: Time


class ActionKind(StrEnum):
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


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry:
    """One action that the bot took, or set out to take."""

    time: Time
    action: ActionKind
    title: str
    reason: str
    tests: tuple[str, ...] = ()
    platform: str | None = None
    number: int | None = None
    url: str | None = None
    confirmed: bool = True  # False: written down beforehand, and the bot never learnt how it ended


@dataclass(frozen=True, slots=True, kw_only=True)
class IssueRecord:
    """An issue that the bot opened or adopted."""

    number: int
    made: Time  # opened or adopted
    about: tuple[str, ...] = ()  # the keys of its tests, or of a sample of them
    adopted: bool = False
    settled: Time | None = None  # it was closed, by anyone, in the knowledge of failures up to then
    incident: str | None = None  # the id of the one that it is about now
    verdict: State | None = None  # BROKEN or FLAKY; None until `bot.policy.issues.migration` has migrated the record
    causes: tuple[str, ...] = ()  # the keys of the ways in which its tests fail


class Remedy(StrEnum):
    """What one of the bot's pull requests does."""

    TOLERANCE = "tolerance"  # any patch that `fix` measured: a tolerance, a bound, or state that is put back
    QUARANTINE = "quarantine"  # adds an entry or a source skip
    REENABLE = "reenable"
    UNQUARANTINE = "unquarantine"  # of a test that has turned out to have a bug


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    DECLINED = "declined"  # closed by a person
    WITHDRAWN = "withdrawn"  # closed by the bot


@dataclass(frozen=True, slots=True, kw_only=True)
class PullRecord:
    """A pull request that the bot opened."""

    remedy: Remedy
    key: str  # of its proposal
    about: tuple[str, ...]  # the keys of tracked tests
    made: Time
    fate: PullState = PullState.OPEN
    ended: Time | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackedTest:
    """What is known of one test, or of one person's skip, on one platform. Its fields serve four jobs."""

    name: str
    platform: str
    file: str | None = None  # where the test is, once known

    # 1. Whether it is held, that is, quarantined or skipped. `reconcile` keeps these up to date.
    held: bool = False
    noticed: Time | None = None  # when the bot first saw it held
    lifted: Time | None = None  # when it was last re-enabled
    by_hand: bool = False  # a person re-enabled it, and not through a pull request of the bot's
    insisted: bool = False  # a person asked for its quarantine after `fix` had called it a bug
    woken: int = 0  # how many tests a skip affects

    # 2. Its progress towards being re-enabled. `holds` weighs these.
    since: Time | None = None  # clean runs count from then
    clean_runs: int = 0  # in trials
    processes: int = 0  # that those runs spanned
    rate_floor: float | None = None  # the failure rate that clean runs must rule out
    unsteady: bool = False  # a skip's test has both passed and failed in trials
    relapses: int = 0  # times that it was held again, or that people declined to re-enable it
    setbacks: int = 0  # trials to re-enable it that failed, with the test's code as it is in `source`
    failure: str | None = None  # in the last such trial
    source: str = ""  # a hash of the test's code
    changed: bool = False  # its code has changed since it last failed
    offered: bool = False  # the bot has proposed to re-enable it, and it has not failed since

    # 3. Its trials, and when it may have the next. `trials` reads and writes these.
    seeds: tuple[int, ...] = ()  # that failed, to be replayed
    tried: Time | None = None  # when its last trial began
    trial_url: str | None = None
    confirmed: Time | None = None  # failures up to then have had their trial
    lost: int = 0  # trials in a row that gave no evidence
    rest_until: Time | None = None  # no trial before then

    # 4. What `fix` measured. `pulls.tolerance` proposes it.
    fix: FixOutcome | None = None
    diff: str = ""  # made from its changes; empty once people have merged or declined it
    patch_kind: PatchKind = "tolerance"
    fixed_at: Time | None = None  # when it was measured
    is_patch_outdated: bool = False  # it was measured by a release that could take a small bug for rounding

    def starting_over(self, since: datetime | None) -> "TrackedTest":
        """Gives the same with no clean runs, which then count from that time."""
        return replace(self, since=since, clean_runs=0, processes=0, offered=False, changed=False)

    def with_seeds(self, seeds: list[int]) -> "TrackedTest":
        """Gives the same with more seeds that failed. The oldest are kept."""
        distinct = tuple(dict.fromkeys([*self.seeds, *seeds]))
        return replace(self, seeds=distinct[:MAX_SEEDS])

    def is_resting(self, now: datetime) -> bool:
        return self.rest_until is not None and self.rest_until > now


class TrialPurpose(StrEnum):
    STRESS = "stress"  # a person asked
    CONFIRM = "confirm"  # to tell whether a suspect is flaky
    FIX = "fix"
    REENABLE = "release"
    VERIFY = "verify"  # to judge a pull request


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingTrial:
    """A trial that was started, and whose result has not been taken in. It outlives the cycle that started it."""

    request: TrialRequest
    purpose: TrialPurpose
    about: tuple[str, ...]  # the key of each test or skip of the request; none to verify, which holds no test up
    started: Time
    minutes: float  # reserved from that day's budget
    handle: str | None = None  # by which its executor finds it again
    order: int | None = None  # the id of the comment that asked for it
    pr: int | None = None  # whose head it runs


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenFlake:
    """A test with an open issue, and what `verify` needs to know of it. A pull request's own run reads these."""

    test: str
    platform: str
    issue: int
    failed_in: str | None = None  # the path that its newest failure printed
    seeds: tuple[int, ...] = ()
    after: tuple[str, ...] = ()
    offset_seeds: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class FixCheck:
    """What `verify` says of one test in one pull request. It is shown in the comment, and decides nothing."""

    flake: OpenFlake
    claimed: bool = False  # the pull request says that it fixes the issue
    outcome: VerifyOutcome | None = None
    judged: str | None = None  # the head that the outcome is for, which may be an earlier one
    by_own_run: bool = False  # the outcome is the word of the pull request's own run, and not a trial's
    url: str | None = None  # of that run or trial
    lost: int = 0  # trials of the present head that gave no verdict
    problem: str | None = None  # why the present head has none


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedPull:
    """A pull request that the bot has searched for changes to tests with an open issue."""

    head: str
    facts: str  # a hash of all that the search depended on
    base: str | None = None  # where its branch left the one that it is to be merged into
    checks: tuple[FixCheck, ...] = ()
    left_out: int = 0  # further tests, which are not verified


class CommandVerb(StrEnum):
    STRESS = "stress"
    FIX = "fix"
    QUARANTINE = "quarantine"
    UNSKIP = "unskip"
    IGNORE = "ignore"
    HELP = "help"  # stands for any other word


@dataclass(frozen=True, slots=True, kw_only=True)
class CommentCommand:
    """A command that a person with write access gave in a comment."""

    verb: CommandVerb
    by: str
    thread: int
    time: Time
    targets: tuple[Target, ...] = ()
    commit: str | None = None  # a pull request's head, to stress
    refusal: str | None = None
    waiting: tuple[str, ...] = ()  # the keys of targets whose trial has not started
    findings: tuple[str, ...] = ()  # of its trials that have ended
    replies: int = 0  # given so far


@dataclass(frozen=True, slots=True, kw_only=True)
class Ledger:
    started: Time | None = None  # the bot's first cycle
    lease: LedgerLock | None = None
    logins: tuple[str, ...] = ()  # that the bot has written as
    issues: Mapping[str, IssueRecord] = field(default_factory=dict)  # by the key in its marker
    pulls: Mapping[int, PullRecord] = field(default_factory=dict)  # by number
    comments: Mapping[int, str] = field(default_factory=dict)  # by pull request: a hash of the facts last told
    watches: Mapping[str, TrackedTest] = field(default_factory=dict)  # by a key of `bot.policy.keys`
    open_flakes: tuple[OpenFlake, ...] = ()
    checked_pulls: Mapping[int, CheckedPull] = field(default_factory=dict)  # by number, while they are open
    trials: Mapping[str, PendingTrial] = field(default_factory=dict)  # by nonce
    trial_count: int = 0
    spent: Mapping[date, float] = field(default_factory=dict)  # CI minutes
    reruns: Mapping[str, Time] = field(default_factory=dict)  # by a hash of the CI run
    orders: Mapping[int, CommentCommand] = field(default_factory=dict)  # by the comment's id
    ignored: Mapping[str, str] = field(default_factory=dict)  # by test: who asked to ignore it
    commands_read: Time | None = None
    digest_posted: Time | None = None
    digest_sent: Time | None = None  # to the webhook
    log: tuple[LogEntry, ...] = ()

    def with_command(self, comment_id: int, command: CommentCommand) -> "Ledger":
        return replace(self, orders={**self.orders, comment_id: command})

    def with_pull(self, number: int, record: PullRecord) -> "Ledger":
        return replace(self, pulls={**self.pulls, number: record})

    def with_checked_pull(self, number: int, checked: CheckedPull) -> "Ledger":
        return replace(self, checked_pulls={**self.checked_pulls, number: checked})

    def tracked_among(self, keys: tuple[str, ...]) -> list[TrackedTest]:
        return [self.watches[key] for key in keys if key in self.watches]

    def keys_in_open_pulls(self, remedy: Remedy) -> set[str]:
        """Gives the keys of the tests for which that remedy is proposed now."""
        keys: set[str] = set()
        for record in self.pulls.values():
            if record.remedy is remedy and record.fate is PullState.OPEN:
                keys.update(record.about)
        return keys


@cache
def _adapter() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)


def to_document(ledger: Ledger) -> dict[str, Any]:
    document = _adapter().dump_python(ledger, mode="json", exclude_defaults=True, exclude={"trials"})
    # A request is stored whole, so that a later default can never change what was sent.
    trials = _adapter().dump_python(Ledger(trials=ledger.trials), mode="json", include={"trials"})["trials"]
    for nonce, trial in ledger.trials.items():
        trials[nonce]["request"] = json.loads(trial.request.to_json())
    return {"version": VERSION, "trials": trials, **document}


def to_text(ledger: Ledger) -> str:
    return json.dumps(to_document(ledger), indent=1) + "\n"


def from_text(text: bytes) -> Ledger:
    """Reads a ledger. An older version is migrated, and a newer one is refused."""
    where = f"{FILE} on the branch {BRANCH}"
    advice = "Revert the commit that broke it."
    try:
        document = json.loads(text)
    except ValueError as error:
        raise UserError(f"{where} is not JSON: {error}. {advice}") from error

    version = document.get("version") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise UserError(f"{where} has no version. {advice}")
    if version > VERSION:
        raise UserError(f"{where} has version {version}, from a newer flakewarden: upgrade this one to read it.")

    try:
        ledger = _adapter().validate_python(document)
    except ValidationError as error:
        raise UserError(f"{where}: {explain(error)}. {advice}") from error
    for migrate in _MIGRATIONS[version - 1 :]:
        ledger = migrate(ledger)
    return ledger


def _from_version_1(ledger: Ledger) -> Ledger:
    """In version 1 each issue was for one cause, and had that for its key."""
    issues = dict(ledger.issues)
    for key, record in ledger.issues.items():
        if key != DIGEST:
            issues[key] = replace(record, causes=(key,))
    return replace(ledger, issues=issues)


def _from_version_2(ledger: Ledger) -> Ledger:
    """Up to version 2, `fix` did not ask whether errors look like rounding."""
    marked = {key: replace(tracked, is_patch_outdated=bool(tracked.diff)) for key, tracked in ledger.watches.items()}
    return replace(ledger, watches=marked)


def _from_version_3(ledger: Ledger) -> Ledger:
    """Up to version 3 every patch was a tolerance and no pull request was verified, which is what the defaults say."""
    return ledger


_MIGRATIONS = (_from_version_1, _from_version_2, _from_version_3)  # each gives the next version
