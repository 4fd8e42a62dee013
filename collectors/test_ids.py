"""One test, however it was spelt: `test/ops/test_a.py::T::test_x` in a log, `ops.test_a::T::test_x` in JUnit XML."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

Parts = tuple[str, ...]


def _split(test: str) -> tuple[str, str]:
    """What holds the test, and its own name. Parameters may contain anything, `::` too."""
    holder, separator, _ = test.partition("[")[0].rpartition("::")
    return holder, test[len(holder) + len(separator) :]


@lru_cache(maxsize=65536)
def holder_parts(holder: str) -> Parts:
    """The folders, module and classes in a path or a dotted name."""
    pieces = re.split(r"::|[/.\\]", re.sub(r"\.py(?=::|$)", "", holder))
    return tuple(piece for piece in pieces if piece and piece != "__main__")


def parts(test: str) -> Parts:
    holder, name = _split(test)
    return (*holder_parts(holder), name)


def has_path(test: str) -> bool:
    return test.partition("::")[0].endswith(".py")


def is_native(test: str) -> bool:
    """Whether it is named as GoogleTest does, `Suite::Test`: with no module, and no `test_` prefix."""
    return re.fullmatch(r"[\w/]+::(?!test)[\w/]+", test) is not None


def file_parts(test: str) -> Parts:
    return holder_parts(test.partition("::")[0])


def one_ends_the_other(first: Parts, second: Parts) -> bool:
    shared = min(len(first), len(second))
    return shared > 0 and first[-shared:] == second[-shared:]


def same_test(first: str, second: str) -> bool:
    """Whether the two could be spellings of one test. Only `merge_spellings` can see that a third fits as well."""
    return first == second or one_ends_the_other(parts(first), parts(second))


def merge_spellings(spellings: Mapping[int, str], untrusted: Set[int], apart: Set[int]) -> dict[int, int]:
    """For each spelling that is another's unique suffix, the fullest one.

    An `untrusted` spelling draws no other to itself, or a fork could rename any test. One that is `apart` is known
    to be a test of its own.
    """
    holders = [test.partition("[")[0].rpartition("::")[0] for test in spellings.values()]
    related = _related(set(holders))  # usually few, which spares most of the work
    by_name = defaultdict(list)
    for number, holder in zip(spellings, holders, strict=True):
        if holder in related:
            by_name[_split(spellings[number])[1]].append(number)
    merged: dict[int, int] = {}
    for numbers in by_name.values():
        if len(numbers) > 1:
            merged.update(_merge_namesakes({n: spellings[n] for n in numbers}, untrusted, apart))
    return merged


def _related(holders: Set[str]) -> set[str]:
    """Those that end another, or that another ends."""
    by_parts = defaultdict(list)
    for holder in holders:
        by_parts[holder_parts(holder)].append(holder)
    related = {holder for alike in by_parts.values() if len(alike) > 1 for holder in alike}
    for whole, alike in by_parts.items():
        for start in range(1, len(whole) + 1):
            if shorter := by_parts.get(whole[start:]):
                related.update(alike, shorter)
    return related


def _merge_namesakes(spellings: Mapping[int, str], untrusted: Set[int], apart: Set[int]) -> Iterable[tuple[int, int]]:
    holders = {number: holder_parts(_split(test)[0]) for number, test in spellings.items()}

    def fullest_first(number: int) -> tuple[bool, int, bool, str]:
        return number in untrusted, -len(holders[number]), not has_path(spellings[number]), spellings[number]

    exactly: dict[Parts, int] = {}
    ending_in: dict[Parts, list[int]] = defaultdict(list)
    for number in sorted(spellings, key=fullest_first):
        holder = holders[number]
        fuller = [exactly[holder]] if holder in exactly else ending_in[holder]
        if len(fuller) == 1 and number not in apart:
            yield number, fuller[0]
        elif number not in untrusted:
            exactly.setdefault(holder, number)
            for start in range(len(holder) + 1):
                ending_in[holder[start:]].append(number)
