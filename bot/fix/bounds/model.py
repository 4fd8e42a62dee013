"""A new limit for one bound, as data. The patch is derived from it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bot.fix.model import Change
from bot.fix.tolerances.model import CallPlace
from bot.trials.request import Line

Finite = Annotated[float, Field(allow_inf_nan=False)]


class BoundChange(CallPlace, Change):
    """One limit of the comparison or call that starts at this place."""

    kind: Literal["bound"] = "bound"
    operand: int = Field(ge=0)  # which of its operands or arguments the limit is, from 0
    is_upper: bool
    limit: Finite
    old_limit: Finite  # in effect when it was measured
    callers: tuple[CallPlace, ...] = ()  # of a shared helper, inner first: the last one gets the new limit
    platform: Line | None = None  # only there, by the condition in the settings
    worst: Finite  # value
    runs: int = Field(ge=1)

    @model_validator(mode="after")
    def _loosens(self) -> Self:
        is_looser = self.limit > self.old_limit if self.is_upper else self.limit < self.old_limit
        if not is_looser:
            raise ValueError("a change never tightens")
        return self
