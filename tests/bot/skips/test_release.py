"""The one rule for re-enabling a held test."""

import pytest

from bot.settings.verdicts import ReleaseSettings
from bot.skips.reenabling import Requirement, requirement_for_skip, setbacks_among
from tests.support.skips import Project


def skip_with(reason, tmp_path):
    [skip] = Project(tmp_path, {"test_a.py": f"@skipIfRocm(msg={reason!r})\ndef test_a(): ..."}).skips()
    return skip


@pytest.mark.parametrize(
    ("reason", "known", "runs"),
    [
        ("fails", {}, 20),
        ("fails", {"setbacks": 3}, 20),
        ("fails", {"relapses": 1}, 40),
        ("fails", {"unsteady": True}, 299),
        ("flaky", {"setbacks": 1, "relapses": 1}, 4 * 299),
        ("flaky", {"setbacks": 9}, 16 * 299),
        ("flaky", {"measured_rate": 0.5}, 20),
        ("flaky: 1 of 500 runs failed", {}, 90_948),
        ("flaky: 200 of 212 runs failed", {}, 299),  # counts in a reason never lower what is needed
        ("flaky: 3 of 2 runs failed", {}, 299),
    ],
)
def test_the_runs_that_a_skip_needs(tmp_path, reason, known, runs):
    requirement = requirement_for_skip(skip_with(reason, tmp_path), ReleaseSettings(), **known)
    assert requirement == Requirement(runs=runs, processes=3)


def test_both_the_runs_and_the_processes_are_needed():
    requirement = Requirement(runs=20, processes=3)
    assert requirement.is_met(runs=20, processes=3)
    assert not requirement.is_met(runs=19, processes=3)
    assert not requirement.is_met(runs=20, processes=2)


@pytest.mark.parametrize(("reason", "setbacks"), [("fails", [0, 0, 1]), ("flaky", [0, 1, 2])])
def test_the_failure_that_shows_a_skip_to_be_flaky_is_no_setback(tmp_path, reason, setbacks):
    skip = skip_with(reason, tmp_path)
    assert [setbacks_among(skip, failed) for failed in range(3)] == setbacks
