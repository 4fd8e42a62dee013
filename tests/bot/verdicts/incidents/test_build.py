"""What an incident says of a group of tests that do not all fail alike."""

from dataclasses import replace
from datetime import timedelta

import pytest

from collectors.records import Kind, Signature
from tests.support.incidents import PRICE, STOCK, play
from tests.support.timeline import NOISE, START, failed

NAN = Signature(Kind.NAN, "numpy.assert_allclose", "AssertionError", "nan location mismatch")
HUGE = replace(NOISE, max_abs=5000.0, max_rel=900.0)
REFUSED = Signature(Kind.NETWORK, None, "ConnectionError", "Connection refused")


@pytest.mark.parametrize(("usual", "bug"), [(NOISE, NAN), (NOISE, HUGE), (REFUSED, NAN)])
def test_no_other_cases_failure_covers_a_bug_in_a_breakage(ci, usual, bug):
    records = {f"a.py::test_x[{case:02}]": ("..FFF", usual) for case in range(12)}
    [incident] = play(ci, records | {"a.py::test_x[last]": ("..FFF", bug)})
    assert incident.likely_bug.test == "a.py::test_x[last]"
    assert incident.next_step == (
        "Loosen nothing: test_x has a failure that looks like a real bug. Read `git log commit2..commit3`."
    )


def test_a_pull_request_with_a_far_larger_error_is_not_blocked_by_the_flake(ci):
    play(ci, {"a.py::test_x": (".R.R.R", NOISE)})
    ci.add({"results": (failed("a.py::test_x", NOISE),)}, pr=1)
    ci.add({"results": (failed("a.py::test_x", HUGE),)}, pr=2)
    assert ci.assessment().incidents[0].cost.blocked_pulls == 1


def test_a_test_that_no_longer_runs_gives_an_incident_neither_its_name_nor_its_rank(ci):
    records = {f"a.py::test_idle[{case}]": (".FFFFsss", STOCK) for case in range(5)}
    records["a.py::test_running"] = (".FFFFFFF", STOCK)
    records |= {f"b.py::test_other[{case}]": (".FFFFFFF", PRICE) for case in range(2)}
    assert [incident.subject for incident in play(ci, records)] == ["test_other (2 cases)", "test_running and 1 more"]


def test_the_platform_that_tests_most_commits_gives_the_range(ci):
    for number in range(14):
        report = {"results": (failed("a.py::test_x", STOCK),)} if number >= 10 else {"passed": ("a.py::test_x",)}
        time = START + timedelta(days=number)
        if number == 0 or number >= 10:
            ci.add(report, commit=f"c{number}", platform="gpu", time=time)
        ci.add(report, commit=f"c{number}", platform="linux", time=time + timedelta(hours=1))
    [incident] = ci.assessment().incidents
    assert incident.next_step == "Read `git log c9..c10`."


def test_a_failure_that_took_anothers_place_is_not_blamed_on_the_first_bad_commit(ci):
    play(ci, {"a.py::test_x": ("..FFF", REFUSED)})
    [incident] = play(ci, {"a.py::test_x": ("FFFF", PRICE)})
    assert (incident.what, incident.onset.first_bad.commit) == ("KeyError: 'price'", "commit3")
    assert incident.next_step.endswith("For this failure, read `git log commit5..commit6`.")


def test_the_streak_before_one_lucky_pass_is_kept_in_sight(ci):
    [incident] = play(ci, {"a.py::test_x": ("..FFFFFFFF.FFFFFFFF", STOCK)})
    assert incident.onset.first_bad.commit == "commit12"
    assert [failure.job.commit for failure in incident.earlier] == [f"commit{number}" for number in range(3, 11)]


def test_a_googletest_keeps_its_suite_in_a_title(ci):
    assert play(ci, {"Blas::Dot": ("FFF", STOCK)})[0].subject == "Blas::Dot"
