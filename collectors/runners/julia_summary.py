"""The table that Julia prints at the end of an outermost test set."""

import re
from dataclasses import dataclass

from collectors.runners.core.reader import MAX_NAME_LENGTH

MAX_ROWS = 20_000


@dataclass(slots=True)
class JuliaTestSet:
    """One row. Its counts in the table include those of the sets inside it."""

    name: str  # with the sets around it
    own_name: str
    indent: int
    has_passed: bool
    own_failures: int  # failed and errored checks that are in no inner set


class JuliaSummary:
    """Reads the rows under a header. A count of 0 is left blank, so a number is known by the column that it ends in."""

    def __init__(self, header: str) -> None:
        titles = re.finditer(r"\w+", header.partition("|")[2])
        self._columns = {title.end(): title[0] for title in titles if title[0] != "Time"}
        self._sets: list[JuliaTestSet] = []
        self._around: list[JuliaTestSet] = []  # the last row, and those that it is inside
        self._has_stray_number = False
        # The counts of the outermost set.
        self.passed = 0
        self.failed = 0
        self.broken = 0

    @property
    def is_readable(self) -> bool:
        return bool(self._sets) and not self._has_stray_number

    def add_row(self, line: str) -> None:
        if len(self._sets) >= MAX_ROWS:
            return  # the failures of later rows stay with the sets around them
        label, _, cells = line.removeprefix("\n").rpartition("|")
        counts = self._counts_in(cells)
        failed = counts.get("Fail", 0) + counts.get("Error", 0)
        indent = len(label) - len(label.lstrip())
        while self._around and self._around[-1].indent >= indent:
            self._around.pop()
        name = own_name = label.strip()
        if self._around:
            self._around[-1].own_failures -= failed
            name = f"{self._around[-1].name}::{own_name}"
        else:
            self.passed += counts.get("Pass", 0)
            self.failed += failed
            self.broken += counts.get("Broken", 0)
        has_passed = "Pass" in counts and not failed
        test_set = JuliaTestSet(name[:MAX_NAME_LENGTH], own_name, indent, has_passed, failed)
        self._sets.append(test_set)
        self._around.append(test_set)

    def failed_sets(self) -> list[JuliaTestSet]:
        return [test_set for test_set in self._sets if test_set.own_failures > 0]

    def passed_sets(self) -> list[str]:
        if not self.is_readable:
            return []
        return [test_set.name for test_set in self._sets if test_set.has_passed]

    def _counts_in(self, cells: str) -> dict[str, int]:
        numbers = list(re.finditer(r"(?<= )\d{1,12}+(?= |$)", cells))
        if len(numbers) == len(self._columns):  # no blank, so the spaces do not matter
            return {title: int(number[0]) for title, number in zip(self._columns.values(), numbers, strict=True)}
        counts = {self._columns.get(number.end(), ""): int(number[0]) for number in numbers}
        if "" in counts or (counts and "Total" not in counts):
            self._has_stray_number = True
        return counts
