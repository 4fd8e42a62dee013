"""Finds the tests that a person's names stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from collectors.test_ids import file_of, without_parameters


def normalize(name: str, folder: Path) -> str:
    """Spells a name as `path::rest`, with the path relative to the folder. It may be dotted, as unittest prints it."""
    path = file_of(name)
    rest = name.removeprefix(path)
    if not os.path.exists(folder / path):
        from_dotted = _resolve_dotted_name(path, folder)
        if from_dotted:
            return from_dotted + rest
    absolute = os.path.realpath(path) if os.path.isabs(path) else folder / path
    return os.path.relpath(absolute, folder) + rest


def _resolve_dotted_name(name: str, folder: Path) -> str | None:
    """`pkg.test_a.T.test_x` gives `pkg/test_a.py::T::test_x`, by the longest start of it that is a file."""
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        file = "/".join(parts[:count]) + ".py"
        if os.path.isfile(folder / file):
            return "::".join([file, *parts[count:]])
    return None


def select(names: Sequence[str], found: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the tests that the names stand for, and the names that stand for none. No names stand for all."""
    if not names:
        return list(dict.fromkeys(found)), []
    wanted = set(names)
    folders_above = {name for name in names if set(name.split("/")) == {".."}}  # each holds every test
    chosen = []
    used_names: set[str] = set()
    for test in dict.fromkeys(found):
        matching = (_names_of(test) & wanted) | folders_above
        if matching:
            chosen.append(test)
            used_names |= matching
    return chosen, [name for name in names if name not in used_names]


def in_given_order(names: Sequence[str], found: Sequence[str]) -> list[str]:
    """Returns the tests of each name in turn. A test that is named twice comes twice, but never twice in a row."""
    known = set(found)
    tests = []
    for name in names:
        tests += [name] if name in known else select([name], found)[0]
    # pytest would not tear a test down if the next one were the same.
    return [test for test, _ in groupby(tests)]


def _names_of(test: str) -> set[str]:
    """Returns each folder, the file, each class, the function, and the function with its parameters."""
    function = _function_of(test)
    holders = [function[: separator.start()] for separator in re.finditer(r"/|::", function)]
    return {".", *holders, function, test}


def _function_of(test: str) -> str:
    """Cuts the parameters off. The path is set aside first, since a folder's name may have a `[` in it."""
    file = file_of(test)
    return file + without_parameters(test.removeprefix(file))


def positions(planned: Sequence[str], found: Sequence[str]) -> dict[str, int]:
    """Says where each planned test is in another process's list.

    Random values and addresses give a parametrized test other ids in each process, so those are matched by order.
    """
    position_of = {test: position for position, test in enumerate(found)}
    found_cases = _cases_by_function(found)
    for function, cases in _cases_by_function(planned).items():
        others = found_cases.get(function, [])
        if len(cases) == len(others) and set(cases) != set(others):
            position_of |= {case: position_of[other] for case, other in zip(cases, others, strict=True)}
    return position_of


def _cases_by_function(tests: Sequence[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for test in tests:
        grouped[_function_of(test)].append(test)
    return grouped
