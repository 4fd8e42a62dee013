"""Spellings of one test merge by suffix."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.verdicts.identity.spellings import merge_spellings
from collectors.test_ids import parts, same_test


def merged(*spellings, untrusted=()):
    fullest = merge_spellings(dict(enumerate(spellings)), set(untrusted), set())
    return [spellings[fullest.get(number, number)] for number in range(len(spellings))]


@pytest.mark.parametrize(
    "other",
    ["ops.test_a::T::test_x[1.5-a/b::c]", "src.ops.test_a::T::test_x[1.5-a/b::c]", "__main__::T::test_x[1.5-a/b::c]"],
)
def test_a_spelling_merges_into_the_one_with_a_path(other):
    full = "src/ops/test_a.py::T::test_x[1.5-a/b::c]"
    assert merged(other, full) == [full, full]


def test_windows_paths_are_the_same_test():
    assert same_test("src\\test_a.py::test_x", "src/test_a.py::test_x")


@pytest.mark.parametrize(
    "spellings",
    [
        ("a/test_m.py::test_x", "b/test_m.py::test_x", "test_m::test_x"),
        ("m.py::test_x[1]", "m.py::test_x[2]", "m.py::test_x"),
        ("m.py::T::test_x", "m.py::test_x"),
        ("Small/Sized::Sum/1", "Large/Sized::Sum/1"),
    ],
)
def test_other_tests_and_ambiguous_spellings_stay_apart(spellings):
    assert merged(*spellings) == list(spellings)


def test_a_fork_cannot_rename_a_test_or_make_it_ambiguous():
    spellings = "t/m.py::x", "m::x", "evil/t/m.py::x", "evil/m.py::x"
    assert merged(*spellings, untrusted={2, 3})[:2] == ["t/m.py::x", "t/m.py::x"]


holders = st.lists(st.sampled_from("abc"), max_size=3)
names = st.builds(lambda holder, dot: dot.join(holder) + "::x", holders, st.sampled_from([".", "/"]))


@given(st.lists(names, unique=True, max_size=8).flatmap(lambda each: st.tuples(st.just(each), st.permutations(each))))
def test_merging_goes_by_suffix_in_one_step_whatever_the_order(orders):
    first, second = (dict(zip(order, merged(*order), strict=True)) for order in orders)
    assert first == second
    for spelling, fullest in first.items():
        assert parts(fullest)[-len(parts(spelling)) :] == parts(spelling)
        assert first[fullest] == fullest
