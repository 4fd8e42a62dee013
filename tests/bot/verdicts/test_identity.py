import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.verdicts.identity.spellings import merge_spellings
from collectors.errors import UserError
from collectors.records import ParsedFile
from collectors.test_ids import parts, same_test
from tests.support.timeline import failed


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


def test_namesakes_in_one_file_are_two_tests(ci):
    ci.add({"passed": ("test_a.py::test_x",), "results": (failed("old/test_a.py::test_x"),)})
    assert [(v.test, v.failures) for v in ci.assessment().all_verdicts()] == [
        ("old/test_a.py::test_x", 1),
        ("test_a.py::test_x", 0),
    ]


def test_a_log_and_its_junit_file_give_one_result(ci):
    log = ParsedFile(digest="log", passed=("t/m.py::ok",), results=(failed("t/m.py::bad"),))
    ci.history.add(ci.job(), [log, ParsedFile(digest="xml", passed=("m::ok",), results=(failed("m::bad"),))])
    assessment = ci.assessment()
    assert [(v.test, v.runs, v.failures) for v in assessment.all_verdicts()] == [
        ("t/m.py::bad", 1, 1),
        ("t/m.py::ok", 1, 0),
    ]
    assert (assessment.jobs[0].passed, assessment.jobs[0].failed, assessment.test_count) == (1, 1, 2)


def test_a_person_can_name_a_test_by_any_part_that_fits_no_other(ci):
    ci.add({"passed": ("t/m.py::T::test_add", "t/m.py::T::test_add_big[f32]", "t/m.py::U::test_add")})
    assessment = ci.assessment()
    assert assessment.find_one("T.test_add") == assessment.find_one("src/t/m.py::T::test_add") == "t/m.py::T::test_add"
    assert assessment.find_one("big") == "t/m.py::T::test_add_big[f32]"
    with pytest.raises(UserError, match="fits 2 tests"):
        assessment.find_one("test_add")


holders = st.lists(st.sampled_from("abc"), max_size=3)
names = st.builds(lambda holder, dot: dot.join(holder) + "::x", holders, st.sampled_from([".", "/"]))


@given(st.lists(names, unique=True, max_size=8).flatmap(lambda each: st.tuples(st.just(each), st.permutations(each))))
def test_merging_goes_by_suffix_in_one_step_whatever_the_order(orders):
    first, second = (dict(zip(order, merged(*order), strict=True)) for order in orders)
    assert first == second
    for spelling, fullest in first.items():
        assert parts(fullest)[-len(parts(spelling)) :] == parts(spelling)
        assert first[fullest] == fullest


def test_a_commit_is_one_however_many_digits_it_was_given_with(ci):
    ci.play("F", commit="9f1d8f2").play(".", commit="9f1d8f2" + "a" * 33)
    assert ci.verdict().basis == "same_code"
    ci.play(".", commit="9f1d8f2" + "b" * 33)
    assert ci.verdict().state == "suspect"
