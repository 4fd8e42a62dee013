"""Ids that hold an accident of one run."""

import pytest

from tests.support.named_runs import play
from tests.support.timeline import failed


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


def test_forks_do_not_keep_a_changing_id_apart(ci):
    for run in range(9):
        play(ci, f"a.py::t[http://localhost:4000{run}]", "F" if run < 3 else ".", fork=run >= 3)
    assert [verdict.state for verdict in ci.assessment().verdicts] == ["broken"]
