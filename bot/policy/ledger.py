"""What the bot decided, which no log can rebuild. It is stored as one JSON file on the `flakewarden-state` branch.

Times are of two kinds. Those that are compared with failures (`settled`, `ended`, `since`, `lifted`) are on the
history's clock, so that an old archive is judged like a live one. The rest are on the bot's.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum
from functools import cache

from pydantic import AwareDatetime as Time
from pydantic import TypeAdapter, ValidationError

from bot.settings.errors import explain
from bot.trials.request import FixOutcome, TrialRequest
from collectors.errors import UserError

VERSION = 3
BRANCH = "flakewarden-state"
FILE = "ledger.json"
DIGEST = "digest"  # the key of the digest's issue
KEPT_ENTRIES = 1000  # older ones stay in the branch's commits


class LedgerBusy(UserError):
    """Another bot is acting."""


@dataclass(frozen=True, slots=True)
class Lease:
    machine: str
    process: int
    until: Time


@dataclass(frozen=True, slots=True)
class LogEntry:
    time: Time
    action: str
    title: str
    reason: str
    tests: tuple[str, ...] = ()
    platform: str | None = None
    number: int | None = None
    url: str | None = None
    confirmed: bool = True  # False: written down beforehand, and the bot never learnt how it ended


@dataclass(frozen=True, slots=True)
class IssueRecord:
    number: int
    made: Time  # opened or adopted
    about: tuple[str, ...] = ()  # hashes of its tests, or of a sample of them
    adopted: bool = False
    settled: Time | None = None  # it was closed, by anyone, in the knowledge of failures up to then
    incident: str | None = None  # the id of the one that it is about now
    verdict: str | None = None  # "broken" or "flaky"; None until `bot.policy.issues.migration` has migrated the record
    causes: tuple[str, ...] = ()  # the keys of the ways in which its tests fail


class Remedy(StrEnum):
    TOLERANCE = "tolerance"
    QUARANTINE = "quarantine"  # an entry or a source skip
    REENABLE = "reenable"
    UNQUARANTINE = "unquarantine"  # of a test that has turned out to have a bug


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    DECLINED = "declined"  # closed by a person
    WITHDRAWN = "withdrawn"  # closed by the bot


@dataclass(frozen=True, slots=True)
class PullRecord:
    remedy: Remedy
    key: str
    about: tuple[str, ...]  # the keys of watches
    made: Time
    fate: PullState = PullState.OPEN
    ended: Time | None = None


@dataclass(frozen=True, slots=True)
class TrackedTest:
    """What is known of one test, or one skip, on one platform."""

    name: str
    platform: str
    file: str | None = None  # where the test is, once known
    held: bool = False  # quarantined or skipped now
    since: Time | None = None  # clean runs count from then
    lifted: Time | None = None  # when its last hold was taken away
    by_hand: bool = False  # ... by a person, not through a pull request of the bot's
    insisted: bool = False  # a person asked for its quarantine after `fix` had called it a bug
    relapses: int = 0
    rate_floor: float | None = None
    seeds: tuple[int, ...] = ()  # that failed
    clean_runs: int = 0  # in trials
    processes: int = 0
    offered: bool = False  # for release, and it has not failed since
    setbacks: int = 0  # release trials that failed, with the test's code as it is in `source`
    source: str = ""
    changed: bool = False  # its code has, since it last failed
    failure: str | None = None  # in the last release trial
    tried: Time | None = None  # when its last trial began
    trial_url: str | None = None
    unsteady: bool = False  # a skip's test has both passed and failed in trials
    woken: int = 0  # how many tests a skip holds back
    noticed: Time | None = None
    rest_until: Time | None = None  # no trial before then
    lost: int = 0  # trials in a row that gave no evidence
    confirmed: Time | None = None  # failures up to then have had their trial
    fix: FixOutcome | None = None
    diff: str = ""  # made from its changes; empty once people have merged or declined it
    fixed_at: Time | None = None  # when `fix` was measured
    is_patch_outdated: bool = False  # it was measured by a release that could take a small bug for rounding

    def starting_over(self, since: datetime | None) -> "TrackedTest":
        return replace(self, since=since, clean_runs=0, processes=0, offered=False, changed=False)


class TrialPurpose(StrEnum):
    STRESS = "stress"  # a person asked
    CONFIRM = "confirm"
    FIX = "fix"
    RELEASE = "release"


@dataclass(frozen=True, slots=True)
class PendingTrial:
    request: TrialRequest
    purpose: TrialPurpose
    about: tuple[str, ...]  # a watch's key for each test or skip of the request
    started: Time
    minutes: float  # reserved from that day's budget
    handle: str | None = None
    order: int | None = None
    pr: int | None = None  # whose head it runs


@dataclass(frozen=True, slots=True)
class CommentCommand:
    """A command that a person with write access gave in a comment."""

    verb: str
    by: str
    thread: int
    time: Time
    targets: tuple[tuple[str, str], ...] = ()  # test and platform
    commit: str | None = None  # a pull request's head, to stress
    refusal: str | None = None
    waiting: tuple[str, ...] = ()  # the keys of targets whose trial has not started
    findings: tuple[str, ...] = ()
    replies: int = 0  # given so far


@dataclass(frozen=True, slots=True)
class Ledger:
    started: Time | None = None
    lease: Lease | None = None
    logins: tuple[str, ...] = ()  # that the bot has written as
    issues: Mapping[str, IssueRecord] = field(default_factory=dict)  # by the key in its marker
    pulls: Mapping[int, PullRecord] = field(default_factory=dict)
    comments: Mapping[int, str] = field(default_factory=dict)  # by pull request: a hash of the facts last told
    watches: Mapping[str, TrackedTest] = field(default_factory=dict)
    trials: Mapping[str, PendingTrial] = field(default_factory=dict)  # by nonce
    trial_count: int = 0
    spent: Mapping[date, float] = field(default_factory=dict)  # CI minutes
    reruns: Mapping[str, Time] = field(default_factory=dict)
    orders: Mapping[int, CommentCommand] = field(default_factory=dict)  # by comment
    ignored: Mapping[str, str] = field(default_factory=dict)  # test, and who said so
    commands_read: Time | None = None
    digest_posted: Time | None = None
    digest_sent: Time | None = None  # to the webhook
    log: tuple[LogEntry, ...] = ()


@cache
def _adapter() -> TypeAdapter[Ledger]:
    return TypeAdapter(Ledger)


def to_text(ledger: Ledger) -> str:
    document = _adapter().dump_python(ledger, mode="json", exclude_defaults=True, exclude={"trials"})
    # A request is stored whole, so that a later default can never change what was sent.
    trials = _adapter().dump_python(Ledger(trials=ledger.trials), mode="json", include={"trials"})["trials"]
    for nonce, trial in ledger.trials.items():
        trials[nonce]["request"] = json.loads(trial.request.to_json())
    return json.dumps({"version": VERSION, "trials": trials, **document}, indent=1) + "\n"


def from_text(text: bytes) -> Ledger:
    where, advice = f"{FILE} on the branch {BRANCH}", "Revert the commit that broke it."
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
    """Each issue was for one cause, and had that for its key."""
    issues = {key: one if key == DIGEST else replace(one, causes=(key,)) for key, one in ledger.issues.items()}
    return replace(ledger, issues=issues)


def _from_version_2(ledger: Ledger) -> Ledger:
    """`fix` did not ask whether errors look like rounding."""
    watches = {key: replace(one, is_patch_outdated=bool(one.diff)) for key, one in ledger.watches.items()}
    return replace(ledger, watches=watches)


_MIGRATIONS = (_from_version_1, _from_version_2)  # each gives the next version
