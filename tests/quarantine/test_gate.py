import signal
import subprocess
import sys

import pytest

from bot.quarantine.entries import entry_for
from bot.quarantine.gate import rule
from bot.quarantine.watching import Watched, watch
from collectors.reading import read_text
from collectors.records import Report
from tests.support.timeline import NOISE, TEST, failed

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
    assert "GITHUB_TOKEN" not in os.environ
    assert "flakewarden_witness" not in os.environ.get("PYTEST_PLUGINS", "")
    if FAULT == "crash":
        os.abort()
    assert FAULT != "other"


@pytest.fixture(autouse=True)
def cleanup(request):
    yield
    if FAULT == "teardown" and request.node.name == "test_noisy":
        raise RuntimeError("the device was left locked")
"""
PYTEST = (sys.executable, "-m", "pytest")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "test_ops.py").write_text(SUITE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("GITHUB_TOKEN", "secret")


def test_a_known_failure_is_excused_until_it_is_released(flakewarden, tmp_path):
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


def test_anything_else_stays_red_with_the_commands_own_status(tmp_path, monkeypatch):
    (known,) = watch(PYTEST).report.results
    entries = [entry_for(known.test, None, [known.failures[0].signature])]

    def gate(fault, *options):
        monkeypatch.setenv("FAULT", fault)
        ruling = rule(watch([*PYTEST, *options]), entries, "rocm")
        return ruling.status, " ".join(ruling.objections), ruling.passed

    assert gate("skip") == (0, "", ())
    for fault, options, status, words in [
        ("huge", (), 1, "above the entry's limit of 2e-06"),
        ("nan", (), 1, "a NaN"),
        ("other", (), 1, "test_other: it is not quarantined"),
        ("teardown", (), 1, "not the known failure"),
        ("crash", (), 128 + signal.SIGABRT, "closing line"),
        ("", ("-x",), 1, "stop"),
    ]:
        found = gate(fault, *options)
        assert (found[0], words in found[1]) == (status, True), found
    (tmp_path / "test_bad.py").write_text("import nowhere")
    assert gate("", "--continue-on-collection-errors")[0] == 1


@pytest.mark.parametrize(
    ("runners", "status", "excused"),
    [
        (("pytest",), 1, True),
        (("pytest",), 3, False),
        (("gtest", "ctest"), 8, True),
        (("absl", "bazel"), 1, False),
        (("catch2",), 42, True),
    ],
)
def test_only_the_runners_own_status_for_failed_tests_is_excused(runners, status, excused):
    run = Watched(status, Report(runners, results=(failed(),)), ())
    assert rule(run, [entry_for(TEST, None, [NOISE])], None).status == (0 if excused else status)


@pytest.mark.parametrize(
    "words", ["==7==ERROR: LeakSanitizer: detected memory leaks", "FAIL Required test coverage of 90%"]
)
def test_another_fault_with_the_same_status_stays_red(words):
    run = watch(["sh", "-c", f'"$@"; echo "{words}"; exit 1', "sh", *PYTEST])
    (known,) = run.report.results
    ruling = rule(run, [entry_for(known.test, None, [known.failures[0].signature])], None)
    assert (ruling.status, len(ruling.excused), len(ruling.objections)) == (1, 1, 1)


def test_an_entry_does_not_cover_a_namesake_in_another_folder():
    run = Watched(1, Report(results=(failed(f"old/{TEST}"),)), (TEST,))
    assert rule(run, [entry_for(TEST, None, [NOISE])], None).status == 1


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


def ruling_after(known, later):
    (result,) = known.results
    entry = entry_for(result.test, None, [result.failures[-1].signature])
    assert rule(Watched(1, known, (), False), [entry], None).status == 0
    return rule(Watched(1, later, (), False), [entry], None)


def test_unittest_that_stopped_at_the_known_failure_stays_red(tmp_path):
    (tmp_path / "test_two.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_a(self): raise KeyError('known')\n    def test_b(self): pass\n"
    )
    command = (sys.executable, "-m", "unittest", "test_two")
    ruling = ruling_after(watch(command).report, watch((*command, "-f")).report)
    assert (ruling.status, ruling.objections) == (1, ("the run was told to stop at its first failure",))


def test_a_subtest_that_failed_for_no_stated_reason_is_not_excused_with_its_test():
    log = "=== short test summary info ===\n{}FAILED t.py::test_a - KeyError: 'known'\n=== {} failed in 0.1s ==="
    later = log.format("SUBFAILED(rows=3) t.py::test_a\n", 2)
    assert ruling_after(read_text(log.format("", 1)), read_text(later)).status == 1


def test_a_failed_check_in_the_unread_middle_of_a_long_output_is_not_excused():
    def gtest(body):
        return read_text(
            f"[ RUN      ] A.B\n{body}[  FAILED  ] A.B (1 ms)\n[==========] 1 test from 1 test suite ran.\n"
            "[  PASSED  ] 0 tests.\n"
        )

    known = f"a.cc:3: Failure\nValue of: ready\n  Actual: false\nExpected: true\n{'log line ' * 200}\n"
    later = known * 100 + "a.cc:9: Failure\nFailed\nthe heap is corrupt\n" + known * 100
    assert ruling_after(gtest(known), gtest(later)).status == 1
