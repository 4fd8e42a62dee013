"""`cargo test`, from logs in its format."""

import pytest

from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, read, skips


def announced(binary):
    return f"     Running tests/{binary}.rs (target/debug/deps/{binary}-0123456789abcdef)\n"


def result(passed=0, failures=0, ignored=0, filtered=0):
    counts = f"{passed} passed; {failures} failed; {ignored} ignored; 0 measured; {filtered} filtered out"
    return f"\ntest result: {'FAILED' if failures else 'ok'}. {counts}; finished in 0.25s\n\n"


def panic(test):
    return (
        f"thread '{test}' (71) panicked at src/mesh.rs:40:9:\n"
        "assertion `left == right` failed\n  left: 1.5\n right: 2.0\n"
    )


GREEN = "\nrunning 1 test\ntest smoke ... ok\n" + result(1)
COMPLAINT = "error: test failed, to rerun pass `--lib`\n"
DEATH = (
    f"{COMPLAINT}\nCaused by:\n  process didn't exit successfully: `/ci/mesh` (signal: 11, SIGSEGV: invalid memory)\n"
)
LISTED = "\nfailures:\n    grid::area\n"
RED = f"""
running 4 tests
test grid::area ... FAILED
test grid::huge ... ignored, takes an hour
test grid::empty - should panic ... ok
test grid::edges ... ok

failures:

---- grid::area stdout ----
test ghost::one ... FAILED
{result(0, 1)}{panic("grid::area")}{LISTED}{result(2, 1, 1)}"""


def test_a_binary_with_each_outcome():
    report = read(f"Finished\n{announced('mesh')}{RED}{COMPLAINT}")
    assert (report.passed, report.skipped) == (("mesh::grid::empty", "mesh::grid::edges"), ("mesh::grid::huge",))
    assert {test: signature.actual for test, signature in failed(report).items()} == {"mesh::grid::area": (1.5,)}
    assert (report.problems, report.unnamed_failed, report.seconds) == ((), 0, 0.25)


def test_binaries_keep_tests_of_one_name_apart():
    doc = "   Doc-tests mesh\n\nrunning 1 test\ntest src/lib.rs - area (line 7) - compile ... ok\n" + result(1)
    report = read(f"Finished\n{announced('io')}{GREEN}{announced('mesh')}{GREEN}{doc}")
    assert report.passed == ("io::smoke", "mesh::smoke", "src/lib.rs - area (line 7)")


def test_a_binary_is_not_named_where_cargo_ran_ahead():
    report = read(f"Finished\n{announced('io')}{announced('mesh')}{GREEN}{GREEN}")
    assert report.passed == ("smoke", "mesh::smoke")


def test_cargos_complaint_may_come_before_the_output():
    report = read(RED.replace("failures:\n\n", f"failures:\n{COMPLAINT}\n"))
    assert (list(failed(report)), report.problems) == (["grid::area"], ())


@pytest.mark.parametrize("marks", [".F", ". 1/2\ngrid::area --- FAILED"])
def test_quiet(marks):
    section = f"\nfailures:\n\n---- grid::area stdout ----\n{panic('grid::area')}"
    report = read(f"running 2 tests\n{marks}{section}{LISTED}{result(1, 1)}")
    assert (failed(report)["grid::area"].line, passes(report), report.problems, report.covered) == (40, 1, (), ())


@pytest.mark.parametrize(("filtered", "covered"), [(0, ("*",)), (3, ())])
def test_quiet_passes_cover_the_suite_unless_it_is_filtered(filtered, covered):
    report = read(f"running 3 tests\n..i{result(2, 0, 1, filtered)}")
    assert (passes(report), skips(report), report.covered) == (2, 1, covered)


@pytest.mark.parametrize(
    "progress",
    [
        f"{panic('grid::area')}test grid::edges ... ok\ntest grid::area ... FAILED",
        f"test grid::area ... \nok\n{panic('main')}FAILED\ntest grid::edges ... hello\nok",
    ],
)
def test_uncaptured_output(progress):
    report = read(f"running 2 tests\n{progress}\n\nfailures:\n{LISTED}{result(1, 1)}")
    assert (failed(report)["grid::area"].desired, report.passed, report.problems) == ((2.0,), ("grid::edges",), ())


def test_the_output_of_passes_names_no_failure():
    shown = "\nsuccesses:\n\n---- smoke stdout ----\nhello\n\nsuccesses:\n    smoke\n"
    report = read(f"running 1 test\ntest smoke ... ok\n{shown}{result(1)}")
    assert (report.passed, report.results, report.problems) == (("smoke",), (), ())


@pytest.mark.parametrize(
    ("last_words", "blamed"),
    [("test deep ... ", ["deep"]), ("thread 'deep' has overflowed its stack\n", ["deep"]), ("", [])],
)
def test_a_binary_that_dies(last_words, blamed):
    report = read(f"running 2 tests\n{last_words}{DEATH}{GREEN}")
    assert {test: signature.kind for test, signature in failed(report).items()} == dict.fromkeys(blamed, "crash")
    assert (report.unnamed_failed, flaws(report), report.passed) == (1 - len(blamed), {Flaw.CUT_SHORT}, ("smoke",))


def test_a_slow_test_is_blamed_for_a_timeout():
    slow = "running 2 tests\ntest deep has been running for over 60 seconds\n"
    assert failed(read(f"{slow}##[error]The action has timed out."))["deep"].kind == "timeout"
    assert failed(read(slow)) == {}


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        ("running 2 tests\ntest smoke ... ok\n", Flaw.CUT_SHORT),
        (f"running 2 tests\ntest smoke ... ok\n{result(1)}", Flaw.CUT_SHORT),
        (f"running 2 tests\n..{result(1, 1)}", Flaw.COUNTS_DISAGREE),
        (f"{GREEN}{DEATH}", Flaw.CUT_SHORT),
        (f"{GREEN}{announced('own_harness')}it went wrong\n{COMPLAINT}", Flaw.COUNTS_DISAGREE),
        (f"{GREEN}error: could not compile `mesh` (lib test) due to 1 previous error", Flaw.COLLECTION_ERROR),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read(log))


def test_a_docstring_in_unittests_output_is_not_a_rust_test():
    assert "cargo" not in read("test addition ... ok\n\n" + "-" * 70 + "\nRan 1 test in 0.001s\n\nOK\n").runners
