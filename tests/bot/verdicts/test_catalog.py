"""Ids that hold an accident of one run, cases of one function, and renames."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.verdicts.identity.functions import function_of, split_case
from tests.support.timeline import failed

OTHERS = tuple(f"tests/test_rest.py::test_{number}" for number in range(5))


@pytest.mark.parametrize(
    ("spelt", "steady"),
    [
        ("t[<function f at 0x7f{:010x}>]", "t[<function f at {address}>]"),
        ("t[<Kernel object a...{:07x}>]", "t[<Kernel object a...{address}>]"),
        ("t[<Mock id='14{:010}'>]", "t[<Mock id='{address}'>]"),
        ("t[/tmp/pytest-of-ci/pytest-{}/a.npy]", "t[/tmp/pytest-of-ci/pytest-{temporary}/a.npy]"),
        ("t[/var/x/tmp{:08}/a.npy]", "t[/var/x/{temporary}/a.npy]"),
        ("t[{:08x}-1111-4111-8111-111111111111]", "t[{uuid}]"),
        ("t[2026-03-04 10:00:0{}.5]", "t[{time}]"),
        ("t[http://localhost:4000{}]", "t[http://localhost:{port}]"),
        ("t[org.shop.Cart@{:08x}]", "t[org.shop.Cart@{address}]"),
    ],
)
def test_an_accident_of_one_run_is_no_part_of_an_id(ci, spelt, steady):
    for run in range(5):
        test = f"a.py::{spelt.format(run + 1)}"
        ci.add({"results": (failed(test),)} if run > 1 else {"passed": (test,)})
    (verdict,) = ci.assessment().verdicts
    assert (verdict.test, verdict.state, verdict.first_bad_commit) == (f"a.py::{steady}", "broken", "commit3")
    assert ci.assessment().find(f"a.py::{spelt.format(4)}") == [verdict.test]


@pytest.mark.parametrize("side_by_side", [True, False])
def test_fixed_values_that_look_like_accidents_stay_apart(ci, side_by_side):
    one, other = "a.py::t[0xdeadbeef]", "a.py::t[0xffffffff]"
    for test in (one, one, other, other):
        ci.add({"results": (failed(test),), "passed": tuple({one, other} - {test}) if side_by_side else ()})
    assert {verdict.test for verdict in ci.assessment().verdicts} == {one, other}


@pytest.mark.parametrize(
    ("test", "function"),
    [
        ("a.py::T::test_x[a::b[0]]", "a.py::T::test_x"),
        ("a.py::T_param_3_{shape=[1, 2], f='{}'}::test_x", "a.py::T::test_x"),
        ("a.py::T::test_x[_param_3_{mode='a'}]", "a.py::T::test_x"),
        ("Small/Sized::Sum/1", "Sized::Sum"),
        ("Typed/0::Sum", "Typed::Sum"),
        ("org.shop.CartTest::total(int)[2]", "org.shop.CartTest::total"),
        ("suite::examples/box/in.box", "suite::examples/box/in.box"),
        ("suite::examples/box", "suite::examples/box"),
    ],
)
def test_the_function_of_a_case(test, function):
    assert function_of(test) == function


@given(st.text("ab_:[]{}()/ 0\n", max_size=20))
def test_any_parameters_belong_to_the_function(parameters):
    assert split_case(f"a.py::T::test_x[{parameters}]") == ("a.py::T::test_x", parameters)


def play(ci, test, letters, others=OTHERS, dots=False, **facts):
    for letter in letters:
        report = {"results": (failed(test),) if letter == "F" else ()}
        if dots:
            report |= {"unnamed_passed": 9, "covered": (test.partition("::")[0], "tests/test_rest.py")}
        else:
            report |= {"passed": others if letter == "F" else (test, *others)}
        ci.add(report, **facts)


@pytest.mark.parametrize(
    ("old", "new", "dots"),
    [
        ("tests/test_a.py::A::test_x[1]", "tests/test_a.py::B::test_x[1]", False),
        ("tests/test_a.py::test_x[1]", "tests/ops/test_b.py::test_x[1]", False),
        ("tests/test_a.py::test_x[1]", "tests/ops/test_b.py::test_x[1]", True),
        ("tests/test_a.py::A_param_1_{n=2}::test_x", "tests/test_a.py::A::test_x[_param_1_{n=2}]", True),
    ],
)
def test_a_renamed_test_keeps_its_record(ci, old, new, dots):
    play(ci, old, "..FF", dots=dots)
    play(ci, new, "FF", dots=dots)
    assessment = ci.assessment()
    (verdict,) = assessment.verdicts
    assert (verdict.test, verdict.state, verdict.failures) == (new, "broken", 4)
    assert verdict.onset.first_bad.commit == "commit3" and "renamed by commit5" in verdict.reason
    assert assessment.spellings_of(new) == [new, old]


def test_a_test_keeps_its_record_through_two_renames(ci):
    for file in "abc":
        play(ci, f"tests/test_{file}.py::test_x", "F")
    assert [(one.test, one.failures) for one in ci.assessment().verdicts] == [("tests/test_c.py::test_x", 3)]


@pytest.mark.parametrize(
    "then",
    [
        {"test": "b.py::test_x[2]"},
        {"test": "b.py::test_x[1]", "others": (*OTHERS, "c.py::test_x[1]")},
        {"test": "b.py::test_x[1]", "others": tuple(f"b.py::test_other{number}" for number in range(5))},
        {"test": "b.py::test_x[1]", "pr": 4},
        {"test": "b.py::test_x[1]", "commit": None},
    ],
)
def test_what_is_no_rename_does_not_mend_a_breakage(ci, then):
    play(ci, "a.py::test_x[1]", "FFF")
    play(ci, letters="...", **then)
    assert [(one.test, one.state) for one in ci.assessment().verdicts] == [("a.py::test_x[1]", "broken")]


def test_a_name_that_another_platform_still_has_was_not_renamed(ci):
    play(ci, "a.py::test_x", "FFF")
    play(ci, "b.py::test_x", "...")
    play(ci, "a.py::test_x", ".", platform="cuda")
    assert ci.verdict("a.py::test_x").state == "broken"


def test_a_moved_test_keeps_the_passes_that_its_old_file_implied(ci):
    play(ci, "tests/test_a.py::test_x", "..F...F...F...", dots=True)
    play(ci, "tests/test_b.py::test_x", "F", dots=True)
    (verdict,) = ci.assessment().verdicts
    assert (verdict.state, verdict.failures, verdict.runs) == ("flaky", 4, 15)


def test_a_log_that_names_only_failures_shows_no_rename(ci):
    for file in "aaabbb":
        ci.add({"results": (failed(f"{file}.py::test_basic"),), "unnamed_passed": 99, "covered": ("*",)})
    assert [verdict.failures for verdict in ci.assessment().verdicts] == [3, 3]


def test_forks_do_not_keep_a_changing_id_apart(ci):
    for run in range(9):
        play(ci, f"a.py::t[http://localhost:4000{run}]", "F" if run < 3 else ".", fork=run >= 3)
    assert [verdict.state for verdict in ci.assessment().verdicts] == ["broken"]
