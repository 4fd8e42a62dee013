"""Says how likely a skip is to go, and why: by its trials if it has had any, and else by what it says of itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.skips.cleanup.evidence import PastTrial
from bot.skips.model import ELSEWHERE, EVERYWHERE, Skip, Stance
from bot.skips.trial.progress import SkipDecision
from bot.support.formatting import counted, cut_end

MAX_NAMED_PARTS = 8
MAX_MESSAGE_LENGTH = 200


class Outlook(StrEnum):
    """In order, from the skips that are most likely to go."""

    CAN_GO = "can_go"
    CAN_NARROW = "can_narrow"
    PASSING = "passing"
    VOID = "void"
    WORTH_A_TRIAL = "worth_a_trial"
    NOT_TRIED = "not_tried"
    NO_EVIDENCE = "no_evidence"
    BY_HAND = "by_hand"
    STILL_FAILS = "still_fails"
    STAYS = "stays"

    @property
    def is_ready(self) -> bool:
        """Whether trials have shown that the skip, or a part of it, can go."""
        return self in (Outlook.CAN_GO, Outlook.CAN_NARROW)

    @property
    def words(self) -> str:
        return _WORDS.get(self, self.replace("_", " "))


_WORDS = {
    Outlook.CAN_NARROW: "can be narrowed",
    Outlook.PASSING: "passing so far",
    Outlook.VOID: "void trial",
    Outlook.STAYS: "likely to stay",
}


@dataclass(frozen=True)
class Prospect:
    outlook: Outlook
    why: str
    parts: tuple[str, ...] = ()  # of a skip that can be narrowed: the methods or types that can go


def prospect_of(skip: Skip, trials: Sequence[PastTrial]) -> Prospect:
    if skip.stance is Stance.CAPABILITY:
        return Prospect(Outlook.STAYS, "it states a capability, or warns of harm")
    if skip.refusal:
        return Prospect(Outlook.BY_HAND, skip.refusal)
    if trials:
        return _after_trials(skip, trials)
    if skip.stance is Stance.UNCLEAR:
        return Prospect(Outlook.NOT_TRIED, "its reason speaks of no defect")
    why = _why_worth_trying(skip)
    if skip.worth_a_trial:
        return Prospect(Outlook.WORTH_A_TRIAL, why)
    assert skip.platform in (EVERYWHERE, ELSEWHERE)
    return Prospect(Outlook.NOT_TRIED, f"{why}, but no one machine can speak for it")


def _why_worth_trying(skip: Skip) -> str:
    if skip.stance is Stance.UNEXPLAINED:
        return "it gives no reason"
    if skip.flaky:
        return "its flakiness may be cured"
    return "its defect may be fixed"


def _after_trials(skip: Skip, trials: Sequence[PastTrial]) -> Prospect:
    """A skip can go only if each platform on which it was tried says so. So the worst trial decides."""

    def first_with(decision: SkipDecision) -> PastTrial | None:
        return next((trial for trial in trials if trial.decision is decision), None)

    def where(trial: PastTrial) -> str:
        return "" if trial.platform == skip.platform else f" on {trial.platform}"

    if trial := first_with(SkipDecision.KEEP):
        return Prospect(Outlook.STILL_FAILS, _shortened(trial.note["failure"]) + where(trial))
    if trial := next((trial for trial in trials if trial.is_void), None):
        return Prospect(Outlook.VOID, f"its tests or conditions have changed since its trial{where(trial)}")
    if trial := first_with(SkipDecision.NO_EVIDENCE):
        return Prospect(Outlook.NO_EVIDENCE, _shortened(trial.note["problem"]) + where(trial))
    if trial := first_with(SkipDecision.MORE_RUNS):
        return Prospect(Outlook.PASSING, _clean_runs(trial) + where(trial))
    narrowing = [trial for trial in trials if trial.decision is SkipDecision.NARROW]
    if narrowing:
        return _narrowed(skip, narrowing)
    return Prospect(Outlook.CAN_GO, _clean_runs(trials[0]) + where(trials[0]))


def _narrowed(skip: Skip, trials: Sequence[PastTrial]) -> Prospect:
    going = tuple(part for part in skip.parts if all(part in trial.passing_parts for trial in trials))
    if not going:
        return Prospect(Outlook.STILL_FAILS, _shortened(trials[0].note["failure"]))
    staying = [part for part in skip.parts if part not in going]
    why = f"{_listed(going)} passed"
    if staying:
        why += f"; it stays for {_listed(staying)}"
    return Prospect(Outlook.CAN_NARROW, why, going)


def _clean_runs(trial: PastTrial) -> str:
    passes = trial.note["passes"]
    needed = trial.note["needed"]
    if passes > needed:
        return counted(passes, "clean run")
    return f"{passes:,} of {counted(needed, 'clean run')}"


def _listed(parts: Sequence[str]) -> str:
    named = ", ".join(parts[:MAX_NAMED_PARTS])
    if len(parts) > MAX_NAMED_PARTS:
        return f"{named} and {len(parts) - MAX_NAMED_PARTS:,} more"
    return named


def _shortened(message: str | None) -> str:
    return cut_end(" ".join((message or "").split()), MAX_MESSAGE_LENGTH)
