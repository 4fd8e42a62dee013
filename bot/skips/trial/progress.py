"""What trials have shown about a skip, and when that is enough to take it out. Pure."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from bot.settings.verdicts import ReleaseSettings
from bot.skips.model import Skip
from bot.skips.release import requirement_for_skip, setbacks_among


class SkipDecision(StrEnum):
    REMOVE = "remove"
    NARROW = "narrow"  # some of its methods or types can go
    KEEP = "keep"
    MORE_RUNS = "more_runs"
    NO_EVIDENCE = "no_evidence"


class SkipEvidence(BaseModel):
    """Of one call, or of several added up."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    key: str
    file: str
    line: int
    tests: tuple[str, ...] = ()  # that its removal wakes
    passes: NonNegativeInt = 0  # of the woken test that passed least often, since the last failure
    processes: NonNegativeInt = 0  # that those passes ran in
    failure: str | None = None  # why it must stay
    problem: str | None = None  # why the trial says nothing
    failed: tuple[str, ...] = ()  # the tests that failed
    seeds: tuple[int, ...] = ()  # that once failed, to be replayed
    setbacks: NonNegativeInt = 0  # trials that failed since its test last changed
    unsteady: bool = False  # a woken test has both passed and failed
    still_skipped: tuple[str, ...] = ()  # tests that it held back, and that something else then did
    code: str = ""  # a hash of its test's source
    seconds: float = 0.0
    parts: tuple[str, ...] = ()  # the methods or types that this is about; none: the whole skip
    partial: "SkipEvidence | None" = None  # for the parts that did not fail


def add_up(earlier: SkipEvidence | None, new: SkipEvidence) -> SkipEvidence:
    """A failure starts the count again, and so does a test that is new or has changed."""
    if earlier is None or earlier.parts != new.parts:
        return new.model_copy(update={"setbacks": int(bool(new.failure))})
    if new.problem:
        return earlier if not new.seconds else earlier.model_copy(update={"problem": new.problem, "line": new.line})
    same_code = not new.code or earlier.code == new.code
    goes_on = same_code and not (new.failure or earlier.failure) and set(new.tests) <= set(earlier.tests)
    relapsed = bool(earlier.passes and set(new.failed) & set(earlier.tests))
    return new.model_copy(
        update={
            "passes": new.passes + earlier.passes * goes_on,
            "processes": new.processes + earlier.processes * goes_on,
            "seeds": tuple(dict.fromkeys((*new.seeds, *earlier.seeds)))[:20],
            "setbacks": earlier.setbacks * same_code + bool(new.failure),
            "unsteady": new.unsteady or (same_code and (earlier.unsteady or relapsed)),
            "seconds": earlier.seconds + new.seconds,
            "partial": add_up(earlier.partial, new.partial) if new.partial else None,
        }
    )


def runs_needed(skip: Skip, evidence: SkipEvidence | None, release: ReleaseSettings) -> int:
    if evidence is None:
        return requirement_for_skip(skip, release).runs
    setbacks = setbacks_among(skip, evidence.setbacks)
    return requirement_for_skip(skip, release, unsteady=evidence.unsteady, setbacks=setbacks).runs


def can_go(skip: Skip, evidence: SkipEvidence | None, release: ReleaseSettings) -> bool:
    return (
        evidence is not None
        and bool(evidence.tests)
        and not (evidence.failure or evidence.problem)
        and evidence.passes >= runs_needed(skip, evidence, release)
        and evidence.processes >= release.steady_processes
    )


def decide(skip: Skip, evidence: SkipEvidence, release: ReleaseSettings) -> SkipDecision:
    if evidence.problem:
        return SkipDecision.NO_EVIDENCE
    if evidence.failure:
        return SkipDecision.NARROW if can_go(skip, evidence.partial, release) else SkipDecision.KEEP
    return SkipDecision.REMOVE if can_go(skip, evidence, release) else SkipDecision.MORE_RUNS
