"""Finds each case of the base again with the change, and checks that the project's own test run would still have it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bot.trials.model import Trial
from bot.trials.python_tests import RunnerDidNotStart
from bot.verify.bench import Bench, Side
from bot.verify.model import Objection, hidden
from collectors.test_ids import file_of, without_parameters

_SETS_A_LIMIT = re.compile(r"tol|eps|limit|bound|threshold|places|decimal|digits|delta|^m(?:in|ax)_", re.IGNORECASE)


def pair_cases(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    """Returns the new id of each case that has one. A tolerance among the parameters changes a case's id."""
    pairs = {case: case for case in before if case in after}
    for function in dict.fromkeys(map(without_parameters, before)):
        gone = [case for case in before if case not in after and without_parameters(case) == function]
        new = [case for case in after if case not in before and without_parameters(case) == function]
        if len(gone) <= len(new):
            pairs.update(zip(gone, new, strict=False))
    return pairs


def find_replaced_case(
    case: str, before: Mapping[str, float | str], after: Mapping[str, float | str]
) -> Objection | None:
    """Compares the parameters of a case that has a new id. A limit may move and a size may grow."""
    for name, old in before.items():
        new = after.get(name, old)
        has_grown = isinstance(old, int) and isinstance(new, int) and new > old and "seed" not in name.lower()
        if new != old and not has_grown and not _SETS_A_LIMIT.search(name):
            reason = f"{case} is gone: the case in its place has another `{name}`."
            return hidden(reason, "Put the case back, and fix what makes it fail.")
    return None


def collected_unasked(bench: Bench, side: Side, test: str) -> set[str]:
    """Returns the tests of this one's file that the runner finds if it is given no path.

    A file that is named is run even if the configuration ignores it, so nothing else shows that.
    """
    folder = side.project.folder
    # The rest of the suite may take minutes to import.
    ignored = []
    path = Path(file_of(test))
    for step in (path, *path.parents[:-1]):
        if (folder / step).exists() and step.name != "..":
            siblings = [entry for entry in (folder / step).parent.iterdir() if entry.name != step.name]
            ignored += [f"--ignore={entry}" for entry in siblings if entry.is_dir() or "test_" in entry.name]
    settings = side.project.settings
    settings = settings.model_copy(update={"pytest_args": [*settings.pytest_args, *ignored]})
    try:
        return set(bench.run(replace(side, project=replace(side.project, settings=settings)), Trial(runs=0)).tests)
    except RunnerDidNotStart:
        return set()
