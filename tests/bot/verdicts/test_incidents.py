"""Which failures are one incident, in what order they come, and what is said of each."""

import random
from dataclasses import replace

import pytest

from bot.history.store import open_history
from bot.verdicts.incidents.model import EnvironmentChange
from collectors.records import Flaw, Kind, Problem, Signature
from tests.support.timeline import NOISE, Timeline, failed

HELPER = replace(NOISE, file=None, line=None, function=None)  # all that a library's own assertion shows
PRICE = Signature(exception="KeyError", message="'price'", file="shop/cart.py", function="total")
STOCK = Signature(exception="RuntimeError", message="out of stock", file="shop/store.py", function="take")


def play(ci, records, environments=(), **facts):
    """`records` gives each test its letters, as in `Timeline.play`, and its signature."""
    for place in range(len(next(iter(records.values()))[0])):
        marks = {test: (letters[place], signature) for test, (letters, signature) in records.items()}
        report = {
            "passed": ("z.py::test_fine", *(test for test, (mark, _) in marks.items() if mark == ".")),
            "skipped": tuple(test for test, (mark, _) in marks.items() if mark == "s"),
            "results": tuple(
                failed(test, way, int(mark == "R")) for test, (mark, way) in marks.items() if mark in "FR"
            ),
            "environment": environments[place] if environments else {},
        }
        ci.add(report, **facts)
    return ci.assessment().incidents


@pytest.mark.parametrize(
    ("one", "other", "together"),
    [
        (("..FFFF", HELPER), ("..FFFF", replace(HELPER, rtol=1e-3)), True),
        (("..FFFF", PRICE), ("..FFFF", replace(PRICE, file="shop/other.py")), True),
        (("..FFFF", PRICE), ("..FFFF", replace(PRICE, message="'weight'")), True),
        (("..FFFF", PRICE), ("..sFFF", PRICE), True),
        (("FFFFFF", PRICE), ("FFFFFF", PRICE), True),
        ((".R..R.", PRICE), ("..R...", PRICE), True),
        ((".R.R.R", HELPER), (".R.R.R", HELPER), True),
        (("..FFFF", HELPER), ("...FFF", HELPER), False),
        (("..FFFF", PRICE), ("...FFF", PRICE), False),
        (("..FFFF", PRICE), ("..FFFF", STOCK), False),
        (("..FFFF", PRICE), ("..FFFF", HELPER), False),
        (("FFFFFF", HELPER), ("FFFFFF", HELPER), False),
        ((".R..R.", HELPER), ("..R...", HELPER), False),
        ((".R..R.", Signature(Kind.TIMEOUT)), ("..R...", Signature(Kind.TIMEOUT)), False),
        (("..FFFF", PRICE), ("..R...", PRICE), False),
    ],
)
def test_which_tests_are_one_incident(ci, one, other, together):
    assert len(play(ci, {"a.py::test_one": one, "b.py::test_other": other})) == (1 if together else 2)


@pytest.mark.parametrize("letters", ["..FFFF", "FFFFFF", ".R..R."])
@pytest.mark.parametrize("case", ["a.py::T::test_x[{}]", "a.py::T_param_{}_{{n=[1]}}::test_x"])
def test_the_cases_of_a_function_with_one_record_are_never_apart(ci, letters, case):
    ways = (PRICE, STOCK, HELPER)
    (incident,) = play(ci, {case.format(number): (letters, way) for number, way in enumerate(ways)})
    assert incident.subject == "test_x (3 cases)"


def test_one_breakage_on_platforms_that_run_other_commits_is_one_incident(ci):
    for number in range(12):
        play(ci, {"a.py::test_x": ("F" if number > 4 else ".", PRICE)}, platform=("cuda", "rocm")[number % 2])
    (incident,) = ci.assessment().incidents
    assert (incident.platforms, incident.onset.first_bad.commit) == (["cuda", "rocm"], "commit6")


def test_the_order_is_by_red_jobs_and_blocked_pull_requests_and_then_by_tests(ci):
    records = {
        "a.py::test_skipped_now": ("FFFFFFss", STOCK),
        "a.py::test_retried": (".R.R.R.R", replace(NOISE, function="retried")),
        "a.py::test_few": (".....FFF", replace(PRICE, file="few.py", message="few")),
        "a.py::test_many[0]": (".....FFF", PRICE),
        "a.py::test_many[1]": (".....FFF", PRICE),
        "a.py::test_often": ("F.F.F.F.", NOISE),
    }
    order = [incident.subject for incident in play(ci, records)]
    assert order == ["test_often", "test_many (2 cases)", "test_few", "test_retried", "test_skipped_now"]
    for number in range(5):
        ci.add({"results": (failed("a.py::test_retried", records["a.py::test_retried"][1]),)}, pr=number + 1)
    first = ci.assessment().incidents[0]
    assert (first.subject, first.cost.red_jobs, first.cost.blocked_pulls) == ("test_retried", 0, 5)


def test_what_changed_at_the_onset_is_told_from_what_always_changes(ci):
    environments = [
        {"ROCm": "4.0" if job < 4 else "4.2", "shop": f"1.0.dev{job}", "OS": f"5.{job % 2}", "Python": "3.11"}
        for job in range(8)
    ]
    (incident,) = play(ci, {"a.py::test_x": ("....FFFF", HELPER)}, environments)
    assert incident.changed == (EnvironmentChange("ROCm", "4.0", "4.2"),)
    assert incident.next_step == "Rule out the change of ROCm, then read `git log commit4..commit5`."


def test_a_log_without_an_environment_shows_no_change(ci):
    environments = [{"ROCm": "3.0"}, {}, *[{"ROCm": "4.2"}] * 3]
    assert play(ci, {"a.py::test_x": ("..FFF", HELPER)}, environments)[0].changed == ()


@pytest.mark.parametrize(
    ("gpus", "changed"), [("aabaabaaab", (EnvironmentChange("GPU", "a", "b"),)), ("aabbbbbbbb", ())]
)
def test_a_flake_that_follows_the_machine_says_so(ci, gpus, changed):
    (incident,) = play(ci, {"a.py::test_x": ("..F..F...F", HELPER)}, [{"GPU": gpu} for gpu in gpus])
    assert incident.changed == changed


@pytest.mark.parametrize(
    ("signature", "what"),
    [
        (PRICE, "KeyError: 'price'"),
        (Signature(message="[XPASS(strict)] wrong sums"), "expected failure now passes"),
        (Signature(message="Unexpected success"), "expected failure now passes"),
        (
            Signature(exception="AssertionError", message="assert False", details={"source": "assert ok(x)"}),
            "assert ok(x)",
        ),
        (
            Signature(exception="a.BuildError", message="/tmp/x/a.cc:3:9: error: no member 'b'"),
            "BuildError: no member 'b'",
        ),
        (Signature(Kind.TIMEOUT), "times out"),
    ],
)
def test_a_title_says_what_happened(ci, signature, what):
    assert play(ci, {"a.py::test_x": ("FFF", signature)})[0].title == f"test_x: {what}"


def test_numbers_that_differ_from_run_to_run_are_left_out_of_a_title(ci):
    for number in range(3):
        incidents = play(ci, {"a.py::test_x": ("F", replace(STOCK, message=f"bad handle {number}"))})
    assert incidents[0].title == "test_x: RuntimeError: bad handle N"


def test_namesakes_get_titles_and_ids_of_their_own(ci):
    incidents = play(ci, {"a.py::A::test_x": ("FFF", HELPER), "a.py::B::test_x": ("FFF", HELPER)})
    assert [one.subject for one in incidents] == ["A::test_x", "B::test_x"]
    assert len({one.id for one in incidents}) == 2


@pytest.mark.parametrize(
    ("problem", "facts", "titles"),
    [
        (Problem(Flaw.COLLECTION_ERROR, "could not collect a.py: no torch"), {}, ["no torch"]),
        (Problem(Flaw.CUT_SHORT, "pytest never printed its closing line; it was in a.py"), {}, ["closing line"]),
        (Problem(Flaw.STOPPED_EARLY, "pytest stopped early: an internal error"), {}, ["internal error"]),
        (Problem(Flaw.NO_TESTS, "no test results were found"), {"conclusion": "failure"}, ["were found"]),
        (Problem(Flaw.NO_TESTS, "no test results were found"), {"conclusion": "success"}, []),
        (Problem(Flaw.CUT_SHORT, "pytest never printed its closing line"), {"conclusion": "cancelled"}, []),
    ],
)
def test_a_job_that_keeps_not_finishing_is_an_incident_until_it_does(ci, problem, facts, titles):
    ci.play("..")
    for _ in range(3):
        assert ci.assessment().incidents == []
        ci.add({"problems": (problem,)}, **facts)
    incidents = ci.assessment().incidents
    assert [one.what[-len(title) :] for one, title in zip(incidents, titles, strict=True)] == titles
    assert all(one.onset.last_good.commit == "commit2" for one in incidents)
    assert ci.play(".").assessment().incidents == []


@pytest.mark.parametrize("seed", range(8))
def test_every_broken_and_flaky_test_is_in_just_one_incident(tmp_path, seed):
    chance = random.Random(seed)

    def letters():
        start = chance.randrange(12)
        return chance.choice(["." * start + "F" * (12 - start), "".join(chance.choices(".FRs", [8, 3, 1, 1], k=12))])

    tests = [f"{file}.py::test_{name}[{case}]" for file in "ab" for name in "xyz" for case in range(2)]
    with open_history(tmp_path / "history.db") as history:
        ci = Timeline(history)
        for platform in ("cuda", "rocm"):
            play(ci, {test: (letters(), chance.choice([HELPER, PRICE, STOCK])) for test in tests}, platform=platform)
        assessment = ci.assessment()
    failing = [(one.test, one.platform) for one in assessment.verdicts if one.state in ("broken", "flaky")]
    members = [(one.test, one.platform) for incident in assessment.incidents for one in incident.verdicts]
    assert sorted(members) == sorted(failing) != []
    assert len({incident.id for incident in assessment.incidents}) == len(assessment.incidents)


def test_a_platform_that_runs_seldom_joins_no_two_breakages(ci):
    play(ci, {"a.py::test_x": (".", HELPER), "b.py::test_y": (".", HELPER)}, platform="mac")
    play(ci, {"a.py::test_x": (".FFFFF", HELPER), "b.py::test_y": ("...FFF", HELPER)})
    incidents = play(ci, {"a.py::test_x": ("FFF", HELPER), "b.py::test_y": ("FFF", HELPER)}, platform="mac")
    assert [(one.platforms, one.onset.first_bad.commit) for one in incidents] == [
        (["mac", "rocm"], "commit3"),
        (["mac", "rocm"], "commit5"),
    ]


def test_on_one_commit_a_nightly_dependency_is_a_change(ci):
    nightlies = [{"torch": f"2.5.dev{day}"} for day in range(8)]
    (incident,) = play(ci, {"a.py::test_x": ("....FFFF", HELPER)}, nightlies, commit="same")
    assert incident.changed == (EnvironmentChange("torch", "2.5.dev3", "2.5.dev4"),)
