"""CTest, really run."""

import shutil

import pytest

from collectors.reading import read_text
from tests.support.logs import failed, output_of, passes, read, tries, write

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CTest")
def test_ctest(program, tmp_path):
    tests = f"""
        add_test(Ops.Fine {program} --gtest_filter=Ops.Fine)
        add_test(near {program} --gtest_filter=Ops.Near)
        add_test(once env ONCE=1 {program} --gtest_filter=Ops.Once)
        add_test(hang env HANG=1 {program} --gtest_filter=Ops.Sudden)
        add_test(script false)
        set_tests_properties(hang PROPERTIES TIMEOUT 4)
    """
    write(tmp_path, {"CTestTestfile.cmake": tests})
    report = read_text(output_of(tmp_path, "ctest", "-E", "hang"))
    assert (failed(report).keys(), report.passed, report.problems) == ({"near", "once", "script"}, ("Ops::Fine",), ())

    report = read_text(output_of(tmp_path, "ctest", "-V", "-j4"))
    kinds = {test: said.kind for test, said in failed(report).items()}
    assert kinds == {"Ops::Near": "tolerance", "Ops::Sudden": "timeout", "script": "other"}
    assert set(report.runners) == {"gtest", "ctest"}

    (tmp_path / "ran").unlink()
    report = read_text(output_of(tmp_path, "ctest", "--output-on-failure", "--repeat", "until-pass:2", "-E", "hang"))
    assert tries(report) == {"Ops::Near": ("failed", 2, 0), "Ops::Once": ("passed", 1, 1), "script": ("failed", 2, 0)}
    assert report.problems == ()


END = "50% tests passed, 1 tests failed out of 2\n\nThe following tests FAILED:\n\t  1 - solve it (SEGFAULT)\n"


def test_the_end_of_a_run_names_its_failures():
    report = read(END)
    assert (failed(report)["solve it"].kind, passes(report), report.problems) == ("crash", 1, ())


def test_an_end_that_is_quoted_again_counts_once():
    whole = "Test project /b\n1/2 Test #1: solve it ...***Failed 0.05 sec\n2/2 Test #2: b ...   Passed 0.05 sec\n" + END
    report = read(whole + "".join(f"> {line}\n" for line in END.splitlines()))
    assert (tries(report), passes(report)) == ({"solve it": ("failed", 1, 0)}, 1)
