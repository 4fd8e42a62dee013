"""A job is an outage only beside what its platform usually does, and only if the platform recovers."""

from dataclasses import replace
from datetime import timedelta

import pytest

from collectors.records import Flaw, Kind, Problem, Signature
from tests.support.timeline import START, failed

SUITE = [f"tests/test_a.py::test_{number}" for number in range(100)]
NO_GPU = Signature(exception="RuntimeError", message="no GPU", file="gpu.py")
FULL_DISK = Signature(Kind.RESOURCE, exception="OSError", message="No space left on device")


def red(failing, suite=SUITE, signature=NO_GPU):
    return {
        "results": tuple(failed(test, signature) for test in failing),
        "passed": tuple(test for test in suite if test not in failing),
    }


def play(ci, *counts, **facts):
    for count in counts:
        ci.add(red(SUITE[:count]), **facts)
    return ci.assessment()


def outcomes(assessment):
    return "".join((summary.mass_failure or ".")[0] for summary in assessment.jobs)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((0, 0, 90, 0), "..o."),
        ((0, 0, 90, 90, 0), "..oo."),
        ((0, 0, 90), "..p"),
        ((0, 0, 90, 90), "..pp"),
        ((0, 0, 90, 90, 90), "..lll"),
        ((0, 0, 90, 90, 90, 90, 90, 0), "..lll..."),
        ((90, 0, 0), "o.."),
        ((45, 45, 45, 45, 45), "....."),
        ((45, 45, 45, 100, 45), "...o."),
        ((75, 75, 75, 100, 75), "...o."),
        ((0, 0, 45, 45, 45, 100, 45), "..lllo."),
        ((0, 0, 19, 0), "...."),
    ],
)
def test_what_becomes_of_a_mass_failure(ci, counts, expected):
    assert outcomes(play(ci, *counts)) == expected


def test_a_suite_that_is_always_partly_red_is_broken(ci):
    assessment = play(ci, 45, 45, 100, 45)
    assert [verdict.state for verdict in assessment.verdicts] == ["broken"] * 45
    assert assessment.verdicts[0].failures == 3 and len(assessment.verdicts[0].excused) == 1


def test_an_outage_is_neither_a_pass_nor_a_new_start(ci):
    play(ci, 0, 1, 1)
    ci.add(red(SUITE[10:]))
    verdict = play(ci, 1).verdict(SUITE[0], "rocm")
    assert (verdict.state, verdict.first_bad_commit) == ("broken", "commit2")


def test_a_breakage_that_began_in_an_outage_gets_a_range(ci):
    verdict = play(ci, 0, 90, 1, 1, 1).verdict(SUITE[0], "rocm")
    assert verdict.first_bad_commit is None
    assert "after commit1 and by commit3" in verdict.reason and "in the outage at commit2" in verdict.reason


def test_a_cut_log_or_another_job_does_not_end_an_outage(ci):
    play(ci, 0, 0, 90)
    ci.add({"passed": (SUITE[99],), "problems": (Problem(Flaw.CUT_SHORT, "cut"),)})
    ci.add({"passed": ("docs/test_links.py::test_links",)}, name="docs")
    assert [summary.job.commit for summary in ci.assessment().ongoing_outages] == ["commit3"]
    assert play(ci, 0).ongoing_outages == []


def test_a_mass_failure_that_lasts_is_one_incident_and_the_first(ci):
    for number in range(8):
        ways = [replace(NO_GPU, message=f"way {word}", file=f"{word}.py") for word in "xyz"]
        mass = [failed(test, ways[place % 3]) for place, test in enumerate(SUITE[1:91])] if number >= 5 else []
        ci.add({"results": (failed(SUITE[0]), *mass), "passed": tuple(SUITE[len(mass) + 1 :])})
    assert [len(incident.tests) for incident in ci.assessment().incidents] == [90, 1]


def test_it_lasts_even_if_shards_are_dealt_anew(ci):
    for run in range(6):
        halves = [SUITE[:50], SUITE[50:]][:: -1 if run % 2 else 1]
        for name, half in zip(("1/2", "2/2"), halves, strict=True):
            failing = half if run >= 3 and SUITE[0] in half else []
            ci.add(red(failing, half), run=f"r{run}", commit=f"c{run}", name=name)
    assert [(incident.state, len(incident.tests)) for incident in ci.assessment().incidents] == [("broken", 50)]


def test_a_mass_failure_that_is_fixed_on_the_same_commit_makes_nothing_flaky(ci):
    assessment = play(ci, 0, 0, 90, 90, 90, 0, 0, 0, commit="nightly")
    assert {verdict.state for verdict in assessment.verdicts} == {"fixed"}


def test_a_sick_machine_is_an_outage_in_a_large_suite_too_but_tests_that_keep_flaking_are_not(ci):
    large = [f"tests/test_a.py::test_{number}" for number in range(1000)]
    for count in (0, 0, 30, 0, 30, 0, 30, 0, 30, 0):
        ci.add(red(large[:count], large))
        ci.add(red(large[:count], large, FULL_DISK), platform="cuda")
    assessment = ci.assessment()
    assert (assessment.verdict(large[0], "rocm").state, assessment.verdict(large[0], "cuda").state) == (
        "flaky",
        "stable",
    )
    assert len(next(one for one in assessment.verdicts if one.platform == "cuda").excused) == 4  # but they are shown


def test_tests_that_always_run_out_of_memory_do_not_hide_a_sick_machine(ci):
    large = [f"tests/test_a.py::test_{number}" for number in range(1000)]
    for count in (25, 25, 25, 85, 25):
        ci.add(red(large[:count], large, FULL_DISK))
    assert outcomes(ci.assessment()) == "...o."


def test_the_cases_of_one_function_are_no_outage(ci):
    cases = [f"tests/test_a.py::test_zoom[{number}]" for number in range(40)]
    for failing in ([], [], cases, []):
        ci.add(red(failing, [*cases, *SUITE]))
    assert outcomes(ci.assessment()) == "...."


@pytest.mark.parametrize(
    ("then", "excuse"),
    [
        ({"count": 0, "pr": 1, "branch": "one", "commit": "fixed"}, "pull request"),
        ({"count": 90, "branch": "one", "commit": "pushed"}, "pull request"),
        ({"count": 90, "pr": 2, "branch": "two", "fork": True}, "pull request"),
        ({"count": 0, "pr": 1, "branch": "one", "commit": "merge"}, "outage"),
        ({"count": 90, "pr": 2, "branch": "two"}, "outage"),
        ({"count": 90}, "outage"),
    ],
)
def test_a_pull_requests_mass_failure_is_its_own_unless_other_code_shows_it(ci, then, excuse):
    play(ci, 0, 0)
    play(ci, 90, pr=1, branch="one", commit="merge")
    facts = dict(then)
    assessment = play(ci, facts.pop("count"), **facts)
    assert assessment.verdict(SUITE[0], "rocm").excused[0].excuse == excuse


def test_a_job_that_leaves_the_tests_out_is_no_recovery(ci):
    slow = SUITE[:60]
    for failing in ([], slow, slow, slow, slow, slow):
        ci.add(red(failing))
        for _ in range(3):
            ci.add({"passed": tuple(SUITE[60:])})
    assessment = ci.assessment()
    assert ([len(incident.tests) for incident in assessment.incidents], assessment.ongoing_outages) == ([60], [])
    assert assessment.verdicts[0].first_bad_commit == "commit5"


def test_nor_is_another_jobs_log_of_dots(ci):
    for failing in ([], SUITE):
        ci.add(red(failing), name="nightly")
        ci.add({"unnamed_passed": 500, "covered": ("tests/test_other.py",)}, name="unit")
    assert len(ci.assessment().ongoing_outages) == 1
    assert ci.play(".", platform="cuda", time=START + timedelta(days=15)).assessment().ongoing_outages == []


@pytest.mark.slow
def test_an_outage_just_after_a_breakage_is_one_all_the_same(ci):
    assert outcomes(play(ci, 0, 0, 25, 100, 25, 25)) == "..lol."
