"""The plain values that describe a skip. Their field names and enum values are stored, and are JSON output."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from bot.sourcecode.errors import Unread

EVERYWHERE = "all"  # the platform of a skip with no condition
ELSEWHERE = "other"  # the platform of a skip whose condition is about something else, such as a missing library
OWN_REASON_PREFIX = "flakewarden: "  # begins the reason of a skip that the bot added


class Idiom(StrEnum):
    """The way in which a skip is written. docs/skips.md has an example of each."""

    DECORATOR = "decorator"
    PARAM = "param"
    PYTESTMARK = "pytestmark"
    MODULE = "module"
    BODY = "body"
    DECORATE_INFO = "decorate_info"
    TABLE = "table"
    FLAG = "flag"
    BLOCK_LIST = "block_list"
    LIST = "list"
    DISABLED_JSON = "disabled_json"
    GTEST_DISABLED = "gtest_disabled"
    GTEST_SKIP = "gtest_skip"


class Effect(StrEnum):
    """What the runner reports for a test that the skip holds back."""

    SKIP = "skip"
    XFAIL = "xfail"
    SILENT = "silent"  # the test passes, or is not there, and no skip is reported


class Stance(StrEnum):
    """What a skip gives as its cause, which decides whether it is worth a trial."""

    DEFECT = "defect"  # a bug, a failure or flakiness, which may have been fixed since
    CAPABILITY = "capability"  # it depends on version, hardware or vendor, or is a warning of harm
    UNEXPLAINED = "unexplained"  # it gives no reason
    UNCLEAR = "unclear"  # its reason says neither


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldTests:
    """The tests that a skip holds back, as far as the source tells. With none, their number is unknown."""

    cases: tuple[tuple[str, int], ...] = ()  # each test's name within its file, and how many of its cases are held
    is_exact: bool = False  # if not, there may be more

    @property
    def total(self) -> int:
        return sum(count for _, count in self.cases)


UNKNOWN_TESTS = HeldTests()


@dataclass(frozen=True, slots=True, kw_only=True)
class Skip:
    """One place that holds tests back on one platform."""

    key: str  # stays the same while the skip's own text and scope do, wherever it moves in its file
    file: str  # from the project's root
    line: int  # the first of the decorator, `if` statement or table entry
    end_line: int
    own_line: int  # where the skip itself is written: in a table entry, that can be after `line`
    platform: str
    idiom: Idiom
    effect: Effect
    tests: tuple[str, ...]  # as the source names them; only a trial knows which tests it really affects
    parts: tuple[str, ...]  # the methods or types that can be taken out of it one by one
    code: str  # on one line, shortened
    reason: str
    issue: str | None  # a URL, or "#123"
    stance: Stance
    flaky: bool  # its reason says so
    refusal: str | None = None  # why it cannot be edited, and what to do by hand
    since: datetime | None = None  # when git last saw it change; known only on request
    comment: str = ""  # beside a reason that says nothing, such as "Skipped!"
    held: HeldTests = UNKNOWN_TESTS
    pin: str = ""  # a digest that changes with any of its conditions, its reason, or the skips identical to it
    context: str = ""  # a digest of its conditions, on which its trials depend
    has_twins: bool = False  # only their order tells it from other skips of its file
    tried_only_by_name: bool = False  # whatever its stance, a trial of its file or folder passes it over

    @property
    def explanation(self) -> str:
        return self.comment or self.reason

    @property
    def pinned_key(self) -> str:
        """What names it in a command that must be refused once the skip has changed."""
        return f"{self.key}@{self.pin}" if self.pin else self.key

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def editable(self) -> bool:
        return self.refusal is None

    @property
    def worth_a_trial(self) -> bool:
        if not self.editable or self.stance not in (Stance.DEFECT, Stance.UNEXPLAINED):
            return False
        if self.platform in (EVERYWHERE, ELSEWHERE):
            # One machine cannot speak for all platforms, unless the bot added the skip on that machine's word.
            return self.reason.startswith(OWN_REASON_PREFIX)
        return True


@dataclass(frozen=True, slots=True)
class Unmatched:
    """An entry of a list that matches no test of the project."""

    file: str
    line: int
    entry: str


@dataclass(frozen=True, slots=True)
class SkipListing:
    """What a search for skips found."""

    skips: tuple[Skip, ...] = ()  # by file and line
    unread: tuple[Unread, ...] = ()
    unmatched: tuple[Unmatched, ...] = ()

    def with_only(self, skips: Sequence[Skip]) -> "SkipListing":
        places = {(skip.file, skip.line) for skip in skips}
        unmatched = tuple(entry for entry in self.unmatched if (entry.file, entry.line) in places)
        return SkipListing(tuple(skips), self.unread, unmatched)
