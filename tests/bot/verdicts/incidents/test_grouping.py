"""Which failing tests are one incident."""

import random
from dataclasses import replace

import pytest

from bot.history.store import open_history
from collectors.records import Kind, Signature
from tests.support.incidents import HELPER, PRICE, STOCK, play
from tests.support.timeline import Timeline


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


@pytest.mark.slow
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
