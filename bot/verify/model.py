"""What `verify` is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class FixVerdict(StrEnum):
    """What a change did to a flaky test."""

    CURED = "cured"
    STILL_FLAKY = "still_flaky"
    HIDDEN = "hidden"  # skipped, expected to fail, retried, seeded or deleted, or its assertion is not reached
    BLUNTED = "blunted"  # it now misses a fault that it caught before
    UNKNOWN = "unknown"  # it did not fail at the base, or the runs prove nothing


@dataclass(frozen=True, kw_only=True)
class VerifyRequest:
    """One test, to be judged in the work tree of this folder against a base."""

    folder: Path
    test: str
    base: str  # a git ref
    python: str | None = None
    runs: int | None = None  # at the base; by default the settings'
    seeds: Sequence[int] = ()  # that once failed
    after: Sequence[str] = ()  # tests that make it fail if they run first, where those are known
    offset_seeds: bool = False
    command: Sequence[str] | None = None  # a compiled test's program, with its arguments
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None


@dataclass(frozen=True, kw_only=True)
class RunCounts:
    runs: int = 0
    failures: int = 0


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The answer of `verify`. Its fields are the keys of `--json`."""

    test: str
    verdict: FixVerdict
    reason: str
    before: RunCounts
    after: RunCounts
    evidence: tuple[str, ...] = ()
    next_step: str = ""
    repeat: str | None = None  # the command that repeats a failure which the change left


@dataclass(frozen=True)
class Objection:
    """What one of the checks holds against a change."""

    verdict: FixVerdict
    reason: str
    next_step: str


def unknown(reason: str, next_step: str) -> Objection:
    return Objection(FixVerdict.UNKNOWN, reason, next_step)


def hidden(reason: str, next_step: str) -> Objection:
    return Objection(FixVerdict.HIDDEN, reason, next_step)
