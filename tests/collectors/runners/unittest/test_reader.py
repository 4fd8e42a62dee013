import sys

import pytest

from collectors.reading import read_text
from collectors.records import WHOLE_SUITE, Flaw
from tests.support.logs import failed, flaws, output_of, passes, read, skips, tries, write

SOURCE = '''
    import os, unittest
    class T(unittest.TestCase):
        def test_fine(self): pass
        def test_documented(self):
            """Says things ... ok"""
            raise KeyError
        def test_documented_fine(self):
            """Fine."""
        def test_noisy(self):
            print("hello\\n" + "=" * 70 + "\\nlater\\nFAIL: test_ghost (a.B)\\nok")
            raise OSError
        def test_parts(self):
            for i in range(3):
                with self.subTest("m (x)", i=i): self.assertEqual(i, 0)
        @unittest.skip("why")
        def test_skipped(self): pass
        @unittest.expectedFailure
        def test_surprise(self): pass
        def test_z(self):
            if os.environ.get("CRASH"): os.abort()
    class U(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise TypeError
        def test_never(self): pass
    if __name__ == "__main__":
        from absl.testing import absltest
        absltest.main()
'''
FAILURES = {"T::test_documented", "T::test_noisy", "T::test_parts", "T::test_surprise", "U::setUpClass"}
RULE, LINE = "=" * 70, "-" * 70


@pytest.mark.parametrize(
    ("command", "module"),
    [("-m unittest", "test_u::"), ("-m unittest -v", "test_u::"), ("-m unittest -b", "test_u::"), ("test_u.py", "")],
)
def test_real_runs(tmp_path, command, module):
    report = read_text(output_of(write(tmp_path, {"test_u.py": SOURCE}), sys.executable, *command.split()))
    assert failed(report).keys() == {module + test for test in FAILURES}
    assert failed(report)[f"{module}T::test_noisy"].exception == "OSError"
    assert (passes(report), skips(report), report.problems) == (3, 1, ())
    assert report.covered == (() if report.passed else (WHOLE_SUITE,))
    assert report.runners == ("unittest" if module else "absl",)


@pytest.mark.parametrize(("command", "module"), [("-m unittest -v", "test_u::"), ("test_u.py", "")])
def test_a_crash_is_laid_at_the_running_test(tmp_path, command, module):
    report = read_text(output_of(write(tmp_path, {"test_u.py": SOURCE}), sys.executable, *command.split(), CRASH="1"))
    assert failed(report)[f"{module}T::test_z"].kind == "crash"
    assert f"{module}T::test_documented" in failed(report)
    assert flaws(report) == {Flaw.CUT_SHORT}


def test_a_module_that_cannot_be_imported(tmp_path):
    report = read_text(
        output_of(write(tmp_path, {"test_u.py": "import absent"}), sys.executable, "-m", "unittest", "-v")
    )
    assert (flaws(report), report.unnamed_failed, passes(report)) == ({Flaw.COLLECTION_ERROR}, 1, 0)


@pytest.mark.parametrize(
    ("described", "name"),
    [
        ("test_a (pkg.test_m.T)", "pkg.test_m::T::test_a"),
        ("test_a (pkg.test_m.T.test_a)", "pkg.test_m::T::test_a"),
        ("test_a0 (1, 2.5) (__main__.T)", "T::test_a0 (1, 2.5)"),
        ("test_m.test_a", "test_m::test_a"),
        ("test_m.T.test_a(1.5, 'x')", "test_m::T::test_a(1.5, 'x')"),
        ("Adds two numbers", "Adds two numbers"),
    ],
)
def test_old_spellings_and_nose(described, name):
    captured = "-------------------- >> begin captured stdout << ---------------------\nTypeError: printed"
    report = read(
        f"{RULE}\nFAIL: {described}\n{LINE}\nKeyError: 1\n{captured}\n\n{LINE}\nRan 3 tests in 0.1s\n\n"
        "FAILED (SKIP=1, failures=1)"
    )
    assert {test: said.exception for test, said in failed(report).items()} == {name: "KeyError"}
    assert (passes(report), skips(report), report.problems) == (1, 1, ())


def test_old_pytorch_retries():
    report = read(f"""
        test_a (__main__.T) ... FAIL (0.1s)
            test_a failed - num_retries_left: 3
        KeyError: 1
        expected failure (0.1s)
        test_a (__main__.T) ... ok (0.1s)
        {LINE}
        Ran 2 tests in 0.2s

        OK (expected failures=1)
    """)
    assert (tries(report), passes(report), skips(report)) == ({"T::test_a": ("passed", 1, 1)}, 0, 0)


def test_failures_that_are_counted_but_not_shown():
    report = read(f"{LINE}\nRan 5 tests in 0.1s\n\nFAILED (failures=1, errors=1)")
    assert (report.unnamed_failed, passes(report), flaws(report)) == (2, 3, {Flaw.COUNTS_DISAGREE})


def section(heading):
    return f'{heading}\n{"-" * 70}\nTraceback (most recent call last):\n  File "t.py", line 3, in t\nKeyError: 1\n\n'


@pytest.mark.parametrize("rule", ["", f"no newline{'=' * 70}\n", f"{'=' * 70}\nflushed late\n"])
def test_other_output_around_a_headings_rule_loses_no_failure(rule):
    sections = "".join(rule + section(heading) for heading in ("ERROR: test_a (m.T)", "FAIL: test_b (m.T)\nIts doc."))
    report = read_text(f"{sections}{'-' * 70}\nRan 3 tests in 0.1s\n\nFAILED (failures=1, errors=1)Cleaning up\n")
    assert {test: said.exception for test, said in failed(report).items()} == dict.fromkeys(
        ["m::T::test_a", "m::T::test_b"], "KeyError"
    )
    assert (passes(report), flaws(report)) == (1, set())


def test_a_decimal_parameter_is_no_class_and_a_known_failure_no_pass():
    body = section("FAIL: test_scale0 (1.5) (__main__.T)")
    report = read_text(f"{'=' * 70}\n{body}{'-' * 70}\nRan 4 tests in 0.1s\n\nFAILED (KNOWNFAIL=2, failures=1)\n")
    assert (list(failed(report)), passes(report), skips(report)) == (["T::test_scale0 (1.5)"], 1, 2)
