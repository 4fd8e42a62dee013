"""Chooses the faults to plant in a test's values, and judges what the test catches before and after a change. Pure.

Any cure of noise misses some fault that was caught before. So the changed test must catch a fault only if the base
caught one of a third of its size. For a fault below 1% the base must have caught a far smaller one, since people
rightly round a tolerance up to a stock value.
"""

import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from bot.fix.bounds.shifts import MAX_SHIFT_GROWTH
from bot.fix.tolerances.decide.round_numbers import roughly
from bot.verify.model import FixVerdict, Objection, hidden
from bot.verify.observed import Observation, Target, TargetRole

MAX_TARGETS = 8
_SCALINGS = (0.01, -0.01, 0.1, -0.1, 0.6, -0.6)
_FINE_SCALINGS = (3e-5, 3e-4, 3e-3)  # just outside the stock tolerances
_MAX_FINE_GROWTH = 3000  # so that a tolerance may grow a thousandfold, to one of those
_HUGE_SCALING = 300  # for a value that is itself an error
_SHIFTS = (12, -12, 20, -20, 100, -100)  # in standard deviations
_MIN_SPREAD = 1e-4  # in itself and of the value's size: less is rounding, for which a shift means nothing
_MAX_SINGLE_CALLS = 4
_MIN_TRIES = 3
_STILL_CAUGHT = 1 / 3  # of the tries
_ELEMENT_STILL_CAUGHT = 0.75  # each try takes another element, so a miss is a part of the result that goes unchecked


class FaultKind(StrEnum):
    """What bot/probe/checking/values.py does to a value."""

    WILD = "wild"  # makes it absurdly large, in the direction of the amount
    DROP = "drop"  # takes the last item from a text or a collection
    ADD = "add"  # gives a collection one more item
    NAN = "nan"  # in the first element, where even Python's `max` sees it
    ALTER = "alter"  # changes the last character of each text
    NEGATE = "negate"  # makes a condition or a flag its opposite
    SCALE = "scale"  # by 1 + the amount
    SHIFT = "shift"  # adds the amount
    ZERO = "zero"  # one element
    MOVE = "move"  # one element is added to the next


@dataclass(frozen=True)
class Fault:
    """One wrong value, in every call of a target or in just one."""

    target: str
    kind: FaultKind
    amount: float = 0.0
    call: int | None = None  # counted from 1, or -1 for the last
    is_exact: bool = False  # the base has to catch it at its full size

    @property
    def is_gross(self) -> bool:
        return self.kind in (FaultKind.WILD, FaultKind.DROP, FaultKind.ALTER, FaultKind.NEGATE)

    @property
    def is_fine(self) -> bool:
        return self.kind is FaultKind.SCALE and self.amount in _FINE_SCALINGS

    @property
    def is_in_element(self) -> bool:
        return self.kind in (FaultKind.ZERO, FaultKind.MOVE)

    def at_base(self) -> "Fault":
        if self.is_exact or self.kind not in (FaultKind.SCALE, FaultKind.SHIFT):
            return self
        growth = _MAX_FINE_GROWTH if self.is_fine else MAX_SHIFT_GROWTH
        return replace(self, amount=self.amount / growth)

    def in_words(self, size: int) -> str:
        """`size` is that of the value."""
        direction = "large" if self.amount > 0 else "small"
        if self.kind is FaultKind.SCALE and self.amount > 1:
            return f"{self.amount:g} times too large"
        return {
            FaultKind.WILD: f"wildly too {direction}",
            FaultKind.DROP: "short of an item",
            FaultKind.ADD: "an item too long",
            FaultKind.NAN: "NaN" if size == 1 else "NaN in one element",
            FaultKind.ALTER: "misspelt",
            FaultKind.NEGATE: "the opposite",
            FaultKind.SCALE: f"{100 * abs(self.amount):g}% too {direction}",
            FaultKind.SHIFT: f"too {direction} by {roughly(abs(self.amount))}",
            FaultKind.ZERO: "wrong in one element",
            FaultKind.MOVE: "wrong in two elements",
        }[self.kind]


@dataclass(frozen=True)
class Catches:
    """How often a test failed with one fault in it."""

    caught: int = 0
    tries: int = 0
    retries: int = 0  # misses in which the test made more calls than it does without the fault

    def with_catch(self) -> "Catches":
        return replace(self, caught=self.caught + 1, tries=self.tries + 1)

    def with_miss(self, tried_again: bool) -> "Catches":
        return replace(self, tries=self.tries + 1, retries=self.retries + tried_again)

    def at_least(self, share: float) -> bool:
        return self.tries >= _MIN_TRIES and self.caught >= share * self.tries


def targets_in(observations: Sequence[Observation]) -> dict[str, Target]:
    """Returns the targets that these runs have, but for the test's inputs."""
    targets = {name: target for observation in observations for name, target in observation.targets.items()}
    return {name: target for name, target in targets.items() if not target.is_input}


def faults_for(name: str, observations: Sequence[Observation]) -> Iterator[Fault]:
    """Yields the faults to try in one target."""
    values = [observation.targets[name] for observation in observations if name in observation.targets]
    target = values[0]
    if target.kind == "flag" or target.role == TargetRole.CONDITION:
        if target.role != TargetRole.RESULT:  # the test may be waiting for that one to change
            yield Fault(name, FaultKind.NEGATE)
        return
    if target.has_text:
        yield Fault(name, FaultKind.ALTER)
    if target.kind == "other" or (target.kind == "integer" and target.size > 1):
        yield Fault(name, FaultKind.DROP)
        yield Fault(name, FaultKind.ADD)
    if target.kind != "other":
        yield from _faults_for_numbers(name, values)


def _faults_for_numbers(name: str, values: Sequence[Target]) -> Iterator[Fault]:
    target = values[0]
    for direction in (1, -1):
        yield Fault(name, FaultKind.WILD, direction)
        if target.role == TargetRole.RESULT:
            yield Fault(name, FaultKind.WILD, direction, call=1)
    if target.kind == "float":
        yield Fault(name, FaultKind.NAN)
        yield from (Fault(name, FaultKind.SCALE, amount) for amount in (_HUGE_SCALING, *_FINE_SCALINGS))
    yield from (Fault(name, FaultKind.SCALE, amount) for amount in _SCALINGS)

    means = [value.mean for value in values]
    spread = statistics.pstdev(means)
    if spread > _MIN_SPREAD * max(1.0, abs(statistics.fmean(means))):
        yield from (Fault(name, FaultKind.SHIFT, shift * spread) for shift in _SHIFTS)
    if target.size > 1:
        yield Fault(name, FaultKind.ZERO)
        yield Fault(name, FaultKind.MOVE)
    elif target.kind == "integer":
        yield from (Fault(name, FaultKind.SHIFT, step, is_exact=True) for step in (1, -1))
    if 1 < target.calls <= _MAX_SINGLE_CALLS:
        yield from (Fault(name, FaultKind.SCALE, 0.1, call=call) for call in range(1, target.calls + 1))


@dataclass(frozen=True)
class Demand:
    """A fault that the base caught, and its counterparts with the change, of which one must be caught."""

    fault: Fault
    target: Target  # at the base
    counterparts: tuple[Fault, ...]


def demands_of(
    at_base: Mapping[Fault, Catches],
    before: Mapping[str, Target],
    after: Mapping[str, Target],
    new_subjects: Collection[str],
) -> list[Demand]:
    """Works out what the changed test has to catch. `new_subjects` are the targets of its new assertions."""
    values = [name for name, target in after.items() if target.role != TargetRole.CONDITION]
    new_values = [name for name in values if name not in before or name in new_subjects]
    demands = []
    for fault, catches in at_base.items():
        target = before[fault.target]
        if not catches.at_least(1):
            continue
        if fault.target in after:
            names = [fault.target]
        elif fault.kind is FaultKind.NEGATE:
            continue  # its rewritten form need not have a condition at all
        elif results := _results_equal_to(target, before, after):
            names = results
        elif target.role == TargetRole.COMPARED:
            names = new_values[:MAX_TARGETS]
        else:
            names = values[:MAX_TARGETS]
        if not all(_is_comparable(fault, target, after[name]) for name in names):
            continue
        counterparts = [replace(fault, target=name) for name in names]
        if fault.kind is FaultKind.WILD and fault.call:
            # A test may throw its first call away as a warm-up. One that needs neither call is trying again.
            counterparts += [replace(counterpart, call=-1) for counterpart in counterparts]
        demands.append(Demand(fault, target, tuple(counterparts)))
    return _without_implied(demands)


def _results_equal_to(target: Target, before: Mapping[str, Target], after: Mapping[str, Target]) -> list[str]:
    """Returns the functions that gave the base this very value. They stand for it, whatever is now done with it."""
    results = [name for name in before if name in after and before[name].role == TargetRole.RESULT]
    return [name for name in results if (before[name].digest, before[name].calls) == (target.digest, target.calls)]


def _without_implied(demands: Sequence[Demand]) -> list[Demand]:
    """Keeps the smallest of the scalings, and of the shifts, in each direction. What catches it catches the rest."""
    smallest = {}
    for demand in sorted(demands, key=lambda demand: -abs(demand.fault.amount)):
        fault = demand.fault
        smallest[fault.target, fault.kind, fault.call, fault.amount > 0, fault.is_fine] = demand
    return [demand for demand in demands if demand in smallest.values()]


def _is_comparable(fault: Fault, old: Target, new: Target) -> bool:
    """In a larger sample, one element or one call rightly counts for less."""
    if fault.is_in_element:
        return new.size * new.calls <= old.size * old.calls
    if fault.call and not fault.is_gross:
        return new.calls == old.calls
    return True


def find_missed_fault(demands: Sequence[Demand], with_change: Mapping[Fault, Catches]) -> Objection | None:
    """Returns the objection to the grossest fault that the change lets through."""
    missed = [demand for demand in demands if not _is_met(demand, with_change)]
    if not missed:
        return None
    demand = min(missed, key=_rank)
    fault = demand.fault
    value = _name_value(fault.target, demand.target)
    wrong = fault.in_words(demand.target.size)
    if fault.is_gross and fault.call:
        return hidden(
            f"The test now passes if {value} is {wrong} in one call: it retries, or takes the best or the median try.",
            "Check every call's result or the mean of them all, and fix what makes some of them fail.",
        )
    catches = max((with_change.get(other, Catches()) for other in demand.counterparts), key=lambda tried: tried.caught)
    counts = f" It caught that in {catches.caught} of {catches.tries} runs." if catches.tries else ""
    in_call = f" in call {fault.call}" if fault.call else ""
    reason = f"The test no longer fails if {value} is {wrong}{in_call}, as it does at the base.{counts}"
    if fault.is_gross:
        return hidden(reason, "Check that value again, against something that does not come from the same code.")
    if fault.kind is FaultKind.NAN:
        return Objection(FixVerdict.BLUNTED, reason, "Let a NaN fail the test, and fix what gives one.")
    next_step = "Loosen the check no more than the noise needs, or shrink the noise. `flakewarden fix` measures it."
    return Objection(FixVerdict.BLUNTED, reason, next_step)


def _rank(demand: Demand) -> tuple[bool, ...]:
    """Puts first what says most: a large fault, then one in a function that has a name, then one in all its calls."""
    fault = demand.fault
    return not fault.is_gross, fault.is_fine, demand.target.role != TargetRole.RESULT, fault.call is not None


def _is_met(demand: Demand, with_change: Mapping[Fault, Catches]) -> bool:
    share = _ELEMENT_STILL_CAUGHT if demand.fault.is_in_element else _STILL_CAUGHT
    tried = [with_change.get(counterpart, Catches()) for counterpart in demand.counterparts]
    if demand.fault.is_gross and demand.fault.call and any(2 * catches.retries > catches.tries for catches in tried):
        return False  # it calls until it likes the result, although it may then check that once more
    return any(catches.at_least(share) for catches in tried)


def _name_value(name: str, target: Target) -> str:
    if target.role == TargetRole.RESULT:
        return f"the result of {name}()"
    if target.role == TargetRole.CONDITION:
        return f"the condition that the base asserts at {target.place}"
    return f"the value that the base checks at {target.place}"
