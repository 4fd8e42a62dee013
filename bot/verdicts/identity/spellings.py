"""Merges the stored spellings of one test, where one is the unique suffix of another.

`test/ops/test_a.py::T::test_x` in a log and `ops.test_a::T::test_x` in JUnit XML are one test. A spelling stays apart
if two others fit it. A test's "holder" is its file and class.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from collectors.test_ids import Parts, has_path, holder_of, holder_parts, own_name


def merge_spellings(spellings: Mapping[int, str], untrusted: Set[int], apart: Set[int]) -> dict[int, int]:
    """Return the fullest spelling for each one that is another's unique suffix.

    An `untrusted` spelling draws no other to itself, or a fork could rename any test. One that is `apart` is known
    to be a test of its own.
    """
    holders = list(map(holder_of, spellings.values()))
    related = _related(set(holders))  # usually few, which spares most of the work
    by_name = defaultdict(list)
    for number, holder in zip(spellings, holders, strict=True):
        if holder in related:
            by_name[own_name(spellings[number])].append(number)
    merged: dict[int, int] = {}
    for numbers in by_name.values():
        if len(numbers) > 1:
            namesakes = {number: spellings[number] for number in numbers}
            merged.update(_merge_namesakes(namesakes, untrusted, apart))
    return merged


def _related(holders: Set[str]) -> set[str]:
    """Return the holders that end another, or that another ends."""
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
    """Yield each spelling that merges, with the one that it merges into. All have the same own name."""
    holders = {number: holder_parts(holder_of(test)) for number, test in spellings.items()}

    def fullest_first(number: int) -> tuple[bool, int, bool, str]:
        return number in untrusted, -len(holders[number]), not has_path(spellings[number]), spellings[number]

    # The spellings that stay, by their holder and by each of its suffixes.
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
