"""From what people type to the tests that it names."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path


def normalize(name: str, folder: Path) -> str:
    """`path::rest` with the path relative to the folder. A dotted name, as unittest prints it, is spelt likewise."""
    path, separator, rest = name.partition("::")
    if not os.path.exists(folder / path):
        parts = path.split(".")
        for count in range(len(parts), 0, -1):
            if os.path.isfile(folder / (file := "/".join(parts[:count]) + ".py")):
                return "::".join([file, *parts[count:]]) + separator + rest
    absolute = os.path.realpath(path) if os.path.isabs(path) else folder / path
    return os.path.relpath(absolute, folder) + separator + rest


def file_of(test: str) -> str:
    return test.partition("::")[0]


def without_parameters(test: str) -> str:
    file, separator, rest = test.partition("::")
    return file + separator + rest.partition("[")[0]


def select(names: Sequence[str], found: Sequence[str]) -> tuple[list[str], list[str]]:
    """The tests that the names stand for, and the names that stand for none."""
    if not names:
        return list(dict.fromkeys(found)), []
    wanted, used, chosen = set(names), set(), {}
    above = {name for name in names if set(name.split("/")) == {".."}}
    for test in found:
        # Each folder, the file, each class, the function, and the function with its parameters.
        plain = without_parameters(test)
        spellings = {".", test, plain, *(plain[: end.start()] for end in re.finditer(r"/|::", plain))}
        if matched := spellings & wanted | above:
            chosen[test] = True
            used |= matched
    return list(chosen), [name for name in names if name not in used]


def positions(planned: Sequence[str], found: Sequence[str]) -> dict[str, int]:
    """Where each planned test is in another process's list.

    Random values and addresses give a parametrized test other ids in each process, so those are matched by order.
    """
    index = {test: position for position, test in enumerate(found)}
    ours, theirs = _by_function(planned), _by_function(found)
    for function, cases in ours.items():
        others = theirs.get(function, [])
        if len(cases) == len(others) and set(cases) != set(others):
            index |= {case: index[other] for case, other in zip(cases, others, strict=True)}
    return index


def _by_function(tests: Sequence[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for test in tests:
        grouped[without_parameters(test)].append(test)
    return grouped
