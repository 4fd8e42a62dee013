import signal
import subprocess
import sys

import pytest

from collectors.reading import read_text

pytestmark = pytest.mark.slow


SUITE = """\
import os

import numpy as np
import pytest

FAULT = os.environ.get("FAULT", "")


def test_noisy():
    if FAULT == "skip":
        pytest.skip("not today")
    error = {"none": 0, "huge": 0.5, "nan": float("nan")}.get(FAULT, 2e-7)
    np.testing.assert_allclose([1.0, error], [1.0, 0.0], rtol=1e-5)


def test_other():
    if FAULT == "crash":
        os.abort()
    assert FAULT != "other"
"""
PYTEST = (sys.executable, "-m", "pytest")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "test_ops.py").write_text(SUITE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def test_a_known_failure_is_excused_until_it_is_released(flakewarden, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")  # most jobs have none
    (tmp_path / "ci.log").write_text(flakewarden("gate", "--", *PYTEST, status=1).stdout)
    add = ("quarantine", "add", "test_noisy", "--log", "ci.log", "--platform", "rocm", "--issue", "<b>12</b>")
    assert '+test = "test_ops.py::test_noisy"' in flakewarden(*add).stdout
    assert flakewarden.json("quarantine", "list")["entries"] == []
    flakewarden(*add, "--write")

    done = flakewarden("gate", "--platform", "rocm", "--", *PYTEST, "--tb=short", GITHUB_STEP_SUMMARY="summary.md")
    assert "1 failed, 1 passed" in done.stdout
    assert "flakewarden gate: EXCUSED test_ops.py::test_noisy\n" in done.stdout
    assert "&lt;b&gt;12" in (tmp_path / "summary.md").read_text()
    assert "quarantined only on rocm" in flakewarden("gate", *PYTEST, status=1, FLAKEWARDEN_PLATFORM="cuda").stdout

    report = read_text(flakewarden("gate", "--platform", "rocm", "--", *PYTEST, "-q", FAULT="none").stdout)
    assert (report.gated, report.passed) == (True, ("test_ops.py::test_noisy",))
    flakewarden("quarantine", "remove", "test_noisy", "--write")
    assert flakewarden.json("quarantine", "list")["entries"] == []


def test_a_red_run_keeps_the_commands_own_status_and_says_why(flakewarden, tmp_path):
    (tmp_path / "ci.log").write_text(flakewarden("gate", "--", *PYTEST, status=1).stdout)
    flakewarden("quarantine", "add", "test_noisy", "--log", "ci.log", "--write")
    said = flakewarden("gate", "--", *PYTEST, FAULT="other", status=1).stdout
    assert "gate: KNOWN test_ops.py::test_noisy" in said and "EXCUSED" not in said
    assert "stays red: test_ops.py::test_other: it is not quarantined" in said
    assert "usual end" in flakewarden("gate", "--", *PYTEST, FAULT="crash", status=128 + signal.SIGABRT).stdout
    assert "PASSED" not in flakewarden("gate", "--", *PYTEST, FAULT="skip").stdout


def test_it_needs_no_standard_output(flakewarden):
    done = subprocess.run(["sh", "-c", '"$0" gate -- sh -c "exit 7" >&-', flakewarden.path], stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (7, b"")


def test_both_streams_and_the_status_pass_through(flakewarden):
    done = flakewarden("gate", "--", "sh", "-c", "printf out; echo err >&2; exit 7", status=7)
    assert (done.stdout.splitlines()[0], done.stderr) == ("out", "err\n")
    assert "cannot run nowhere" in flakewarden("gate", "--", "nowhere", status=2).stderr


def test_sigterm_reaches_the_command(flakewarden):
    command = [flakewarden.path, "gate", "--", "sh", "-c", "echo ready; exec sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as gate:
        assert gate.stdout.readline() == b"ready\n"
        gate.terminate()
        assert gate.wait() == 128 + signal.SIGTERM


def test_the_gate_starts_without_the_heavy_libraries():
    code = "import sys, bot.cli.gate; print(*{'pandas', 'scipy', 'sqlalchemy', 'numpy', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == []
