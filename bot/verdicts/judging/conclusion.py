"""What a rule of judging concludes."""

from dataclasses import dataclass

from bot.verdicts.model import Basis, Onset, State


@dataclass(slots=True)
class Conclusion:
    """The part of a `Verdict` that the rules decide."""

    state: State
    basis: Basis
    reason: str
    rate_floor: float | None = None  # the lower bound of its rate while it failed: what clean runs must rule out
    onset: Onset | None = None
    was: State | None = None
