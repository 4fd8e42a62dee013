import sys

import pytest

from bot.history.store import open_history
from tests.support.tolerances import added, write

pytestmark = pytest.mark.slow


QUICK = ("--python", sys.executable, "-j", 1)


SUITE = """\
import numpy as np
from numpy.testing import assert_allclose


def noisy():
    return np.float32(1 + np.random.normal(0, 4e-7, 8).clip(-9e-7, 9e-7))


def test_tight():
    assert_allclose(noisy(), 1, rtol=0, atol=1.2e-6)


def test_roomy():
    assert_allclose(noisy(), 1, rtol=0, atol=1e-4)


def test_blind():
    assert_allclose(noisy() * 1e-9, 1e-9, atol=1e-5)


def test_buggy():
    assert_allclose(noisy() + (np.random.rand() < 0.3), 1, atol=1e-4)
"""


def test_audit_ranks_by_headroom_and_patches_what_is_at_risk(tmp_path, flakewarden):
    write(tmp_path, {"test_suite.py": SUITE, "flakewarden.toml": "[tolerances]\nruns = 60\n[trials]\nhash_seeds = 2\n"})
    write(tmp_path, {".editorconfig": "[*]\nmax_line_length = off\n"})
    answer = flakewarden.json("audit", "--write", "--check", "--platform", "cpu", *QUICK, status=1)
    assert [(row["line"], row["risk"]) for row in answer["headroom"]] == [
        (22, "failed"),
        (10, "at_risk"),
        (14, "ok"),
        (18, "too_loose"),
    ]
    assert [(one["decision"], one["ground"]) for one in answer["fixes"]] == [("refuse", "jump"), ("patch", None)]
    assert added(answer["diff"]) == ["assert_allclose(noisy(), 1, rtol=0, atol=2e-6)"]
    assert "atol=2e-6)  # flakewarden" in (tmp_path / "test_suite.py").read_text()
    with open_history(tmp_path / ".flakewarden/history.db") as history:
        notes = history.notes("headroom")
    note = notes["cpu|test_suite.py:22|test_suite.py::test_buggy|float32"]
    assert (note["risk"], note["runs"]) == ("failed", 20)
    assert {note["line"] for note in notes.values()} == {14, 18, 22}  # the patched one is no longer at risk
