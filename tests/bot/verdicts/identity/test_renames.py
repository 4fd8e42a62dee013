"""A renamed test keeps its record, and nothing else passes for a rename."""

import pytest

from tests.support.named_runs import OTHERS, play
from tests.support.timeline import failed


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
def test_what_is_no_rename_does_not_fix_a_breakage(ci, then):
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
