"""Adds up what trials have shown about a skip, and decides on it. `requirement_for_skip` says what is enough."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from bot.settings.verdicts import ReleaseSettings
from bot.skips.model import Skip
from bot.skips.reenabling import Requirement, requirement_for_skip, setbacks_among

MAX_REPLAYED_SEEDS = 20


class SkipDecision(StrEnum):
    REMOVE = "remove"
    NARROW = "narrow"  # some of its methods or types can go
    KEEP = "keep"
    MORE_RUNS = "more_runs"
    NO_EVIDENCE = "no_evidence"


class SkipEvidence(BaseModel):
    """What one call of a trial showed about a skip, or several calls added up. It is stored by its field names."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    key: str
    file: str
    line: int
    tests: tuple[str, ...] = ()  # those that run again without it
    passes: NonNegativeInt = 0  # of the test that passed least often, since the last failure
    processes: NonNegativeInt = 0  # that those passes ran in
    failure: str | None = None  # why it must stay
    problem: str | None = None  # why the trial says nothing
    failed: tuple[str, ...] = ()  # the tests that failed
    seeds: tuple[int, ...] = ()  # that once failed, to be replayed
    setbacks: NonNegativeInt = 0  # trials that failed since its test last changed
    unsteady: bool = False  # one of its tests has both passed and failed
    still_skipped: tuple[str, ...] = ()  # tests that it held back, and that something else then did
    code: str = ""  # a hash of its test's source
    seconds: float = 0.0
    parts: tuple[str, ...] = ()  # the methods or types that this is about; none: the whole skip
    partial: "SkipEvidence | None" = None  # for the parts that did not fail

    @property
    def is_clean(self) -> bool:
        return not self.failure and not self.problem

    def voided(self) -> "SkipEvidence":
        """Gives what is left once the code that was tried has changed: no runs, but the seeds and the setbacks."""
        return self.model_copy(update={"passes": 0, "processes": 0, "failure": None, "failed": (), "partial": None})


def add_up(earlier: SkipEvidence | None, new: SkipEvidence) -> SkipEvidence:
    """Adds one call's evidence to the sum of those before it."""
    setbacks = 1 if new.failure else 0
    if earlier is None or earlier.parts != new.parts:
        return new.model_copy(update={"setbacks": setbacks})
    if new.problem:
        if not new.seconds:
            # The time ran out before its turn, so nothing is new.
            return earlier
        return earlier.model_copy(update={"problem": new.problem, "line": new.line})

    passes = new.passes
    processes = new.processes
    unsteady = new.unsteady
    # What is known of a test holds only until its source changes.
    if not new.code or new.code == earlier.code:
        setbacks += earlier.setbacks
        unsteady = unsteady or earlier.unsteady or _fails_after_passing(earlier, new)
        if _count_goes_on(earlier, new):
            passes += earlier.passes
            processes += earlier.processes
    seeds = tuple(dict.fromkeys((*new.seeds, *earlier.seeds)))
    return new.model_copy(
        update={
            "passes": passes,
            "processes": processes,
            "seeds": seeds[:MAX_REPLAYED_SEEDS],
            "setbacks": setbacks,
            "unsteady": unsteady,
            "seconds": earlier.seconds + new.seconds,
            "partial": add_up(earlier.partial, new.partial) if new.partial else None,
        }
    )


def _fails_after_passing(earlier: SkipEvidence, new: SkipEvidence) -> bool:
    return earlier.passes > 0 and not set(new.failed).isdisjoint(earlier.tests)


def _count_goes_on(earlier: SkipEvidence, new: SkipEvidence) -> bool:
    """Whether earlier passes still count. A failure starts the count again, and so does a test that is new."""
    if new.failure or earlier.failure:
        return False
    return set(new.tests) <= set(earlier.tests)


def requirement(skip: Skip, evidence: SkipEvidence | None, release: ReleaseSettings) -> Requirement:
    if evidence is None:
        return requirement_for_skip(skip, release)
    setbacks = setbacks_among(skip, evidence.setbacks)
    return requirement_for_skip(skip, release, unsteady=evidence.unsteady, setbacks=setbacks)


def runs_needed(skip: Skip, evidence: SkipEvidence | None, release: ReleaseSettings) -> int:
    return requirement(skip, evidence, release).runs


def can_go(skip: Skip, evidence: SkipEvidence | None, release: ReleaseSettings) -> bool:
    if evidence is None or not evidence.tests or not evidence.is_clean:
        return False
    return requirement(skip, evidence, release).is_met(runs=evidence.passes, processes=evidence.processes)


def decide(skip: Skip, evidence: SkipEvidence, release: ReleaseSettings) -> SkipDecision:
    if evidence.problem:
        return SkipDecision.NO_EVIDENCE
    if evidence.failure:
        return SkipDecision.NARROW if can_go(skip, evidence.partial, release) else SkipDecision.KEEP
    return SkipDecision.REMOVE if can_go(skip, evidence, release) else SkipDecision.MORE_RUNS
