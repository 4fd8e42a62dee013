"""Finds the held tests, which are quarantined or skipped, and how far each has come towards being re-enabled.

Only real passes on that platform count: those that the default branch's CI named, and those of trials.
"""

import ast
from dataclasses import dataclass
from datetime import UTC, datetime, time

from bot.policy.issues.causes import passes_in_ci, trusted_failures
from bot.policy.keys import Target, as_skip_key, is_skip_key, tracking_key
from bot.policy.ledger import TrackedTest
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.skips.model import EVERYWHERE, Skip
from bot.skips.reenabling import Requirement, requirement_for_entry, requirement_for_skip
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import Verdict
from collectors.test_ids import function_name, same_test


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldTest:
    """A quarantine entry or a skip, on one platform.

    One that covers several platforms gives a HeldTest for each, and goes only when all of them have earned it.
    """

    key: str  # of its `TrackedTest`
    platform: str
    cause: QuarantineEntry | Skip  # what holds it
    test: str | None = None  # None for a person's skip, which may affect any number

    @property
    def skip(self) -> Skip | None:
        return self.cause if isinstance(self.cause, Skip) else None

    @property
    def persons_skip(self) -> Skip | None:
        """The skip, unless the bot added it for one flaky test."""
        return None if self.test else self.skip

    @property
    def name(self) -> str:
        return self.cause.test if isinstance(self.cause, QuarantineEntry) else self.cause.place

    @property
    def tests(self) -> tuple[str, ...]:
        if skip := self.persons_skip:
            return tuple(test if ".py::" in test else f"{skip.file}::{test}" for test in skip.tests)
        return (self.test or self.name,)

    @property
    def target(self) -> Target:
        """How a comment command names it."""
        if skip := self.persons_skip:
            return Target(skip.key, self.platform)
        return Target(self.tests[0], self.platform)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReenablingProgress:
    """The clean runs that a held test has, against those that it needs. `reenable.md` reads these fields."""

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
        """The processes that its clean runs spanned. Each run in CI had one of its own."""
        return self.in_ci + self.watch.processes


def find_held_tests(situation: Situation) -> list[HeldTest]:
    held_tests = []
    for entry in situation.repository.entries():
        held_tests += _quarantined_by(entry, situation.assessment)
    held_tests += _skipped_by_the_bot(situation, quarantined={held.key for held in held_tests})
    own_skips = {held.skip.key for held in held_tests if held.skip}
    return held_tests + _skipped_by_people(situation, own_skips)


def _quarantined_by(entry: QuarantineEntry, assessment: Assessment) -> list[HeldTest]:
    """An entry holds its test where that has failed, or failing that, wherever it runs."""
    verdicts = [verdict for verdict in _verdicts_named(assessment, entry.test) if entry.holds_on(verdict.platform)]
    relevant = [verdict for verdict in verdicts if trusted_failures(verdict)]
    if not relevant:
        relevant = [verdict for verdict in verdicts if verdict.runs]
    targets = [Target(verdict.test, verdict.platform) for verdict in relevant]
    if not targets:  # the history does not know the test
        targets = [Target(entry.test, entry.platform or EVERYWHERE)]
    return [HeldTest(key=target.key, platform=target.platform, cause=entry, test=target.name) for target in targets]


def _verdicts_named(assessment: Assessment, test: str) -> list[Verdict]:
    """Gives a test's verdicts, also under another spelling if just one fits."""
    if verdicts := assessment.verdicts_of(test):
        return verdicts
    spellings = [other for other in assessment.find(test) if same_test(other, test)]
    return assessment.verdicts_of(spellings[0]) if len(spellings) == 1 else []


def _skipped_by_the_bot(situation: Situation, quarantined: set[str]) -> list[HeldTest]:
    held_tests = []
    for key, tracked in situation.ledger.watches.items():
        if not tracked.held or key in quarantined or is_skip_key(key):
            continue
        if skip := situation.repository.skip_of(tracked.name, tracked.platform, tracked.file):
            held_tests.append(HeldTest(key=key, platform=tracked.platform, cause=skip, test=tracked.name))
    return held_tests


def _skipped_by_people(situation: Situation, own_skips: set[str]) -> list[HeldTest]:
    """Gives the skips that are worth a trial, on the platforms where one can run."""
    held_tests = []
    for platform in situation.machines.platforms:
        for skip in situation.repository.old_skips(platform):
            if skip.key in own_skips:
                continue
            key = as_skip_key(tracking_key(skip.key, platform))
            tracked = situation.ledger.watches.get(key)
            if tracked and not tracked.held and not situation.repository.still_has(skip):
                continue  # the checkout is older than the merge that took the skip out
            held_tests.append(HeldTest(key=key, platform=platform, cause=skip))
    return held_tests


def progress_of(situation: Situation, held: HeldTest) -> ReenablingProgress:
    tracked = situation.ledger.watches.get(held.key) or TrackedTest(name=held.name, platform=held.platform)
    requirement = _requirement_for(situation, held, tracked)
    in_ci = _passes_in_ci(situation, held, tracked)
    has_enough = requirement.is_met(runs=in_ci + tracked.clean_runs, processes=in_ci + tracked.processes)
    # Seeds that once failed must be replayed, wherever a trial can do that.
    can_be_tried = held.platform in situation.machines.platforms
    awaits_replay = bool(tracked.seeds) and not tracked.clean_runs and can_be_tried
    return ReenablingProgress(
        hold=held, watch=tracked, in_ci=in_ci, needed=requirement.runs, earned=has_enough and not awaits_replay
    )


def _requirement_for(situation: Situation, held: HeldTest, tracked: TrackedTest) -> Requirement:
    settings = situation.settings.release
    if held.skip is None:
        doublings = tracked.relapses + tracked.setbacks
        return requirement_for_entry(settings, measured_rate=tracked.rate_floor, doublings=doublings)
    return requirement_for_skip(
        held.skip,
        settings,
        unsteady=tracked.unsteady or not held.persons_skip,  # the bot skips only flaky tests
        setbacks=tracked.setbacks,
        relapses=tracked.relapses,
        measured_rate=tracked.rate_floor,
    )


def _passes_in_ci(situation: Situation, held: HeldTest, tracked: TrackedTest) -> int:
    if isinstance(held.cause, Skip):
        return 0  # it does not run there
    since = tracked.since
    if since is None and held.cause.date:
        since = datetime.combine(held.cause.date, time(), UTC)
    return passes_in_ci(situation.assessment, held.tests[0], held.platform, since)


def source_hash_of(situation: Situation, held: HeldTest) -> str:
    """Hashes the test's own code where that can be found, and else its file, to notice when it changes."""
    path = _file_of(situation, held)
    data = situation.repository.read(path) if path else None
    names = {function_name(test) for test in held.tests}
    try:
        nodes = ast.walk(ast.parse(data or b""))
        definitions = [ast.unparse(node) for node in nodes if getattr(node, "name", None) in names]
    except (SyntaxError, ValueError, RecursionError):
        return short_hash(data)
    return short_hash(definitions or data)


def _file_of(situation: Situation, held: HeldTest) -> str | None:
    if held.skip:
        return held.skip.file
    tracked = situation.ledger.watches.get(held.key)
    if tracked and tracked.file:
        return tracked.file
    return situation.repository.locate(held.tests[0])
