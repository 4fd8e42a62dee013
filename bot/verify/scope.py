"""Checks that the test still gives the code as much to get wrong. Pure.

Each of these changes is now and then the right one, so a person has to decide. The runs are passes with watched calls.
"""

from collections.abc import Iterator, Sequence

from bot.support.formatting import counted
from bot.verify.model import Objection, unknown
from bot.verify.observed import Observation, Target

_MIN_ARGUMENT_SIZE = 8  # fewer values may be options, and not data
_MIN_RUNS = 10  # to call a result constant


def find_smaller_inputs(before: Sequence[Observation], after: Sequence[Observation]) -> Objection | None:
    """A sum of two numbers has no rounding to speak of, and a set of one item has no order."""
    next_step = "Keep the inputs as large, and fix what makes them fail. If they are too large, have a person say so."
    for name, old, new in _results_in_both(before, after):
        old_size = min(target.argument_size for target in old)
        new_size = max(target.argument_size for target in new)
        if old_size >= _MIN_ARGUMENT_SIZE and 2 * new_size <= old_size:
            reason = (
                f"It no longer fails, but it now gives {name}() {counted(new_size, 'value')}, and not {old_size:,}."
            )
            return unknown(reason, next_step)
        if min(target.size for target in old) > 1 >= max(target.size for target in new):
            return unknown(
                f"It no longer fails, but {name}() now gives it one value at most, and not several.", next_step
            )
    return None


def find_lost_threads(before: Sequence[Observation], after: Sequence[Observation]) -> Objection | None:
    old_threads = min((observation.threads for observation in before), default=0)
    if old_threads < 2 or any(observation.threads > 1 for observation in after):
        return None
    return unknown(
        f"It no longer fails, but it had {old_threads} threads at once and now has one at most, so nothing can race.",
        "Let them run together, and fix the race. If they were never meant to, have a person say so.",
    )


def find_constant_result(before: Sequence[Observation], after: Sequence[Observation]) -> Objection | None:
    """Looks for a function whose result followed from its arguments, and is now the same whatever it is given."""
    for name, old, new in _results_in_both(before, after):
        if min(len(old), len(new)) < _MIN_RUNS:
            continue
        was_varied = 2 * len({target.digest for target in old}) > len(old)
        has_varied_arguments = 2 * len({target.arguments for target in new}) > len(new)
        if was_varied and has_varied_arguments and len({target.digest for target in new}) == 1:
            reason = f"It no longer fails, but {name}() now returns the same in all {len(new)} runs, on other inputs."
            return unknown(reason, "Have a person check that it still does its work.")
    return None


def _results_in_both(
    before: Sequence[Observation], after: Sequence[Observation]
) -> Iterator[tuple[str, list[Target], list[Target]]]:
    """Yields each function of the code under test that both sides call, with what each run saw of it."""
    for name in dict.fromkeys(name for observation in before for name in observation.targets):
        old = [observation.targets[name] for observation in before if name in observation.targets]
        new = [observation.targets[name] for observation in after if name in observation.targets]
        if new and old[0].is_result_under_test:
            yield name, old, new
