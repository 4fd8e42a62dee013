"""A new tolerance for one assertion, as data. The patch is derived from it."""

import ast
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bot.fix.model import Change, ChangeRecord, FlakeCause
from bot.trials.request import Line, Name

ToleranceName = Literal["atol", "rtol"]
Size = Annotated[float, Field(ge=0, allow_inf_nan=False)]

TOLERANCE_NAMES: tuple[ToleranceName, ToleranceName] = ("rtol", "atol")

# Expressions by which a running test can tell which of its cases it is.
CLASS_NAME = "type(self).__name__"
METHOD_NAME = "self._testMethodName"
PYTEST_ID = "request.node.callspec.id"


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


class CaseCondition(ChangeRecord):
    """`variable == value`: a part of the condition that picks out the failing case."""

    variable: Annotated[Line, AfterValidator(_variable)]
    value: Annotated[Line, AfterValidator(_constant)]


class CallPlace(ChangeRecord):
    """A call, by where it starts. Columns count as `ast` does."""

    file: Name
    line: int = Field(ge=1)
    column: int = Field(0, ge=0)
    when: tuple[CaseCondition, ...] = ()


class ToleranceChange(CallPlace, Change):
    """One tolerance of one assertion. The tolerance that stays as it was is None."""

    kind: Literal["tolerance"] = "tolerance"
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
    cause: FlakeCause | None = None  # None: measured by a release that did not tell rounding from a small bug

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
