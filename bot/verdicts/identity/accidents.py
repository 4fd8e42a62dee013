"""An object's address, a temporary path or a like accident of one run is no part of a test's id.

Such a part is replaced by a placeholder: `test_x[<function f at {address}>]`. No runner knows a test by that id, so the
test gets no trial and no quarantine entry until its cases are given ids of their own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pyroaring import BitMap, FrozenBitMap


@dataclass(frozen=True, slots=True)
class Accident:
    """One kind of text that differs from run to run."""

    hint: str  # an id without this text is spared the pattern
    pattern: str
    placeholder: str


# Nobody writes these into a test on purpose.
CERTAIN = (
    Accident(" at 0x", r"(?<= at )0x[0-9a-fA-F]{4,16}\b", "{address}"),
    Accident("...", r"(?<=\.\.\.)[0-9a-fx]{5,16}(?=>)", "{address}"),  # what is left of one in a shortened repr
    Accident(" id='", r"(?<= id=')\d{6,20}(?='>)", "{address}"),  # a mock's
    Accident("pytest-of-", r"(?<=[/\\]pytest-)\d+(?:[/\\]+popen-gw\d+)?(?=[/\\])", "{temporary}"),
    Accident("tmp.", r"(?<=[/\\]tmp\.)[A-Za-z0-9]{10}\b", "{temporary}"),  # from mktemp
)
# These may be a case's own, fixed value. They are accidents only where the history shows them come and go.
LIKELY = (
    Accident("0x", r"\b0x[0-9a-fA-F]{8,16}\b", "{address}"),
    Accident("@", r"(?<=[\w;]@)[0-9a-f]{5,8}\b", "{address}"),  # Java's
    Accident("tmp", r"(?<=[/\\])tmp[a-z0-9_]{8}\b|(?<=/tmp/)(?!pytest-of-)[\w.-]+", "{temporary}"),
    Accident("Temp", r"(?<=[/\\]Temp[/\\])[\w.-]+", "{temporary}"),
    Accident("-4", r"\b[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b", "{uuid}"),
    Accident("20", r"20\d\d-\d\d-\d\d[T _]\d\d:\d\d:\d\d(?:\.\d+)?", "{time}"),
    Accident("localhost:", r"(?<=localhost:)\d{4,5}\b", "{port}"),
    Accident("127.0.0.1:", r"(?<=127\.0\.0\.1:)\d{4,5}\b", "{port}"),
)
_PLACEHOLDERS = {accident.placeholder for accident in (*CERTAIN, *LIKELY)}


def changes_each_run(test: str) -> bool:
    """Say whether the id holds a placeholder, so that no runner knows the test by it."""
    return any(placeholder in test for placeholder in _PLACEHOLDERS)


def steady_ids(spellings: Mapping[int, str], runs: Iterable[FrozenBitMap]) -> dict[int, str]:
    """Return the spellings that hold an accident, each with a placeholder for it.

    `runs` has the spellings that each run named.
    """
    steady = _with_placeholders(spellings, CERTAIN)
    likely = _with_placeholders({**spellings, **steady}, LIKELY)
    if likely:
        steady.update(_that_come_and_go(likely, runs))
    return steady


def _that_come_and_go(likely: Mapping[int, str], runs: Iterable[FrozenBitMap]) -> dict[int, str]:
    """Keep the likely accidents whose spellings never ran side by side, and mostly appear in one run only."""
    candidates = BitMap(likely)
    appearances: Counter[int] = Counter()
    side_by_side: set[str] = set()
    distinct_runs = Counter(named & candidates for named in runs)
    for named, times in distinct_runs.items():
        appearances.update(dict.fromkeys(named, times))
        in_this_run = Counter(likely[number] for number in named)
        side_by_side.update(test for test, count in in_this_run.items() if count > 1)

    numbers_by_test = defaultdict(list)
    for number, test in likely.items():
        numbers_by_test[test].append(number)
    confirmed = {}
    for test, numbers in numbers_by_test.items():
        seen_once = sum(appearances[number] == 1 for number in numbers)
        seen_again = sum(appearances[number] > 1 for number in numbers)
        if test not in side_by_side and seen_once > max(1, seen_again):
            confirmed.update(dict.fromkeys(numbers, test))
    return confirmed


def _with_placeholders(spellings: Mapping[int, str], accidents: Sequence[Accident]) -> dict[int, str]:
    """Replace the accidents, and return only the spellings that this changes."""
    changed: dict[int, str] = {}
    everything = "\n".join(spellings.values())  # one search of it spares most suites a look at each id
    for accident in accidents:
        if accident.hint not in everything:
            continue
        pattern = re.compile(accident.pattern)
        for number, test in spellings.items():
            if accident.hint in test and pattern.search(test):
                changed[number] = pattern.sub(accident.placeholder, changed.get(number, test))
    return changed
