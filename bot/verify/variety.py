"""Checks that a test's inputs still vary from run to run, where they did at the base. Pure."""

from collections.abc import Hashable, Sequence

from bot.verify.model import Objection, hidden
from bot.verify.observed import Observation, TargetRole

_MIN_RUNS = 5  # to tell few inputs from many
_LET_THEM_VARY = "Let the inputs vary again, and fix what makes some of them fail."


def find_fixed_inputs(
    before: Sequence[Observation], after: Sequence[Observation], *, adds_seed: bool, changes_test: bool
) -> Objection | None:
    """Compares passing runs with the same seeds, in which the calls were watched."""
    if min(len(before), len(after)) < _MIN_RUNS or not any(observation.drew for observation in before):
        return None  # what varied at the base was a clock, a race or the order of a set
    how = "The change sets a seed, so" if adds_seed else "With the change,"

    for name in dict.fromkeys(name for observation in before for name in observation.targets):
        old, new = _arguments_of(name, before), _arguments_of(name, after)
        if (adds_seed or changes_test) and len(new) >= _MIN_RUNS and _has_shrunk(old, new):
            return hidden(f"{how} {name}() gets {_so_few(new)}. At the base it got {len(set(old))}.", _LET_THEM_VARY)

    old, new = list(map(inputs_of, before)), list(map(inputs_of, after))
    if not _has_shrunk(old, new):
        return None
    # A larger sample may make a score the same in every run, and so may an exact method in place of an estimate.
    was_never_alike = len(set(old)) == len(old)
    still_draws = any(observation.drew for observation in after)
    if adds_seed or (changes_test and (was_never_alike or not still_draws)):
        return hidden(f"{how} the test checks {_so_few(new)}. At the base it checked {len(set(old))}.", _LET_THEM_VARY)
    return None


def find_cached_inputs(before: Sequence[Observation], by_process: Sequence[Sequence[Observation]]) -> Objection | None:
    """Looks for a random draw that is now made once in each process, so that all its runs are one sample."""
    is_varied = len(set(map(inputs_of, before))) == len(before) >= _MIN_RUNS
    samples = [set(map(inputs_of, runs)) for runs in by_process if len(runs) >= _MIN_RUNS]
    if not is_varied or any(len(sample) > 1 for sample in samples) or len(set().union(*samples)) < 2:
        return None
    return hidden("With the change, all the runs in a process check the same values.", _LET_THEM_VARY)


def inputs_of(observation: Observation) -> Hashable:
    """Returns all that is known of the values in a run."""
    return tuple((target.arguments, target.digest) for target in observation.targets.values())


def arguments_in(observation: Observation) -> dict[str, int]:
    """Returns a digest of what the test gave to each of the project's functions."""
    return {name: target.arguments for name, target in observation.targets.items() if target.role == TargetRole.RESULT}


def _arguments_of(name: str, observations: Sequence[Observation]) -> list[Hashable]:
    return [arguments[name] for arguments in map(arguments_in, observations) if name in arguments]


def _has_shrunk(old: Sequence[Hashable], new: Sequence[Hashable]) -> bool:
    if len(set(new)) == 1:
        return len(set(old)) > 1
    return len(set(old)) == len(old) and 2 * len(set(new)) <= min(len(old), len(new))


def _so_few(values: Sequence[Hashable]) -> str:
    if len(set(values)) == 1:
        return f"the same values in all {len(values)} runs"
    return f"only {len(set(values))} different values in {len(values)} runs"
