"""What keeps a test from counting, a quarantine entry or a skip, and the evidence that it takes to lift it."""

import ast
from dataclasses import dataclass
from datetime import UTC, datetime, time

from bot.policy.issues.causes import passes_in_ci, trusted
from bot.policy.ledger import TrackedTest
from bot.policy.markers import short_hash, watch_key
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.skips.model import Skip
from bot.skips.release import runs_to_release
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import Verdict
from collectors.test_ids import parts, same_test


@dataclass(frozen=True, slots=True)
class HeldTest:
    """An entry or a skip that covers several platforms is a hold on each, and goes only when all have earned it."""

    key: str
    platform: str
    cause: QuarantineEntry | Skip
    test: str | None = None  # None for a person's skip, which may hold back any number

    @property
    def name(self) -> str:
        return self.cause.test if isinstance(self.cause, QuarantineEntry) else self.cause.place

    @property
    def tests(self) -> tuple[str, ...]:
        if isinstance(self.cause, Skip) and not self.test:
            file = self.cause.file
            return tuple(test if ".py::" in test else f"{file}::{test}" for test in self.cause.tests)
        return (self.test or self.name,)


@dataclass(frozen=True, slots=True)
class ReleaseProgress:
    hold: HeldTest
    watch: TrackedTest
    in_ci: int  # real passes
    needed: int
    earned: bool

    @property
    def runs(self) -> int:
        return self.in_ci + self.watch.clean_runs

    @property
    def processes(self) -> int:
        """Each run in CI had one of its own."""
        return self.in_ci + self.watch.processes


def find_holds(situation: Situation) -> list[HeldTest]:
    holds = [hold for entry in situation.repository.entries() for hold in _holds_of(entry, situation.assessment)]
    listed = {hold.key for hold in holds}
    for key, watch in situation.ledger.watches.items():
        ours = watch.held and key not in listed and not key.startswith("skip-")
        if ours and (skip := situation.repository.skip_of(watch.name, watch.platform, watch.file)):
            holds.append(HeldTest(key, watch.platform, skip, watch.name))
    own_skips = {hold.cause.key for hold in holds if isinstance(hold.cause, Skip)}
    for platform in situation.fleet.platforms:
        for skip in situation.repository.old_skips(platform):
            key = f"skip-{watch_key(skip.key, platform)}"
            lifted = key in situation.ledger.watches and not situation.ledger.watches[key].held
            # The checkout may be older than the merge that took the skip out.
            if skip.key not in own_skips and (not lifted or situation.repository.still_has(skip)):
                holds.append(HeldTest(key, platform, skip))
    return holds


def verdicts_named(assessment: Assessment, test: str) -> list[Verdict]:
    if verdicts := assessment.verdicts_of(test):
        return verdicts
    found = [other for other in assessment.find(test) if same_test(other, test)]
    return assessment.verdicts_of(found[0]) if len(found) == 1 else []


def standing_of(situation: Situation, hold: HeldTest) -> ReleaseProgress:
    watch = situation.ledger.watches.get(hold.key) or TrackedTest(hold.name, hold.platform)
    release = situation.settings.release
    steady = isinstance(hold.cause, Skip) and not hold.test and not (hold.cause.flaky or watch.unsteady)
    needed = runs_to_release(release, flaky=not steady, rate=watch.rate_floor, setbacks=watch.relapses + watch.setbacks)
    in_ci = _passes_in_ci(situation, hold, watch) if isinstance(hold.cause, QuarantineEntry) else 0
    replayed = not watch.seeds or watch.clean_runs > 0 or hold.platform not in situation.fleet.platforms
    spread = in_ci + watch.processes >= release.steady_processes
    return ReleaseProgress(hold, watch, in_ci, needed, in_ci + watch.clean_runs >= needed and replayed and spread)


def source_of(situation: Situation, hold: HeldTest) -> str:
    """A hash of the test's own code where that can be found, and else of its file: to notice that it has changed."""
    watch = situation.ledger.watches.get(hold.key)
    path = hold.cause.file if isinstance(hold.cause, Skip) else watch and watch.file
    path = path or situation.repository.locate(hold.tests[0])
    data = situation.repository.read(path) if path else None
    names = {parts(test.partition("[")[0])[-1] for test in hold.tests}
    try:
        nodes = ast.walk(ast.parse(data or b""))
        return short_hash([ast.unparse(one) for one in nodes if getattr(one, "name", None) in names] or data)
    except (SyntaxError, ValueError, RecursionError):
        return short_hash(data)


def _holds_of(entry: QuarantineEntry, assessment: Assessment) -> list[HeldTest]:
    verdicts = [verdict for verdict in verdicts_named(assessment, entry.test) if entry.holds_on(verdict.platform)]
    where = [one for one in verdicts if trusted(one)] or [one for one in verdicts if one.runs]
    targets = [(one.test, one.platform) for one in where] or [(entry.test, entry.platform or "all")]
    return [HeldTest(watch_key(test, platform), platform, entry, test) for test, platform in targets]


def _passes_in_ci(situation: Situation, hold: HeldTest, watch: TrackedTest) -> int:
    day = hold.cause.date if isinstance(hold.cause, QuarantineEntry) else None
    since = watch.since or (datetime.combine(day, time(), UTC) if day else None)
    return passes_in_ci(situation.assessment, hold.tests[0], hold.platform, since)
