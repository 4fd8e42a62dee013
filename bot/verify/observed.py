"""What bot/probe/observers/checks.py saw in one run, as plain values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from bot.probe.frames import is_test_code
from bot.trials.model import TrialRun


class TargetRole(StrEnum):
    """What a value is to the test."""

    COMPARED = "compared"  # an assertion is given it
    SOURCE = "source"  # an assertion is given a slice, a summary or a rounding of it
    CONDITION = "condition"  # it is asserted
    RESULT = "result"  # one of the project's functions returned it to the test


@dataclass(frozen=True, kw_only=True)
class ReachedCheck:
    """An assertion of any kind that a run came to."""

    file: str
    line: int
    code: str  # a hash of its syntax
    subject: str  # the name of the target that it checks, if it has one
    calls: int = 1
    failed: bool = False  # even if the test then caught the error

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, kw_only=True)
class Target:
    """A value in which a fault can be planted, as it was the first time that a run came to it."""

    role: str  # a `TargetRole`
    place: str  # FILE:LINE, or for a result the function's file
    calls: int = 1
    kind: str = "other"  # or "float", "integer" or "flag"
    size: int = 1
    mean: float = 0.0
    digest: int = 0
    unordered: int = 0  # a digest that ignores order; 0 for floats
    has_text: bool = False
    arguments: int = 0  # a digest of what the function was given
    argument_size: int = 0  # the number of elements in all that
    is_input: bool = False  # the result went on to the code under test
    is_judged: bool = False  # the result went on to a function of the project's that asserts and returns nothing

    @property
    def is_result_under_test(self) -> bool:
        """Whether a function of the code under test returned it, and not a helper of the test's."""
        return self.role == TargetRole.RESULT and not is_test_code(self.place)


@dataclass(frozen=True, kw_only=True)
class Observation:
    checks: Sequence[ReachedCheck] = ()
    targets: Mapping[str, Target] = field(default_factory=dict)  # by a function's name, or a hash of an expression
    caught: Mapping[str, str] = field(default_factory=dict)  # the type of error that reached a `try`, by its place
    parameters: Mapping[str, float | str] = field(default_factory=dict)
    drew: bool = False  # random numbers
    passes_seed: bool = False  # to one of the project's functions
    threads: int = 0  # the most that were started and not yet joined
    threads_started: int = 0
    planted: bool = False  # the run's fault


def watching(calls: bool = False) -> dict[str, Any]:
    """Returns `Trial.observers`. Watching the calls is slower, and only then are results and threads known."""
    return {"checks": {"calls": calls, "faults": {}}}


def observation_of(run: TrialRun) -> Observation:
    report = run.observed.get("checks")
    if report is None:  # the run crashed or hung, or was another program's
        return Observation()
    checks = [ReachedCheck(**check) for check in report["checks"]]
    targets = {name: Target(**target) for name, target in report["targets"].items()}
    return Observation(**report | {"checks": checks, "targets": targets})


def observations_of_passes(runs: Iterable[TrialRun]) -> list[Observation]:
    return [observation_of(run) for run in runs if run.passed]
