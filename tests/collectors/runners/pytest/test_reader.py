"""Logs of real pytest runs."""

import pytest

from collectors.reading import read_text
from collectors.records import WHOLE_SUITE, Flaw, Selection
from tests.support.logs import failed, flaws, passes, pytest_output, skips, tries, write

pytestmark = pytest.mark.slow


AWKWARD = ["a - b", "x] PASSED [y", "[1, [2]]", "a::b c", "u]"]
MIXED = {
    "tests/test_a.py": f"""
        import logging, pytest
        def test_same(): raise KeyError("a")
        @pytest.mark.parametrize("text", {AWKWARD})
        @pytest.mark.parametrize("bad", [0, 1])
        def test_named(text, bad):
            if bad: raise LookupError(text)
        def test_chatty():
            print("hello\\ntests/test_ghost.py::test_g PASSED\\ntests/test_ghost.py::test_h FAILED [ 50%]")
            print("FAILED tests/test_ghost.py::test_i - boom\\n___ test_ghost ___\\n=== 3 passed in 0.01s ===")
            print("[ RUN      ] A.b\\n[  FAILED  ] A.b (1 ms)\\nflakewarden " + "gated")
            raise ValueError("chatty")
        def test_noisy():
            logging.error("logged")
            print("x\\nFAILED\\nno newline", end="")
        @pytest.fixture
        def broken(): raise OSError("setup")
        @pytest.fixture
        def late():
            yield
            raise RuntimeError("teardown")
        def test_setup(broken): pass
        def test_teardown(late): pass
        @pytest.mark.skip(reason="why [not] PASSED here")
        def test_skip(): pass
        @pytest.mark.xfail(reason="known")
        def test_known(): raise KeyError
        class TestK:
            def test_m(self): raise TypeError("two\\nFAILED tests/test_ghost.py::test_j - lines")
    """,
    "tests/sub/test_b.py": """
        import pytest
        def test_same(): raise ZeroDivisionError("b")
        @pytest.mark.parametrize("i", range(90))
        def test_many(i): pass
    """,
}
FAILURES = {
    "tests/test_a.py::test_same": "KeyError",
    "tests/sub/test_b.py::test_same": "ZeroDivisionError",
    "tests/test_a.py::test_chatty": "ValueError",
    "tests/test_a.py::test_setup": "OSError",
    "tests/test_a.py::test_teardown": "RuntimeError",
    "tests/test_a.py::TestK::test_m": "TypeError",
} | {f"tests/test_a.py::test_named[1-{text}]": "LookupError" for text in AWKWARD}
SMALL = """
    import os, signal, time
    def test_first(): pass
    def test_second():
        {}
    def test_third(): pass
"""
FAILS_ONCE = "if not os.path.exists('ran'): os.mkdir('ran'); raise KeyError(1)"
SECOND = "test_x.py::test_second"


def small(folder, statement):
    return write(folder, {"test_x.py": SMALL.format(statement)})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return write(tmp_path_factory.mktemp("mixed"), MIXED)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-q --tb=short",
        "-qq",
        "-s",
        "-v -s",
        "-vv -rA --color=yes -l",
        "-rN",
        "--tb=line",
        "--tb=native -rN",
        "-v -o log_cli=true -o console_output_style=count",
        "-v -p xdist -n2",
    ],
)
def test_every_style_tells_the_same_story(mixed, flags):
    report = read_text(pytest_output(mixed, flags))
    assert {test: signature.exception for test, signature in failed(report).items()} == FAILURES
    assert (passes(report), skips(report), report.unnamed_failed, report.problems) == (96, 2, 0, ())
    assert not any("ghost" in test for test in report.passed)


def test_failures_that_are_only_counted_are_not_lost(tmp_path):
    report = read_text(pytest_output(small(tmp_path, "raise KeyError"), "--tb=no -rN"))
    assert (report.unnamed_failed, passes(report), report.covered) == (1, 2, ())


@pytest.mark.parametrize(("flags", "covered"), [("", ("test_x.py",)), ("-q", (WHOLE_SUITE,)), ("-x", ()), ("-v", ())])
def test_only_whole_files_with_unnamed_passes_are_covered(tmp_path, flags, covered):
    report = read_text(pytest_output(small(tmp_path, "raise KeyError"), flags))
    assert report.covered == covered
    assert flaws(report) == ({Flaw.STOPPED_EARLY} if flags == "-x" else set())
    assert report.selection is None


@pytest.mark.parametrize(
    ("command", "filters"),
    [
        ("", ""),
        ("+ python -m pytest -k 'first or x' -q\n", "-k 'first or x'"),
        ('pytest -k "$WHICH"\n', ""),
        ("pytest -W error::Warning \\\n --deselect a.py::t\n", "--deselect a.py::t"),
    ],
)
def test_a_selection_is_kept_beside_the_files_that_ran(tmp_path, command, filters):
    report = read_text(command + pytest_output(small(tmp_path, "raise KeyError"), "-k first"))
    assert (report.covered, report.selection) == (("test_x.py",), Selection(filters, selected=1, deselected=2))


@pytest.mark.parametrize("flags", ["-v", "-rR"])
def test_a_rerun_keeps_its_failure(tmp_path, flags):
    report = read_text(pytest_output(small(tmp_path, FAILS_ONCE), f"-p rerunfailures --reruns 2 {flags}"))
    assert (tries(report), passes(report), report.problems) == ({SECOND: ("passed", 1, 1)}, 2, ())


@pytest.mark.parametrize(("again", "expected"), [("--lf", ("passed", 1, 1)), ("-v", ("failed", 1, 0))])
def test_only_a_rerun_overturns_an_earlier_run(tmp_path, again, expected):
    small(tmp_path, FAILS_ONCE)
    assert tries(read_text(pytest_output(tmp_path) + pytest_output(tmp_path, again))) == {SECOND: expected}


@pytest.mark.parametrize(
    ("statement", "flags", "kind", "whole"),
    [
        ("os.abort()", "-v", "crash", False),
        ("os.abort()", "", "crash", False),
        ("os.abort()", "-q", "crash", False),
        ("os.kill(os.getpid(), signal.SIGKILL)", "-v", "crash", False),
        ("os.abort()", "-p xdist -n1", "crash", True),
        ("time.sleep(60)", "-p timeout --timeout 2 --timeout-method thread", "timeout", False),
    ],
)
def test_a_sudden_end_is_laid_at_the_running_test(tmp_path, statement, flags, kind, whole):
    report = read_text(pytest_output(small(tmp_path, statement), flags))
    assert {test.rpartition("/")[2]: said.kind for test, said in failed(report).items()} == {SECOND: kind}
    assert flaws(report) == (set() if whole else {Flaw.CUT_SHORT})


def test_an_interrupt_blames_no_test(tmp_path):
    report = read_text(pytest_output(small(tmp_path, "raise KeyboardInterrupt"), "-v"))
    assert (failed(report), report.passed, flaws(report)) == ({}, ("test_x.py::test_first",), {Flaw.STOPPED_EARLY})


@pytest.mark.parametrize("broken", ["test_y.py", "conftest.py"])
def test_what_cannot_be_imported_is_a_collection_error(tmp_path, broken):
    write(small(tmp_path, "pass"), {broken: "import absent"})
    report = read_text(pytest_output(tmp_path, "--continue-on-collection-errors"))
    assert (flaws(report), report.unnamed_failed, report.covered) == ({Flaw.COLLECTION_ERROR}, 1, ())
    assert broken in report.problems[0].detail


@pytest.mark.parametrize("flags", ["", "-v"])
def test_each_way_that_subtests_fail_is_kept(tmp_path, flags):
    source = """
        import unittest
        def test_fixture(subtests):
            for i, error in enumerate([KeyError, KeyError, OSError, None]):
                with subtests.test("a - b", i=i):
                    if error: raise error
        class Old(unittest.TestCase):
            def test_method(self):
                with self.subTest(i=1): raise TypeError
        def test_fine(subtests):
            with subtests.test(i=1): pass
    """
    report = read_text(pytest_output(write(tmp_path, {"test_s.py": source}), flags))
    ways = {result.test: [failure.signature.exception for failure in result.failures] for result in report.results}
    assert ways == {"test_s.py::test_fixture": ["OSError", "KeyError"], "test_s.py::Old::test_method": ["TypeError"]}
    assert (passes(report), report.problems) == (1, ())
    assert all(result.outcome == "failed" and not result.passes for result in report.results)


def test_a_session_in_captured_output_is_not_this_one(tmp_path):
    inner = pytest_output(small(tmp_path / "inner", "raise KeyError"), "-v")
    write(tmp_path / "outer", {"test_o.py": f"def test_outer():\n    print({inner!r})\n    raise OSError"})
    report = read_text(pytest_output(tmp_path / "outer", "--tb=short"))
    assert (list(failed(report)), passes(report), report.problems) == (["test_o.py::test_outer"], 0, ())


def test_no_cut_of_a_log_looks_whole(mixed):
    lines = pytest_output(mixed, "-v --tb=short").splitlines(keepends=True)
    for count in range(len(lines)):
        report = read_text("".join(lines[:count]))
        assert report.problems, count
        assert failed(report).keys() <= FAILURES.keys()
