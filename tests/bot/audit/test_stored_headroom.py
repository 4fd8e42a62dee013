"""Which rows of headroom the history keeps, and in what order."""

import math
from pathlib import Path

import pytest

from bot.audit import stored_headroom
from bot.audit.headroom import headroom_rows
from bot.audit.ranking import ranked_headroom
from bot.audit.stored_headroom import Measured, store_headroom, store_headroom_of_fix
from bot.fix.measure.runs import Measurement
from bot.history.store import open_history
from bot.settings.trials import TrialSettings
from bot.stress import running
from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from bot.trials.readings import AssertionSample, AssertionSite, BoundSample, StackFrame
from collectors.records import Failure

FILE = "tests/test_ops.py"
SOURCE = """\
def test_a():
    assert_allclose(
        f(), 1, atol=1e-6
    )

def test_b():
    assert_allclose(f(), 1, atol=1e-6)
"""


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flakewarden.toml").touch()
    (tmp_path / "tests").mkdir()
    (tmp_path / FILE).write_text(SOURCE)
    with open_history(tmp_path / "history.db") as history:
        measure(history, run("test_a", 2, share=0.9), run("test_b", 7, share=0.6))
        yield history


def run(name, line=None, file=FILE, fails=False, seed=1, bound=None, **figures):
    """A run of a test, with a reading of the assertion on that line."""
    site = AssertionSite("numpy.assert_allclose", (StackFrame(file, line, name),))
    seen = {}
    if bound is not None:
        not_finite = not math.isfinite(bound)
        facts = {"is_upper": False, "is_strict": True, "failures": fails, "non_finite": not_finite, "eps": 1e-16}
        seen["bounds"] = (BoundSample(site, value=bound, limit=0.5, **facts),)
    elif line:
        seen["readings"] = (AssertionSample(site, dtype="float32", rtol=0, atol=1e-6, failures=fails, **figures),)
    if fails:
        return TrialRun(f"{file}::{name}", seed, RunStatus.FAILED, Failure(), ended_by=site, **seen)
    return TrialRun(f"{file}::{name}", seed, RunStatus.PASSED, **seen)


def measure(history, *runs, names=(), platform="cpu", **facts):
    outcome = TrialOutcome(tests=tuple({run.test: None for run in runs}), runs=runs, **facts)
    rows = headroom_rows(outcome)
    store_headroom(history, platform, rows, Measured(outcome, names))
    return rows


def places(history):
    return [(note["test"].rpartition("::")[2], note["line"]) for note in ranked_headroom(history)]


def test_a_test_that_is_measured_again_keeps_only_what_was_seen(history):
    measure(history, run("test_a", 3, share=0.1), run("test_b"))
    assert places(history) == [("test_a", 3)]


def test_a_test_that_was_not_found_where_it_was_looked_for_leaves(history):
    measure(history, run("test_a", 2), names=[f"{FILE}::test_a"])
    measure(history, run("test_a", 2), names=["tests"], out_of_time=True)
    measure(history, run("test_a", 2), TrialRun(f"{FILE}::test_b", 1, RunStatus.SKIPPED))
    measure(history, errors={FILE: Failure()})
    assert places(history) == [("test_b", 7), ("test_a", 2)]
    measure(history, run("test_a", 2), names=["tests"])
    assert places(history) == [("test_a", 2)]


@pytest.mark.parametrize(
    ("source", "left"),
    [
        ("import os\n\n" + SOURCE, ["test_a", "test_b"]),
        (SOURCE + "def not python", ["test_a", "test_b"]),
        (SOURCE.replace("1e-6\n", "1e-5\n"), ["test_b"]),
        (SOURCE.replace("test_b", "test_c"), ["test_a"]),
        (None, []),
    ],
)
def test_an_assertion_that_was_edited_or_deleted_leaves_on_every_platform(history, tmp_path, source, left):
    (tmp_path / FILE).unlink()
    if source:
        (tmp_path / FILE).write_text(source)
    measure(history, platform="rocm")
    assert [name for name, _ in places(history)] == left


def test_a_test_has_one_row_whichever_folder_it_was_measured_in(history, monkeypatch):
    monkeypatch.chdir("tests")
    measure(history, run("test_a", 2, file="test_ops.py", share=0.2))
    assert [(note["test"], note["file"], note["used"]) for note in ranked_headroom(history)] == [
        (f"{FILE}::test_a", FILE, 0.2)
    ]


def test_a_nan_is_the_worst_in_the_audit_and_in_the_history(history):
    rows = measure(
        history,
        run("test_big", 1, fails=True, share=1e6),
        run("test_dtype", 2, fails=True, unexplained=True),
        run("test_shape", 3, fails=True, shape_mismatch=True),
        run("test_nan", 4, fails=True, non_finite=True),
        run("test_bound", 5, bound=0.9),
        run("test_bound", 5, bound=math.nan, fails=True, seed=2),
    )
    assert [row.mismatch for row in rows] == ["nan", "nan", "other", "shape", None]
    assert [row.used for row in rows] == [math.inf] * 4 + [1e6]
    assert math.isnan(rows[1].worst)
    assert [line for _, line in places(history)] == [row.line for row in rows] == [4, 5, 2, 3, 1]


def test_the_nearest_is_stored_however_many_are_too_loose(history, monkeypatch):
    monkeypatch.setattr(stored_headroom, "MAX_STORED", 2)
    loose = [run(f"test_{line}", line, scale=1e-9) for line in (1, 2, 3)]
    measure(history, *loose, run("test_near", 4, share=0.4))
    assert [note["risk"] for note in ranked_headroom(history)] == ["one_sample", "too_loose"]


def test_stress_and_fix_replace_the_rows_of_what_they_measure(history, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", history.database.name)
    test = f"{FILE}::test_a"
    result = running.Stress(TrialOutcome(tests=(test,), runs=(run("test_a"), run("test_a", seed=2))), "python", None)
    project = Project(Path.cwd(), "python", TrialSettings())
    running.keep(result, Trial([test], probe=False), project, "cpu", (None, ""))
    assert places(history) == [("test_a", 2), ("test_b", 7)]
    running.keep(result, Trial([test], probe=True), project, "cpu", (None, ""))
    assert places(history) == [("test_b", 7)]
    store_headroom_of_fix(history, "cpu", [Measurement(f"{FILE}::test_b", (run("test_b", 7, share=0.1),))])
    assert [note["used"] for note in ranked_headroom(history)] == [0.1]
