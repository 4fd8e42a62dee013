"""What differs in the environment between passing and failing jobs."""

import pytest

from bot.verdicts.incidents.model import EnvironmentChange
from tests.support.incidents import HELPER, play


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


def test_on_one_commit_a_nightly_dependency_is_a_change(ci):
    nightlies = [{"torch": f"2.5.dev{day}"} for day in range(8)]
    (incident,) = play(ci, {"a.py::test_x": ("....FFFF", HELPER)}, nightlies, commit="same")
    assert incident.changed == (EnvironmentChange("torch", "2.5.dev3", "2.5.dev4"),)
