"""All that the policy may look at."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Protocol

from bot.policy.forge import Forge, Pull, Thread
from bot.policy.issues.causes import ActionableCause, find_cases
from bot.policy.issues.topics import Topics
from bot.policy.ledger import CommentCommand, Ledger, PullRecord, PullState, Remedy, TrackedTest
from bot.policy.markdown import Wording
from bot.policy.markers import Marked, watch_key
from bot.quarantine.entries import QuarantineEntry
from bot.settings.load import Settings
from bot.settings.policy import PolicySettings
from bot.skips.model import Skip
from bot.verdicts.assessment import Assessment

Files = dict[str, bytes]


class Repository(Protocol):
    """The files at the tip of the default branch. Nothing here changes them: an edit gives new contents."""

    base: str  # that commit

    def read(self, path: str, commit: str | None = None) -> bytes | None: ...

    def entries(self) -> list[QuarantineEntry]:
        """The quarantine list."""

    def locate(self, test: str, hint: str | None = None) -> str | None:
        """The test's file. `hint` is the path that a failure printed."""

    def skips(self) -> Sequence[Skip]:
        """All that the checkout has, of every platform."""

    def old_skips(self, platform: str) -> list[Skip]:
        """Those that are worth a trial there, as the checkout has them."""

    def still_has(self, skip: Skip) -> bool: ...

    def skip_of(self, test: str, platform: str, file: str | None) -> Skip | None: ...

    def with_skips(self, targets: Sequence[tuple[str, str | None]], reason: str) -> Files:
        """For each test, on a platform or on all. Raises UserError where that is not safe."""

    def tolerance_diff(self, changes: Sequence[object], commit: str) -> str:
        """Against the files as they were at that commit. Raises UserError if the changes do not fit them."""

    def without_skips(self, skips: Sequence[Skip]) -> Files: ...


@dataclass(frozen=True, slots=True)
class TrialMachines:
    """Where trials can run."""

    remote: frozenset[str] = frozenset()  # platforms with a CI executor, which runs any commit
    local: str | None = None  # this machine's platform, where only the checkout can run
    checkout: str | None = None  # its commit, if that is the default branch's and nothing is edited

    @property
    def platforms(self) -> list[str]:
        return sorted(self.remote | ({self.local} if self.local and self.checkout else set()))

    def commit_for(self, platform: str, wanted: str | None) -> str | None:
        if platform in self.remote:
            return wanted or None
        return self.checkout if platform == self.local else None


@dataclass(frozen=True)
class Situation:
    assessment: Assessment
    cases: Mapping[str, ActionableCause]
    topics: Topics
    ledger: Ledger
    forge: Forge
    repository: Repository
    settings: Settings
    wording: Wording
    now: datetime
    assessment_at: Callable[[datetime], Assessment]
    fleet: TrialMachines = field(default_factory=TrialMachines)
    excerpts: Callable[[Iterable[int]], Mapping[int, str]] = lambda ids: {}
    stress_check: Callable[[Pull], Any] = lambda pull: None  # what `stress --changed` found; a fork wrote it

    @property
    def policy(self) -> PolicySettings:
        return self.settings.policy

    def in_view_of(self, assessment: Assessment) -> "Situation":
        cases = find_cases(assessment)
        return replace(self, assessment=assessment, cases=cases, topics=Topics(assessment, cases))

    @property
    def latest(self) -> datetime:
        """Now, on the history's clock: trials count too."""
        jobs = (summary.job for summary in reversed(self.assessment.jobs))
        return next((job.time for job in jobs if not job.fork), self.assessment.as_of)

    def closing_time(self, thread: Thread, said: Marked | None) -> datetime:
        """Only a failure after this is news to whoever closed it. GitHub's clock says nothing of an old archive."""
        seen = (said.marker.seen if said else None) or self.latest
        return max(seen, thread.closed) if thread.closed and self.assessment.as_of >= thread.created else seen

    def room(self, per_day: int, made: Iterable[datetime]) -> int:
        return per_day - sum(time > self.now - timedelta(days=1) for time in made)

    def watch(self, test: str, platform: str) -> TrackedTest:
        return self.ledger.watches.get(watch_key(test, platform)) or TrackedTest(test, platform)

    def pulls_about(self, key: str, remedy: Remedy, *fates: PullState) -> list[PullRecord]:
        records = self.ledger.pulls.values()
        return [one for one in records if one.remedy is remedy and one.fate in fates and key in one.about]

    def asked(self, verb: str) -> dict[str, CommentCommand]:
        """People's standing orders, by the key of each target."""
        orders = (order for order in self.ledger.orders.values() if order.verb == verb and not order.refusal)
        return {watch_key(*target): order for order in orders for target in order.targets}
