"""A proposal, and the changes that it is made of. A change is data: the patch is derived from it."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from bot.trials.request import Line, Name

ToleranceName = Literal["atol", "rtol"]
Size = Annotated[float, Field(ge=0, allow_inf_nan=False)]

TOLERANCE_NAMES: tuple[ToleranceName, ToleranceName] = ("rtol", "atol")
ORIGINAL_SEED = -1  # stands for the run in which a test's own seed was left alone

# Expressions by which a running test can tell which of its cases it is.
CLASS_NAME = "type(self).__name__"
METHOD_NAME = "self._testMethodName"
PYTEST_ID = "request.node.callspec.id"


class FixDecision(StrEnum):
    PATCH = "patch"
    REFUSE = "refuse"
    NONE = "none"


class NoiseCause(StrEnum):
    """What errors were found to be, where a tolerance may cover them."""

    ROUNDING = "rounding"
    SAMPLING = "sampling"  # the scatter of a statistic, as in a Monte Carlo check


class RefusalKind(StrEnum):
    """Why there is no patch."""

    NAN = "nan"
    SHAPE = "shape"
    INTEGERS = "integers"
    EXCEPTION = "exception"
    GRADIENT = "gradient"
    WRONG_GRADIENT = "wrong_gradient"
    BROKEN = "broken"
    JUMP = "jump"
    LEANS = "leans"
    CONFINED = "confined"
    IMPRECISE = "imprecise"
    HEAVY_TAIL = "heavy_tail"
    HIDES_FAULT = "hides_fault"
    CI_WORSE = "ci_worse"
    RAISED_BEFORE = "raised_before"
    TOO_FEW_RUNS = "too_few_runs"
    CANNOT_EDIT = "cannot_edit"
    NOT_VERIFIED = "not_verified"

    @property
    def suggests_bug(self) -> bool:
        return self in _SIGNS_OF_A_BUG


_SIGNS_OF_A_BUG = (
    RefusalKind.NAN,
    RefusalKind.SHAPE,
    RefusalKind.INTEGERS,
    RefusalKind.WRONG_GRADIENT,
    RefusalKind.BROKEN,
    RefusalKind.JUMP,
    RefusalKind.LEANS,
    RefusalKind.CONFINED,
    RefusalKind.IMPRECISE,
)


@dataclass(frozen=True)
class Refusal:
    """A decision not to loosen a tolerance. It is a result, and no error."""

    kind: RefusalKind
    reason: str
    next_step: str
    seed: int | None = None  # of the run that shows it best


def _dotted(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise ValueError("must be a name")
    return text


def _variable(text: str) -> str:
    return text if text == CLASS_NAME else _dotted(text)


def _constant(text: str) -> str:
    """Checks a case's value, which goes into source code: it is a literal, spelt anew, or else a name."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return _dotted(text)
    spelt = ascii(value)
    if '"' in spelt or "\\" in spelt:
        return spelt  # other quotes could change what it means
    return spelt.replace("'", '"')


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class CaseCondition(_Record):
    """`variable == value`: a part of the condition that picks out the failing case."""

    variable: Annotated[Line, AfterValidator(_variable)]
    value: Annotated[Line, AfterValidator(_constant)]


class CallPlace(_Record):
    """A call, by where it starts. Columns count as `ast` does."""

    file: Name
    line: int = Field(ge=1)
    column: int = Field(0, ge=0)
    when: tuple[CaseCondition, ...] = ()


class ToleranceChange(CallPlace):
    """One tolerance of one assertion. The tolerance that stays as it was is None."""

    atol: Size | None = None
    rtol: Size | None = None
    old_atol: Size = 0  # those in effect when it was measured
    old_rtol: Size = 0
    callers: tuple[CallPlace, ...] = ()  # of a shared helper, inner first: the last one gets the new value
    platform: Line | None = None  # only there, by the condition in the settings
    dtype: Annotated[str, Field(pattern=r"^\w{0,40}$")] = ""
    varying: bool = False  # the test works its tolerance out anew in each run, so it can only be multiplied
    largest: Size = 0  # error
    runs: int = Field(0, ge=0)  # 0: from logs alone
    cause: NoiseCause | None = None  # None: measured by a release that did not tell rounding from a small bug

    @model_validator(mode="after")
    def _loosens_one(self) -> Self:
        if (self.atol is None) == (self.rtol is None):
            raise ValueError("a change has either atol or rtol")
        if self.value <= self.old(self.tolerance):
            raise ValueError("a change never tightens")
        return self

    @property
    def tolerance(self) -> ToleranceName:
        """Which of the two it loosens."""
        return "rtol" if self.atol is None else "atol"

    @property
    def value(self) -> float:
        return self.atol or self.rtol or 0.0

    def old(self, tolerance: ToleranceName) -> float:
        return self.old_atol if tolerance == "atol" else self.old_rtol

    def new(self, tolerance: ToleranceName) -> float:
        """The value of either tolerance once the change is made."""
        return self.value if tolerance == self.tolerance else self.old(tolerance)


@dataclass(frozen=True, kw_only=True)
class FixProposal:
    """The answer of `fix` for one test: a patch, a refusal, or nothing to do. Its fields are the keys of `--json`."""

    test: str
    decision: FixDecision
    reason: str
    next_step: str = ""
    ground: RefusalKind | None = None  # the kind of refusal, under the name that `--json` gives it
    bug: bool = False  # refused because it looks like a fault in the code, not like noise or a weak test
    verified: bool = False
    evidence: tuple[str, ...] = ()
    changes: tuple[ToleranceChange, ...] = ()
    diff: str = ""
    texts: Mapping[str, bytes] = field(default_factory=dict)  # the patched files, whole
    originals: Mapping[str, bytes] = field(default_factory=dict)  # those files as they were measured
    runs: int = 0  # before the patch
    failures: int = 0
    seed: int | None = None  # of a run that failed
    repeat: str | None = None  # the command that repeats that run

    def document(self) -> dict[str, object]:
        """The proposal as `--json` prints it. `parse_changes` takes its changes back."""
        shown = {name: value for name, value in vars(self).items() if name not in ("texts", "originals")}
        return shown | {"changes": [change.model_dump() for change in self.changes]}


def refused(test: str, refusal: Refusal) -> FixProposal:
    return FixProposal(
        test=test,
        decision=FixDecision.REFUSE,
        reason=refusal.reason,
        next_step=refusal.next_step,
        ground=refusal.kind,
        bug=refusal.kind.suggests_bug,
        seed=refusal.seed,
    )


def nothing_to_patch(test: str, reason: str, next_step: str = "") -> FixProposal:
    return FixProposal(test=test, decision=FixDecision.NONE, reason=reason, next_step=next_step)
