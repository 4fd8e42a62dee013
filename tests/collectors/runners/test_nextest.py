"""cargo-nextest, from logs in its format."""

import textwrap

import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, skips, tries

PANIC = "thread 'area' panicked at src/mesh.rs:40:9:\nassertion `left == right` failed\n  left: 1.5\n right: 2.0\n"
HARNESS = "\nrunning 1 test\ntest area ... FAILED\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\n\n"
NEW_OUTPUT = f"  stdout ───\n{textwrap.indent(HARNESS, '    ')}  stderr ───\n{textwrap.indent(PANIC, '    ')}\n"
OLD_OUTPUT = (
    f"\n--- STDOUT:              mesh::io area ---\n{HARNESS}--- STDERR:              mesh::io area ---\n{PANIC}\n"
)


def status(word, test="area", time="   0.125s"):
    return f"{word:>12} [{time}] (1/2) mesh::io {test}\n"


def log(progress, counts, recap="", ran="2"):
    summary = f"     Summary [   1.500s] {ran} tests run: {counts}\n"
    return f"Finished\n    Starting 2 tests across 1 binary\n{progress}────────────\n{summary}{recap}"


@pytest.mark.parametrize("output", [NEW_OUTPUT, OLD_OUTPUT])
@pytest.mark.parametrize("is_held_back", [False, True])
def test_a_failure_is_read_once(output, is_held_back):
    early, late = ("", output) if is_held_back else (output, "")
    progress = status("SKIP", "huge", " " * 9) + status("FAIL") + early + status("PASS", "edges")
    report = read(log(progress, "1 passed, 1 failed, 1 skipped", status("FAIL") + late + "error: test run failed"))
    assert (tries(report), failed(report)["mesh::io::area"].actual) == ({"mesh::io::area": ("failed", 1, 0)}, (1.5,))
    assert (report.passed, skips(report), report.problems, report.runners) == (
        ("mesh::io::edges",),
        1,
        (),
        ("nextest",),
    )


def test_uncaptured_output_comes_before_the_status():
    progress = status("START", time=" " * 9) + HARNESS + PANIC + status("SLOW", time="> 60.000s") + status("FAIL")
    assert failed(read(log(progress, "1 passed, 1 failed, 0 skipped")))["mesh::io::area"].line == 40


@pytest.mark.parametrize(
    "progress",
    [status("TRY 1 FAIL") + NEW_OUTPUT + status("TRY 2 PASS"), status("1/2 RETRY") + status("TRY 2 PASS"), ""],
)
def test_a_pass_in_a_retry_keeps_its_failure(progress):
    report = read(log(progress, "2 passed (1 flaky), 0 skipped", status("FLAKY 2/2")))
    assert (tries(report), report.unnamed_passed, report.problems) == ({"mesh::io::area": ("passed", 1, 1)}, 1, ())


def test_a_flaky_test_may_be_set_to_fail():
    progress = status("TRY 1 FAIL") + status("TRY 2 PASS")
    report = read(log(progress, "1 passed, 1 failed, 0 skipped", status("FLKY-FL 2/2")))
    assert (tries(report), report.problems) == ({"mesh::io::area": ("failed", 1, 1)}, ())


@pytest.mark.parametrize(
    ("word", "kind"), [("TIMEOUT", "timeout"), ("TRY 2 TMT", "timeout"), ("SIGSEGV", "crash"), ("LEAK-FAIL", "other")]
)
def test_other_ways_to_fail(word, kind):
    report = read(
        log(status(word) + status("LEAK", "edges"), "1 passed (1 leaky), 1 timed out, 0 skipped", status(word))
    )
    assert (failed(report)["mesh::io::area"].kind, passes(report), report.problems) == (kind, 1, ())


def test_another_runner_may_follow_the_summary():
    report = read(log("", "2 passed, 0 skipped") + "   Doc-tests mesh\n" + HARNESS)
    assert (list(failed(report)), report.runners) == (["area"], ("nextest", "cargo"))


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("Finished\n" + status("PASS"), Flaw.CUT_SHORT),
        (log(status("FAIL"), "0 passed, 1 failed, 0 skipped", ran="1/2"), Flaw.STOPPED_EARLY),
        (log("", "1 passed, 1 exec failed, 0 skipped"), Flaw.COUNTS_DISAGREE),
        (log("", "2 passed, 0 skipped", "error: test run failed"), Flaw.COUNTS_DISAGREE),
    ],
)
def test_never_clean(text, flaw):
    assert flaw in flaws(read(text))
