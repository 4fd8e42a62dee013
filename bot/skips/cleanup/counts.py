"""How many tests some skips hold back. A test that several of them hold counts once."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.skips.cleanup.evidence import PastTrial
from bot.skips.model import Idiom, Skip


@dataclass(frozen=True)
class HeldCount:
    number: int  # unless it is exact, there may be more, and 0 means that nothing is known
    is_exact: bool

    def __str__(self) -> str:
        if self.is_exact:
            return f"{self.number:,}"
        return f"at least {self.number:,}" if self.number else "unknown"

    @property
    def in_words(self) -> str:
        if not self.number:
            return "an unknown number of tests"
        return f"{self} test" if self.number == 1 else f"{self} tests"

    def document(self) -> dict[str, object]:
        return {"test_count": self.number or None, "test_count_is_exact": self.is_exact}


def count_of(skip: Skip, trials: Iterable[PastTrial]) -> HeldCount:
    """A trial sees the tests that are generated. It may have been told to look at only some, so there may be more."""
    # The bot's notes have only the names that the source gives.
    seen = [len(trial.note.get("tests", ())) for trial in trials if not trial.is_void and "by" not in trial.note]
    most_seen = max(seen, default=0)
    if most_seen > skip.held.total:
        return HeldCount(most_seen, is_exact=False)
    return HeldCount(skip.held.total, skip.held.is_exact)


def joint_count(counted: Iterable[tuple[Skip, HeldCount]]) -> HeldCount:
    cases: dict[tuple[str, str], int] = {}  # by file and test
    marked_cases: set[tuple[str, str]] = set()
    is_exact = True
    largest = 0
    for skip, count in counted:
        is_exact = is_exact and count.is_exact
        largest = max(largest, count.number)
        for name, number in skip.held.cases:
            test = (skip.file, name)
            cases[test] = max(cases.get(test, 0), number)
            if skip.idiom is Idiom.PARAM:
                # Two marks may lie on one case of a test, or on two.
                is_exact = is_exact and test not in marked_cases
                marked_cases.add(test)
    return HeldCount(max(sum(cases.values()), largest), is_exact)
