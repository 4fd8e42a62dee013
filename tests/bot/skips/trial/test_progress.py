"""How the evidence of trials adds up, and when it is enough."""

import pytest

from bot.settings.verdicts import ReleaseSettings
from bot.skips.trial.progress import SkipEvidence, add_up, can_go, runs_needed
from tests.support.skips import Project


def evidence(**fields):
    return SkipEvidence(**{"key": "k", "file": "f", "line": 1, "tests": ("a",), "processes": 3, "code": "1"} | fields)


@pytest.mark.parametrize(
    ("reason", "trials", "needed", "goes"),
    [
        ("fails", [evidence(passes=20)], 20, True),
        ("fails", [evidence(passes=19)], 20, False),
        ("fails", [evidence(passes=20, processes=2)], 20, False),
        ("fails", [evidence(passes=10, processes=1), evidence(passes=10, processes=2)], 20, True),
        ("fails", [evidence(passes=10), evidence(passes=10, tests=("a", "new"))], 20, False),
        ("fails", [evidence(failure="x", failed=("a",)), evidence(passes=20)], 20, True),
        ("fails", [evidence(passes=9), evidence(failure="x", failed=("a",)), evidence(passes=20)], 299, False),
        ("fails", [evidence(passes=20), evidence(problem="still skipped", seconds=1)], 20, False),
        ("fails", [evidence(passes=10), evidence(passes=10, code="2")], 20, False),
        ("flaky", [evidence(passes=299)], 299, True),
        ("flaky", [evidence(passes=298), evidence(failure="x"), evidence(passes=299)], 598, False),
        ("flaky", [evidence(failure="x"), evidence(passes=299, code="2")], 299, True),
        ("flakewarden: 9 of 212 runs failed", [evidence(passes=233)], 299, False),
        ("flakewarden: 9 of 212 runs failed", [evidence(passes=299)], 299, True),
        ("flakewarden: 200 of 212 runs failed", [evidence(passes=19)], 299, False),
        ("flakewarden: 1 of 500 runs failed", [evidence(passes=299)], 90_948, False),
        ("flaky", [evidence(failure="it failed")] * 9, 16 * 299, False),
    ],
)
def test_the_release_rule(tmp_path, reason, trials, needed, goes):
    [skip] = Project(tmp_path, {"test_a.py": f"@skipIfRocm(msg={reason!r})\ndef test_a(): ..."}).skips()
    total = None
    for trial in trials:
        total = add_up(total, SkipEvidence.model_validate_json(trial.model_dump_json()))
    assert (runs_needed(skip, total, ReleaseSettings()), can_go(skip, total, ReleaseSettings())) == (needed, goes)
