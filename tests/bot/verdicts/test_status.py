"""`status` and `show`, from a real pytest's logs."""

import json
from datetime import timedelta

import pytest

from tests.support.logs import pytest_output, write
from tests.support.timeline import START, failed

pytestmark = pytest.mark.slow


PROJECT = {
    "pytest.ini": "[pytest]\nmarkers = slow\n",
    "test_ops.py": """\
        import os
        import pytest
        from numpy.testing import assert_allclose

        RUN = int(os.environ["RUN"])

        @pytest.mark.parametrize("case", [object(), "b"], ids=repr)
        def test_zoom(case):
            assert_allclose(1.1 if RUN > 3 else 1.0, 1.0)

        def test_fetch():
            assert RUN not in (1, 3, 5), "no answer"

        @pytest.mark.xfail(strict=True, reason="wrong sums")
        def test_sum():
            assert RUN > 2

        @pytest.mark.slow
        def test_slow():
            pass

        def test_fine():
            pass
    """,
}


def test_from_dots_to_what_to_fix_first(flakewarden, tmp_path):
    write(tmp_path, PROJECT | {"pytest.ini": PROJECT["pytest.ini"] + "addopts = -m 'not slow'\n"})
    with open(tmp_path / "jobs.jsonl", "w") as manifest:
        for run in range(1, 7):
            log = f"ROCm : {'4.2.0' if run > 3 else '4.0.1'}\n{pytest_output(tmp_path, RUN=str(run))}"
            (tmp_path / f"{run}.log").write_text(log)
            facts = {
                "commit": f"abc000{run}",
                "run": run,
                "time": f"2026-03-0{run}",
                "url": f"https://ci.example/{run}",
            }
            print(json.dumps({"file": f"{run}.log", "platform": "rocm", **facts}), file=manifest)
    flakewarden("ingest", "--manifest", "jobs.jsonl")

    status = flakewarden.json("status")
    assert [incident["title"] for incident in status["incidents"]] == [
        "test_sum: expected failure now passes",
        "test_zoom (2 cases): not equal to tolerance",
        "test_fetch: no answer",
    ]
    zoom = status["incidents"][1]
    assert (zoom["last_good_commit"], zoom["first_bad_commit"], zoom["platforms"]) == ("abc0003", "abc0004", ["rocm"])
    assert zoom["changed"] == [{"name": "ROCm", "before": "4.0.1", "after": "4.2.0"}]
    assert [row["test"] for row in status["tests"] if row["incident"] == zoom["id"]] == zoom["tests"]

    screen = flakewarden("status", "--verdict", "broken").stdout
    assert "since abc0004 (2026-03-04; last good abc0003)\n    Changed: ROCm 4.0.1 -> 4.2.0\n    Next: " in screen
    assert "test_fetch" not in screen
    shown = flakewarden("show", zoom["id"]).stdout
    assert "First failure  2026-03-04 00:00  abc0004  https://ci.example/4" in shown and "| E       Not equal" in shown
    assert flakewarden.json("show", zoom["id"])["first_failure"]["url"] == "https://ci.example/4"
    assert "no incident has the id" in flakewarden("show", "0123abcd", status=2).stderr


@pytest.fixture
def flakewarden_on(flakewarden, tmp_path):
    return lambda *arguments: flakewarden(*arguments, FLAKEWARDEN_DB=tmp_path / "history.db")


def test_status_fits_a_screen_with_a_pending_outage_on_top(ci, flakewarden_on):
    tests = [f"tests/test_a.py::test_{'long_' * 40}{number}" for number in range(200)]
    for count in (60, 60, 60, 200):
        ci.add({"results": tuple(map(failed, tests[:count])), "passed": tuple(tests[count:])})
    lines = flakewarden_on("status").stdout.splitlines()
    assert lines[0].startswith("Outage on rocm, pending: 200 of 200 tests failed")
    assert len(lines) <= 24 and max(map(len, lines)) <= 120
    assert "more: add --tests" in lines[-2]
    assert flakewarden_on("status", "--tests").stdout.count("    Next: ") == 60


def test_a_branch_that_differs_from_the_default_only_in_case_is_pointed_out(ci, flakewarden_on):
    ci.play("FF").play("F", branch="Main").play("F", branch="other")
    assert flakewarden_on("status").stderr == "Jobs on Main do not count for main: the letter case differs.\n"


def test_a_mass_failure_that_no_run_follows_leaves_the_top_but_is_still_told_of(ci, flakewarden_on):
    ci.play("..").add({"results": tuple(failed(f"a.py::test_{number}") for number in range(30))})
    ci.play(".", platform="cuda", time=START + timedelta(days=20))
    done = flakewarden_on("status")
    assert "Outage" not in done.stdout
    assert done.stderr.startswith("1 job failed far more than usual and did not recover, such as on rocm")
