"""All that the policy may look at. Parts of it are read from GitHub, the history or the disk when first asked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Protocol

from bot.policy.comments.stress_check import StressCheck
from bot.policy.forge import Comparison, Forge, Pull, Thread
from bot.policy.issues.causes import ActionableCause, find_causes
from bot.policy.issues.topics import Topics
from bot.policy.keys import tracking_key
from bot.policy.ledger import CommandVerb, CommentCommand, Ledger, OpenFlake, PullRecord, PullState, Remedy, TrackedTest
from bot.policy.markers import Marked
from bot.policy.verification.own_run import OwnRun
from bot.policy.wording import Wording
from bot.quarantine.entries import QuarantineEntry
from bot.settings.load import Settings
from bot.settings.policy import PolicySettings
from bot.skips.model import Skip
from bot.verdicts.assessment import Assessment

Files = dict[str, bytes]  # new contents, by path


class Repository(Protocol):
    """The files at the tip of the default branch. Nothing here changes them: an edit gives new contents."""

    base: str  # that commit

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        """Gives a file's contents, at the tip unless a commit is given. None means that it is not there."""

    def entries(self) -> list[QuarantineEntry]:
        """Gives the quarantine list."""

    def locate(self, test: str, hint: str | None = None) -> str | None:
        """Finds a test's file, and remembers it. `hint` is the path that a failure printed."""

    def skips(self) -> Sequence[Skip]:
        """Gives all the skips that the checkout has, of every platform."""

    def old_skips(self, platform: str) -> list[Skip]:
        """Gives the checkout's skips that are worth a trial on that platform."""

    def still_has(self, skip: Skip) -> bool:
        """Whether a skip of the checkout is also at the tip."""

    def skip_of(self, test: str, platform: str, file: str | None) -> Skip | None:
        """Finds the skip that holds a test on that platform."""

    def with_skips(self, targets: Sequence[tuple[str, str | None]], reason: str) -> Files:
        """Skips each test, on a platform or with None on all. Raises UserError where that is not safe."""

    def without_skips(self, skips: Sequence[Skip]) -> Files:
        """Removes each skip whole. Raises UserError where that is not safe."""

    def patch_diff(self, changes: Sequence[object], commit: str) -> str:
        """Makes a diff against the files as they were at that commit. Raises UserError if the changes do not fit."""

    def touches(self, flake: OpenFlake, comparison: Comparison, head: str) -> bool:
        """Whether a pull request changes that test, or one that makes it fail."""


@dataclass(frozen=True, slots=True)
class TrialMachines:
    """Where trials can run."""

    remote: frozenset[str] = frozenset()  # platforms with a CI executor, which runs any commit
    local: str | None = None  # this machine's platform, where only the checkout can run
    checkout: str | None = None  # its commit, if that is the default branch's and nothing is edited

    @property
    def platforms(self) -> list[str]:
        if self.local and self.checkout:
            return sorted(self.remote | {self.local})
        return sorted(self.remote)

    def commit_for(self, platform: str, wanted: str | None) -> str | None:
        """Gives the commit that a trial would run there, which on this machine may not be the wanted one."""
        if platform in self.remote:
            return wanted or None
        if platform == self.local:
            return self.checkout
        return None


@dataclass(frozen=True, kw_only=True)
class Situation:
    assessment: Assessment
    causes: Mapping[str, ActionableCause]  # by key, the worst first
    topics: Topics
    ledger: Ledger
    forge: Forge
    repository: Repository
    settings: Settings
    wording: Wording
    now: datetime  # on the bot's clock
    assessment_at: Callable[[datetime], Assessment]  # judges the history as it was then
    machines: TrialMachines = field(default_factory=TrialMachines)
    excerpts: Callable[[Iterable[int]], Mapping[int, str]] = lambda failure_ids: {}
    stress_check: Callable[[Pull], StressCheck | None] = lambda pull: None
    own_run: Callable[[Pull], OwnRun | None] = lambda pull: None

    @property
    def policy(self) -> PolicySettings:
        return self.settings.policy

    @property
    def latest(self) -> datetime:
        """Now, on the history's clock. Trials count too, but forks do not."""
        for summary in reversed(self.assessment.jobs):
            if not summary.job.fork:
                return summary.job.time
        return self.assessment.as_of

    def with_assessment(self, assessment: Assessment) -> "Situation":
        causes = find_causes(assessment)
        return replace(self, assessment=assessment, causes=causes, topics=Topics(assessment, causes))

    def is_behind(self, said: Marked) -> bool:
        """Whether the history knows less than the bot did when it wrote this, as while it is being rebuilt."""
        return said.marker.seen is not None and self.latest < said.marker.seen

    def closing_time(self, thread: Thread, said: Marked | None) -> datetime:
        """Gives the time after which a failure is news to whoever closed an issue or a pull request."""
        seen = said.marker.seen if said and said.marker.seen else self.latest
        if not thread.closed:
            return seen
        if self.assessment.as_of < thread.created:
            return seen  # the history is an old archive, of which GitHub's clock says nothing
        return max(seen, thread.closed)

    def room_today(self, per_day: int, made: Iterable[datetime]) -> int:
        """Gives how many more a daily cap allows, given when the earlier ones were made."""
        a_day_ago = self.now - timedelta(days=1)
        return per_day - sum(time > a_day_ago for time in made)

    def tracked(self, test: str, platform: str) -> TrackedTest:
        """Gives what the ledger knows of a test, which may be nothing."""
        return self.ledger.watches.get(tracking_key(test, platform)) or TrackedTest(name=test, platform=platform)

    def is_ignored(self, test: str) -> bool:
        return test in self.ledger.ignored

    def pulls_about(self, key: str, remedy: Remedy, *states: PullState) -> list[PullRecord]:
        """Gives the bot's pull requests with that remedy for the test of that key, in any of those states."""
        with_remedy = (record for record in self.ledger.pulls.values() if record.remedy is remedy)
        return [record for record in with_remedy if record.fate in states and key in record.about]

    def asked_to(self, verb: CommandVerb) -> dict[str, CommentCommand]:
        """Gives the commands with that verb that still stand, by the key of each target."""
        commands = {}
        for command in self.ledger.orders.values():
            if command.verb == verb and not command.refusal:
                for target in command.targets:
                    commands[target.key] = command
        return commands
